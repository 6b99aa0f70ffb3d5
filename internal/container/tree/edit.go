package tree

import "slices"

// Edit returns the leaf for writing. If shared is true a clone may still read
// the memory that the leaf points to, and the caller must now replace that with
// a copy: from here on the tree counts the leaf as its own.
func (c *Cursor[K, L]) Edit() (leaf *L, shared bool) {
	s := c.ownPath()
	shared, s.owner = s.owner != c.tree.owner, c.tree.owner
	return &s.leaf, shared
}

// Resize states the leaf's new count and bytes.
func (c *Cursor[K, L]) Resize(count, bytes int64) {
	s := c.ownPath()
	more := count - c.Count()
	c.nodes[0].shift(int(c.places[0]), more)
	c.addAbove(more, 0, bytes-s.bytes)
	s.bytes = bytes
}

// SetKey changes the leaf's key, which must keep its place in the order.
func (c *Cursor[K, L]) SetKey(key K) {
	c.ownPath()
	for level := range c.tree.height {
		n, i := c.at(level)
		if n.keys[i] = key; i > 0 {
			break
		}
	}
}

// Replace puts item in the leaf's place.
func (c *Cursor[K, L]) Replace(item Item[K, L]) {
	c.Resize(item.Count, item.Bytes)
	c.SetKey(item.Key)
	c.nodes[0].slots[c.places[0]] = c.tree.slotFor(&item)
}

// Remove takes the leaf out of the tree.
func (c *Cursor[K, L]) Remove() Item[K, L] {
	item, index := c.Item(), c.Index()
	c.tree.Cut(index, index+1)
	c.valid = false
	return item
}

// InsertBefore adds a leaf before the cursor's, or to an empty tree.
func (c *Cursor[K, L]) InsertBefore(item Item[K, L]) { c.insert(int(c.places[0]), &item) }

// InsertAfter adds a leaf after the cursor's, or to an empty tree.
func (c *Cursor[K, L]) InsertAfter(item Item[K, L]) { c.insert(int(c.places[0])+1, &item) }

func (c *Cursor[K, L]) insert(place int, item *Item[K, L]) {
	t := c.tree
	if t.height == 0 {
		t.top.node, t.height, place = &node[K, L]{owner: t.owner}, 1, 0
		c.nodes[0], c.valid = t.top.node, true
	} else {
		c.ownPath()
	}
	n := c.nodes[0]
	n.open(place, item.Key, item.Count)
	n.slots = slices.Insert(n.slots, place, t.slotFor(item))
	c.addAbove(item.Count, 1, item.Bytes)
	if c.places[0] = uint8(place); place == 0 {
		c.SetKey(item.Key)
	}
	if n.width() > fanout {
		c.split()
	}
	c.valid = false
}

// split divides the overfull nodes on the path. Growth at either end of the
// tree leaves full nodes behind; anywhere else it leaves halves.
func (c *Cursor[K, L]) split() {
	t := c.tree
	keep := (fanout + 1) / 2
	switch c.Index() {
	case 0:
		keep = 1
	case t.Leaves() - 1:
		keep = fanout
	}
	for level := 0; c.nodes[level].width() > fanout; level++ {
		left := c.nodes[level]
		if level == t.height-1 {
			t.top.node = &node[K, L]{owner: t.owner}
			t.top.node.insertKid(0, left)
			t.height++
			c.descend(level+1, t.top.node, 0)
		}
		right := left.copyFrom(keep, t.owner)
		left.remove(keep, left.width())
		parent, i := c.at(level + 1)
		parent.refresh(i)
		parent.insertKid(i+1, right)
	}
}

func (t *Tree[K, L]) slotFor(item *Item[K, L]) slot[L] {
	if item.Shared {
		return slot[L]{item.Leaf, item.Bytes, nobody}
	}
	return slot[L]{item.Leaf, item.Bytes, t.owner}
}

// ownPath makes the nodes on the path writable and returns the leaf's slot.
func (c *Cursor[K, L]) ownPath() *slot[L] {
	if !c.valid {
		panic("tree: write through a cursor that stands on no leaf")
	}
	t := c.tree
	if c.nodes[0].owner != t.owner { // a node is only ever owned after its ancestors
		b := &t.top
		for level := t.height - 1; level >= 0; level-- {
			if c.nodes[level] = b.own(t.owner); level > 0 {
				b = &b.node.kids[c.places[level]]
			}
		}
	}
	return &c.nodes[0].slots[c.places[0]]
}

// addAbove adds to the totals of every subtree on the path.
func (c *Cursor[K, L]) addAbove(count, leaves, bytes int64) {
	t := c.tree
	for level := 1; level < t.height; level++ {
		n, i := c.at(level)
		n.shift(i, count)
		n.kids[i].leaves += leaves
		n.kids[i].bytes += bytes
	}
	t.top.leaves += leaves
	t.top.bytes += bytes
}
