//go:build linux

package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

func evictRows() []workload {
	cache := []string{"--appendonly", "no", "--maxmemory-policy", "allkeys-lru"}
	return []workload{
		{"hot/evict", "new small sets into a full cache of 64 MiB", "cpu ns/op", 1.5, cache, overfill},
		{"mem/evict-peak", "the most that is resident while that cache is overfilled", "MiB", 0.9, cache, func(s *server) float64 {
			overfill(s)
			return s.mostResidentMiB()
		}},
	}
}

// overfill writes two million keys, of which the first half fill the cache, and returns the
// CPU time for each of the second half.
func overfill(s *server) float64 {
	const perBatch = 500
	c, half := s.connect(), scaled(1_000_000)
	c.do("CONFIG", "SET", "maxmemory", strconv.Itoa(scaled(64<<20)))
	write := func(first int) (refused int) {
		for end := first + half; first < end; first += perBatch {
			var batch []byte
			for i := first; i < first+perBatch; i++ {
				batch = encode(batch, "SADD", "session:"+strconv.Itoa(i), data.token(i), data.id(i))
			}
			c.send(batch)
			for range perBatch {
				if !attempt(func() { c.receive() }) {
					refused++
				}
			}
		}
		return refused
	}
	write(0)
	before := s.cpu()
	refused := write(half)
	cost := float64(s.cpu()-before) / float64(half)
	// A peer's sample may hold no key, and then it refuses a write.
	if held := c.do("DBSIZE"); refused > half/10_000 || held >= half || held < half/4 {
		panic(fmt.Sprintf("the cache refused %d writes, and holds %d keys", refused, held))
	}
	return cost
}

func (s *server) mostResidentMiB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	must(err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	must(err)
	return kib / 1024
}
