// Social is a tiny social network that uses every pattern, and prints what it does.
//
//	go run ./examples/social                                  an embedded Sheaf, in memory
//	go run ./examples/social redis://HOST:6379                one server, or any node of a cluster
//	go run ./examples/social redis://A:6379 redis://B:6379    several Sheaf servers
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf"
	"github.com/sheafdb/sheaf/patterns"
)

func main() {
	log.SetFlags(0)
	ctx := context.Background()
	var client redis.UniversalClient
	if urls := os.Args[1:]; len(urls) > 0 {
		client = connect(ctx, urls)
	} else {
		db := must(sheaf.Open(""))
		defer db.Close()
		client = redis.NewClient(&redis.Options{Dialer: db.Dial})
	}
	defer client.Close()
	// A fresh name keeps this run apart from whatever the servers hold.
	run(ctx, must(patterns.New(ctx, client)), "social-"+rand.Text()[:6])
}

func run(ctx context.Context, store *patterns.Store, name string) {
	people := patterns.NewGraph(store, name, patterns.GraphOptions{MutualTTL: time.Minute})
	check(people.Follow(ctx, "ann", "bob", "cy"))
	check(people.Follow(ctx, "bob", "cy", "dee"))
	check(people.Follow(ctx, "dee", "cy"))
	fmt.Println("graph: following both bob and cy:", must(people.Mutual(ctx, "bob", "cy")))
	fmt.Println("graph: ann might follow", must(people.Suggest(ctx, "ann", 1))[0].User)

	roles := patterns.NewRoles(store, name)
	check(roles.GrantToRole(ctx, "member", "post"))
	check(roles.Assign(ctx, "bob", "member"))
	fmt.Println("roles: bob may post:", must(roles.Can(ctx, "bob", "post")), "and ban:", must(roles.Can(ctx, "bob", "ban")))

	// Posts go out through a queue, so a publisher that fails or dies is followed by another.
	// With three followers cy counts as popular here, and is merged in on read.
	home := patterns.NewTimeline(people, name, patterns.TimelineOptions{PopularAbove: 2})
	outbox, now := patterns.NewQueue[patterns.Post](store, name, patterns.QueueOptions{}), time.Now()
	must(outbox.Push(ctx, patterns.Post{Author: "bob", ID: "sourdough", Time: now}))
	must(outbox.Push(ctx, patterns.Post{Author: "cy", ID: "generics", Time: now.Add(time.Second)}, patterns.High))
	working, stop := context.WithCancel(ctx)
	defer stop()
	check(outbox.Work(working, patterns.WorkOptions{
		Backoff: func(int) time.Duration { return 10 * time.Millisecond },
		OnError: func(error) { fmt.Println("queue: a try failed") },
	}, func(ctx context.Context, job patterns.Job[patterns.Post]) error {
		if job.Value.Author == "bob" {
			if job.Try == 1 {
				return errors.New("a hiccup")
			}
			defer stop()
		}
		fmt.Printf("queue: publishing %s on try %d\n", job.Value.ID, job.Try)
		return home.Publish(ctx, job.Value)
	}))

	views := patterns.NewViewers(store, name, patterns.ViewersOptions{Period: 24 * time.Hour, Keep: time.Hour})
	history := patterns.NewRecent[string](store, name, patterns.RecentOptions{Cap: 3, TTL: time.Hour})
	for _, reader := range []string{"ann", "dee", "ann"} {
		for _, post := range must(home.Page(ctx, reader, patterns.Post{}, 10)) {
			fmt.Printf("timeline: %s reads %s by %s\n", reader, post.ID, post.Author)
			check(views.Record(ctx, post.ID, reader, now))
			check(history.Add(ctx, reader, post.ID))
		}
	}
	fmt.Printf("viewers: generics today: %+v\n", must(views.Count(ctx, "generics", now, now)))
	fmt.Println("recent: ann's last three:", must(history.Last(ctx, "ann", 3)))

	tags := patterns.NewTags(store, name, patterns.TagsOptions{})
	check(tags.Add(ctx, "sourdough", "howto", "food"))
	check(tags.Add(ctx, "generics", "howto", "go"))
	fmt.Println("tags: howto and not food:", must(tags.Search(ctx, patterns.TagQuery{All: []string{"howto"}, None: []string{"food"}})))

	raffle := patterns.NewRaffle(store, name)
	for follower, err := range people.Followers(ctx, "cy") {
		check(err)
		must(raffle.Enter(ctx, follower))
	}
	fmt.Println("raffle: of cy's", must(raffle.Len(ctx)), "followers, the mug goes to", must(raffle.Draw(ctx, "mug", 1))[0])
}

// connect takes the password and TLS settings of the first URL for all.
func connect(ctx context.Context, urls []string) redis.UniversalClient {
	if len(urls) == 1 {
		client := redis.NewClient(must(redis.ParseURL(urls[0])))
		if !strings.Contains(must(client.Info(ctx).Result()), "cluster_enabled:1") {
			return client
		}
		check(client.Close())
		return redis.NewClusterClient(must(redis.ParseClusterURL(urls[0])))
	}
	var addrs []string
	for _, url := range urls {
		addrs = append(addrs, must(redis.ParseURL(url)).Addr)
	}
	options := must(redis.ParseClusterURL(urls[0]))
	options.ClusterSlots = patterns.FixedSlots(addrs...)
	return redis.NewClusterClient(options)
}

func check(err error) {
	if err != nil {
		log.Fatal("social: ", err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
