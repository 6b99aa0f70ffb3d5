package patterns_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/patterns"
)

func testQueueNotAJob(t *testing.T, on target) {
	ctx, q := t.Context(), newQueue(on, "strangers")
	strangers := []any{`{"to":"ann"}`, `{}`, `null`, `{"id":"7","to":"ann"}`, `{"value":"5 EUR"}`, `{"id":7,"value":""}`, `"text"`, ``}
	ok(t, on.client.RPush(ctx, "queue:{strangers}:normal", strangers...).Err())
	ok(t, on.client.RPush(ctx, "queue:{strangers}:normal", `{ "value": null, "trace": 1, "id": "A" }`).Err())
	jobs := collect(t, q, patterns.WorkOptions{Backoff: func(int) time.Duration { return time.Hour }, OnError: func(error) {}})
	equal(t, next(t, jobs), job{ID: "A", Try: 1})
	awaitStats(t, q, stats{Dead: int64(len(strangers))})
	equal(t, must(on.client.Do(ctx, "lrange", "queue:{strangers}:dead", 0, -1).Slice()), strangers)
}

// lateReplies is a hook whose connections time out on a reply, after the server has done the work.
type lateReplies struct {
	to atomic.Pointer[[]string] // the next request that holds one of these words loses its reply
}

func (l *lateReplies) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (l *lateReplies) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (l *lateReplies) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := next(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &lateConn{Conn: conn, hook: l}, nil
	}
}

type lateConn struct {
	net.Conn
	hook   *lateReplies
	doomed *[]string
	late   bool // go-redis peeks and then reads, and both must fail
}

func (c *lateConn) Write(request []byte) (int, error) {
	if words := c.hook.to.Load(); words != nil {
		for _, word := range *words {
			if bytes.Contains(request, []byte("\r\n"+word+"\r\n")) {
				c.doomed = words
			}
		}
	}
	return c.Conn.Write(request)
}

func (c *lateConn) Read(reply []byte) (int, error) {
	if !c.late {
		n, err := c.Conn.Read(reply)
		refused := bytes.HasPrefix(reply[:n], []byte("-NOSCRIPT")) || bytes.Contains(reply[:n], []byte("-MOVED "))
		c.late = c.doomed != nil && !refused && c.hook.to.CompareAndSwap(c.doomed, nil)
		if c.doomed = nil; !c.late {
			return n, err
		}
	}
	return 0, &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}
}

// withLateReplies connects to the target again. After lose, one reply comes too late.
func withLateReplies(t *testing.T, on target) (late target, lose func(words ...string)) {
	hook, client := new(lateReplies), dial(on.where)
	if cluster, ok := client.(*redis.ClusterClient); ok {
		cluster.OnNewNode(func(node *redis.Client) { node.AddHook(hook) })
	} else {
		client.AddHook(hook)
	}
	spent := func() {
		if words := hook.to.Load(); words != nil {
			t.Errorf("no request had any of %q", *words)
		}
	}
	t.Cleanup(spent)
	return newTarget(t, client, on.where), func(words ...string) { spent(); hook.to.Store(&words) }
}

// go-redis sends a request again when its reply is late. No write may then happen twice, and none may
// report what the second found.
func testLateReplies(t *testing.T, on target) {
	ctx := t.Context()
	late, lose := withLateReplies(t, on)

	t.Run("Push", func(t *testing.T) {
		q := newQueue(late, "late")
		lose("queue:{late}:normal")
		must(q.Push(ctx, "now"))
		lose("queue:{late}:normal")
		must(q.Push(ctx, "later", patterns.Delay(time.Hour)))
		equal(t, must(q.Stats(ctx)), stats{Ready: 1, Scheduled: 1})
	})
	t.Run("Revive and Discard", func(t *testing.T) {
		q := newQueue(late, "latedead")
		ok(t, on.client.RPush(ctx, "queue:{latedead}:dead", 1, 2, 3, 4, 5).Err())
		lose("removeOldest", "lmove")
		_, _ = q.Revive(ctx, 1)
		lose("removeOldest", "ltrim")
		_, _ = q.Discard(ctx, 1)
		equal(t, must(q.Stats(ctx)), stats{Ready: 1, Dead: 3})
	})
	t.Run("Recent", func(t *testing.T) {
		recent := patterns.NewRecent[int](late.store, "late", patterns.RecentOptions{})
		lose("recent:late:ann")
		_ = recent.Add(ctx, "ann", 1)
		equal(t, must(recent.Last(ctx, "ann", 9)), []int{1})
	})
	t.Run("Viewers", func(t *testing.T) {
		viewers := patterns.NewViewers(late.store, "late", patterns.ViewersOptions{})
		lose("incr")
		_ = viewers.Record(ctx, "film", "ann", time.Time{})
		equal(t, must(viewers.Count(ctx, "film", time.Time{}, time.Time{})).Total, 1)
	})
	t.Run("Timeline", func(t *testing.T) {
		graph := patterns.NewGraph(late.store, "late", patterns.GraphOptions{})
		ok(t, graph.Follow(ctx, "ann", "bob"))
		lose("timeline:late:user:ann")
		_ = patterns.NewTimeline(graph, "late", patterns.TimelineOptions{}).Publish(ctx, post("bob", 1))
		equal(t, must(on.client.LLen(ctx, "timeline:late:user:ann").Result()), 1)
	})
	t.Run("Raffle", func(t *testing.T) {
		lose("raffle:{late}:pool")
		_, err := patterns.NewRaffle(late.store, "late").Enter(ctx, "ann")
		equal(t, errors.Is(err, os.ErrDeadlineExceeded), true)
	})
}

func testQueueLateReplies(t *testing.T, on target) {
	late, lose := withLateReplies(t, on)
	q, failures := newQueue(late, "latework"), make(chan error, 9)
	for _, value := range list("unheard", "heard") {
		must(q.Push(t.Context(), value))
	}
	lose("take", "bllease")
	stop := work(t, q, patterns.WorkOptions{OnError: func(err error) { failures <- err }}, func(context.Context, job) error {
		lose("ack", "lack")
		return nil
	})
	awaitStats(t, q, stats{Leased: 1})
	stop()
	// The take was sent once, and the acknowledgement that had got through is no lost lease.
	equal(t, len(failures), 1)
	wantError(t, <-failures, "taking jobs")
}

func testOtherLayout(t *testing.T, on target) {
	ctx := t.Context()
	second := func(_ any, err error) error { return err }
	ok(t, patterns.NewTags(on.store, "layout", patterns.TagsOptions{}).Add(ctx, "item", "tag"))
	ok(t, patterns.NewGraph(on.store, "layout", patterns.GraphOptions{}).Follow(ctx, "ann", "bob"))
	tags := patterns.NewTags(on.store, "layout", patterns.TagsOptions{Partitions: 1})
	graph := patterns.NewGraph(on.store, "layout", patterns.GraphOptions{Partitions: 32})
	timeline, query := patterns.NewTimeline(graph, "layout", patterns.TimelineOptions{}), patterns.TagQuery{All: list("tag")}
	for _, err := range []error{
		second(tags.Count(ctx, query)), second(tags.Search(ctx, query)), second(tags.Of(ctx, "item")),
		tags.Add(ctx, "item", "tag"), tags.Remove(ctx, "item", "tag"), tags.Set(ctx, "item"),
		second(graph.Follows(ctx, "ann", "bob")), second(graph.FollowerCount(ctx, "bob")), second(graph.Suggest(ctx, "ann", 1)),
		timeline.Publish(ctx, post("bob", 1)), second(timeline.Page(ctx, "ann", patterns.Post{}, 1)),
	} {
		wantError(t, err, `written with "Partitions=16"`)
	}

	now := time.Now()
	ok(t, patterns.NewViewers(on.store, "layout", patterns.ViewersOptions{Period: time.Hour}).Record(ctx, "film", "ann", now))
	for _, options := range []patterns.ViewersOptions{{}, {Period: time.Minute}, {Period: time.Hour, Approximate: true}} {
		viewers := patterns.NewViewers(on.store, "layout", options)
		wantError(t, second(viewers.Count(ctx, "film", now, now)), "Period=1h0m0s,Approximate=false")
		wantError(t, viewers.Record(ctx, "film", "ann", now), "written with")
	}

	// Only a write decides.
	equal(t, must(patterns.NewTags(on.store, "unwritten", patterns.TagsOptions{Partitions: 1}).Count(ctx, query)), 0)
	ok(t, patterns.NewTags(on.store, "unwritten", patterns.TagsOptions{}).Add(ctx, "item", "tag"))
}

// testMigration starts calls while their slot is moving, and finishes the move once every one has
// been refused more often than go-redis would try.
func testMigration(t *testing.T, on target) {
	ctx, cluster := t.Context(), on.client.(*redis.ClusterClient)
	tags := patterns.NewTags(on.store, "moving", patterns.TagsOptions{Partitions: 1})
	q, raffle := newQueue(on, "moving"), patterns.NewRaffle(on.store, "moving")
	ok(t, tags.Add(ctx, "item", "old"))
	must(raffle.Enter(ctx, "ann"))
	must(q.Push(ctx, "running"))
	started, proceed, done := make(chan job, 2), make(chan struct{}), make(chan job, 2)
	work(t, q, patterns.WorkOptions{Workers: 2}, func(_ context.Context, j job) error { started <- j; <-proceed; done <- j; return nil })
	next(t, started)

	finish := []func(){beginMove(t, cluster, "{moving}"), beginMove(t, cluster, "{moving:0}")}
	close(proceed)
	var calls sync.WaitGroup
	second := func(_ any, err error) error { return err }
	for name, call := range map[string]func() error{
		"Push":   func() error { return second(q.Push(ctx, "pushed")) },
		"Stats":  func() error { return second(q.Stats(ctx)) },
		"Enter":  func() error { return second(raffle.Enter(ctx, "bob")) },
		"Draw":   func() error { return second(raffle.Draw(ctx, "mug", 1)) },
		"Add":    func() error { return tags.Add(ctx, "item", "new") },
		"Set":    func() error { return tags.Set(ctx, "other", "old") },
		"Search": func() error { return second(tags.Search(ctx, patterns.TagQuery{Any: list("old", "unused")})) },
	} {
		calls.Go(func() {
			if err := call(); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
	peertest.Eventually(t, "the calls to be refused", func() bool { return t.Failed() || refusals(ctx, cluster) > 120 })
	for _, end := range finish {
		end()
	}
	calls.Wait()
	equal(t, values(t, done, 2), list("running", "pushed"))
	awaitStats(t, q, stats{})
	equal(t, must(tags.Search(ctx, patterns.TagQuery{Any: list("old")})), list("item", "other"))
	equal(t, must(tags.Of(ctx, "item")), list("new", "old"))
	equal(t, must(raffle.Len(ctx)), 1)
}

func refusals(ctx context.Context, cluster *redis.ClusterClient) int64 {
	var total atomic.Int64
	_ = cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
		_, rest, _ := strings.Cut(node.Info(ctx, "errorstats").Val(), "errorstat_TRYAGAIN:count=")
		count, _, _ := strings.Cut(rest, "\r")
		n, _ := redis.NewStringResult(count, nil).Int64()
		total.Add(n)
		return nil
	})
	return total.Load()
}

// beginMove marks a key's slot as moving to another server, as "valkey-cli --cluster reshard" does.
func beginMove(t *testing.T, cluster *redis.ClusterClient, key string) (finish func()) {
	ctx := t.Context()
	slot, from := int(must(cluster.ClusterKeySlot(ctx, key).Result())), must(cluster.MasterForKey(ctx, key))
	var other atomic.Pointer[redis.Client]
	ok(t, cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		if node.Options().Addr != from.Options().Addr {
			other.Store(node)
		}
		return nil
	}))
	to := other.Load()
	id := func(node *redis.Client) string { return must(node.ClusterMyID(ctx).Result()) }
	ok(t, to.Do(ctx, "cluster", "setslot", slot, "importing", id(from)).Err())
	ok(t, from.Do(ctx, "cluster", "setslot", slot, "migrating", id(to)).Err())
	return func() {
		host, port, _ := net.SplitHostPort(to.Options().Addr)
		for _, key := range must(from.ClusterGetKeysInSlot(ctx, slot, 100).Result()) {
			ok(t, from.Migrate(ctx, host, port, key, 0, time.Minute).Err())
		}
		for _, node := range []*redis.Client{to, from} {
			ok(t, node.Do(ctx, "cluster", "setslot", slot, "node", id(to)).Err())
		}
	}
}
