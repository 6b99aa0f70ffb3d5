package persist_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestASaveEitherUpdatesRedissFileOrSaysThatItIsStale(t *testing.T) {
	path := t.TempDir()
	file := filepath.Join(path, "dump.rdb")
	var log bytes.Buffer
	s := storetest.Open(t, store.Options{Settings: settingsOf("dir", path), Log: slog.New(slog.NewTextHandler(&log, nil))})
	background := func(command string) {
		s.Play(command + " => +Background...")
		peertest.Eventually(t, command, func() bool { return !s.Disk.Status().Saves.InProgress() && !s.Disk.Status().Rewrites.InProgress() })
	}
	holds := func(text string) bool { return bytes.Contains(must(os.ReadFile(file)), []byte(text)) }
	s.Play("SAVE => +OK")
	must(0, os.WriteFile(file, []byte("of the day of the move"), 0o600))
	s.Play("SAVE => +OK")
	background("BGSAVE")
	background("BGREWRITEAOF")
	if !holds("of the day") {
		t.Error("the file was replaced")
	}
	s.Play("CONFIG SET save-rdb yes => +OK\nSET first 1 => +OK\nSAVE => +OK")
	if !holds("REDIS0011") || !holds("first") {
		t.Error("SAVE did not write the file")
	}
	s.Play("SET second 1 => +OK")
	if background("BGSAVE"); !holds("second") {
		t.Error("BGSAVE did not write the file")
	}
	must(0, s.Close())
	if warnings := strings.Count(log.String(), "is stale"); warnings != 2 {
		t.Errorf("%d warnings:\n%s", warnings, &log)
	}
}

func TestLastSaveWaitsForRedissFile(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk, "save-rdb", "yes")
	failOn(disk, "sync", ".sheaf.tmp")
	s.Play("sleep 5s\nSAVE => -ERR...\nLASTSAVE => :2000000000")
	awaitInfo(t, s, "rdb_last_bgsave_status:err")
	disk.SetHook(nil)
	s.Play("SAVE => +OK\nLASTSAVE => :2000000005")
}
