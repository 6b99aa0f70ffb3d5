package persist_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestAFileUnderAnotherNameIsNotTakenForNoData(t *testing.T) {
	for name, stored := range map[string]string{
		"backup-2026.snapshot": "sheaf-00000002.snapshot", "monday": "sheaf-00000002.snapshot",
		"SHEAF-00000002.SNAPSHOT": "sheaf-00000002.snapshot", "sheaf-00000002 (1).log": "sheaf-00000002.log",
	} {
		for _, startedBefore := range []bool{false, true} {
			path := t.TempDir()
			if startedBefore {
				must(0, must(sheaf.Open(path)).Close())
			}
			must(0, syscall.Mkfifo(filepath.Join(path, "a pipe"), 0o600))
			must(0, os.WriteFile(filepath.Join(path, name), must(os.ReadFile("testdata/format-1/"+stored)), 0o600))
			_, openErr := sheaf.Open(path)
			_, checkErr := persist.Check(vfs.Disk{}, path, false, quiet)
			for _, err := range []error{openErr, checkErr} {
				if !errors.Is(err, journal.ErrStray) || !strings.Contains(err.Error(), name) {
					t.Errorf("%s, started before %v: %v", name, startedBefore, err)
				}
			}
		}
	}
}

func TestTheLibraryDoesNotStartEmptyBesideRedisFiles(t *testing.T) {
	for _, name := range []string{"dump.rdb", "Backup.RDB", "appendonly.aof", "appendonlydir/appendonly.aof.manifest"} {
		path := t.TempDir()
		file := filepath.Join(path, name)
		must(0, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte("REDIS0011"), 0o600)))
		if _, err := sheaf.Open(path); err == nil || !strings.Contains(err.Error(), "sheaf import") {
			t.Errorf("%s: %v", name, err)
		}
		must(0, os.CopyFS(path, os.DirFS("testdata/format-1")))
		must(0, must(sheaf.Open(path)).Close())
	}
}

func TestNewRecordsNeverGoIntoASegmentOfAnOlderFormat(t *testing.T) {
	path := t.TempDir()
	must(0, os.CopyFS(path, os.DirFS("testdata/format-1")))
	settings := settingsOf("dir", path)
	r := must(load(vfs.Disk{}, settings, storetest.Epoch))
	must(0, r.Resume(false))
	r.run([]string{"SET", "newer", "unmistakable"})
	want := r.describe()
	must(0, r.Close())
	if strings.Contains(string(must(os.ReadFile(filepath.Join(path, "sheaf-00000002.log")))), "unmistakable") {
		t.Error("the record is in the old segment")
	}
	r = must(load(vfs.Disk{}, settings, storetest.Epoch))
	if got := r.describe(); got != want {
		t.Error(difference(got, want))
	}
	must(0, r.Abandon())
}
