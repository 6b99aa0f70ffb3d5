package list

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A deque holds the ready elements of a large list: a block at each end, which
// pushes and pops reach without touching the tree, and chunks between them. An
// end's block may be empty; a chunk never is.
type deque struct {
	ends             [2]edge
	middle           tree.Tree[struct{}, chunk]
	count, textBytes int64
	spare            block // the last block to be emptied, so that a steady queue allocates nothing
}

type edge struct {
	block
	shared bool // a clone may be reading it
}

func (e *edge) own() {
	if e.shared {
		*e = edge{block: bytes.Clone(e.block)}
	}
}

func (d *deque) clone() deque {
	d.ends[Left].shared, d.ends[Right].shared = true, true
	return deque{ends: d.ends, middle: d.middle.Clone(), count: d.count, textBytes: d.textBytes}
}

func (d *deque) sizeBytes() int64 {
	return d.middle.SizeBytes() + int64(cap(d.ends[Left].block)+cap(d.ends[Right].block)+cap(d.spare))
}

// outermost returns a cursor on the chunk nearest to an end.
func (d *deque) outermost(end End) chunkCursor {
	if end == Left {
		return d.middle.First()
	}
	return d.middle.Last()
}

func stepAway(c *chunkCursor, from End) bool {
	if from == Left {
		return c.Next()
	}
	return c.Prev()
}

func (d *deque) push(end End, element []byte, tries uint32, compressDepth int) {
	if e := &d.ends[end]; e.shared || !e.push(end, element, tries) {
		d.growAndPush(end, element, tries, compressDepth)
	}
	d.count++
	d.textBytes += int64(len(element))
}

func (d *deque) growAndPush(end End, element []byte, tries uint32, compressDepth int) {
	e := &d.ends[end]
	if e.block == nil && d.middle.Leaves() > 0 {
		d.load(end)
	}
	if len(e.block) <= maxBlockBytes {
		e.own()
		if e.push(end, element, tries) {
			return
		}
		if b, ok := e.add(end, [][]byte{element}, tries, allocateChunk); ok {
			e.block = b
			return
		}
	}
	var p plan
	p.follow(e.block)
	d.seal(end, compressDepth)
	b := d.spare
	if d.spare = nil; b == nil && d.middle.Leaves() > 2 && len(element) < maxBlockBytes/2 {
		b = make(block, maxBlockBytes) // a list this long will fill it
	}
	e.block, _ = p.add(b, end, [][]byte{element}, tries, allocateChunk)
}

// recycle empties an end, keeping its block as the spare if it can be reused.
func (d *deque) recycle(e *edge) {
	if !e.shared && len(e.block) == maxBlockBytes {
		d.spare = e.block
		d.spare.truncate(0, 0)
	}
	*e = edge{}
}

// seal moves an end's full block into the tree, and compresses the chunk that
// this takes past compressDepth.
func (d *deque) seal(end End, compressDepth int) {
	if e := &d.ends[end]; e.usedBytes() < len(e.block)*7/8 {
		fitted := e.fitted()
		d.recycle(e)
		e.block = fitted
	}
	d.unload(end)
	if compressDepth == 0 || d.middle.Leaves() <= 2*int64(compressDepth) {
		return
	}
	c := d.outermost(end)
	for range compressDepth {
		stepAway(&c, end)
	}
	if old := c.Item(); !old.Leaf.compressed {
		if item, ok := compressedItemOf(old.Leaf.data); ok {
			c.Replace(item)
			d.recycle(&edge{old.Leaf.data, old.Shared})
		}
	}
}

// unload moves an end's elements into the tree.
func (d *deque) unload(end End) {
	e := &d.ends[end]
	if e.count() == 0 {
		d.recycle(e)
		return
	}
	item := itemOf(e.block)
	if item.Shared, *e = e.shared, (edge{}); end == Left {
		d.middle.Prepend(item)
	} else {
		d.middle.Append(item)
	}
}

// load makes the nearest chunk the block of an empty end.
func (d *deque) load(end End) {
	d.recycle(&d.ends[end])
	c := d.outermost(end)
	if item := c.Remove(); item.Leaf.compressed {
		d.ends[end] = edge{block: item.Leaf.inflate(nil)}
	} else {
		d.ends[end] = edge{item.Leaf.data, item.Shared}
	}
}

// front returns the edge that holds the element at an end. There must be one.
func (d *deque) front(end End) *edge {
	if d.ends[end].count() == 0 {
		if d.middle.Leaves() == 0 {
			return &d.ends[end.Opposite()]
		}
		d.load(end)
	}
	return &d.ends[end]
}

// pop removes the element at an end. Its parts stay readable until the next change,
// or use of room.
func (d *deque) pop(end End, room *digits.Room) (prefix, rest []byte, tries uint32) {
	e := d.front(end)
	if e.count() == 1 && (e.shared || len(e.block) > maxBlockBytes) {
		_, tries = e.entry(0)
		prefix, rest, *e = e.prefix(), e.text(e.data(), room), edge{}
	} else {
		e.own()
		rest, tries = e.pop(end)
		prefix, rest = e.prefix(), e.text(rest, room)
	}
	d.count--
	d.textBytes -= int64(len(prefix) + len(rest))
	return prefix, rest, tries
}

// drop removes n elements, at most all, at an end.
func (d *deque) drop(end End, n int64) {
	d.count -= n
	for n > 0 {
		e := d.front(end)
		here := min(n, int64(e.count()))
		d.textBytes -= int64(e.textBytes())
		if here == int64(e.count()) && (e.shared || len(e.block) > maxBlockBytes) {
			*e = edge{}
		} else {
			e.own()
			e.drop(end, int(here))
			d.textBytes += int64(e.textBytes())
		}
		if n -= here; n > 0 {
			n -= d.dropChunks(end, n)
		}
	}
}

// dropChunks removes whole chunks at an end, up to n elements, and returns how
// many elements that was.
func (d *deque) dropChunks(end End, n int64) (dropped int64) {
	var chunks int64
	var pacer pace.Pacer
	for c := d.outermost(end); c.Valid() && dropped+c.Count() <= n; stepAway(&c, end) {
		chunks, dropped = chunks+1, dropped+c.Count()
		d.textBytes -= c.Leaf().textBytes
		pacer.Step(1)
	}
	if end == Left {
		d.middle.Cut(0, chunks)
	} else {
		d.middle.Cut(d.middle.Leaves()-chunks, d.middle.Leaves())
	}
	return dropped
}

// read lends the block that holds an element to use, with the element's place in it.
func (d *deque) read(index int64, use func(b block, i int)) {
	head := int64(d.ends[Left].count())
	if index < head {
		use(d.ends[Left].block, int(index))
	} else if inTail := index - head - d.middle.Len(); inTail >= 0 {
		use(d.ends[Right].block, int(inTail))
	} else {
		c, i := d.middle.At(index - head)
		c.read(func(b block) { use(b, int(i)) })
	}
}

// drain lends each block that holds part of the n elements from index on to use,
// with that part's place and size. It lets go of the chunks as it goes, and
// leaves the deque empty.
func (d *deque) drain(index, n int64, use func(b block, i, n int) bool) {
	d.unloadEnds()
	chunks := d.middle
	*d = deque{}
	last, _ := chunks.SeekRank(index + n - 1)
	chunks.Cut(last.Index()+1, chunks.Leaves())
	first, skip := chunks.SeekRank(index)
	chunks.Cut(0, first.Index())
	var pacer pace.Pacer
	for item := range chunks.Drain() {
		here, more := min(n, item.Count-skip), true
		if item.Leaf.read(func(b block) { more = use(b, int(skip), int(here)) }); !more {
			return
		}
		n, skip = n-here, 0
		pacer.Step(int(here))
	}
}
