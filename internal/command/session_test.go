package command_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// pipeline sends lines in one write, so that they run as one batch.
func pipeline(c *peertest.Client, lines ...string) {
	c.Write([]byte(strings.Join(lines, "\r\n") + "\r\n"))
}

func wantAll(t *testing.T, c *peertest.Client, replies ...string) {
	t.Helper()
	for _, reply := range replies {
		c.Want(reply)
	}
}

func TestPauseHoldsATransactionWhoseOnlyWriteIsAScript(t *testing.T) {
	const script = `EVAL "return redis.call('INCR', 'n')" 0`
	for _, queued := range [][]string{{"EXISTS other", script}, {script, "EXISTS other"}} {
		s := storetest.New(t)
		admin, writer := s.Client(), s.Client()
		admin.Expect("CLIENT PAUSE 1000 WRITE", "+OK")
		pipeline(admin, "MULTI", "GET n", `EVAL_RO "return 1" 0`, "EXEC")
		wantAll(t, admin, "+OK", "+QUEUED", "+QUEUED", "[nil :1]")
		pipeline(writer, "MULTI", queued[0], queued[1], "EXEC")
		wantAll(t, writer, "+OK", "+QUEUED", "+QUEUED")
		admin.Expect("GET n", "nil")
		s.AwaitBlocked(1)
		admin.Expect("CLIENT UNPAUSE", "+OK")
		writer.Want("[:...")
	}
}

func TestAPausedWriteEndsWithItsCaller(t *testing.T) {
	s := storetest.New(t)
	admin := s.Client()
	admin.Expect("CLIENT PAUSE 1000 WRITE", "+OK")
	conn, err := s.Server.Dial()
	if err != nil {
		t.Fatal(err)
	}
	peertest.NewClient(t, conn).Send("INCR", "n")
	ctx, cancel := context.WithCancel(t.Context())
	outcome := make(chan error)
	go func() {
		_, err := s.Engine.Do(ctx, [][]byte{[]byte("INCR"), []byte("n")})
		outcome <- err
	}()
	s.AwaitBlocked(2)
	conn.Close()
	cancel()
	s.AwaitBlocked(0)
	if err := <-outcome; !errors.Is(err, context.Canceled) {
		t.Errorf("Do returned %v", err)
	}
	admin.Expect("CLIENT UNPAUSE", "+OK")
	admin.Expect("GET n", "nil")
}

func TestAReplyStaysSkippedAcrossAPause(t *testing.T) {
	s := storetest.New(t)
	admin, c := s.Client(), s.Client()
	admin.Expect("CLIENT PAUSE 1000 WRITE", "+OK")
	pipeline(c, "PING", "CLIENT REPLY SKIP", "INCR n", "ECHO next")
	c.Want("+PONG")
	s.AwaitBlocked(1)
	admin.Expect("CLIENT UNPAUSE", "+OK")
	c.Want(`"next"`)
}

func TestTrackingWorksInTheBatchThatChoseTheProtocol(t *testing.T) {
	c := storetest.New(t).Client()
	pipeline(c, "HELLO 3", "CLIENT TRACKING ON", "GET k", "SET k 1", "PING")
	wantAll(t, c, "%...", "+OK", "nil", "+OK", `>["invalidate" ["k"]]`, "+PONG")
}

func TestNothingFollowsTheResetOfAMonitor(t *testing.T) {
	c := storetest.New(t).Client()
	c.Expect("MONITOR", "+OK")
	c.Expect("RESET", "+RESET")
	c.Expect("PING", "+PONG")
}

func TestAGuestThatDoesNotReadIsDropped(t *testing.T) {
	s := storetest.New(t, "requirepass", "secret")
	conn, err := s.Server.Dial()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Write([]byte(strings.Repeat("PING\r\n", 200_000))); err == nil {
		t.Error("it may leave megabytes of refusals unread")
	}
}

func TestWatchesAreForgottenBehindABusyScript(t *testing.T) {
	for line, want := range map[string]string{"UNWATCH": "+OK", "RESET": "+RESET", "DISCARD": "+OK", "EXEC": "-EXECABORT..."} {
		s := storetest.New(t)
		c := s.Client()
		c.Expect("WATCH old again", "+OK")
		if line != "UNWATCH" {
			c.Expect("MULTI", "+OK")
		}
		runner := makeBusy(t, s, s.Clock, "while true do end")
		c.Expect(line, want)
		c.Expect("SCRIPT KILL", "+OK")
		runner.Want("-ERR Script killed...")
		for _, step := range [][2]string{{"old", "[]"}, {"again", "nil"}} {
			c.Expect("WATCH again", "+OK")
			runner.Expect("SET "+step[0]+" 1", "+OK")
			c.Expect("MULTI", "+OK")
			c.Expect("EXEC", step[1])
		}
		if info := c.Do("INFO", "clients").Text; !strings.Contains(info, "total_watched_keys:0") {
			t.Errorf("after %s: %s", line, info)
		}
	}
}

func TestDoGivesUpWhenAScriptTurnsBusy(t *testing.T) {
	s := storetest.New(t)
	s.Client().Send("EVAL", "redis.call('SET', 'k', 1) while true do end", "0")
	peertest.Eventually(t, "the script to start", func() bool { return s.Keyspace.Stats().Changes > 0 })
	outcome := make(chan string, 1)
	go func() {
		reply, _ := s.Engine.Do(t.Context(), [][]byte{[]byte("DBSIZE")})
		outcome <- reply.Text
	}()
	peertest.Eventually(t, "Do to return", func() bool {
		s.Clock.Advance(100 * time.Millisecond)
		return len(outcome) > 0
	})
	if text := <-outcome; !strings.HasPrefix(text, "BUSY") {
		t.Errorf("got %q", text)
	}
}

func TestRepeatingAKeyInMGETCostsNoMemory(t *testing.T) {
	const repeats = 10_000
	s := storetest.New(t)
	c, content := s.Client(), strings.Repeat("x", 10_000)
	c.Do("SET", "k", content)
	c.Do("SADD", "set", "a")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.Client().Send(append([]string{"MGET"}, slices.Repeat([]string{"k"}, repeats)...)...)
	peertest.Eventually(t, "the reply to start", func() bool { return s.Engine.Stats.OutputBytes.Load() > 100 })
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(repeats*len(content)/2) {
		t.Errorf("a reply that nobody reads took %d bytes", allocated)
	}

	got := c.Do(slices.Concat([]string{"MGET"}, slices.Repeat([]string{"k"}, 500), []string{"none", "set", "k"})...).Items
	if len(got) != 503 || got[499].Text != content || got[500].Type != '_' || got[501].Type != '_' || got[502].Text != content {
		t.Errorf("got %d replies, or wrong ones", len(got))
	}
}

func TestKeysThatWaitersNeedAreCountedOnce(t *testing.T) {
	s := storetest.New(t)
	admin := s.Client()
	admin.Expect("XGROUP CREATE events g $ MKSTREAM", "+OK")
	for range 2 {
		s.Client().Send("XREADGROUP", "GROUP", "g", "c", "BLOCK", "0", "STREAMS", "events", ">")
	}
	for _, step := range []struct {
		waiters int64
		keys    string
	}{{2, "1"}, {1, "1"}, {0, "0"}} {
		s.AwaitBlocked(step.waiters)
		if info := admin.Do("INFO", "clients").Text; !strings.Contains(info, "total_blocking_keys_on_nokey:"+step.keys) {
			t.Errorf("with %d waiters: %s", step.waiters, info)
		}
		admin.Do("XADD", "events", "*", "f", "v")
	}
}

func TestAKilledClientRunsNoMoreOfItsPipeline(t *testing.T) {
	s := storetest.New(t)
	admin, victim := s.Client(), s.Client()
	id := victim.Do("CLIENT", "ID").Text
	err := s.Keyspace.NewRunner().Do(keyspace.All, func(*keyspace.Tx) error {
		pipeline(victim, "INCR first", "INCR second")
		admin.Expect("CLIENT KILL ID "+id, ":1")
		return nil
	})
	s.Server.Close()
	if reply, _ := s.Engine.Do(t.Context(), [][]byte{[]byte("EXISTS"), []byte("second")}); err != nil || reply.Text != "0" {
		t.Errorf("got %s, %v", reply, err)
	}
}

func TestATransactionCannotPinCopiesWithoutLimit(t *testing.T) {
	s := storetest.New(t, "client-output-buffer-limit", "normal 1mb 0 0")
	admin, big := s.Client(), strings.Repeat("a", 300_000)
	admin.Do("SET", "big", big)
	queue := func(rounds int) *peertest.Client {
		c := s.Client()
		c.Expect("MULTI", "+OK")
		for range rounds { // each write copies what the read before it holds
			c.Expect("GETRANGE big 0 69999", "+QUEUED")
			c.Expect("APPEND big b", "+QUEUED")
		}
		return c
	}
	got := queue(6).Do("EXEC").Items
	if len(got) != 12 || got[0].Text != big[:70_000] || got[10].Text != got[0].Text || got[11].Text != "300006" {
		t.Errorf("got %.40s", got)
	}
	greedy := queue(50)
	greedy.Send("EXEC")
	if _, err := greedy.TryReceive(); err == nil {
		t.Error("it held fifty copies")
	}
	admin.Expect("STRLEN big", ":300056")
}
