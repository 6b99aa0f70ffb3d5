package main

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// rdbOf returns a file of these records, with no checksum.
func rdbOf(records string) string { return "REDIS0012" + records + "\xff" + strings.Repeat("\x00", 8) }

const (
	recordK           = "\x00\x01k\x03rdb"
	recordArray       = "\x1c\x05cells\x01\x00\x00\x03\x01v"
	recordLongExpired = "\xfc\x05\x00\x00\x00\x00\x00\x00\x00\x00\x03old\x01v"
)

func logOf(lines ...string) string {
	var w resp.Writer
	for _, line := range lines {
		w.Strings(strings.Fields(line)...)
	}
	return string(w.Buf)
}

func dirWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFirstStartChoosesAsRedisWould(t *testing.T) {
	type files = map[string]string
	const manifest = "appendonlydir/appendonly.aof.manifest"
	snapshot, log := rdbOf(recordK), logOf("SET k aof")
	both := files{"dump.rdb": snapshot, "appendonly.aof": log}
	for name, c := range map[string]struct {
		files       files
		flags       string
		want, fails string
	}{
		"nothing":                 {files: files{}, want: "nil"},
		"only an RDB file":        {files: files{"dump.rdb": snapshot}, flags: "--appendonly yes", want: `"rdb"`},
		"only a log":              {files: files{"appendonly.aof": log}, flags: "--appendonly no", want: `"aof"`},
		"both, and yes":           {files: both, flags: "--appendonly yes", want: `"aof"`},
		"both, and no":            {files: both, flags: "--appendonly no", want: `"rdb"`},
		"both, and no word":       {files: both, fails: "dump.rdb and appendonly.aof"},
		"another name":            {files: files{"x.rdb": snapshot}, flags: "--dbfilename x.rdb", want: `"rdb"`},
		"a preamble":              {files: files{"appendonly.aof": snapshot + logOf("APPEND k +")}, want: `"rdb+"`},
		"nothing expires midway":  {files: files{"appendonly.aof": rdbOf(recordLongExpired) + logOf("RENAME old k", "PEXPIREAT k 7", "SET j x PXAT 7", "PERSIST k", "APPEND j y", "COPY j k")}, want: `"v"`},
		"but does afterwards":     {files: files{"appendonly.aof": logOf("SET k 1 PXAT 7", "INCR k")}, want: "nil"},
		"a cut transaction":       {files: files{"appendonly.aof": log + logOf("MULTI", "DEL k") + "*1\r\n$4"}, want: `"aof"`},
		"a cut that is forbidden": {files: files{"appendonly.aof": log + "*1"}, flags: "--aof-load-truncated no", fails: "cut short"},
		"a cut before the last file": {files: files{manifest: "file a type b\nfile b type i", "appendonlydir/a": "*1", "appendonlydir/b": log},
			fails: "cut short"},
		"each file starts in database 0": {files: files{manifest: "file a type b\nfile b type i", "appendonlydir/a": logOf("SELECT 1"), "appendonlydir/b": log},
			want: `"aof"`},
		"a missing file":     {files: files{manifest: "file gone type i"}, fails: "gone"},
		"a missing manifest": {files: files{"appendonlydir/other.aof.1.incr.aof": log}, fails: "set appendfilename"},
		"an unknown command": {files: files{"appendonly.aof": logOf("JSON.SET j $ 1")}, fails: `"JSON.SET j"`},
		"an array":           {files: files{"dump.rdb": rdbOf(recordArray)}, fails: `key "cells" in database 0: Sheaf cannot hold an array`},
		"too few databases":  {files: files{"dump.rdb": rdbOf("\xfe\x10" + recordK)}, fails: "databases is 16"},
		"a damaged file":     {files: files{"dump.rdb": snapshot[:14]}, fails: "ends too early"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(dirWith(t, c.files))
			if c.fails == "" {
				inSheaf(t, func(client *peertest.Client) { client.Expect("GET k", c.want) }, strings.Fields(c.flags)...)
				return
			}
			if _, err := tryFirstStart(strings.Fields(c.flags)...); err == nil || !strings.Contains(err.Error(), c.fails) {
				t.Errorf("got %v, want %q", err, c.fails)
			}
			if _, err := os.Stat("sheaf-data"); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a failed start left a data directory: %v", err)
			}
		})
	}
}

// Redis logs a trim with ~ as the exact one that it made, and leaves LIMIT in. From a client
// that would be a syntax error.
func TestALoggedTrimWithALimitLoads(t *testing.T) {
	dir := dirWith(t, map[string]string{"appendonly.aof": logOf(
		"XADD x 1-1 a 1", "XADD x 1-2 a 1", "XADD x 1-3 a 1", "XADD x 1-4 a 1",
		"XADD x MAXLEN = 3 LIMIT 1 1-5 a 1", "XTRIM x MINID = 1-4 LIMIT 100",
	)})
	inSheaf(t, func(c *peertest.Client) {
		c.Expect("XRANGE x - +", `[["1-4" ["a" "1"]] ["1-5" ["a" "1"]]]`)
		c.Expect("XTRIM x MAXLEN = 1 LIMIT 100", "-ERR syntax error, LIMIT cannot be used without the special ~ option")
	}, "--dir", dir)
}

func TestAFieldDeadlineOfValkeysIsBroughtDownToTheLimit(t *testing.T) {
	dir := dirWith(t, map[string]string{"appendonly.aof": logOf("HSETEX h PXAT 9000000000000000 FIELDS 1 f v")})
	inSheaf(t, func(c *peertest.Client) { c.Expect("HPEXPIRETIME h FIELDS 1 f", "[:70368744177663]") }, "--dir", dir)
}

func TestRedisFilesLoadOnlyOnce(t *testing.T) {
	dir := dirWith(t, map[string]string{"dump.rdb": rdbOf(recordK)})
	inSheaf(t, func(c *peertest.Client) { c.Expect("DEL k", ":1") }, "--dir", dir)
	inSheaf(t, func(c *peertest.Client) { c.Expect("DBSIZE", ":0") }, "--dir", dir)
}

func TestFirstStartThatWasKilledLoadsAgain(t *testing.T) {
	dir := dirWith(t, map[string]string{"dump.rdb": rdbOf(recordK)})
	j, _, err := journal.Open(vfs.Disk{}, dir, nil, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := j.BeginSnapshot(true); errors.Join(err, j.Close()) != nil {
		t.Fatal(err)
	}
	for range 2 {
		inSheaf(t, func(c *peertest.Client) { c.Expect("GET k", `"rdb"`) }, "--dir", dir)
	}
}

func TestImportPrintsNoControlCharacters(t *testing.T) {
	t.Chdir(dirWith(t, map[string]string{"log.aof": logOf("NOPE \x1b[2J")}))
	if err := run([]string{"import", "log.aof"}); err == nil || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("got %q", err)
	}
}

func TestFailedImportChangesNothing(t *testing.T) {
	good := rdbOf(recordK + recordLongExpired)
	t.Chdir(dirWith(t, map[string]string{
		"good.rdb": good, "mixed.rdb": rdbOf(recordArray + recordK), "wrong-sum.rdb": good[:len(good)-1] + "x",
		"twice.rdb": rdbOf("\x02\x01s\x02\x01a\x01a"), "log.aof": logOf("FLUSHALL"),
	}))
	inSheaf(t, func(c *peertest.Client) { c.Expect("MSET k mine other mine", "+OK") })
	before := filesUnder(t, "sheaf-data")
	for args, want := range map[string]string{
		"good.rdb":                  "--merge",
		"log.aof --merge":           "only into an empty directory",
		"mixed.rdb --merge":         "--skip-unsupported",
		"wrong-sum.rdb --merge":     "checksum",
		"twice.rdb --merge":         "occurs twice",
		"missing.rdb --merge":       "no such file",
		"--merge":                   "one argument",
		"good.rdb --databases none": "--databases",
	} {
		if err := run(strings.Fields("import " + args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
		if !maps.Equal(before, filesUnder(t, "sheaf-data")) {
			t.Fatalf("%s changed the directory", args)
		}
	}
	mustRunTool(t, "import", "--skip-unsupported", "mixed.rdb", "--merge")
	mustRunTool(t, "import", "good.rdb", "--merge")
	inSheaf(t, func(c *peertest.Client) {
		c.Expect("MGET k other", `["rdb" "mine"]`)
		c.Expect("DBSIZE", ":2")
	})
}

func TestExportOfNothingKeepsTheFile(t *testing.T) {
	t.Chdir(dirWith(t, map[string]string{"dump.rdb": "precious"}))
	err := run([]string{"export", "dump.rdb"})
	if content, _ := os.ReadFile("dump.rdb"); err == nil || !bytes.Equal(content, []byte("precious")) {
		t.Fatalf("got %v, and the file holds %q", err, content)
	}
}
