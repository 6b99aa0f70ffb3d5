//go:build linux

package main

import (
	"fmt"
	"strconv"
	"time"
)

// Each cost here is the longest that one small write waits during something heavy.
func stallRows() []workload {
	return []workload{
		{"stall/lrange", "a write to a list of 3 million during LRANGE 0 -1", "ms", 30, nil, listReadStall},
		{"stall/smembers", "a write to a set of 2 million during SMEMBERS", "ms", 50, nil, setReadStall(0, "SMEMBERS", "big")},
		{"stall/sinter", "the same during SINTERCARD", "ms", 100, nil, setReadStall(0, "SINTERCARD", "2", "big", "twin")},
		{"stall/sunion", "the same during SUNION", "ms", 1, nil, setReadStall(0, "SUNION", "big", "twin")},
		{"stall/sdiff", "the same during SDIFF", "ms", 1, nil, setReadStall(1, "SDIFF", "big", "twin")},
		{"stall/store", "a write to another key during SUNIONSTORE of 2 million", "ms", 1, nil, storeStall},
		{"stall/lrem", "a write to another key during LREM through 3 million", "ms", 1, nil, removeStall},
		{"stall/del", "a write during DEL of a set of 2 million", "ms", 1, nil, deleteStall},
		{"stall/keys", "a write during KEYS of a million", "ms", 1, nil, keysStall},
		{"stall/flushall", "a write during FLUSHALL of a million keys", "ms", 1, nil, flushStall},
		{"stall/grow-set", "a write while a set grows to 4 million", "ms", 1, nil, setGrowthStall},
		{"stall/grow-keys", "a write while a million keys are made", "ms", 1, nil, keyGrowthStall},
		{"stall/expire", "a write while a million keys expire together", "ms", 1, nil, expiryStall},
		{"stall/snapshot", "a write during BGSAVE of a million keys and a set of 2 million", "ms", 1, nil, snapshotStall},
	}
}

// aftermath keeps the watch on after a command that may put off its work of freeing.
const aftermath = 300 * time.Millisecond

// bystanderWait is longestWait for a write to a key that the heavy work doesn't name.
func bystanderWait(s *server, heavy func(*client)) float64 {
	push := []string{"RPUSH", "bystander", "x"}
	return longestWait(s, push, push, heavy)
}

// readOf runs a read whose reply counts size elements, or one more if it sees the small write.
func readOf(size int, args ...string) func(*client) {
	return func(c *client) {
		if got := c.do(args...); got != size && got != size+1 {
			panic(fmt.Sprintf("%s: got %d, want %d", args[0], got, size))
		}
	}
}

func listReadStall(s *server) float64 {
	size := scaled(3_000_000)
	s.connect().fill("RPUSH", "big", size, data.token)
	return longestWait(s, []string{"RPUSH", "big", data.token(size)}, []string{"RPOP", "big"}, readOf(size, "LRANGE", "big", "0", "-1"))
}

// setReadStall runs heavy on the set big and, if it names it, twin, which holds the same
// members if apart is 0 and none of them if it is 1.
func setReadStall(apart int, heavy ...string) func(*server) float64 {
	return func(s *server) float64 {
		c, size := s.connect(), scaled(2_000_000)
		c.fill("SADD", "big", size, data.token)
		if heavy[len(heavy)-1] == "twin" {
			c.fill("SADD", "twin", size, func(i int) string { return data.token(i + apart*size) })
		}
		spare := data.token(2 * size)
		return longestWait(s, []string{"SADD", "big", spare}, []string{"SREM", "big", spare}, readOf(size, heavy...))
	}
}

func storeStall(s *server) float64 {
	c, half := s.connect(), scaled(1_000_000)
	c.fill("SADD", "a", half, data.token)
	c.fill("SADD", "b", half, func(i int) string { return data.token(i + half) })
	return bystanderWait(s, func(c *client) { c.expect(2*half, "SUNIONSTORE", "out", "a", "b") })
}

func removeStall(s *server) float64 {
	const every = 100
	size := scaled(30_000) * every
	s.connect().fill("RPUSH", "big", size, func(i int) string {
		if i%every == 0 {
			return "cancelled"
		}
		return data.token(i)
	})
	return bystanderWait(s, func(c *client) { c.expect(size/every, "LREM", "big", "0", "cancelled") })
}

func deleteStall(s *server) float64 {
	s.connect().fill("SADD", "big", scaled(2_000_000), data.token)
	return bystanderWait(s, func(c *client) {
		c.expect(1, "DEL", "big")
		time.Sleep(aftermath)
	})
}

func keysStall(s *server) float64 {
	fillTagSets(s.connect())
	return bystanderWait(s, func(c *client) { c.expect(tagSetCount(), "KEYS", "tags:*") })
}

func flushStall(s *server) float64 {
	fillTagSets(s.connect())
	return bystanderWait(s, func(c *client) {
		c.expect(0, "FLUSHALL")
		time.Sleep(aftermath)
		c.expect(0, "EXISTS", tagSetKey(0))
	})
}

// growthStall sends commands that were encoded beforehand, 20 at a time, so that the wait
// shows the server's pauses and not the making of the load.
func growthStall(s *server, n int, command func(i int) []string) float64 {
	const depth = 20
	batches := make([][]byte, n/depth)
	for i := range len(batches) * depth {
		batches[i/depth] = encode(batches[i/depth], command(i)...)
	}
	return bystanderWait(s, func(c *client) {
		for _, batch := range batches {
			c.send(batch)
			for range depth {
				if c.receive() < 1 {
					panic("a new member was not added")
				}
			}
		}
	})
}

func setGrowthStall(s *server) float64 {
	const each = 10
	return growthStall(s, scaled(4_000_000)/each, func(i int) []string {
		args := []string{"SADD", "big"}
		for j := range each {
			args = append(args, data.token(i*each+j))
		}
		return args
	})
}

func keyGrowthStall(s *server) float64 { return growthStall(s, tagSetCount(), addTags) }

func expiryStall(s *server) float64 {
	c, began := s.connect(), time.Now()
	fillTagSets(c)
	deadline := time.Now().Add(time.Since(began) + time.Second)
	at := strconv.FormatInt(deadline.UnixMilli(), 10)
	c.pipeline(tagSetCount(), func(i int) []string { return []string{"PEXPIREAT", tagSetKey(i), at} })
	time.Sleep(time.Until(deadline) - 100*time.Millisecond)
	c.expect(tagSetCount(), "DBSIZE")
	return bystanderWait(s, func(c *client) {
		for c.do("DBSIZE") > 1 {
			time.Sleep(20 * time.Millisecond)
		}
		time.Sleep(aftermath)
	})
}

func snapshotStall(s *server) float64 {
	c := s.connect()
	fillTagSets(c)
	c.fill("SADD", "big", scaled(2_000_000), data.token)
	return bystanderWait(s, func(c *client) {
		c.expect(0, "BGSAVE")
		c.awaitInfo("persistence", "rdb_bgsave_in_progress:0")
	})
}
