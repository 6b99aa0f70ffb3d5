package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestAuthentication(t *testing.T) {
	storetest.New(t, "requirepass", "secret").Play(`
		GET a => -NOAUTH Authentication required.
		HELLO 3 => -NOAUTH HELLO must be called ...
		AUTH wrong => -WRONGPASS ...
		AUTH somebody secret => -WRONGPASS ...
		AUTH secret => +OK
		GET a => nil
		RESET => +RESET
		PING => -NOAUTH ...
		HELLO 3 AUTH default secret SETNAME me => %["server" "redis" "version" "7.4.0" "proto" :3 ...
		CLIENT GETNAME => "me"
	`)
}

func TestPasswordsAreNeverShown(t *testing.T) {
	s := storetest.New(t, "slowlog-log-slower-than", "0")
	monitor, c := s.Client(), s.Client()
	monitor.Expect("MONITOR", "+OK")
	for _, line := range []string{
		"CONFIG SET maxclients 99 requirepass hush", "AUTH hush", "AUTH default hush", "HELLO 2 AUTH default hush",
		"ACL SETUSER x >hush", "MIGRATE h 1 k 0 1 AUTH hush", "CONFIG SET masterauth hush", "ECHO end",
	} {
		c.Do(strings.Fields(line)...)
	}
	shown := c.Do("SLOWLOG", "GET", "-1").String()
	for line := ""; !strings.Contains(line, `"end"`); shown += line {
		line = monitor.Receive().Text
	}
	if strings.Contains(shown, "hush") || !strings.Contains(shown, `[0 pipe:0] "AUTH" "(redacted)"`) || !strings.Contains(shown, `"requirepass" "(redacted)"`) {
		t.Error(shown)
	}
}

func TestConfig(t *testing.T) {
	storetest.New(t).Play(`
		CONFIG SET list-max-ziplist-size 5 maxmemory 2gb => +OK
		CONFIG GET list-max-* MAXMEMORY => ["MAXMEMORY" "2147483648" "list-max-listpack-size" "5" "list-max-ziplist-size" "5"]
		CONFIG SET maxmemory 0 timeout soon => -ERR CONFIG SET failed (possibly related to argument 'timeout') - argument couldn't be parsed into an integer
		CONFIG GET maxmemory => ["maxmemory" "2147483648"]
		CONFIG SET dir /tmp => -ERR CONFIG SET failed (possibly related to argument 'dir') - can't set immutable config
		CONFIG SET nonsense 1 => -ERR Unknown option or number of arguments for CONFIG SET - 'nonsense'
	`)
}

func TestIntrospection(t *testing.T) {
	storetest.New(t).Play(`
		COMMAND GETKEYS mset a 1 b 2 => ["a" "b"]
		COMMAND INFO get nonsense => [["get" :2 [+readonly +fast] :1 :1 :1 [+@read +@string +@fast] ...
		COMMAND LIST FILTERBY PATTERN slowlog|l* => ["slowlog|len"]
		OBJECT HELP => [+OBJECT <subcommand> ...
		OBJECT nonsense => -ERR unknown subcommand 'nonsense'. Try OBJECT HELP.
		"no\r\n+OK" x => -ERR unknown command 'no  +OK', with args beginning with: 'x' ...
		CLUSTER INFO => -ERR This instance has cluster support disabled
		REPLICAOF NO ONE => +OK
		SHUTDOWN => -ERR this store is embedded ...
		CONFIG RESETSTAT => +OK
		GET => -ERR wrong ...
		INCRBY a b => -ERR value ...
		INFO errorstats => "# Errorstats\r\nerrorstat_ERR:count=2\r\n"
		LATENCY HISTOGRAM incrby get => ["incrby" ["calls" :1 "histogram_usec" ...
	`)
}

func TestClientReply(t *testing.T) {
	c := storetest.New(t).Client()
	c.Write([]byte("CLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\nCLIENT REPLY OFF\r\nINCR n\r\nCLIENT REPLY ON\r\nGET n\r\n"))
	for _, want := range []string{":2", "+OK", `"3"`} {
		c.Want(want)
	}
}

func TestUnblockAndKill(t *testing.T) {
	s := storetest.New(t)
	admin, waiter := s.Client(), s.Client()
	id := waiter.Do("CLIENT", "ID").Text
	for reason, want := range map[string]string{"TIMEOUT": "nil", "ERROR": "-UNBLOCKED ..."} {
		waiter.Send("BLPOP", "jobs", "0")
		s.AwaitBlocked(1)
		admin.Expect("CLIENT UNBLOCK "+id+" "+reason, ":1")
		waiter.Want(want)
	}
	admin.Expect("CLIENT UNBLOCK "+id, ":0")
	admin.Expect("CLIENT KILL ID "+id, ":1")
	if reply, err := waiter.TryReceive(); err == nil {
		t.Errorf("the killed client got %s", reply)
	}
}

func TestPauseHoldsWritesButNotReads(t *testing.T) {
	s := storetest.New(t)
	admin, writer := s.Client(), s.Client()
	for _, end := range []func(){func() { s.Clock.Advance(time.Second) }, func() { admin.Expect("CLIENT UNPAUSE", "+OK") }} {
		admin.Do("DEL", "n")
		admin.Expect("CLIENT PAUSE 1000 WRITE", "+OK")
		writer.Write([]byte("MULTI\r\nINCR n\r\nEXEC\r\n"))
		writer.Want("+OK")
		writer.Want("+QUEUED")
		s.AwaitBlocked(1)
		admin.Expect("GET n", "nil")
		end()
		writer.Want("[:1]")
	}
}
