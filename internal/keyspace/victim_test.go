package keyspace

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKeepBestAgreesWithSorting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var found []candidate
		var merits []int64
		for spread := 1 + r.Int64N(50); r.IntN(20) != 0; {
			merits = append(merits, r.Int64N(spread))
			found = append(found, candidate{merit: merits[len(merits)-1]})
		}
		slices.Sort(merits)
		want := merits[r.IntN(len(merits)+1):]
		if got := keepBest(found, len(want)); !slices.EqualFunc(got, want, func(c candidate, merit int64) bool { return c.merit == merit }) {
			t.Fatalf("of %d, it kept %v", merits, got)
		}
	}
}
