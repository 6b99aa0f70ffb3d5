//go:build linux

package main

import (
	"strconv"
	"time"
)

// Each cost here is the resident size of the whole process.
func memoryRows() []workload {
	return []workload{
		{"mem/set-id", "a set of 4 million ids", "MiB", 5, nil, bigSet(data.id)},
		{"mem/set-flake", "a set of 4 million snowflakes", "MiB", 3.5, nil, bigSet(data.snowflake)},
		{"mem/set-token", "a set of 4 million tokens", "MiB", 1.3, nil, bigSet(data.token)},
		{"mem/feeds", "50,000 timelines of 100 posts", "MiB", 2, nil, feedMemory},
		{"mem/tag-sets", "a million sets of five tags", "MiB", 1.35, nil, tagMemory},
		{"mem/after-srem", "4 million tokens, nine in ten then removed", "MiB", 1, nil, afterRemoval},
		{"mem/after-del", "a million sets, nine in ten then deleted", "MiB", 1, nil, afterDeletion},
		{"mem/queue-churn", "a queue of 500,000 jobs, turned over ten times", "MiB", 1, nil, queueChurn},
		{"mem/set-churn", "a set of a million tokens, turned over five times", "MiB", 1, nil, setChurn},
	}
}

// settling outlasts the ten seconds over which the peers' allocator gives pages back.
const settling = 11 * time.Second

func bigSet(member func(int) string) func(*server) float64 {
	return func(s *server) float64 {
		c, size := s.connect(), scaled(4_000_000)
		c.fill("SADD", "viewers", size, member)
		c.expect(size, "SCARD", "viewers")
		return s.residentMiB()
	}
}

func feedMemory(s *server) float64 {
	fillFeeds(s)
	s.connect().expect(feedCount(), "DBSIZE")
	return s.residentMiB()
}

func tagSetCount() int { return scaled(1_000_000) }

func tagSetKey(post int) string { return "tags:post:" + strconv.Itoa(post) }

func addTags(post int) []string {
	args := []string{"SADD", tagSetKey(post)}
	for i := range 5 {
		args = append(args, data.token(data.pick(post*5+i, 5000))[:8])
	}
	return args
}

// fillTagSets makes a million keys, each a set of five tags.
func fillTagSets(c *client) {
	c.pipeline(tagSetCount(), addTags)
	c.expect(tagSetCount(), "DBSIZE")
}

func tagMemory(s *server) float64 {
	fillTagSets(s.connect())
	return s.residentMiB()
}

// nineInTen counts through the indexes that aren't multiples of ten, so that survivors are
// spread over all of a server's memory.
func nineInTen(i int) int { return i/9*10 + i%9 + 1 }

func afterRemoval(s *server) float64 {
	c, tenth := s.connect(), scaled(400_000)
	c.fill("SADD", "viewers", 10*tenth, data.token)
	c.fill("SREM", "viewers", 9*tenth, func(i int) string { return data.token(nineInTen(i)) })
	c.expect(tenth, "SCARD", "viewers")
	time.Sleep(settling)
	return s.residentMiB()
}

func afterDeletion(s *server) float64 {
	c, doomed := s.connect(), tagSetCount()/10*9
	fillTagSets(c)
	c.pipeline(doomed, func(i int) []string { return []string{"DEL", tagSetKey(nineInTen(i))} })
	c.expect(tagSetCount()-doomed, "DBSIZE")
	time.Sleep(settling)
	return s.residentMiB()
}

func queueChurn(s *server) float64 {
	c, step := s.connect(), scaled(5_000)
	c.fill("LPUSH", "jobs", 100*step, data.job)
	for range 10 * 100 {
		c.fill("LPUSH", "jobs", step, data.job)
		c.expect(step, "RPOP", "jobs", strconv.Itoa(step))
	}
	c.expect(100*step, "LLEN", "jobs")
	return s.residentMiB()
}

func setChurn(s *server) float64 {
	c, step := s.connect(), scaled(10_000)
	size := 100 * step
	c.fill("SADD", "online", size, data.token)
	for oldest := 0; oldest < 5*size; oldest += step {
		c.fill("SADD", "online", step, func(i int) string { return data.token(oldest + size + i) })
		c.fill("SREM", "online", step, func(i int) string { return data.token(oldest + i) })
	}
	c.expect(size, "SCARD", "online")
	return s.residentMiB()
}
