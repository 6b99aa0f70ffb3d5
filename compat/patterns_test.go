package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"
)

// patternCount is the number of the driver's trials. Job i is for pattern i modulo that.
const patternCount = 8

// TestEveryPatternInACluster writes to all the types of package patterns while slots move and leaders
// are killed, and after each blow reads back every write that was ever acknowledged.
func TestEveryPatternInACluster(t *testing.T) {
	s, single := newCluster(t, driver{patternsDriver, "cluster"})
	s.hire("write")
	s.writeThrough("a kill in one of two groups", func() { s.start(s.killLeader()) })
	s.writeThrough("a removal", func() { reshard(t, "remove", s.addrs[0], single) })
	s.writeThrough("a kill in the group that has every key", func() { s.killLeader() })
}

// writeThrough strikes a blow while every pattern is being written to.
func (s site) writeThrough(what string, strike func()) {
	acceptSomeOfEach := func(when string) {
		var first int
		s.with(func(now *tally) { first = now.fresh })
		s.await(s.t, "every pattern to take writes "+when+" "+what, func(now *tally) bool {
			now.quota = now.fresh + 25*patternCount
			var counts [patternCount]int
			for id := first; id < now.fresh; id++ {
				if now.accepted[id] {
					counts[id%patternCount]++
				}
			}
			return slices.Min(counts[:]) >= 10
		})
	}
	acceptSomeOfEach("before")
	began := time.Now()
	strike()
	acceptSomeOfEach("after")
	s.t.Logf("caught up %v after %s", time.Since(began).Round(100*time.Millisecond), what)

	var accepted []int
	s.with(func(now *tally) { now.quota, accepted = 0, slices.Sorted(maps.Keys(now.accepted)) })
	reader := s.command("read")
	reader.Stdin = bytes.NewReader(must(json.Marshal(accepted)))
	summary, err := reader.Output()
	ok(s.t, err)
	equal(s.t, string(summary), fmt.Sprintln(len(accepted), "jobs of", patternCount, "patterns"))
	s.t.Logf("read back %s", summary)
}
