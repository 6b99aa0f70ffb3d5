package tree

import "cmp"

// maxHeight is far beyond memory: half-full nodes would hold 2^50 leaves.
const maxHeight = 10

// A Cursor stands on a leaf, or on none. It may be copied, and allocates nothing.
// Edit, Resize, SetKey and Replace keep it usable, but no other cursor of the
// tree; adding or removing a leaf leaves none usable.
type Cursor[K, L any] struct {
	tree   *Tree[K, L]
	nodes  [maxHeight]*node[K, L] // the path; level 0 is the bottom
	places [maxHeight]uint8
	valid  bool
}

// First returns a cursor on the first leaf.
func (t *Tree[K, L]) First() Cursor[K, L] { return t.Search(func([]K) int { return 0 }) }

// Last returns a cursor on the last leaf.
func (t *Tree[K, L]) Last() Cursor[K, L] { return t.Search(func(keys []K) int { return len(keys) }) }

// Search returns a cursor on the last leaf whose key is at most the caller's
// target, or on the first leaf if there is none such. It calls atMost once for
// each level, which returns how many of the sorted keys are at most the target.
func (t *Tree[K, L]) Search(atMost func(keys []K) int) (c Cursor[K, L]) {
	c.tree, c.valid = t, t.height > 0
	n := t.top.node
	for level := t.height - 1; level >= 0; level-- {
		n = c.descend(level, n, max(atMost(n.keys)-1, 0))
	}
	return c
}

// SearchOrdered is Search for keys that Go can compare.
func SearchOrdered[K cmp.Ordered, L any](t *Tree[K, L], target K) Cursor[K, L] {
	return t.Search(func(keys []K) int { return countAtMost(keys, target) })
}

// SeekRank returns a cursor on the leaf that holds the element of the given rank,
// and the element's offset in it. It stands on none unless rank is in [0, Len).
func (t *Tree[K, L]) SeekRank(rank int64) (c Cursor[K, L], offset int64) {
	c.tree, c.valid = t, rank >= 0 && rank < t.Len()
	n := t.top.node
	for level := t.height - 1; level >= 0 && c.valid; level-- {
		i := countAtMost(n.ends, rank)
		rank -= n.start(i)
		n = c.descend(level, n, i)
	}
	return c, rank
}

// descend records one step of the path and returns the node below.
func (c *Cursor[K, L]) descend(level int, n *node[K, L], i int) *node[K, L] {
	c.nodes[level], c.places[level] = n, uint8(i)
	if level == 0 {
		return nil
	}
	return n.kids[i].node
}

func (c *Cursor[K, L]) at(level int) (*node[K, L], int) { return c.nodes[level], int(c.places[level]) }

// Valid reports whether the cursor stands on a leaf.
func (c *Cursor[K, L]) Valid() bool { return c.valid }

// Next moves to the next leaf and reports whether there is one. Once a cursor
// has left the tree it stays off.
func (c *Cursor[K, L]) Next() bool { return c.step(1) }

// Prev is Next in the other direction.
func (c *Cursor[K, L]) Prev() bool { return c.step(-1) }

func (c *Cursor[K, L]) step(direction int) bool {
	for level := 0; c.valid && level < c.tree.height; level++ {
		n, i := c.at(level)
		if i += direction; i < 0 || i >= n.width() {
			continue
		}
		for n = c.descend(level, n, i); n != nil; n = c.descend(level, n, i) {
			level, i = level-1, 0
			if direction < 0 {
				i = n.width() - 1
			}
		}
		return true
	}
	c.valid = false
	return false
}

// Leaf returns the leaf, for reading.
func (c *Cursor[K, L]) Leaf() *L { return &c.nodes[0].slots[c.places[0]].leaf }

// Key returns the leaf's key.
func (c *Cursor[K, L]) Key() K { return c.nodes[0].keys[c.places[0]] }

// Count returns the leaf's count.
func (c *Cursor[K, L]) Count() int64 {
	n, i := c.at(0)
	return n.ends[i] - n.start(i)
}

// Item returns the leaf and all that the tree knows about it.
func (c *Cursor[K, L]) Item() Item[K, L] {
	s := &c.nodes[0].slots[c.places[0]]
	return Item[K, L]{c.Key(), s.leaf, c.Count(), s.bytes, s.owner != c.tree.owner}
}

// Rank returns the sum of the counts of the leaves before this one, or Len if
// the cursor stands on none.
func (c *Cursor[K, L]) Rank() (rank int64) {
	if !c.valid {
		return c.tree.Len()
	}
	for level := range c.tree.height {
		n, i := c.at(level)
		rank += n.start(i)
	}
	return rank
}

// Index returns the number of leaves before this one, or Leaves if the cursor
// stands on none.
func (c *Cursor[K, L]) Index() int64 {
	if !c.valid {
		return c.tree.Leaves()
	}
	index := int64(c.places[0])
	for level := 1; level < c.tree.height; level++ {
		n, i := c.at(level)
		for _, kid := range n.kids[:i] {
			index += kid.leaves
		}
	}
	return index
}
