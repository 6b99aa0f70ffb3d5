package store_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

var copySeeds = flag.Uint64("copy.seeds", 1, "how many seeds the test of copies runs")

// Two members with different settings, seeds and clocks take turns to lead. The other
// applies the leader's records while its own clients send it anything at all.
func TestACopyFedTheRecordsHasTheSameDataAndEvents(t *testing.T) {
	raised := map[string]bool{}
	for seed := range *copySeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := cmdgen.New(seed)
			leader := newFollower(t)
			follower := newFollower(t, append([]string{"hll-sparse-max-bytes", "40", "list-compress-depth", "1"}, smallClasses...)...)
			for term := range 4 {
				for _, events := range leadForATerm(t, leader, follower, random, term == 3) {
					for _, event := range events {
						raised[strings.Fields(event)[0]] = true
					}
				}
				if random.IntN(2) == 0 {
					follower.loadFrom(follower)
				}
				follower.Keyspace.RaiseClockFloor(leader.Keyspace.Now())
				leader, follower = follower, leader
			}
		})
	}
	for _, event := range []string{"lpop", "spop", "expired", "evicted", "sexpired", "lreturn", "lnack", "xgroup-createconsumer"} {
		if !raised[event] && !t.Failed() {
			t.Errorf("the commands never raised %s", event)
		}
	}
}

func leadForATerm(t *testing.T, leader, follower *member, random *cmdgen.Rand, evicts bool) (events map[string][]string) {
	leader.Keyspace.SetPassive(keyspace.Following, false)
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	// The follower's clients send a command for each of the leader's.
	beats, theirs := make(chan struct{}, 100), cmdgen.New(random.Uint64())
	others.Go(func() { pester(ctx, t, follower, theirs, beats, !evicts) })

	d := driver{random: random, client: leader.Client()}
	defer d.client.Conn.Close()
	for step := range 1200 {
		if evicts && step%100 == 99 {
			d.run([]string{"CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", fmt.Sprint(leader.Keyspace.UsedBytes() - 1)},
				[]string{"CONFIG", "SET", "maxmemory", "0"})
		}
		if d.run(d.next()...); random.IntN(40) == 0 {
			words := blockingCommand(random)
			others.Go(func() { _, _ = leader.Engine.Do(ctx, argsOf(words)) })
		}
		select {
		case beats <- struct{}{}:
		default:
		}
		if random.IntN(3) == 0 {
			leader.Clock.Advance(time.Duration(random.IntN(150)) * time.Millisecond)
			follower.Clock.Advance(time.Duration(random.IntN(150)) * time.Millisecond)
		}
		if step%20 == 0 {
			if differing := follower.catchUp(leader); differing != nil {
				t.Fatalf("step %d: %s differ after\n%s", step, differing, strings.Join(d.recent, "\n"))
			}
			d.recent = nil
		}
	}

	leader.Keyspace.SetPassive(keyspace.Following, true)
	leader.Keyspace.Quiesce()
	follower.mustCatchUp(leader)
	if records := follower.takeRecords(); records != nil {
		t.Fatalf("the follower logged %.300q", records)
	}
	got, want := follower.takeEvents(), leader.takeEvents()
	if !maps.EqualFunc(got, want, slices.Equal) {
		maps.DeleteFunc(got, func(key string, events []string) bool { return slices.Equal(events, want[key]) })
		t.Fatalf("the follower's events differ: %.2000q", fmt.Sprint(got))
	}
	return want
}

func argsOf(words []string) (args [][]byte) {
	for _, word := range words {
		args = append(args, []byte(word))
	}
	return args
}

// pester sends a follower random commands, writes included. With twins, it also checks
// that two keys which the leader changes together never differ.
func pester(ctx context.Context, t *testing.T, follower *member, random *cmdgen.Rand, beats <-chan struct{}, twins bool) {
	for answers := 0; ; {
		select {
		case <-beats:
		case <-ctx.Done():
			if answers == 0 && !t.Failed() {
				t.Error("the follower never answered a reader")
			}
			return
		}
		words, _ := random.Next(0)
		_, _ = follower.Engine.Do(ctx, argsOf(words))
		reply, err := follower.Engine.Do(ctx, argsOf([]string{"MGET", "castor", "pollux"}))
		if err != nil {
			continue
		}
		if answers++; twins && reply.Items[0].Text != reply.Items[1].Text {
			t.Errorf("a reader saw half a transaction: %v", reply)
		}
	}
}

func blockingCommand(random *cmdgen.Rand) []string {
	choices := [][]string{
		{random.Pick("BLPOP", "BRPOP"), random.Key("list"), random.Key("list"), "0"},
		{"BLMPOP", "0", "1", random.Key("list"), "RIGHT", "COUNT", "2"},
		{"BRPOPLPUSH", random.Key("list"), random.Key("list"), "0"},
		{"BLMOVEM", random.Key("list"), random.Key("list"), "LEFT", "RIGHT", "0", "COUNT", "2", "BULK"},
		{"BSPOP", random.Key("set"), "0"},
		{"BZMPOP", "0", "1", random.Key("zset"), "MAX"},
		{"BLMOVE", random.Key("list"), random.Key("list"), "LEFT", "RIGHT", "0"},
		{"BLLEASE", "0", "1", random.Key("list"), "LEFT", "300", "DEAD", "dead", "2"},
		{random.Pick("BZPOPMIN", "BZPOPMAX"), random.Key("zset"), "0"},
		{"XREADGROUP", "GROUP", "g0", "blocked", "BLOCK", "0", "STREAMS", random.Key("stream"), ">"},
	}
	return choices[random.IntN(len(choices))]
}

// A driver sends a leader random pipelines and transactions.
type driver struct {
	random *cmdgen.Rand
	client *peertest.Client
	leases [][2]string // keys and receipts, which no generator can guess
	recent []string
	// The last replies to DUMP and FUNCTION DUMP, which no generator can make.
	keyDump, functionDump string
	letter                string // the ID of a recent dead letter
}

func (d *driver) next() [][]string {
	r := d.random
	one := func() []string {
		words, _ := r.Next(0)
		return words
	}
	selectAny := func() []string { return []string{"SELECT", r.Pick("0", "0", "0", "1")} }
	switch n, choice := len(d.leases), r.IntN(20); {
	case choice < 3 && n > 0:
		key, receipt, ms := d.leases[n-1][0], d.leases[n-1][1], r.Pick("0", r.Between(1, 900))
		d.leases = d.leases[:n-1]
		return [][]string{[][]string{
			{"LACK", key, receipt}, {"LRELEASE", key, receipt}, {"LNACK", key, ms, receipt}, {"LRENEW", key, ms, receipt},
			{"LBURY", key, "REASON", "bad", receipt},
		}[r.IntN(5)]}
	case choice == 3 || choice == 4:
		key, dead := r.Key("list"), [][]string{{"DEAD", r.Key("list")}, {"DEADLOG", "letters"}}[r.IntN(2)]
		return [][]string{
			cmdgen.Words("RPUSH", key, r.Many(4, r.Element)),
			cmdgen.Words("LLEASE", "1", key, "LEFT", r.Between(1, 900), "COUNT", "2", r.Maybe(cmdgen.Words(dead, r.Between(1, 2))...)),
		}
	case choice == 5:
		return [][]string{{"PEXPIRE", r.AnyKey(), r.Between(1, 900)}, {"SADDEX", r.Key("set"), "PX", r.Between(1, 900), "MEMBERS", "1", r.Element()}}
	case choice == 6:
		return [][]string{{"MULTI"}, blockingCommand(r), {"EXEC"}}
	case choice == 7:
		return [][]string{d.rare(), d.rare()}
	case choice < 10:
		return [][]string{{"MULTI"}, {"INCR", "castor"}, {"INCR", "pollux"}, one(), selectAny(), one(), {"EXEC"}}
	}
	return [][]string{selectAny(), one(), one(), one()}
}

// rare returns a command that cmdgen leaves out, since two servers would answer it differently.
func (d *driver) rare() []string {
	r := d.random
	library := r.Pick("first", "second")
	soon := fmt.Sprint(storetest.Epoch.UnixMilli() + r.Int64N(200_000))
	choices := [][]string{
		{"EXPIRE", r.AnyKey(), r.Between(0, 2)}, {"PEXPIREAT", r.AnyKey(), soon},
		{"SETEX", r.Key("string"), "1", r.Element()}, {"PSETEX", r.Key("string"), r.Between(1, 900), r.Element()},
		cmdgen.Words(r.Pick("SEXPIRE", "SPEXPIRE"), r.Key("set"), r.Between(0, 300), "MEMBERS", "2", r.Element(), r.Element()),
		{"SEXPIREAT", r.Key("set"), soon[:len(soon)-3], "MEMBERS", "2", r.Element(), r.Element()},
		{"XREVRANGE", "letters", "+", "-", "COUNT", "1"}, {"LREVIVE", "letters", r.Key("list"), "LEFT", d.letter},
		{"DUMP", r.AnyKey()}, {"RESTORE", r.AnyKey(), r.Pick("0", "500"), d.keyDump, "REPLACE"},
		{"FUNCTION", "LOAD", fmt.Sprintf("#!lua name=%s\nredis.register_function('%[1]s', function() end)", library)},
		{"FUNCTION", "DELETE", library}, {"FUNCTION", "FLUSH"}, {"FUNCTION", "DUMP"}, {"FUNCTION", "RESTORE", d.functionDump, "FLUSH"},
	}
	return choices[r.IntN(len(choices))]
}

func (d *driver) run(commands ...[]string) {
	var w resp.Writer
	for _, words := range commands {
		w.Array(int64(len(words)))
		for _, word := range words {
			w.Bulk([]byte(word))
		}
	}
	d.client.Write(w.Buf)
	for _, words := range commands {
		reply := d.client.Receive()
		d.recent = append(d.recent, fmt.Sprintf("%.200q", words))
		if words[0] == "DUMP" && reply.Type == '$' {
			d.keyDump = reply.Text
		} else if slices.Equal(words, []string{"FUNCTION", "DUMP"}) {
			d.functionDump = reply.Text
		} else if words[0] == "XREVRANGE" && words[1] == "letters" && len(reply.Items) > 0 {
			d.letter = reply.Items[0].Items[0].Text
		}
		if words[0] == "LLEASE" && len(reply.Items) == 2 {
			for _, lease := range reply.Items[1].Items {
				d.leases = append(d.leases, [2]string{reply.Items[0].Text, lease.Items[0].Text})
			}
		}
	}
}
