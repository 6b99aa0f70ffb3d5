package tree

import "slices"

// fanout is the most children that a node keeps. It holds one more just before
// it splits, which makes a power of two. Tests shrink it.
var fanout = 63

const nodeHeaderBytes = 112

// A node has either kids or, at the bottom, slots. Its arrays are parallel, so
// that a search reads only the one it needs.
type node[K, L any] struct {
	keys  []K
	slots []slot[L]
	kids  []branch[K, L]
	ends  []int64 // running totals of the children's counts
	owner token
}

// A branch is a subtree with its totals.
type branch[K, L any] struct {
	node          *node[K, L]
	leaves, bytes int64
}

type slot[L any] struct {
	leaf  L
	bytes int64
	owner token
}

// own returns the branch's node, first replacing it with a copy if it is shared.
func (b *branch[K, L]) own(owner token) *node[K, L] {
	if b.node.owner != owner {
		b.node = b.node.copyFrom(0, owner)
	}
	return b.node
}

func (n *node[K, L]) isBottom() bool { return len(n.slots) > 0 }

func (n *node[K, L]) width() int { return len(n.ends) }

func (n *node[K, L]) count() int64 { return n.ends[len(n.ends)-1] }

// start returns the count of the children before child i.
func (n *node[K, L]) start(i int) int64 {
	if i == 0 {
		return 0
	}
	return n.ends[i-1]
}

// shift adds delta to the running totals from child i on.
func (n *node[K, L]) shift(i int, delta int64) {
	ends := n.ends[i:]
	for j := range ends {
		ends[j] += delta
	}
}

func (n *node[K, L]) summary() branch[K, L] {
	b := branch[K, L]{node: n, leaves: int64(len(n.slots))}
	for i := range n.slots {
		b.bytes += n.slots[i].bytes
	}
	for _, kid := range n.kids {
		b.leaves += kid.leaves
		b.bytes += kid.bytes
	}
	return b
}

// refresh recomputes what n knows about kid i.
func (n *node[K, L]) refresh(i int) {
	kid := n.kids[i].node
	n.kids[i], n.keys[i] = kid.summary(), kid.keys[0]
	n.shift(i, n.start(i)+kid.count()-n.ends[i])
}

// open makes room for a child at i in the arrays that every node has.
func (n *node[K, L]) open(i int, key K, count int64) {
	n.keys = slices.Insert(n.keys, i, key)
	n.ends = slices.Insert(n.ends, i, n.start(i))
	n.shift(i, count)
}

func (n *node[K, L]) insertKid(i int, kid *node[K, L]) {
	n.open(i, kid.keys[0], kid.count())
	n.kids = slices.Insert(n.kids, i, kid.summary())
}

// remove drops children [i, j).
func (n *node[K, L]) remove(i, j int) {
	n.shift(j, n.start(i)-n.start(j))
	n.ends = slices.Delete(n.ends, i, j)
	n.keys = slices.Delete(n.keys, i, j)
	if n.isBottom() {
		n.slots = slices.Delete(n.slots, i, j)
	} else {
		n.kids = slices.Delete(n.kids, i, j)
	}
}

// copyFrom returns a new node with n's children from i on.
func (n *node[K, L]) copyFrom(i int, owner token) *node[K, L] {
	c := &node[K, L]{keys: slices.Clone(n.keys[i:]), ends: slices.Clone(n.ends[i:]), owner: owner}
	c.shift(0, -n.start(i))
	if n.isBottom() {
		c.slots = slices.Clone(n.slots[i:])
	} else {
		c.kids = slices.Clone(n.kids[i:])
	}
	return c
}

// cut removes leaves [from, to) of the subtree, which are some but not all.
func (n *node[K, L]) cut(from, to int64, owner token) {
	if n.isBottom() {
		n.remove(int(from), int(to))
		return
	}
	i := 0
	for ; from >= n.kids[i].leaves; i++ {
		from, to = from-n.kids[i].leaves, to-n.kids[i].leaves
	}
	first := i
	for to > 0 {
		whole := i
		for ; from == 0 && whole < len(n.kids) && n.kids[whole].leaves <= to; whole++ {
			to -= n.kids[whole].leaves
		}
		if whole > i {
			n.remove(i, whole)
			continue
		}
		leaves := n.kids[i].leaves
		n.kids[i].own(owner).cut(from, min(to, leaves), owner)
		n.refresh(i)
		from, to, i = 0, to-leaves, i+1
	}
	for i := min(first+1, len(n.kids)-2); i >= max(first-1, 0); i-- {
		n.mergeIfSparse(i, owner)
	}
}

// mergeIfSparse joins kids i and i+1 if one is under a third full and both fit
// in one node. If they don't fit, they are half full on average.
func (n *node[K, L]) mergeIfSparse(i int, owner token) {
	left, right := n.kids[i].node, n.kids[i+1].node
	if min(left.width(), right.width()) > fanout/3 || left.width()+right.width() > fanout {
		return
	}
	left = n.kids[i].own(owner)
	width, count := left.width(), left.count()
	left.keys = append(left.keys, right.keys...)
	left.slots = append(left.slots, right.slots...)
	left.kids = append(left.kids, right.kids...)
	left.ends = append(left.ends, right.ends...)
	left.shift(width, count)
	n.remove(i+1, i+2)
	n.refresh(i)
}
