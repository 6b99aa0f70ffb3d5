package command_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func tracking(s *storetest.Store, options string) *peertest.Client {
	c := s.Client()
	c.Do("HELLO", "3")
	c.Expect("CLIENT TRACKING ON "+options, "+OK")
	return c
}

func TestTracking(t *testing.T) {
	// Each client reads a, then b after CLIENT CACHING; then a, b and c are written.
	for options, want := range map[string][]string{
		"": {`"a"`, `"b"`}, "OPTIN": {`"b"`}, "OPTOUT": {`"a"`}, "BCAST": {`"a" "b" "c"`}, "BCAST PREFIX c PREFIX a": {`"a"`, `"c"`},
	} {
		s := storetest.New(t)
		c := tracking(s, options)
		c.Do("GET", "a")
		c.Do("CLIENT", "CACHING", map[string]string{"OPTIN": "yes", "OPTOUT": "no"}[options])
		c.Do("GET", "b")
		s.Play("MSET a 1 b 1 c 1 => +OK\nFLUSHALL => +OK")
		for _, keys := range want {
			c.Want(`>["invalidate" [` + keys + `]]`)
		}
		c.Want(`>["invalidate" nil]`)
	}
}

func TestTrackingRedirectsToASubscriber(t *testing.T) {
	s := storetest.New(t)
	listener, c := s.Client(), s.Client()
	id := listener.Do("CLIENT", "ID").Text
	listener.Do("SUBSCRIBE", "__redis__:invalidate")
	c.Expect("CLIENT TRACKING ON NOLOOP REDIRECT "+id, "+OK")
	c.Expect("SET brief 1 PX 5", "+OK")
	c.Do("MGET", "own", "brief")
	c.Expect("SET own 1", "+OK")
	s.Clock.Advance(time.Second)
	listener.Want(`["message" "__redis__:invalidate" ["brief"]]`)
}

func TestABroadcastNamesEachKeyOnce(t *testing.T) {
	s := storetest.New(t)
	c, other := tracking(s, "BCAST PREFIX k NOLOOP"), s.Client()
	c.Expect("SET k0 own", "+OK")
	other.Expect(`EVAL "for _, k in ipairs(ARGV) do redis.call('incr', k) end" 0 k2 j k1 k2 l k`, "nil")
	c.Want(`>["invalidate" ["k" "k1" "k2"]]`)

	other.Expect(`EVAL "for i = 1, 1500 do redis.call('incr', 'k' .. i) end" 0`, "nil")
	for _, want := range []int{1024, 476} {
		if got := len(c.Receive().Items[1].Items); got != want {
			t.Fatalf("a message has %d keys, want %d", got, want)
		}
	}
}

func TestPrefixesMayNotOverlap(t *testing.T) {
	storetest.New(t).Play(`
		CLIENT TRACKING ON BCAST PREFIX abc PREFIX a => -ERR Prefix 'abc' overlaps with another provided prefix 'a'...
		CLIENT TRACKING ON BCAST PREFIX a PREFIX abc => -ERR Prefix 'a' overlaps with another provided prefix 'abc'...
		CLIENT TRACKING ON BCAST PREFIX ab => +OK
		CLIENT TRACKING ON BCAST PREFIX a => -ERR Prefix 'a' overlaps with an existing prefix 'ab'...
		CLIENT TRACKING ON BCAST PREFIX abc => -ERR Prefix 'abc' overlaps with an existing prefix 'ab'...`)
}

func TestABlockedCommandRepliesBeforeItsInvalidation(t *testing.T) {
	s := storetest.New(t)
	c, other := tracking(s, ""), s.Client()
	for range 50 {
		c.Do("LLEN", "to")
		c.Send("BLMOVE", "from", "to", "LEFT", "LEFT", "0")
		s.AwaitBlocked(1)
		other.Do("RPUSH", "from", "x")
		c.Want(`"x"`)
		c.Want(`>["invalidate" ["to"]]`)
	}
}

func TestWhatABlockedReadGotIsTracked(t *testing.T) {
	s := storetest.New(t)
	c, other := tracking(s, ""), s.Client()
	c.Send("XREAD", "BLOCK", "0", "STREAMS", "s", "0")
	s.AwaitBlocked(1)
	other.Do("XADD", "s", "1", "f", "v")
	c.Receive() // the reply and an invalidation, in either order
	c.Receive()
	other.Do("XADD", "s", "2", "f", "v")
	c.Expect("PING", `>["invalidate" ["s"]]`)
}

func TestAnEvictionIsToldBeforeTheReply(t *testing.T) {
	s := storetest.New(t, "maxmemory", "100kb", "maxmemory-policy", "volatile-random")
	c := tracking(s, "")
	c.Expect("SETEX brief 100 x", "+OK")
	c.Expect("GET brief", `"x"`)
	c.Expect("SETBIT big 1600000 0", ":0")
	c.Expect("GETBIT big 0", `>["invalidate" ["brief"]]`)
	c.Want(":0")
}

func TestLoweringTheLimitOnTrackedKeys(t *testing.T) {
	s := storetest.New(t)
	c, admin := tracking(s, ""), s.Client()
	for i := range 300 {
		c.Do("GET", fmt.Sprint(i))
	}
	tracking(s, "BCAST PREFIX a PREFIX b")
	admin.Expect("CONFIG SET tracking-table-max-keys 7", "+OK")
	for range 293 {
		c.Want(`>["invalidate" ["...`)
	}
	c.Expect("PING", "+PONG")
	const want = "tracking_total_keys:7\r\ntracking_total_items:7\r\ntracking_total_prefixes:2\r\n"
	if info := admin.Do("INFO", "stats").Text; !strings.Contains(info, want) {
		t.Errorf("INFO lacks %q:\n%s", want, info)
	}
}

// A client that drops what it is told to ends up caching nothing that is stale.
func TestCachesStayTrueUnderManyWriters(t *testing.T) {
	for _, options := range []string{"", "BCAST"} {
		s := storetest.New(t, "tracking-table-max-keys", "5")
		c, cache := tracking(s, options), map[string]string{}
		do := func(args ...string) string {
			reply := c.Do(args...)
			for ; reply.Type == '>'; reply = c.Receive() {
				for _, key := range reply.Items[1].Items {
					delete(cache, key.Text)
				}
			}
			return reply.Text
		}
		var writers sync.WaitGroup
		for range 4 {
			writer := s.Client()
			writers.Go(func() {
				for i := range 300 {
					writer.Do("INCR", fmt.Sprint(i%7))
				}
			})
		}
		for i := range 600 {
			if key := fmt.Sprint(i % 7); cache[key] == "" {
				cache[key] = do("GET", key)
			} else {
				do("PING")
			}
		}
		writers.Wait()
		do("PING")
		for key, cached := range cache {
			if got := s.Client().Do("GET", key).Text; got != cached {
				t.Errorf("with %q, key %s is %s and its copy is %s", options, key, got, cached)
			}
		}
	}
}
