package command_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// holdConversations plays a script in the form of testdata/users.txt.
func holdConversations(t *testing.T, script string, dial func() *peertest.Client) {
	clients, onlooker := map[string]*peertest.Client{}, dial()
	for line := range strings.Lines(script) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, rest, _ := strings.Cut(line, ":")
		if clients[name] == nil {
			clients[name] = dial()
		}
		switch command, want, answered := strings.Cut(rest, " => "); {
		case rest == " closed":
			if reply, err := clients[name].TryReceive(); err == nil || os.IsTimeout(err) {
				t.Fatalf("%s got %s, %v", line, reply, err)
			}
		case command == "":
			clients[name].Want(want)
		case answered:
			clients[name].Expect(command, want)
		default:
			clients[name].Write([]byte(command + "\r\n"))
			peertest.Eventually(t, line, func() bool { return strings.Contains(onlooker.Do("INFO", "clients").Text, "blocked_clients:1") })
		}
	}
}

func TestUsersAreAsInRedis(t *testing.T) {
	script, err := os.ReadFile("testdata/users.txt")
	if err != nil {
		t.Fatal(err)
	}
	t.Run("Sheaf", func(t *testing.T) { holdConversations(t, string(script), storetest.New(t).Client) })
	t.Run("Redis", func(t *testing.T) {
		addr := peertest.Redis.Start(t).Addr
		holdConversations(t, string(script), func() *peertest.Client { return peertest.Dial(t, addr) })
	})
}

func TestAMonitorIsClosedOnceItHasLostTheRight(t *testing.T) {
	holdConversations(t, `
		a: ACL SETUSER m on nopass +monitor => +OK
		m: AUTH m "" => +OK
		m: MONITOR => +OK
		a: ACL SETUSER m -monitor => +OK
		m: closed
	`, storetest.New(t).Client)
}

func TestDeadLettersNeedTheRightToTheirKey(t *testing.T) {
	const refused = "-NOPERM No permissions to access a key"
	s := storetest.New(t)
	admin, worker := s.Client(), s.Client()
	admin.Expect("ACL SETUSER w on nopass ~jobs +@all", "+OK")
	admin.Expect("RPUSH jobs a", ":1")
	worker.Expect("AUTH w ''", "+OK")
	worker.Expect("LLEASE 1 jobs LEFT 9000 DEAD dead 1", refused)
	worker.Expect("BLLEASE 1 1 jobs LEFT 9000 COUNT 1 DEADLOG dead 1", refused)
	receipt := admin.Do("LLEASE", "1", "jobs", "LEFT", "9000", "DEAD", "dead", "1").Items[1].Items[0].Items[0].Text
	worker.Expect("LNACK jobs 0 "+receipt, refused)
	worker.Expect("LBURY jobs "+receipt, refused)
	worker.Expect(`EVAL "return redis.call('LBURY', 'jobs', ARGV[1])" 0 `+receipt, "-ERR ACL failure in script: ...")
	admin.Expect("EXISTS dead", ":0")
	admin.Expect("ACL SETUSER w %W~dead", "+OK")
	worker.Expect("LNACK jobs 0 "+receipt, "[:1]")
	admin.Expect("LPOP dead", `"a"`)
}

func TestNoWriteFollowsTheLossOfItsRight(t *testing.T) {
	s := storetest.New(t)
	admin := s.Client()
	admin.Expect("ACL SETUSER u on nopass ~* +@all", "+OK")
	var writers sync.WaitGroup
	for _, lines := range []string{"INCR n", "MULTI\r\nINCR n\r\nEXEC", `EVAL "redis.call('INCR', 'n')" 0`} {
		c := s.Client()
		c.Expect("AUTH u ''", "+OK")
		writers.Go(func() {
			for err := error(nil); err == nil; {
				_, err = c.Conn.Write([]byte(lines + "\r\n"))
				for range strings.Lines(lines) {
					_, _ = c.TryReceive() // the next write fails too
				}
			}
		})
	}
	for range 300 {
		admin.Expect("ACL SETUSER u +incr", "+OK")
		admin.Expect("ACL SETUSER u -incr", "+OK")
		before := admin.Do("GET", "n").String()
		admin.Expect("GET n", before)
	}
	admin.Expect("CLIENT KILL USER u", ":3")
	writers.Wait()
}

func TestWrongPasswordsAreSlowed(t *testing.T) {
	s := storetest.New(t, "requirepass", "right")
	guesser, another := s.Client(), s.Client()
	for i := range acl.FreeFailures {
		guesser.Expect(fmt.Sprint("AUTH ", i), "-WRONGPASS...")
	}
	guesser.Send("AUTH", "more")
	s.AwaitBlocked(1)
	another.Send("HELLO", "2", "AUTH", "default", "right") // or a guesser would take silence for no
	s.AwaitBlocked(2)
	s.Clock.Advance(acl.MaxDelay)
	guesser.Want("-WRONGPASS...")
	another.Want(`["server" ...`)
	s.Clock.Advance(acl.ForgetAfter + time.Second)
	guesser.Expect("AUTH again", "-WRONGPASS...")
}

func TestTheFileOfUsers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.acl")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("user ann on >secret ~* +get\nuser bob on nopass +ping\n")
	s := storetest.New(t, "aclfile", path, "requirepass", "word")
	admin, ann, bob := s.Client(), s.Client(), s.Client()
	admin.Expect("PING", "-NOAUTH...")
	admin.Expect("AUTH word", "+OK")
	ann.Expect("AUTH ann secret", "+OK")
	bob.Expect("AUTH bob ''", "+OK")

	write("user ann on >secret ~* +set\nuser bob +nonsense\n")
	admin.Expect("ACL LOAD", "-ERR "+path+", line 2: ...")
	ann.Expect("GET k", "nil")
	write("user ann on >secret ~* +set\n")
	admin.Expect("ACL LOAD", "+OK")
	ann.Expect("GET k", "-NOPERM...")
	if reply, err := bob.TryReceive(); err == nil {
		t.Errorf("a deleted user's client got %s", reply)
	}

	admin.Expect("ACL SAVE", "+OK")
	want := fmt.Sprintf("user ann on sanitize-payload #%x ~* resetchannels -@all +set\n", sha256.Sum256([]byte("secret")))
	if saved, err := os.ReadFile(path); string(saved) != want {
		t.Errorf("the file holds %q, %v", saved, err)
	}
	restarted := storetest.New(t, "aclfile", path, "requirepass", "word").Client()
	restarted.Expect("AUTH word", "+OK")
	restarted.Expect("ACL LIST", admin.Do("ACL", "LIST").String())
}

func TestBadUsersStopTheStart(t *testing.T) {
	for want, users := range map[string][][]string{
		"Duplicate user":        {{"ann"}, {"ann"}},
		strconv.Quote("+gett"):  {{"ann", "+gett"}},
		"word 3 after the name": {{"ann", "on", ">open", "sesame"}},
	} {
		settings := storetest.Settings(t)
		settings.Users = users
		if _, err := store.Open(store.Options{Settings: settings}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q gave %v", users, err)
		}
	}
}
