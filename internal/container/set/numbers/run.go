// Package numbers keeps a sorted set of 64-bit numbers in a few bytes each, and
// combines two such sets without taking them apart.
//
// A Run is a counted copy-on-write tree of leaves, keyed by their bases. Sparse
// stretches are arrays of narrow offsets and dense ones are bitmaps.
//
// Invariants:
//   - no leaf is empty, and an array holds at most maxCount numbers;
//   - a leaf's base lies above every number of the leaf before it. Bases are
//     aligned, so a block has one leaf and the bitmaps of two runs line up;
//   - a bitmap holds at least half of denseCount.
package numbers

import (
	"iter"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/tree"
)

// Limit is above every number that a Run may hold.
const Limit = 1<<64 - blockSpan

// A Run is a sorted set of numbers. The zero Run is empty. Copy it with Clone.
type Run struct {
	leaves tree.Tree[uint64, leaf]
}

// Len returns how many numbers the run holds.
func (r *Run) Len() int64 { return r.leaves.Len() }

// Leaves returns how many leaves hold them.
func (r *Run) Leaves() int64 { return r.leaves.Leaves() }

// SizeBytes returns the memory that the run points to.
func (r *Run) SizeBytes() int64 { return r.leaves.SizeBytes() }

// Clone returns an independent copy in constant time. It writes to r.
func (r *Run) Clone() Run { return Run{r.leaves.Clone()} }

// Contains reports whether the run holds n.
func (r *Run) Contains(n uint64) bool {
	_, l := tree.FindOrdered(&r.leaves, n)
	return l != nil && l.contains(n)
}

// At returns the number that has rank others below it. The rank is in [0, Len).
func (r *Run) At(rank int64) uint64 {
	l, offset := r.leaves.At(rank)
	return l.at(int(offset))
}

// All yields the numbers in ascending order.
func (r *Run) All(yield func(uint64) bool) {
	for c := r.leaves.First(); c.Valid() && c.Leaf().ascend(yield); {
		c.Next()
	}
}

// DownFrom yields, in descending order, the numbers that are at most start.
func (r *Run) DownFrom(start uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for c := tree.SearchOrdered(&r.leaves, start); c.Valid() && c.Leaf().descend(start, yield); {
			c.Prev()
		}
	}
}

// Add inserts n and reports whether it is new.
func (r *Run) Add(n uint64) bool {
	c := tree.SearchOrdered(&r.leaves, n)
	if !c.Valid() {
		r.addAlone(&c, n)
		return true
	}
	switch l := c.Leaf(); {
	case !l.isBitmap():
		return r.addToArray(&c, n)
	case blockOf(n) != l.base:
		r.addAlone(&c, n)
	case l.contains(n):
		return false
	default:
		own(&c).flip(n)
		account(&c)
	}
	return true
}

func account(c *cursor) {
	l := c.Leaf()
	c.Resize(int64(l.count), int64(len(l.data)))
}

// addAlone gives n a leaf next to the cursor's, which can't take it.
func (r *Run) addAlone(c *cursor, n uint64) {
	alone := newArray([]uint64{n}, 0)
	if c.Valid() && n < c.Key() {
		c.InsertBefore(alone.item())
	} else {
		c.InsertAfter(alone.item())
	}
	r.mend(n)
}

func (r *Run) addToArray(c *cursor, n uint64) bool {
	l := c.Leaf()
	rank, found := l.search(n)
	if found {
		return false
	}
	if l.admits(n) {
		own(c).insert(rank, n)
		account(c)
		return true
	}

	var room [maxCount + 1]uint64
	sorted := slices.Insert(l.appendTo(room[:0]), rank, n)
	want := maxCount
	if rank < maxCount && len(sorted) > maxCount {
		want = denseCount // halves, unless the numbers arrive in ascending order
	}
	spareCount := min(len(sorted), want) / 16
	first := cutLeaf(sorted, want, spareCount)
	c.Replace(first.item())
	for rest := sorted[first.count:]; len(rest) > 0; {
		next := cutLeaf(rest, maxCount, spareCount)
		before := tree.SearchOrdered(&r.leaves, next.base)
		before.InsertAfter(next.item())
		rest = rest[next.count:]
	}
	return true
}

// Remove deletes n and reports whether it was there.
func (r *Run) Remove(n uint64) bool {
	c := tree.SearchOrdered(&r.leaves, n)
	if !c.Valid() || !c.Leaf().contains(n) {
		return false
	}
	if c.Count() == 1 {
		c.Remove()
		return true
	}
	l := own(&c)
	if l.isBitmap() {
		l.flip(n)
	} else {
		l.delete(n)
	}
	if l.wasteful() {
		var room [maxCount]uint64
		tight := newArray(l.appendTo(room[:0]), 0)
		c.Replace(tight.item())
	}
	account(&c)
	if l.count < maxCount/8 && r.Leaves() > 1 {
		r.mend(n)
	}
	return true
}

// mend joins the small array where n belongs to a neighbour that has room. The
// result is left short of full, so that churn doesn't split it again at once.
func (r *Run) mend(n uint64) {
	c := tree.SearchOrdered(&r.leaves, n)
	before, after := c, c
	joinable := func(other *cursor) bool {
		return !other.Leaf().isBitmap() && c.Count()+other.Count() <= maxCount*3/4
	}
	switch {
	case before.Prev() && joinable(&before):
		r.join(&before, c.Leaf())
	case after.Next() && joinable(&after):
		r.join(&c, after.Leaf())
	}
}

// join moves the numbers of next, the leaf after the cursor's, into that one.
func (r *Run) join(c *cursor, next *leaf) {
	var room [maxCount]uint64
	joined := newArray(next.appendTo(c.Leaf().appendTo(room[:0])), 0)
	index := c.Index()
	c.Replace(joined.item())
	r.leaves.Cut(index+1, index+2)
}
