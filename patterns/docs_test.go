package patterns_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf/patterns"
)

// documented matches `COMMAND arguments`, and → `reply` if that follows.
var documented = regexp.MustCompile("`([A-Z]+ [^`]+)`(?: → `([^`]+)`)?")

// TestDocs runs the page's commands in order, and then reads what they wrote through the Go
// calls, which shows that the page has the real key layout.
func TestDocs(t *testing.T) {
	ctx, on := t.Context(), embedded(t, "")
	page := string(must(os.ReadFile("../docs/patterns.md")))
	matches, receipt := documented.FindAllStringSubmatch(page, -1), ""
	for _, match := range matches {
		var args []any
		for word := range strings.FieldsSeq(strings.NewReplacer(`\|`, "|", "RECEIPT", receipt).Replace(match[1])) {
			args = append(args, word)
		}
		reply, err := on.client.Do(ctx, args...).Result()
		if err != nil && !errors.Is(err, redis.Nil) {
			t.Fatalf("%s: %v", match[1], err)
		}
		if args[0] == "LLEASE" || args[0] == "BLLEASE" {
			receipt = reply.([]any)[1].([]any)[0].([]any)[0].(string)
		}
		if want := strings.ReplaceAll(match[2], "RECEIPT", receipt); want != "" && fmt.Sprint(reply) != want {
			t.Errorf("%s: got %v, want %s", match[1], reply, want)
		}
		page = strings.Replace(page, match[0], "", 1)
	}
	if strings.Contains(page, "→") {
		t.Error("the page shows a reply whose command was not run")
	}

	people := patterns.NewGraph(on.store, "people", patterns.GraphOptions{Partitions: 1, MutualTTL: time.Minute})
	equal(t, followers(t, people, "bob"), list("ann"))
	home := patterns.NewTimeline(people, "home", patterns.TimelineOptions{PopularAbove: 10_000})
	equal(t, must(home.Page(ctx, "ann", patterns.Post{}, 20)), []patterns.Post{{Author: "star", ID: "p2", Time: time.UnixMilli(1700000005000)}})
	ok(t, people.Unfollow(ctx, "ann", "bob"))
	equal(t, must(people.Mutual(ctx, "star", "bob")), list("ann"))
	equal(t, must(patterns.NewRecent[string](on.store, "logins", patterns.RecentOptions{}).Last(ctx, "ann", 9)), list("lima", "rome"))
	mail := newQueue(on, "mail")
	equal(t, must(mail.Stats(ctx)), stats{Ready: 1, Scheduled: 2, Dead: 1})
	must(mail.Push(ctx, "again", patterns.ID("A")))
	equal(t, letters(t, mail), []patterns.DeadLetter{{ID: "D", Value: `"offer"`, Priority: patterns.Low, Tries: 1, Reason: "bounced"}})
	equal(t, must(mail.Stats(ctx)).Ready, 1)
	equal(t, next(t, collect(t, mail, patterns.WorkOptions{})), job{ID: "E", Value: "digest", Try: 1})
	tags := patterns.NewTags(on.store, "posts", patterns.TagsOptions{Partitions: 1})
	equal(t, must(tags.Search(ctx, patterns.TagQuery{All: must(tags.Of(ctx, "p1"))})), list("p1"))
	for _, approximate := range []bool{false, true} {
		views, now := patterns.NewViewers(on.store, "daily", patterns.ViewersOptions{Period: 24 * time.Hour, Approximate: approximate}), time.Unix(1700000000, 0)
		equal(t, must(views.Count(ctx, "p1", now, now)), patterns.Views{Total: 1, Unique: 1})
	}
	equal(t, must(patterns.NewRoles(on.store, "site").Permissions(ctx, "ann")), list("export", "publish"))
	raffle := patterns.NewRaffle(on.store, "launch")
	equal(t, must(raffle.Winners(ctx, "mug")), list("ann"))
	equal(t, must(raffle.Enter(ctx, "ann")), false)
}
