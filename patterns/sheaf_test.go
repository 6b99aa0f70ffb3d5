package patterns_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/patterns"
)

// A server is a Sheaf with a data directory and a loopback port, which outlast a restart.
type server struct {
	dir, addr string
	db        *sheaf.DB
}

func startSheaf(t *testing.T, dir string) *server {
	s := &server{dir: dir, addr: "127.0.0.1:0"}
	s.start()
	t.Cleanup(func() { ok(t, s.db.Close()) })
	return s
}

func (s *server) start() {
	db, listener := must(sheaf.Open(s.dir)), must(net.Listen("tcp", s.addr))
	s.db, s.addr = db, listener.Addr().String()
	go func() { _ = db.Serve(listener) }() // it ends with Close
}

// embedded reaches a Sheaf in process. Only workers that are to be killed use its port.
func embedded(t *testing.T, dir string) target {
	s := startSheaf(t, dir)
	return newTarget(t, redis.NewClient(&redis.Options{Dialer: s.db.Dial}), "single "+s.addr)
}

func TestOnEmbeddedSheaf(t *testing.T) {
	t.Parallel()
	on := embedded(t, "")
	runSuite(t, on)
	used := must(on.client.Info(t.Context(), "commandstats").Result())
	for _, command := range list("bllease", "lpushbound", "squery") {
		equal(t, strings.Contains(used, "cmdstat_"+command+":"), true)
	}
}

// Here the store dies with the worker.
func TestKilledWithItsEmbeddedSheaf(t *testing.T) {
	t.Parallel()
	dir, all := t.TempDir(), numbered("job", 10)
	t.Run("push", func(t *testing.T) {
		q := newQueue(embedded(t, dir), "killed")
		for _, value := range all {
			must(q.Push(t.Context(), value))
		}
	})
	held := killInMidJob(t, "embedded "+dir, "killed", 5, 3)
	wantAllDone(t, newQueue(embedded(t, dir), "killed"), all, held)
}

func TestOnThreeSheafs(t *testing.T) {
	t.Parallel()
	servers := []*server{startSheaf(t, t.TempDir()), startSheaf(t, t.TempDir()), startSheaf(t, t.TempDir())}
	where := "fixed " + servers[0].addr + " " + servers[1].addr + " " + servers[2].addr
	on := newTarget(t, dial(where), where)
	t.Run("outage", func(t *testing.T) { testOutage(t, on, servers) })
	runSuite(t, on)
	wantSpread(t, on)
}

// testOutage stops the server that holds a queue, while a worker is in the middle of a job.
func testOutage(t *testing.T, on target, servers []*server) {
	ctx, q, fans := t.Context(), newQueue(on, "outage"), numbered("fan", 30)
	addrOf := func(key string) string {
		return must(on.client.(*redis.ClusterClient).MasterForKey(ctx, key)).Options().Addr
	}
	down := servers[slices.IndexFunc(servers, func(s *server) bool { return s.addr == addrOf("queue:{outage}:normal") })]
	// The author is one whose followers and notes can be reached throughout.
	pick := func(key func(string) string) string {
		names := numbered("x", 100)
		return names[slices.IndexFunc(names, func(name string) bool { return addrOf(key(name)) != down.addr })]
	}
	graph := patterns.NewGraph(on.store, pick(func(name string) string { return "{" + name + ":0}" }), patterns.GraphOptions{Partitions: 1})
	author := pick(func(name string) string { return "timeline:outage:unfinished:" + name })
	timeline := patterns.NewTimeline(graph, "outage", patterns.TimelineOptions{Cap: 2})
	for _, fan := range fans {
		ok(t, graph.Follow(ctx, fan, author))
	}
	ok(t, timeline.Publish(ctx, post(author, 1)))
	for _, value := range numbered("job", 3) {
		must(q.Push(ctx, value))
	}
	started, lost, done := make(chan job, 1), make(chan error, 1), make(chan job, 10)
	var failures atomic.Int32
	work(t, q, patterns.WorkOptions{Lease: shortLease, OnError: func(error) { failures.Add(1) }}, func(ctx context.Context, j job) error {
		if j.Value == "job0" && j.Try == 1 {
			started <- j
			<-ctx.Done()
			lost <- context.Cause(ctx)
			return ctx.Err()
		}
		done <- j
		return nil
	})
	next(t, started)

	ok(t, down.db.Close())
	_, err := q.Push(ctx, "refused")
	wantError(t, err, down.addr)
	_, err = patterns.NewTags(on.store, "outage", patterns.TagsOptions{}).Search(ctx, patterns.TagQuery{All: list("x")})
	wantError(t, err, down.addr)
	must(patterns.New(ctx, on.client))
	for range 3 {
		wantError(t, timeline.Publish(ctx, post(author, 2)), down.addr)
	}
	both := list(author+"2", author+"1")
	for _, fan := range fans {
		if addrOf("timeline:outage:user:"+fan) != down.addr {
			equal(t, page(t, timeline, fan, patterns.Post{}, 9), both)
		}
	}
	equal(t, next(t, lost), patterns.ErrLeaseLost)
	peertest.Eventually(t, "the worker to report the outage", func() bool { return failures.Load() > 0 })

	down.start()
	peertest.Eventually(t, "the post to go out", func() bool { return timeline.Publish(ctx, post(author, 2)) == nil })
	for _, fan := range fans {
		equal(t, page(t, timeline, fan, patterns.Post{}, 9), both)
	}
	equal(t, slices.Sorted(slices.Values(values(t, done, 3))), numbered("job", 3))
	awaitStats(t, q, stats{})
}

func TestMixedServersAreRefused(t *testing.T) {
	client := dial("fixed " + peertest.Valkey.Start(t).Addr + " " + startSheaf(t, "").addr)
	defer client.Close()
	_, err := patterns.New(t.Context(), client)
	wantError(t, err, "is Sheaf and")
}

// A worker must not wait on the server for longer than its client waits for a reply.
func TestShortReadTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 240 * time.Millisecond
	s := startSheaf(t, "")
	q := newQueue(newTarget(t, redis.NewClient(&redis.Options{Addr: s.addr, ReadTimeout: timeout, MaxRetries: -1}), ""), "patient")
	must(q.Push(t.Context(), "late", patterns.Delay(2*timeout)))
	equal(t, next(t, collect(t, q, patterns.WorkOptions{})).Try, 1)
}
