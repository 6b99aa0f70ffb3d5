//go:build linux

package main

import (
	"crypto/sha1"
	"fmt"
	"strconv"
)

func hotRows() []workload {
	return []workload{
		{"hot/queue-1", "LPUSH and RPOP, 50 clients, no pipelining", "cpu ns/op", 0.95, nil, queue(1).cpu},
		{"hot/queue-64", "LPUSH and RPOP, 50 clients, pipelines of 64", "cpu ns/op", 2.5, nil, queue(64).cpu},
		{"hot/fanout", "LPUSH and LTRIM on 50,000 timelines", "cpu ns/op", 2, nil, fanout},
		{"hot/feed-read", "LRANGE of 20 posts from 50,000 timelines", "cpu ns/op", 1.8, nil, feedRead},
		{"hot/member-id", "SISMEMBER in a million ids", "cpu ns/op", 2, nil, membership(data.id)},
		{"hot/member-token", "SISMEMBER in a million tokens", "cpu ns/op", 1.8, nil, membership(data.token)},

		{"disk/queue-everysec", "the pipelined queue, fsync every second", "cpu ns/op", 2.5, everySecond, queue(64).cpu},
		{"disk/queue-always", "the unpipelined queue, fsync before every reply", "ns/op", 1.1, everyWrite, queue(1).wall},

		{"lua/capped-push", "a script that pushes and trims", "cpu ns/op", 1.5, nil, luaCappedPush},
	}
}

// queue has 50 clients push a job and pop one, in turn, on one list.
func queue(depth int) load {
	return load{50, depth, 12_800, func(i int) []string {
		if i%2 == 0 {
			return []string{"LPUSH", "jobs", data.job(i)}
		}
		return []string{"RPOP", "jobs"}
	}, positive}
}

const feedLength = 100

func feedCount() int { return scaled(50_000) }

func feedKey(i int) string { return "timeline:" + strconv.Itoa(i) }

func anyFeed(i int) string { return feedKey(data.pick(i, feedCount())) }

func fillFeeds(s *server) {
	s.connect().pipeline(feedCount(), func(feed int) []string {
		args := []string{"LPUSH", feedKey(feed)}
		for i := range feedLength {
			args = append(args, "post:"+data.number(feed*feedLength+i))
		}
		return args
	})
}

// pushOrTrim pushes a post onto a follower's full timeline for an even i, and trims it for the next.
func pushOrTrim(i int) []string {
	if i%2 == 0 {
		return []string{"LPUSH", anyFeed(i / 2), "post:" + data.number(i)}
	}
	return []string{"LTRIM", anyFeed(i / 2), "0", strconv.Itoa(feedLength - 1)}
}

func readFeed(i int) []string { return []string{"LRANGE", anyFeed(i), "0", "19"} }

func fanout(s *server) float64 {
	fillFeeds(s)
	return load{16, 64, scaled(400_000), pushOrTrim, func(reply int) bool { return reply == 0 || reply > feedLength }}.cpu(s)
}

func feedRead(s *server) float64 {
	fillFeeds(s)
	return load{16, 16, scaled(200_000), readFeed, func(reply int) bool { return reply == 20 }}.cpu(s)
}

func luaCappedPush(s *server) float64 {
	const script = `local n = redis.call('LPUSH', KEYS[1], ARGV[1])
redis.call('LTRIM', KEYS[1], 0, tonumber(ARGV[2]) - 1) return n`
	fillFeeds(s)
	s.connect().expect(40, "SCRIPT", "LOAD", script)
	sha := fmt.Sprintf("%x", sha1.Sum([]byte(script)))
	return load{16, 16, scaled(200_000), func(i int) []string {
		return []string{"EVALSHA", sha, "1", anyFeed(i), "post:" + data.number(i), strconv.Itoa(feedLength)}
	}, func(reply int) bool { return reply == feedLength+1 }}.cpu(s)
}

// membership asks a set of a million for members that it holds.
func membership(member func(int) string) func(*server) float64 {
	return func(s *server) float64 {
		size := scaled(1_000_000)
		s.connect().fill("SADD", "seen", size, member)
		return load{16, 64, size, func(i int) []string {
			return []string{"SISMEMBER", "seen", member(data.pick(i, size))}
		}, func(reply int) bool { return reply == 1 }}.cpu(s)
	}
}
