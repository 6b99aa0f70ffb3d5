package numbers

import (
	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

// A Lookup is a search for one number. It lasts until the run changes.
type Lookup = tree.Search[uint64, leaf]

// Lookup starts a search for n, in a run that is not empty.
func (r *Run) Lookup(n uint64) Lookup { return r.leaves.SearchFor(n) }

// Warm finds the lookups' leaves, and starts to load what they will read there. One
// search waits for memory several times in turn; here the waits of many overlap.
func Warm(lookups []Lookup) {
	tree.FindAll(lookups)
	for i := range lookups {
		switch l, n := lookups[i].Leaf, lookups[i].Key; {
		case l.isBitmap():
			cpu.PrefetchAt(&l.data[n%blockSpan/8])
		case l.base <= n && n <= l.last:
			guess, width := l.likelyRank(n), int(l.width)
			cpu.Prefetch(l.data[max(guess-reachCount, 0)*width : min(guess+reachCount, int(l.count))*width])
			cpu.PrefetchAt(&l.data[l.startAt(l.pageOf(n))])
		}
	}
}

// Found finishes a lookup that Warm has seen.
func Found(x *Lookup) bool { return x.Leaf.contains(x.Key) }
