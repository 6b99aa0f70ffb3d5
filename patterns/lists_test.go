package patterns_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/patterns"
)

// post is the author's n-th, published at second n.
func post(author string, n int) patterns.Post {
	return patterns.Post{Author: author, ID: author + strconv.Itoa(n), Time: time.UnixMilli(1_700_000_000_000 + int64(n)*1000)}
}

func page(t *testing.T, timeline *patterns.Timeline, user string, after patterns.Post, n int) []string {
	var ids []string
	for _, p := range must(timeline.Page(t.Context(), user, after, n)) {
		ids = append(ids, p.ID)
	}
	return ids
}

func testTimelinePages(t *testing.T, on target) {
	ctx, graph := t.Context(), patterns.NewGraph(on.store, "pages", patterns.GraphOptions{})
	timeline, start := patterns.NewTimeline(graph, "pages", patterns.TimelineOptions{Cap: 6}), patterns.Post{}
	ok(t, graph.Follow(ctx, "me", "a", "b"))
	for _, p := range []patterns.Post{post("a", 1), post("a", 4), post("b", 2), post("c", 9), post("b", 4), post("a", 4)} {
		ok(t, timeline.Publish(ctx, p))
	}
	equal(t, page(t, timeline, "me", start, 10), list("b4", "a4", "b2", "a1"))
	equal(t, must(timeline.Page(ctx, "me", start, 1)), []patterns.Post{post("b", 4)})
	equal(t, page(t, timeline, "me", start, -1), nil)
	equal(t, page(t, timeline, "a", start, 10), nil)

	// Neither a new post nor the removal of the cursor's own shifts the next page.
	ok(t, timeline.Publish(ctx, post("a", 5)))
	ok(t, timeline.Remove(ctx, post("b", 4)))
	equal(t, page(t, timeline, "me", post("b", 4), 2), list("a4", "b2"))
	ok(t, timeline.Remove(ctx, post("a", 4)))
	equal(t, page(t, timeline, "me", start, 10), list("a5", "b2", "a1"))

	ok(t, graph.Unfollow(ctx, "me", "b"))
	equal(t, page(t, timeline, "me", start, 10), list("a5", "a1"))

	for n := 10; n < 20; n++ {
		ok(t, timeline.Publish(ctx, post("a", n)))
	}
	equal(t, page(t, timeline, "me", start, 10), list("a19", "a18", "a17", "a16", "a15", "a14"))
	equal(t, must(on.client.LLen(ctx, "timeline:pages:user:me").Result()), 6)
	wantError(t, timeline.Publish(ctx, patterns.Post{Author: "a", ID: "x"}), "needs a Time")
}

func testTimelinePopular(t *testing.T, on target) {
	ctx, graph := t.Context(), patterns.NewGraph(on.store, "popular", patterns.GraphOptions{})
	timeline, start := patterns.NewTimeline(graph, "popular", patterns.TimelineOptions{PopularAbove: 2}), patterns.Post{}
	ok(t, graph.Follow(ctx, "me", "star", "pal"))
	ok(t, graph.Follow(ctx, "fan1", "star"))
	ok(t, timeline.Publish(ctx, post("star", 1)))
	ok(t, graph.Follow(ctx, "fan2", "star"))
	for _, p := range []patterns.Post{post("pal", 2), post("star", 3), post("pal", 4), post("star", 5)} {
		ok(t, timeline.Publish(ctx, p))
	}
	equal(t, must(on.client.LLen(ctx, "timeline:popular:user:me").Result()), 3)
	equal(t, page(t, timeline, "me", start, 3), list("star5", "pal4", "star3"))
	equal(t, page(t, timeline, "me", post("star", 3), 3), list("pal2", "star1"))
	equal(t, page(t, timeline, "stranger", start, 3), nil)

	ok(t, timeline.Remove(ctx, post("star", 1)))
	ok(t, timeline.Remove(ctx, post("star", 5)))
	equal(t, page(t, timeline, "me", start, 10), list("pal4", "star3", "pal2"))
}

// longestPipeline is a hook that notes the most commands sent at once.
type longestPipeline int

func (*longestPipeline) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*longestPipeline) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (n *longestPipeline) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		*n = max(*n, longestPipeline(len(cmds)))
		return next(ctx, cmds)
	}
}

// With two partitions, each takes several pages to scan.
func testTimelineWide(t *testing.T, on target) {
	var longest longestPipeline
	client := dial(on.where)
	client.AddHook(&longest)
	on = newTarget(t, client, on.where)
	ctx, graph := t.Context(), patterns.NewGraph(on.store, "wide", patterns.GraphOptions{Partitions: 2})
	timeline, fans := patterns.NewTimeline(graph, "wide", patterns.TimelineOptions{}), numbered("fan", 2500)
	for _, fan := range fans {
		ok(t, graph.Follow(ctx, fan, "star"))
	}
	copies := func() (n int64) {
		pipe := on.client.Pipeline()
		for _, fan := range fans {
			pipe.LLen(ctx, "timeline:wide:user:"+fan)
		}
		for _, cmd := range must(pipe.Exec(ctx)) {
			n += cmd.(*redis.IntCmd).Val()
		}
		return n
	}
	ok(t, timeline.Publish(ctx, post("star", 1)))
	if longest > 1000 {
		t.Errorf("a pipeline held %d commands", longest)
	}
	equal(t, copies(), 2500)
	ok(t, timeline.Remove(ctx, post("star", 1)))
	equal(t, copies(), 0)
}

func testRecent(t *testing.T, on target) {
	type login struct{ From string }
	ctx, logins := t.Context(), patterns.NewRecent[login](on.store, "logins", patterns.RecentOptions{Cap: 3})
	ok(t, logins.Add(ctx, "ann"))
	ok(t, logins.Add(ctx, "ann", login{"a"}, login{"b"}))
	ok(t, logins.Add(ctx, "ann", login{"c"}, login{"d"}))
	equal(t, must(logins.Last(ctx, "ann", 10)), []login{{"d"}, {"c"}, {"b"}})
	equal(t, must(logins.Last(ctx, "ann", 1)), []login{{"d"}})
	equal(t, must(logins.Last(ctx, "ann", 0)), nil)
	equal(t, must(logins.Last(ctx, "bob", 10)), nil)
	equal(t, must(on.client.TTL(ctx, "recent:logins:ann").Result()), -1)

	brief := patterns.NewRecent[int](on.store, "brief", patterns.RecentOptions{TTL: 30 * time.Millisecond})
	ok(t, brief.Add(ctx, "ann", 1))
	peertest.Eventually(t, "the events to expire", func() bool { return len(must(brief.Last(ctx, "ann", 1))) == 0 })
}

func testRecentCapHolds(t *testing.T, on target) {
	ctx, log := t.Context(), patterns.NewRecent[int](on.store, "capped", patterns.RecentOptions{Cap: 5})
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for i := range 100 {
				if err := log.Add(ctx, "x", i, i, i); err != nil {
					t.Error(err)
				}
				if n := must(on.client.LLen(ctx, "recent:capped:x").Result()); n > 5 {
					t.Errorf("saw %d events", n)
				}
			}
		})
	}
	writers.Wait()
}
