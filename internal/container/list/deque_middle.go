package list

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Changes in the middle first put the ends into the tree, so that they have only
// chunks to deal with. The next push or pop takes its end out again.
func (d *deque) unloadEnds() {
	d.unload(Left)
	d.unload(Right)
}

// store replaces the cursor's chunk with b, and accounts for the difference.
func (d *deque) store(c *chunkCursor, b block, compressDepth int) {
	d.count += int64(b.count()) - c.Count()
	d.textBytes += int64(b.textBytes()) - c.Leaf().textBytes
	if b.count() == 0 {
		c.Remove()
		return
	}
	if depth := int64(compressDepth); depth > 0 && min(c.Index(), d.middle.Leaves()-1-c.Index()) >= depth {
		if item, ok := compressedItemOf(b); ok {
			c.Replace(item)
			return
		}
	}
	if b.usedBytes() < len(b)/2 {
		b = b.fitted()
	}
	c.Replace(itemOf(b))
}

// storeBefore adds b as a new chunk before the element at index, which starts a chunk.
func (d *deque) storeBefore(index int64, b block, compressDepth int) {
	c, _ := d.middle.SeekRank(index)
	c.InsertBefore(itemOf(b))
	d.count += int64(b.count())
	d.textBytes += int64(b.textBytes())
	c, _ = d.middle.SeekRank(index)
	d.store(&c, b, compressDepth)
}

// insert puts an element before the one at index.
func (d *deque) insert(index int64, element []byte, compressDepth int) {
	d.unloadEnds()
	for {
		c, offset := d.middle.SeekRank(index)
		if c.Count() == 1 {
			b, _ := block(nil).insert(0, element, 0, allocateChunk)
			d.storeBefore(index, b, compressDepth)
			d.joinAt(index+1, compressDepth)
			d.joinAt(index, compressDepth)
			return
		}
		right, ok := writable(c.Item()).insert(int(offset), element, 0, allocateChunk)
		if ok {
			d.store(&c, right, compressDepth)
			return
		}
		left, half := block(bytes.Clone(right)), right.count()/2
		left.drop(Right, left.count()-half)
		right.drop(Left, half)
		d.store(&c, right.fitted(), compressDepth)
		d.storeBefore(index-offset, left.fitted(), compressDepth)
	}
}

// remove removes the element at index.
func (d *deque) remove(index int64, compressDepth int) {
	d.unloadEnds()
	c, offset := d.middle.SeekRank(index)
	var b block
	if c.Count() > 1 {
		b = writable(c.Item())
		b.remove(int(offset))
	}
	d.store(&c, b, compressDepth)
}

// removeMatches removes up to limit elements that equal element, starting at an
// end, and returns how many.
func (d *deque) removeMatches(from End, element []byte, limit int64, compressDepth int) (removed int64) {
	d.unloadEnds()
	var pacer pace.Pacer
	for passed := int64(0); passed < d.count && removed < limit; {
		c, _ := d.middle.SeekRank(from.index(passed, d.count))
		count, matches := c.Count(), 0
		c.Leaf().read(func(b block) { matches = b.matches(element) })
		n := min(int64(matches), limit-removed)
		if n > 0 {
			var b block
			if n < count {
				b = writable(c.Item())
				b.removeMatches(from, element, matches, int(n))
			}
			d.store(&c, b, compressDepth)
		}
		if n > 0 && n < count { // join only to what has been searched
			seam := passed
			if from == Right {
				seam = d.count - passed
			}
			d.joinAt(seam, compressDepth)
		}
		passed, removed = passed+count-n, removed+n
		pacer.Step(int(count))
	}
	return removed
}

// joinAt makes one chunk of the two that meet at index, if they are small.
func (d *deque) joinAt(index int64, compressDepth int) {
	right, offset := d.middle.SeekRank(index)
	left := right
	if offset != 0 || !left.Prev() || len(left.Leaf().data)+len(right.Leaf().data) > 2*maxBlockBytes {
		return
	}
	var both block
	left.Leaf().read(func(l block) { right.Leaf().read(func(r block) { both = joined(l, r) }) })
	if both != nil {
		d.store(&right, nil, compressDepth)
		left, _ = d.middle.SeekRank(index - 1)
		d.store(&left, both, compressDepth)
	}
}
