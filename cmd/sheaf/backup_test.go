package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func expectRun(t *testing.T, status int, part string, args ...string) {
	t.Helper()
	if output, got := runSheaf(t, args...); got != status || !strings.Contains(output, part) {
		t.Fatalf("sheaf %s: status %d, and wanted %d with %q:\n%s", args, got, status, part, output)
	}
}

func storeToBackUp(t *testing.T) *storetest.Store {
	s := storetest.Open(t, store.Options{Settings: storetest.Settings(t)})
	s.Play(`SETRANGE big 1000000 x => :1000001
		FUNCTION LOAD "#!lua name=l\nredis.register_function('seven', function() return 7 end)" => "l"
		SELECT 5 => +OK
		RPUSH jobs a b => :2
		CONFIG SET requirepass secret => +OK`)
	s.Keyspace.SetPassive(keyspace.Following, true)
	return s
}

const backedUp = "STRLEN big => :1000001\nFCALL seven 0 => :7\nSELECT 5 => +OK\nLLEN jobs => :2"

func TestABackupIsCheckedRestoredImportedAndExported(t *testing.T) {
	addr, dir := storeToBackUp(t).Listen(), t.TempDir()
	file, imported, rdb := filepath.Join(dir, "monday.aof"), t.TempDir(), filepath.Join(t.TempDir(), "dump.rdb")
	expectRun(t, 1, "NOAUTH", "backup", "redis://"+addr, file)
	expectRun(t, 0, "verified", "backup", "redis://secret@"+addr, file)
	expectRun(t, 0, "keys: 2\n"+file+" is sound", "check", file)
	expectRun(t, 1, "sheaf restore "+file, "check", dir)
	expectRun(t, 0, "Keys: 2", "restore", file, "--dir", dir)
	expectRun(t, 1, "already holds data", "restore", file, "--dir", dir)
	expectRun(t, 0, "2 keys (1 string, 1 list) with 3 elements, 1 function library", "import", file, "--dir", imported)
	expectRun(t, 1, "the setting databases is 2", "import", file, "--dir", t.TempDir(), "--databases", "2")
	expectRun(t, 0, "2 keys", "export", rdb, "--from", file)
	for _, dir := range []string{dir, imported} {
		storetest.Open(t, store.Options{Settings: storetest.Settings(t, "dir", dir)}).Play(backedUp)
	}
	if err := os.Truncate(file, 5000); err != nil {
		t.Fatal(err)
	}
	expectRun(t, 1, "is damaged at offset", "check", file)
	expectRun(t, 1, "is not a snapshot of Sheaf's", "restore", rdb, "--dir", t.TempDir())
}

func TestAFailedBackupKeepsTheOldOne(t *testing.T) {
	for reply, part := range map[string]string{
		"$8\r\nSHEAFSNP\r\n+OK\r\n":        "damaged",
		"$8\r\nSHEAFSNP\r\n":               "sent nothing for 200ms",
		"-ERR unknown command \x1b[2J\r\n": "unknown command \ufffd[2J",
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				fmt.Fprint(conn, reply)
				<-t.Context().Done()
				conn.Close()
			}
		}()
		dir, timeout := dirWith(t, map[string]string{"backup": "yesterday's"}), "1m"
		if strings.Contains(part, "200ms") {
			timeout = "200ms"
		}
		expectRun(t, 1, part, "backup", "redis://"+listener.Addr().String(), filepath.Join(dir, "backup"), "--timeout", timeout)
		names, _ := os.ReadDir(dir)
		if content, _ := os.ReadFile(filepath.Join(dir, "backup")); len(names) != 1 || string(content) != "yesterday's" {
			t.Errorf("%s: %v holds %q", part, names, content)
		}
	}
}

func TestRedisCLIFetchesAnRDBFile(t *testing.T) {
	cli, err := exec.LookPath(filepath.Join(filepath.Dir(peertest.Redis.Path(t)), "redis-cli"))
	if err != nil {
		peertest.Missing(t, "redis-cli is not beside redis-server")
	}
	addr, dir := storeToBackUp(t).Listen(), t.TempDir()
	if output, err := exec.CommandContext(t.Context(), cli, "-u", "redis://default:secret@"+addr, "--rdb", filepath.Join(dir, "dump.rdb")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	redis := peertest.Dial(t, peertest.Redis.Start(t, "--dir", dir).Addr)
	peertest.Eventually(t, "Redis to load", func() bool { return redis.Do("DBSIZE").Type == ':' })
	for line := range strings.Lines(backedUp) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		redis.Expect(command, want)
	}
}

func TestSyncIsNotForReplicas(t *testing.T) {
	storetest.New(t).Play(`PSYNC ? -1 => -ERR Sheaf feeds no replica...
		REPLCONF capa eof capa psync2 => +OK
		SYNC => -ERR Sheaf feeds no replica...`)
}

func TestARestoredBackupFoundsAGroupWhoseFollowerIsBackedUp(t *testing.T) {
	file, dir := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	expectRun(t, 0, "verified", "backup", "redis://secret@"+storeToBackUp(t).Listen(), file)
	expectRun(t, 0, "Keys: 2", "restore", file, "--dir", dir)
	port := fmt.Sprint(peertest.FreePort(t))
	founder := peertest.StartOnPort(t, os.Args[0], port, "--dir", dir, "--members", "127.0.0.1:"+port, "--election-timeout", "200")
	follower := peertest.Start(t, os.Args[0], "--join", founder.Addr, "--election-timeout", "200")
	c := peertest.Dial(t, follower.Addr)
	peertest.Eventually(t, "the follower to catch up", func() bool {
		if reply := c.Do("STRLEN", "big"); reply.Text == "1000001" {
			return true
		}
		c = peertest.Dial(t, follower.Addr)
		return false
	})

	restored := t.TempDir()
	expectRun(t, 0, "verified", "backup", "redis://"+follower.Addr, file)
	expectRun(t, 0, "Keys: 2", "restore", file, "--dir", restored)
	storetest.Open(t, store.Options{Settings: storetest.Settings(t, "dir", restored)}).Play(backedUp)

	founder.Kill()
	peertest.Eventually(t, "the follower to miss its leader", func() bool {
		return strings.Contains(c.Do("INFO", "replication").Text, "group_has_leader:0")
	})
	expectRun(t, 0, "it may be old, since the node has no leader", "backup", "redis://"+follower.Addr, file)
	expectRun(t, 0, "keys: 2\n"+dir+" is sound", "check", dir)
	expectRun(t, 1, "cannot be repaired", "check", "--repair", dir)
	expectRun(t, 1, "member of a group", "restore", file, "--dir", dir)
	expectRun(t, 1, "sheaf backup", "export", filepath.Join(t.TempDir(), "dump.rdb"), "--dir", dir)
}

func TestANodeThatHasNotCaughtUpGivesNoBackup(t *testing.T) {
	nobody, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer nobody.Close()
	node := peertest.Start(t, os.Args[0], "--join", nobody.Addr().String())
	expectRun(t, 1, "LOADING", "backup", "redis://"+node.Addr, filepath.Join(t.TempDir(), "backup"))
	c := peertest.Dial(t, node.Addr)
	c.Expect("REPLCONF capa eof rdb-only 1", "+OK")
	c.Expect("SYNC", "-LOADING...")
}
