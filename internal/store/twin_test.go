package store_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// twins are a client of Sheaf and a client of Redis, which are sent the same.
type twins struct{ sheaf, redis *peertest.Client }

// startTwins starts both servers, and returns a way to connect to them.
func startTwins(t *testing.T, sheafSettings ...string) (connect func() twins) {
	redis, sheaf := peertest.Redis.Start(t), storetest.Open(t, store.Options{Settings: storetest.Settings(t, sheafSettings...)})
	if server := peertest.Dial(t, redis.Addr).Do("INFO", "server").Text; !strings.Contains(server, "redis_version:8.8.") {
		peertest.Missing(t, "the installed Redis is not 8.8, whose replies Sheaf gives")
	}
	addr := sheaf.Listen()
	return func() twins { return twins{peertest.Dial(t, addr), peertest.Dial(t, redis.Addr)} }
}

func (p twins) do(args ...string) (got, want resp.Reply) {
	p.redis.Send(args...)
	return p.sheaf.Do(args...), p.redis.Receive()
}

// messages returns what a subscriber has been sent so far.
func messages(subscriber *peertest.Client) (heard []string) {
	for reply := subscriber.Do("PING"); reply.Items[0].Text != "pong"; reply = subscriber.Receive() {
		heard = append(heard, reply.Items[2].Text+" "+reply.Items[3].Text)
	}
	return heard
}

func TestKeyspaceNotificationsMatchRedis(t *testing.T) {
	for seed := range *differentialSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			connect, r := startTwins(t), cmdgen.New(seed)
			writer, subscriber := connect(), connect()
			writer.do("CONFIG", "SET", "notify-keyspace-events", []string{"EAn", "KEglzt", "K$shx"}[seed%3])
			subscriber.do("PSUBSCRIBE", "__key*")
			for step := range 1500 {
				args, _ := r.Next(cmdgen.Unpredictable | cmdgen.SheafOnly)
				writer.do(args...)
				got, want := messages(subscriber.sheaf), messages(subscriber.redis)
				if slices.Contains([]string{"RENAME", "RENAMENX", "MOVE", "COPY"}, args[0]) { // a known difference
					isNew := func(message string) bool { return strings.Contains(message, "__:new ") }
					got, want = slices.DeleteFunc(got, isNew), slices.DeleteFunc(want, isNew)
				}
				if !slices.Equal(got, want) {
					t.Errorf("step %d: %.40q\nSheaf: %.60q\nRedis: %.60q", step, args, got, want)
				}
			}
		})
	}
}

// incomparable matches the parts of XINFO that tell of the time or of how the tree is
// built, and the values of the fields that Sheaf leaves out until they are used.
var incomparable = regexp.MustCompile(`:\d{13}\b|"radix-tree-nodes" :\d+ |"idmp-\w+" :100 |"([pi]ids-\w+|nacked-count)" :0 `)

func TestStreamStateMatchesRedis(t *testing.T) {
	for seed := range *differentialSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			client, r := startTwins(t)(), cmdgen.New(seed)
			client.do("CONFIG", "SET", "stream-node-max-entries", r.Pick("0", "3", "6"), "stream-node-max-bytes", r.Between(60, 400))
			for step := 0; step < 1000; {
				args, traits := r.Next(cmdgen.Unpredictable | cmdgen.SheafOnly)
				at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "stream") && arg != "streams" })
				if args[0][0] != 'X' || at < 0 {
					continue
				}
				if step++; step%350 == 0 {
					client.do("FLUSHALL")
				}
				got, want := client.do(args...)
				gotState, wantState := client.do("XINFO", "STREAM", args[at], "FULL", "COUNT", "0")
				show := func(reply, state resp.Reply) string {
					return fmt.Sprint(canonical(reply, traits), " ", incomparable.ReplaceAllString(state.String(), ""))
				}
				// Redis may keep a node that MINID has emptied. The two streams then
				// differ in their nodes alone, and start afresh.
				const nodesAt = 3
				if slices.Contains(args, "MINID") && len(gotState.Items) > nodesAt && len(wantState.Items) > nodesAt {
					nodes, _ := strconv.Atoi(gotState.Items[nodesAt].Text)
					if wantState.Items[nodesAt].Text == strconv.Itoa(nodes+1) {
						wantState.Items[nodesAt] = gotState.Items[nodesAt]
						client.do("DEL", args[at])
					}
				}
				if show(got, gotState) != show(want, wantState) {
					t.Fatalf("step %d: %q\nSheaf: %s\nRedis: %s", step, args, show(got, gotState), show(want, wantState))
				}
			}
		})
	}
}

func TestHyperLogLogsMoveBothWaysBetweenSheafAndRedis(t *testing.T) {
	client, r := startTwins(t)(), cmdgen.New(1)
	expectSame := func(args ...string) {
		t.Helper()
		if got, want := client.do(args...); got.String() != want.String() {
			t.Fatalf("%.20q\nSheaf: %.200s\nRedis: %.200s", args[:2], got, want)
		}
	}
	visitors := func(count int) (names []string) {
		for range count {
			names = append(names, r.Element()+r.Between(0, 1e9))
		}
		return names
	}
	for _, count := range []int{0, 1, 30, 1500, 1800, 60_000} { // sparse, about to turn dense, and dense
		for _, way := range [][2]*peertest.Client{{client.sheaf, client.redis}, {client.redis, client.sheaf}} {
			from, to := way[0], way[1]
			client.do("DEL", "moved", "merged")
			from.Do(cmdgen.Words("PFADD", "moved", visitors(count))...)
			to.Do("SET", "moved", from.Do("GET", "moved").Text)
			expectSame("PFCOUNT", "moved")
			expectSame(cmdgen.Words("PFADD", "moved", visitors(100))...)
			expectSame(cmdgen.Words("PFADD", "merged", visitors(50))...)
			expectSame("PFCOUNT", "merged", "moved")
			expectSame("PFMERGE", "merged", "moved")
			expectSame("PFCOUNT", "merged")
			expectSame("MGET", "moved", "merged")
		}
	}
}
