package replica_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/certtest"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestAReplicaTellsItsRoleAndRefusesWrites(t *testing.T) {
	s, from := storetest.New(t), newSource(t)
	c, worker, listener := s.Client(), s.Client(), s.Client()
	listener.Expect("SUBSCRIBE news", "[...")
	worker.Send("BLPOP", "jobs", "0")
	s.AwaitBlocked(1)
	from.follow(c, "k", "v")
	worker.Want("-UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)")
	from.apply("PING", "SELECT 3", "RPUSH jobs a", "PUBLISH news hello", "SET brief 1 PXAT 5", "PERSIST brief")
	listener.Want(`["message" "news" "hello"]`)
	_, port, _ := strings.Cut(from.hostPort(), " ")
	awaitField(t, c, "slave_repl_offset", fmt.Sprint(from.offset))
	s.Play(fmt.Sprintf(`ROLE => ["slave" "127.0.0.1" :%s "connected" :%d]
		CONFIG GET replicaof => ["replicaof" "127.0.0.1 %[1]s"]
		REPLICAOF 127.0.0.1 %[1]s => +OK Already connected to specified master
		REPLICAOF 127.0.0.1 65536 => -ERR Invalid master port
		REPLICAOF "a\r\nb" 1 => -ERR the host must be a name or an IP address
		REPLICAOF NO ONE NOW => -ERR wrong number of arguments for 'replicaof' command
		GET k => "v"
		SELECT 3 => +OK
		GET brief => "1"
		LPOP jobs => -READONLY You can't write against a read only replica.
		REPLICAOF NO ONE => +OK
		ROLE => ["master" :0 []]
		CONFIG GET replicaof => ["replicaof" ""]
		MULTI => +OK
		SLAVEOF 127.0.0.1 %[1]s => -ERR Command not allowed inside a transaction
		EXEC => -EXECABORT...
		LPOP jobs => "a"`, port, from.offset))
	from.awaitHangUp()
}

func TestWhatCannotBeAppliedStopsTheLinkAndIsNamed(t *testing.T) {
	for _, c := range []struct {
		commands     []string
		named, count string
	}{
		{[]string{"JSON.SET doc $ private"}, `"JSON.SET doc"`, "2"},
		{[]string{"MULTI", "INCR n", "JSON.SET doc $ private", "EXEC"}, `"JSON.SET doc"`, "2"},
		{[]string{"MULTI", "INCR n", "LPUSH n private", "EXEC"}, `"LPUSH n": WRONGTYPE`, "3"},
		{[]string{"SELECT 16"}, `"SELECT 16"`, "2"},
		{[]string{"CONFIG SET requirepass private"}, `"CONFIG SET"`, "2"},
		{[]string{"EVAL return 0"}, "lua-replicate-commands", "2"},
	} {
		client, from := storetest.New(t).Client(), newSource(t)
		from.follow(client, "n", "1")
		from.feed(slices.Concat([]string{"INCR n"}, c.commands, []string{"INCR n"})...)
		awaitField(t, client, "master_link_stopped", "1")
		if problem := infoField(client, "master_link_error"); !strings.Contains(problem, c.named) || strings.Contains(problem, "private") {
			t.Errorf("%v: %s", c.commands, problem)
		}
		client.Expect("GET n", `"`+c.count+`"`)
		client.Expect("INCR n", "-READONLY...")
		client.Expect("REPLICAOF "+from.hostPort(), "+OK")
		if asked := from.accept(); asked != "? -1" {
			t.Errorf("%v: then it asked for %s", c.commands, asked)
		}
	}
}

func TestOptionsThatASourcePassesOnTwiceAreTaken(t *testing.T) {
	s, from := storetest.New(t), newSource(t)
	from.follow(s.Client())
	from.apply("hsetex h ex 100 PXAT 9000000000000 fields 1 a b", "hsetex h keepttl keepttl fields 1 a c",
		"HPEXPIREAT h 5000000000000 nx nx fields 1 a", "msetex 1 k v ex 100 PXAT 9000000000000")
	s.Play(`HGET h a => "c"
		HPEXPIRETIME h FIELDS 1 a => [:9000000000000]
		PEXPIRETIME k => :9000000000000`)
}

func TestABrokenLinkGoesOnFromTheLastWholeTransaction(t *testing.T) {
	c, from := storetest.New(t).Client(), newSource(t)
	from.follow(c)
	from.apply("SELECT 2", "INCR n")
	whole := from.offset
	from.feed("MULTI", "INCR n")
	from.Conn.Close()
	if asked, want := from.accept(), fmt.Sprint(history, " ", whole+1); asked != want {
		t.Fatalf("it asked for %s, not %s", asked, want)
	}
	promoted := strings.Repeat("b", 40)
	from.Write([]byte("+CONTINUE " + promoted + "\r\n"))
	from.offset = whole
	from.apply("MULTI", "INCR n", "SET big "+strings.Repeat("x", 500_000), "INCR n", "EXEC")
	c.Expect("SELECT 2", "+OK")
	c.Expect("GET n", `"3"`)
	c.Expect("STRLEN big", ":500000")
	from.Conn.Close()
	if asked, want := from.accept(), fmt.Sprint(promoted, " ", from.offset+1); asked != want {
		t.Errorf("it asked for %s, not %s", asked, want)
	}
}

func TestABadSnapshotLosesNothing(t *testing.T) {
	c, from, file := storetest.New(t).Client(), newSource(t), rdbOf("k", "theirs")
	c.Expect("SET k ours", "+OK")
	c.Expect("REPLICAOF "+from.hostPort(), "+OK")
	from.accept()
	from.Write(fmt.Appendf(nil, "+FULLRESYNC %s 0\r\n$%d\r\n%s", history, len(file), file[:12]))
	awaitField(t, c, "master_sync_read_bytes", "12")
	from.Conn.Close()
	from.accept()
	from.sendSnapshot(strings.Replace(file, "theirs", "spoilt", 1))
	awaitField(t, c, "master_link_error", "the checksum is wrong")
	awaitField(t, c, "master_link_stopped", "1")
	c.Expect("GET k", `"ours"`)
}

func TestAHalfLoadedReplicaSaysSoAfterACrash(t *testing.T) {
	disk, from := vfs.NewMemory(), newSource(t)
	s := open(t, disk, "auto-aof-rewrite-percentage", "0")
	var pairs []string
	for i := range 25 {
		pairs = append(pairs, fmt.Sprint(i), strings.Repeat("x", 100_000))
	}
	s.Client().Expect("REPLICAOF "+from.hostPort(), "+OK")
	from.accept()
	disk.SetRoom(1_900_000) // for one record of the three
	from.sendSnapshot(rdbOf(pairs...))
	awaitField(t, s.Client(), "master_link_error", "MISCONF")

	again := open(t, disk.AfterKill())
	again.Play(`GET 1 => -LOADING...
		SNAPSHOT => -LOADING...
		REPLICAOF NO ONE => -LOADING only a part...`)
	if asked := from.accept(); asked != "? -1" {
		t.Errorf("it asked for %s", asked)
	}
	again.Play("REPLICAOF NO ONE FORCE => +OK\nSET k 1 => +OK")

	disk.SetRoom(1 << 30)
	awaitField(t, s.Client(), "master_link_status", "up")
	s.Play("DBSIZE => :25")
}

func TestATakeOverOutlivesTheSetting(t *testing.T) {
	for _, settings := range [][]string{nil, {"appendonly", "no", "save", "3600 1"}} {
		disk, from := vfs.NewMemory(), newSource(t)
		settings = append(settings, "replicaof", from.hostPort())
		s := open(t, disk, settings...)
		s.Play("SET k 1 => -READONLY...")
		from.accept()
		from.sendSnapshot(rdbOf("k", "v"))
		from.awaitAck()
		from.apply("APPEND k w")
		s.Play("REPLICAOF NO ONE => +OK")
		open(t, disk.AfterPowerLoss(rand.New(rand.NewPCG(1, 2))), settings...).Play(`APPEND k x => :3`)
	}
}

func TestABackupOfAReplicaFollowsNobody(t *testing.T) {
	s, from := storetest.New(t), newSource(t)
	from.follow(s.Client(), "k", "v")
	var backup bytes.Buffer
	must(t, snapshot.Backup(s.Keyspace, &backup, nil))
	path := filepath.Join(t.TempDir(), "backup")
	must(t, os.WriteFile(path, backup.Bytes(), 0o600))
	ks, found, err := persist.ReadFile(vfs.Disk{}, path)
	if must(t, err); found.Keys != 1 || ops.SourceOf(ks.Extras()).Follows() || bytes.Contains(backup.Bytes(), []byte(history)) {
		t.Errorf("%d keys, following %v", found.Keys, ops.SourceOf(ks.Extras()))
	}
}

func TestOnlyALeaderKeepsItsLink(t *testing.T) {
	s, from := storetest.New(t), newSource(t)
	c := s.Client()
	from.follow(c)
	from.apply("INCR n")
	applied := from.offset
	s.Keyspace.SetPassive(keyspace.Following, true)
	from.feed("INCR n")
	from.awaitHangUp()
	c.Expect("GET n", `"1"`)
	c.Expect("REPLICAOF NO ONE", "-READONLY...")
	s.Keyspace.SetPassive(keyspace.Following, false)
	if asked, want := from.accept(), fmt.Sprint(history, " ", applied+1); asked != want {
		t.Errorf("it asked for %s, not %s", asked, want)
	}
}

func TestASheafAsSourcePointsToGroups(t *testing.T) {
	c := storetest.New(t).Client()
	c.Expect("REPLICAOF "+strings.Replace(storetest.New(t).Listen(), ":", " ", 1), "+OK")
	awaitField(t, c, "master_link_error", "run a group")
	awaitField(t, c, "master_link_stopped", "1")
}

func TestASilentSourceIsDroppedAndAPasswordIsNotEchoed(t *testing.T) {
	c, from := storetest.New(t, "repl-timeout", "1", "masterauth", "private").Client(), newSource(t)
	c.Expect("REPLICAOF "+from.hostPort(), "+OK")
	conn, err := from.listener.Accept()
	must(t, err)
	first := peertest.NewClient(t, conn)
	first.Want(`["AUTH" "private"]`)
	first.Write([]byte("-ERR unknown command 'AUTH', with args beginning with: 'private'\r\n"))
	awaitField(t, c, "master_link_error", "AUTH with ERR; check masterauth")
	from.accept()
	awaitField(t, c, "master_link_error", "timeout")
}

func TestTLS(t *testing.T) {
	authority, from := certtest.New(t, "authority", nil), newSource(t)
	ours, theirs, trusted := certtest.New(t, "replica", authority), certtest.New(t, "source", authority), x509.NewCertPool()
	trusted.AddCert(authority.Leaf)
	from.listener = tls.NewListener(from.listener,
		&tls.Config{Certificates: []tls.Certificate{theirs.Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: trusted})
	settings := storetest.Settings(t, "tls-replication", "yes", "tls-cert-file", ours.CertFile, "tls-key-file", ours.KeyFile, "tls-ca-cert-file", authority.CertFile)
	must(t, settings.LoadTLS())
	c := storetest.Open(t, store.Options{Settings: settings}).Client()
	from.follow(c, "k", "v")
	c.Expect("GET k", `"v"`)
}
