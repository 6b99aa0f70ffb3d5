//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf/patterns"
)

func patternsRows() []workload {
	return []workload{
		{"patterns/fan-out", "Timeline.Publish to 100,000 followers, client included", "ms", 1, nil,
			func(s *server) float64 { _, wall := publish(s); return wall }},
		{"patterns/fan-out-cpu", "the server's part of the same", "cpu ms", 1, nil,
			func(s *server) float64 { cpu, _ := publish(s); return cpu }},
	}
}

// publish returns the server's CPU time and the wall time, in milliseconds, for one post to reach
// the full timelines of all its author's followers.
func publish(s *server) (cpu, wall float64) {
	const posts, writers = 5, 16
	ctx, followers := context.Background(), scaled(100_000)
	client := redis.NewClient(&redis.Options{Addr: s.addr})
	defer client.Close()
	store, err := patterns.New(ctx, client)
	must(err)
	graph := patterns.NewGraph(store, "people", patterns.GraphOptions{})
	timeline := patterns.NewTimeline(graph, "home", patterns.TimelineOptions{Cap: posts})

	var follows sync.WaitGroup
	failures := make([]error, writers)
	for w := range writers {
		follows.Go(func() {
			for i := w; i < followers && failures[w] == nil; i += writers {
				failures[w] = graph.Follow(ctx, data.id(i), "star")
			}
		})
	}
	follows.Wait()
	must(errors.Join(failures...))

	var cpus, walls []float64
	var post patterns.Post
	for i := range 2 * posts {
		post = patterns.Post{Author: "star", ID: data.number(i), Time: time.Now()}
		before := s.cpu()
		must(timeline.Publish(ctx, post))
		cpus, walls = append(cpus, float64(s.cpu()-before)/1e6), append(walls, float64(time.Since(post.Time))/1e6)
	}
	for i := 0; i < followers; i += 97 {
		page, err := timeline.Page(ctx, data.id(i), patterns.Post{}, 2*posts)
		must(err)
		if len(page) != posts || page[0].ID != post.ID {
			panic(fmt.Sprintf("follower %d has %v", i, page))
		}
	}
	return median(cpus[posts:]), median(walls[posts:])
}
