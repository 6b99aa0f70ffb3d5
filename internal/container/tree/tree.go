// Package tree is the counted, copy-on-write B+tree that containers share.
//
// A Tree is a sequence of leaves. The caller defines the leaf type L, usually a
// small header over a packed block, and decides when leaves split or merge. With
// each leaf it states a key of type K (struct{} if order is by position alone),
// how many elements the leaf holds and how many bytes it points to. The tree
// finds a leaf by rank or by key in O(log N), and never looks inside one.
//
// Invariants:
//   - every leaf is equally deep, and no node is empty;
//   - a node's key for a child is the key of that child's first leaf;
//   - a node or leaf is changed in place only by the tree whose token it bears,
//     and Clone gives both sides new tokens. Reads change nothing.
package tree

import (
	"cmp"
	"iter"
	"reflect"
	"sync/atomic"
)

// A Tree is a sequence of leaves. The zero Tree is empty. Copy it with Clone.
type Tree[K, L any] struct {
	top    branch[K, L]
	height int // levels of nodes; 0 when empty
	owner  token
}

// An Item is a leaf with what the tree knows about it.
type Item[K, L any] struct {
	Key   K
	Leaf  L
	Count int64 // elements in the leaf; may be zero
	Bytes int64 // memory that the leaf points to
	// Shared says that a clone may still read the memory that Leaf points to.
	Shared bool
}

type token uint64

// nobody is the token of a leaf that arrived shared.
const nobody = ^token(0)

var lastToken atomic.Uint64

// Clone returns an independent copy in constant time. It writes to t.
func (t *Tree[K, L]) Clone() Tree[K, L] {
	clone := *t
	last := token(lastToken.Add(2))
	t.owner, clone.owner = last-1, last
	return clone
}

// Len returns the sum of the leaves' counts.
func (t *Tree[K, L]) Len() int64 {
	if t.height == 0 {
		return 0
	}
	return t.top.node.count()
}

// Leaves returns the number of leaves.
func (t *Tree[K, L]) Leaves() int64 { return t.top.leaves }

// Height returns the number of levels above the leaves.
func (t *Tree[K, L]) Height() int { return t.height }

// SizeBytes returns the sum of the leaves' bytes, plus the size of the nodes at
// their usual fill of three quarters.
func (t *Tree[K, L]) SizeBytes() int64 {
	const endBytes = 8
	perLeaf := int64(endBytes + reflect.TypeFor[K]().Size() + reflect.TypeFor[slot[L]]().Size())
	return t.top.bytes + t.top.leaves*perLeaf*4/3 + int64(t.height)*nodeHeaderBytes
}

// At returns the leaf that holds the element of the given rank, for reading, and
// the element's offset in it. The rank must be in [0, Len).
func (t *Tree[K, L]) At(rank int64) (leaf *L, offset int64) {
	for n := t.top.node; ; {
		i := countAtMost(n.ends, rank)
		if rank -= n.start(i); n.isBottom() {
			return &n.slots[i].leaf, rank
		}
		n = n.kids[i].node
	}
}

// Find returns the key and leaf at which Search would stop, for reading, without
// the cost of a cursor. The leaf is nil if the tree is empty.
func (t *Tree[K, L]) Find(atMost func(keys []K) int) (key K, leaf *L) {
	for n := t.top.node; n != nil; {
		i := max(atMost(n.keys)-1, 0)
		if n.isBottom() {
			return n.keys[i], &n.slots[i].leaf
		}
		n = n.kids[i].node
	}
	return key, nil
}

// FindOrdered is Find for keys that Go can compare.
func FindOrdered[K cmp.Ordered, L any](t *Tree[K, L], target K) (key K, leaf *L) {
	for n := t.top.node; n != nil; {
		i := max(countAtMost(n.keys, target)-1, 0)
		if n.isBottom() {
			return n.keys[i], &n.slots[i].leaf
		}
		n = n.kids[i].node
	}
	return key, nil
}

// countAtMost returns how many of the sorted keys, of which there is at least
// one, are at most target. It does not branch on the keys, since a search for a
// random target would mispredict every other step.
func countAtMost[K cmp.Ordered](keys []K, target K) int {
	base := 0
	for n := len(keys); n > 1; {
		half := n >> 1
		base += half & -bit(keys[base+half] <= target)
		n -= half
	}
	return base + bit(keys[base] <= target)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Append adds a leaf after all others. A tree built this way has full nodes.
func (t *Tree[K, L]) Append(item Item[K, L]) {
	c := t.Last()
	c.InsertAfter(item)
}

// Prepend adds a leaf before all others.
func (t *Tree[K, L]) Prepend(item Item[K, L]) {
	c := t.First()
	c.InsertBefore(item)
}

// Cut removes the leaves whose Index is in [from, to), in O(log N) however many
// they are. Every cursor becomes unusable.
func (t *Tree[K, L]) Cut(from, to int64) {
	from, to = max(from, 0), min(to, t.top.leaves)
	switch {
	case from >= to:
		return
	case to-from == t.top.leaves:
		t.top, t.height = branch[K, L]{}, 0
		return
	}
	root := t.top.own(t.owner)
	root.cut(from, to, t.owner)
	for len(root.kids) == 1 {
		root = root.kids[0].node
		t.height--
	}
	t.top = root.summary()
}

// Drain yields the leaves in order, removing each from the tree first, so that
// a clone pins only what its reader has yet to reach.
func (t *Tree[K, L]) Drain() iter.Seq[Item[K, L]] {
	return func(yield func(Item[K, L]) bool) {
		for t.height > 0 {
			if c := t.First(); !yield(c.Remove()) {
				return
			}
		}
	}
}
