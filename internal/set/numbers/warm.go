package numbers

import "github.com/sheafdb/sheaf/internal/tree"

// A Lookup is a number and the leaf in which it would be, which has yet to be read.
// It lasts until the run changes.
type Lookup struct {
	leaf   *leaf
	number uint64
}

// Lookup starts a search for n, in a run that is not empty.
func (r *Run) Lookup(n uint64) Lookup {
	_, l := tree.FindOrdered(&r.leaves, n)
	return Lookup{l, n}
}

// Warm brings into the processor's cache what the lookups will read. A search
// waits for a leaf and then for its data; here many such waits overlap. The result
// means nothing, and only keeps the compiler from dropping the reads.
//
//go:noinline
func Warm(lookups []Lookup) (sum byte) {
	for _, x := range lookups {
		sum += x.leaf.width + byte(len(x.leaf.data))
	}
	for _, x := range lookups {
		switch l := x.leaf; {
		case l.isBitmap():
			sum += l.data[x.number%blockSpan/8]
		case l.base <= x.number && x.number <= l.last:
			guess, width := l.likelyRank(x.number), int(l.width)
			from, to := max(guess-reachCount, 0), min(guess+reachCount, int(l.count))
			sum += byte(l.start(l.pageOf(x.number))) + l.data[from*width] + l.data[guess*width] + l.data[to*width+7]
		}
	}
	return sum
}
