package patterns_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/patterns"
)

func testTagsAgainstModel(t *testing.T, on target) {
	ctx, tags := t.Context(), patterns.NewTags(on.store, "model", patterns.TagsOptions{})
	random, items, names := rand.New(rand.NewPCG(1, 2)), numbered("item", 40), numbered("tag", 6)
	some := func(most int) (picked []string) {
		for range random.IntN(most + 1) {
			picked = append(picked, names[random.IntN(len(names))])
		}
		return picked
	}
	model := map[string][]string{}
	for range 200 {
		item, given := items[random.IntN(len(items))], some(4)
		switch random.IntN(4) {
		case 0:
			ok(t, tags.Remove(ctx, item, given...))
			model[item] = slices.DeleteFunc(model[item], func(tag string) bool { return slices.Contains(given, tag) })
		case 1:
			ok(t, tags.Set(ctx, item, given...))
			model[item] = given
		default:
			ok(t, tags.Add(ctx, item, given...))
			model[item] = append(model[item], given...)
		}
		slices.Sort(model[item])
		model[item] = slices.Compact(model[item])
		equal(t, must(tags.Of(ctx, item)), model[item])

		q := patterns.TagQuery{All: some(2), Any: some(3), None: some(2)}
		if len(q.All)+len(q.Any) == 0 {
			continue
		}
		want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(item string) bool {
			has := func(tag string) bool { return slices.Contains(model[item], tag) }
			lacks := func(tag string) bool { return !has(tag) }
			return slices.ContainsFunc(q.All, lacks) || len(q.Any) > 0 && !slices.ContainsFunc(q.Any, has) || slices.ContainsFunc(q.None, has)
		})
		equal(t, must(tags.Search(ctx, q)), want)
		q.Limit = random.IntN(4)
		found := must(tags.Search(ctx, q))
		if q.Limit > 0 {
			equal(t, len(found), min(len(want), q.Limit))
		}
		equal(t, must(tags.Count(ctx, q)), int64(len(found)))
		equal(t, slices.DeleteFunc(found, func(item string) bool { return slices.Contains(want, item) }), nil)
	}
}

func testTagsConcurrentSet(t *testing.T, on target) {
	ctx, tags, names := t.Context(), patterns.NewTags(on.store, "race", patterns.TagsOptions{}), numbered("tag", 4)
	var writers sync.WaitGroup
	for _, tag := range names {
		writers.Go(func() {
			for range 25 {
				if err := tags.Set(ctx, "item", tag); err != nil {
					t.Error(err)
				}
				if now := must(tags.Of(ctx, "item")); len(now) != 1 {
					t.Errorf("saw the tags %q", now)
				}
			}
		})
	}
	writers.Wait()
	indexed := slices.DeleteFunc(names, func(tag string) bool { return must(tags.Count(ctx, patterns.TagQuery{All: list(tag)})) == 0 })
	equal(t, indexed, must(tags.Of(ctx, "item")))
}

func testTagsPages(t *testing.T, on target) {
	ctx, tags := t.Context(), patterns.NewTags(on.store, "pages", patterns.TagsOptions{Partitions: 2})
	// Sets this large are scanned in several steps on every server.
	for i, item := range numbered("item", 600) {
		ok(t, tags.Add(ctx, item, "all", "half"+strconv.Itoa(i%2), "third"+strconv.Itoa(i%3)))
	}
	for _, q := range []patterns.TagQuery{
		{All: list("all")},
		{All: list("all", "half0"), Any: list("third0", "third1"), None: list("third1")},
		{Any: list("half0", "unused", "third0"), None: list("third1")},
		{All: list("all"), None: list("all")},
	} {
		want := must(tags.Search(ctx, q))
		q.Limit = 20
		var got []string
		for cursor, pages := "", 0; cursor != "" || pages == 0; pages++ {
			items, next, err := tags.Page(ctx, q, cursor)
			ok(t, err)
			if got, cursor = append(got, items...), next; len(items) > 200 {
				t.Fatalf("a page of %d", len(items))
			}
		}
		slices.Sort(got)
		equal(t, got, want)
	}
	for _, cursor := range list("x", "0.0", "2.0.0", "0.1.0", "-1.0.0", "0.0.0 ", "0.0.99999999999999999999") {
		_, _, err := tags.Page(ctx, patterns.TagQuery{All: list("all")}, cursor)
		wantError(t, err, "is not a cursor")
	}
}

func testTagsLimits(t *testing.T, on target) {
	ctx, tags := t.Context(), patterns.NewTags(on.store, "limits", patterns.TagsOptions{Partitions: 1})
	ok(t, tags.Add(ctx, "item", "tag1023"))
	equal(t, must(tags.Search(ctx, patterns.TagQuery{Any: numbered("tag", 1024)})), list("item"))
	_, err := tags.Search(ctx, patterns.TagQuery{Any: numbered("tag", 1025)})
	wantError(t, err, "limit is 1024")
	_, err = tags.Search(ctx, patterns.TagQuery{None: list("tag1")})
	wantError(t, err, "needs a tag")
}

func testViewers(t *testing.T, on target) {
	const day = 24 * time.Hour
	ctx, viewers := t.Context(), patterns.NewViewers(on.store, "daily", patterns.ViewersOptions{Period: day, Keep: 7 * day})
	today := time.Now().Truncate(day)
	yesterday := today.Add(-time.Millisecond)
	for user, times := range map[string][]time.Time{"ann": {yesterday, today, today.Add(time.Hour)}, "bob": {yesterday}, "cy": {today}} {
		for _, at := range times {
			ok(t, viewers.Record(ctx, "film", user, at))
		}
	}
	equal(t, must(viewers.Count(ctx, "film", today, today)), patterns.Views{Total: 3, Unique: 2})
	equal(t, must(viewers.Count(ctx, "film", today.Add(-30*day), today)), patterns.Views{Total: 5, Unique: 3})
	equal(t, must(viewers.Count(ctx, "other", yesterday, today)), patterns.Views{})
	equal(t, must(viewers.Seen(ctx, "film", "bob", today, today)), false)
	equal(t, must(viewers.Seen(ctx, "film", "bob", yesterday, today)), true)

	old := today.Add(-9 * day)
	ok(t, viewers.Record(ctx, "film", "ann", old))
	equal(t, must(viewers.Count(ctx, "film", old, old)), patterns.Views{})
	_, err := viewers.Count(ctx, "film", time.Time{}, today)
	wantError(t, err, "more than 1024 periods")
	_, err = viewers.Seen(ctx, "film", "ann", today, yesterday)
	wantError(t, err, "ends before it begins")

	ever := patterns.NewViewers(on.store, "ever", patterns.ViewersOptions{})
	ok(t, ever.Record(ctx, "film", "ann", old))
	equal(t, must(ever.Seen(ctx, "film", "ann", time.Time{}, time.Time{})), true)
}

func testViewersApproximate(t *testing.T, on target) {
	ctx, viewers := t.Context(), patterns.NewViewers(on.store, "rough", patterns.ViewersOptions{Period: time.Hour, Approximate: true})
	now := time.Now()
	for i, user := range numbered("user", 200) {
		ok(t, viewers.Record(ctx, "film", user, now))
		ok(t, viewers.Record(ctx, "film", user, now.Add(time.Duration(i%2)*time.Hour)))
	}
	if views := must(viewers.Count(ctx, "film", now, now.Add(time.Hour))); views.Total != 400 || views.Unique < 194 || views.Unique > 206 {
		t.Errorf("got %+v, want 400 views by about 200", views)
	}
	_, err := viewers.Seen(ctx, "film", "user1", now, now)
	equal(t, err, patterns.ErrApproximate)
}

func testRoles(t *testing.T, on target) {
	ctx, roles := t.Context(), patterns.NewRoles(on.store, "site")
	want := func(permissions ...string) {
		t.Helper()
		equal(t, must(roles.Permissions(ctx, "ann")), permissions)
		for _, permission := range list("ban", "edit", "pay", "read") {
			equal(t, must(roles.Can(ctx, "ann", permission)), slices.Contains(permissions, permission))
		}
	}
	ok(t, roles.GrantToRole(ctx, "editor", "read", "edit"))
	ok(t, roles.GrantToRole(ctx, "moderator", "read", "ban"))
	ok(t, roles.GrantToRole(ctx, "ann", "pay"))
	ok(t, roles.Assign(ctx, "ann"))
	want()
	ok(t, roles.Assign(ctx, "ann", "editor", "moderator"))
	ok(t, roles.GrantToUser(ctx, "ann", "pay", "edit"))
	equal(t, must(roles.Of(ctx, "ann")), list("editor", "moderator"))
	want("ban", "edit", "pay", "read")
	ok(t, roles.RevokeFromUser(ctx, "ann", "pay", "edit"))
	want("ban", "edit", "read")
	ok(t, roles.RevokeFromRole(ctx, "editor", "read", "edit"))
	want("ban", "read")
	ok(t, roles.Unassign(ctx, "ann", "moderator"))
	want()
}

func followers(t *testing.T, graph *patterns.Graph, user string) (all []string) {
	for follower, err := range graph.Followers(t.Context(), user) {
		ok(t, err)
		all = append(all, follower)
	}
	slices.Sort(all)
	return all
}

func testGraph(t *testing.T, on target) {
	ctx, graph := t.Context(), patterns.NewGraph(on.store, "people", patterns.GraphOptions{})
	for user, others := range map[string][]string{
		"me": {"a", "b", "c"}, "a": {"b", "x", "y", "me"}, "b": {"x", "y", "z"}, "c": {"y", "a", "w"}, "d": {"a", "b"},
	} {
		ok(t, graph.Follow(ctx, user, others...))
	}
	equal(t, must(graph.Following(ctx, "me")), list("a", "b", "c"))
	equal(t, followers(t, graph, "a"), list("c", "d", "me"))
	equal(t, must(graph.FollowerCount(ctx, "a")), 3)
	equal(t, must(graph.Mutual(ctx, "a", "b")), list("d", "me"))
	equal(t, must(graph.FollowersExcept(ctx, "a", "b")), list("c"))
	equal(t, must(graph.Suggest(ctx, "me", 3)), []patterns.Suggestion{{User: "y", Shared: 3}, {User: "x", Shared: 2}, {User: "w", Shared: 1}})
	equal(t, len(must(graph.Suggest(ctx, "me", 100))), 4)
	equal(t, must(graph.Suggest(ctx, "nobody", 3)), nil)

	equal(t, must(graph.Follows(ctx, "d", "a")), true)
	ok(t, graph.Unfollow(ctx, "d", "a"))
	equal(t, must(graph.Follows(ctx, "d", "a")), false)
	equal(t, must(graph.Mutual(ctx, "a", "b")), list("me"))
}

func testGraphCache(t *testing.T, on target) {
	ctx, graph := t.Context(), patterns.NewGraph(on.store, "cached", patterns.GraphOptions{MutualTTL: time.Hour})
	equal(t, must(graph.Mutual(ctx, "a", "b")), nil)
	ok(t, graph.Follow(ctx, "", "a", "b", "c"))
	equal(t, must(graph.Mutual(ctx, "b", "a")), nil)
	for range 2 {
		equal(t, must(graph.Mutual(ctx, "a", "c")), list(""))
	}

	brief := patterns.NewGraph(on.store, "cached", patterns.GraphOptions{MutualTTL: 20 * time.Millisecond})
	equal(t, must(brief.Mutual(ctx, "b", "c")), list(""))
	ok(t, graph.Unfollow(ctx, "", "b"))
	peertest.Eventually(t, "the answer to expire", func() bool { return len(must(brief.Mutual(ctx, "b", "c"))) == 0 })
}

func testRaffle(t *testing.T, on target) {
	ctx, raffle, users := t.Context(), patterns.NewRaffle(on.store, "fair"), numbered("user", 30)
	equal(t, must(raffle.Draw(ctx, "prize0", 7)), nil)
	for _, user := range users {
		equal(t, must(raffle.Enter(ctx, user)), true)
	}
	equal(t, must(raffle.Enter(ctx, users[0])), false)
	equal(t, len(slices.Compact(must(raffle.Preview(ctx, 5)))), 5)
	equal(t, must(raffle.Preview(ctx, -5)), nil)
	equal(t, must(raffle.Len(ctx)), 30)

	var draws sync.WaitGroup
	prizes := numbered("prize", 5)
	drawn := make([][]string, len(prizes))
	for i, prize := range prizes {
		draws.Go(func() { drawn[i] = must(raffle.Draw(ctx, prize, 7)) })
	}
	draws.Wait()
	equal(t, slices.Sorted(slices.Values(slices.Concat(drawn...))), slices.Sorted(slices.Values(users)))
	equal(t, must(raffle.Enter(ctx, users[0])), false)
	equal(t, must(raffle.Enter(ctx, "late")), true)
	for i, prize := range prizes {
		equal(t, must(raffle.Winners(ctx, prize)), drawn[i])
		equal(t, must(raffle.Draw(ctx, prize, 7)), drawn[i])
	}
	equal(t, must(raffle.Len(ctx)), 1)
}

// Each pair of a name and an id must be data of its own, and keep its keys in one slot.
func testAnyBytes(t *testing.T, on target) {
	ctx, now := t.Context(), time.UnixMilli(1)
	awkward := list("", "%", "%25", "%3A", ":", "a", "a:", ":a", "{", "}", "{}", "{a}", "\x00\xff\r\n")
	for n, name := range awkward {
		tags, graph := patterns.NewTags(on.store, name, patterns.TagsOptions{}), patterns.NewGraph(on.store, name, patterns.GraphOptions{})
		timeline, roles := patterns.NewTimeline(graph, name, patterns.TimelineOptions{}), patterns.NewRoles(on.store, name)
		recent, viewers := patterns.NewRecent[int](on.store, name, patterns.RecentOptions{}), patterns.NewViewers(on.store, name, patterns.ViewersOptions{})
		raffle, queue := patterns.NewRaffle(on.store, name), patterns.NewQueue[int](on.store, name, patterns.QueueOptions{})
		must(queue.Push(ctx, n))
		equal(t, must(queue.Stats(ctx)), patterns.QueueStats{Ready: 1})
		for i, id := range awkward {
			ok(t, tags.Add(ctx, id, id))
			equal(t, must(tags.Search(ctx, patterns.TagQuery{All: list(id), None: list("x")})), list(id))
			ok(t, graph.Follow(ctx, id, id))
			p := patterns.Post{Author: id, ID: name, Time: now}
			ok(t, timeline.Publish(ctx, p))
			equal(t, must(timeline.Page(ctx, id, patterns.Post{}, 9)), []patterns.Post{p})
			ok(t, recent.Add(ctx, id, i))
			equal(t, must(recent.Last(ctx, id, 9)), []int{i})
			ok(t, viewers.Record(ctx, id, name, now))
			equal(t, must(viewers.Count(ctx, id, now, now)), patterns.Views{Total: 1, Unique: 1})
			ok(t, roles.GrantToRole(ctx, id, id))
			ok(t, roles.Assign(ctx, id, id))
			equal(t, must(roles.Permissions(ctx, id)), list(id))
			equal(t, must(raffle.Enter(ctx, id)), true)
			equal(t, must(raffle.Draw(ctx, id, 1)), list(id))
		}
	}
}

func testErrorsAreReturned(t *testing.T, on target) {
	graph, queue := patterns.NewGraph(on.store, "broken", patterns.GraphOptions{Partitions: 1}), patterns.NewQueue[int](on.store, "broken", patterns.QueueOptions{})
	timeline, raffle := patterns.NewTimeline(graph, "broken", patterns.TimelineOptions{}), patterns.NewRaffle(on.store, "broken")
	must(raffle.Enter(t.Context(), "ann"))
	for _, key := range list("graph:{broken:0}:followers:x", "queue:{broken}:normal", "raffle:{broken}:won", "roles:{broken:x}:grants") {
		ok(t, on.client.Set(t.Context(), key, "a string", 0).Err())
	}
	second := func(_ any, err error) error { return err }
	calls := []func(context.Context) error{
		func(ctx context.Context) error { return graph.Follow(ctx, "a", "x") },
		func(ctx context.Context) error { return second(graph.Mutual(ctx, "x", "x")) },
		func(ctx context.Context) error { return second(graph.FollowerCount(ctx, "x")) },
		func(ctx context.Context) error {
			for _, err := range graph.Followers(ctx, "x") {
				return err
			}
			return nil
		},
		func(ctx context.Context) error { return timeline.Publish(ctx, post("x", 1)) },
		func(ctx context.Context) error { return timeline.Remove(ctx, post("x", 1)) },
		func(ctx context.Context) error { return second(queue.Push(ctx, 1)) },
		func(ctx context.Context) error { return second(queue.Stats(ctx)) },
		func(ctx context.Context) error { return second(raffle.Draw(ctx, "prize", 1)) },
		func(ctx context.Context) error {
			return second(patterns.NewRoles(on.store, "broken").Can(ctx, "x", "read"))
		},
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for i, call := range calls {
		wantError(t, call(t.Context()), "WRONGTYPE")
		if err := call(cancelled); !errors.Is(err, context.Canceled) {
			t.Errorf("call %d with a cancelled context: got %v", i, err)
		}
	}
	equal(t, must(raffle.Len(t.Context())), 1)
	wantError(t, queue.Work(t.Context(), patterns.WorkOptions{}, func(context.Context, patterns.Job[int]) error { return nil }), "WRONGTYPE")
}
