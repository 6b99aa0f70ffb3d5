package list

import (
	"bytes"
	"slices"
	"sync"
)

// maxBlockBytes bounds the work of any change to a block. Tests shrink it.
var maxBlockBytes = 8 << 10

const (
	maxPrefixBytes = 48
	// minSharers is how many elements it takes to trust that a prefix will last.
	minSharers = 8
)

// An allocator returns a new block of at least size bytes.
type allocator func(size int) block

// allocateChunk includes what Go's size classes add anyway.
func allocateChunk(size int) block {
	b := slices.Grow(block(nil), size)
	return b[:max(size, min(cap(b), maxBlockBytes))]
}

// scratchPool holds buffers for blocks that are being rewritten or inflated.
var scratchPool = sync.Pool{New: func() any { return new([]byte) }}

func borrowScratch(size int) *[]byte {
	buf := scratchPool.Get().(*[]byte)
	*buf = slices.Grow((*buf)[:0], size)[:size]
	return buf
}

func returnScratch(buf *[]byte) {
	if cap(*buf) <= 4*maxBlockBytes {
		scratchPool.Put(buf)
	}
}

// A plan describes a block that is about to be laid out.
type plan struct {
	prefix            [maxPrefixBytes]byte
	prefixLen, stride int
	count, textBytes  int // of all its elements
	// The elements that will then be pushed, and where.
	newCount, newTextBytes int
	end                    End
}

func (p *plan) bodyBytes() int { return p.count*(p.stride-p.prefixLen) + p.textBytes }

func (p *plan) sizeBytes() int { return headerBytes + p.prefixLen + p.bodyBytes() }

// keep starts a plan for b's elements as they are.
func (p *plan) keep(b block) {
	p.stride = narrow
	if p.count = b.count(); p.count > 0 {
		p.prefixLen, p.stride, p.textBytes = copy(p.prefix[:], b.prefix()), b.stride(), b.textBytes()
	}
}

// include extends a plan for b to more elements.
func (p *plan) include(b block, elements [][]byte, tries uint32) {
	oldPrefixLen, longest := p.prefixLen, 0
	for _, element := range elements {
		p.prefixLen = commonLen(p.prefix[:p.prefixLen], element)
		p.newTextBytes += len(element)
		longest = max(longest, len(element))
	}
	p.newCount = len(elements)
	p.count, p.textBytes = p.count+p.newCount, p.textBytes+p.newTextBytes
	if p.prefixLen < oldPrefixLen {
		b.each(func(rest []byte, _ uint32) bool {
			longest = max(longest, oldPrefixLen+len(rest))
			return true
		})
	} else if p.count >= minSharers {
		p.lengthenPrefix(b, elements)
	}
	p.stride = max(p.stride, strideFor(longest-p.prefixLen, tries))
}

// lengthenPrefix takes more into the prefix if that saves an eighth of the
// block. It usually gives up at the second element.
func (p *plan) lengthenPrefix(b block, elements [][]byte) {
	more, first := p.prefix[p.prefixLen:], true
	worthwhile := p.bodyBytes()/(8*p.count) + 1
	share := func(rest []byte, _ uint32) bool {
		if first {
			more, first = more[:copy(more, rest)], false
		}
		more = more[:commonLen(more, rest)]
		return len(more) >= worthwhile
	}
	b.each(share)
	for _, element := range elements {
		if !share(element[p.prefixLen:], 0) {
			return
		}
	}
	p.prefixLen += len(more)
}

func commonLen(a, b []byte) (n int) {
	if bytes.HasPrefix(b, a) {
		return len(a)
	}
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// add lays the block out anew and pushes the elements. It returns the block,
// which may have moved, or false, with nothing changed, if they don't all fit.
// A lone element always fits.
//
// Laying out costs a move of the whole block, so it leaves gaps of at least a
// thirty-second of the block, which keeps the cost of a push constant.
func (b block) add(end End, elements [][]byte, tries uint32, allocate allocator) (block, bool) {
	p := plan{end: end}
	p.keep(b)
	p.include(b, elements, tries)
	need, to := p.sizeBytes(), b
	switch {
	case need > maxBlockBytes && p.count == 1:
		return loneBlock(elements[0], tries), true
	case need+need/32 > maxBlockBytes && p.count > 1:
		return b, false
	case b.count() == 0:
		if need > len(b) {
			to = allocate(need)
		}
	case need+need/16 > len(b) && len(b) < maxBlockBytes:
		to = allocate(min(need+max(need/8, min(need/2, 256)), maxBlockBytes))
	}
	p.layOut(to, b)
	for _, element := range elements {
		to.pushRest(end, nil, element[p.prefixLen:], tries)
	}
	return to, true
}

func loneBlock(element []byte, tries uint32) block {
	stride := max(wide, strideFor(0, tries))
	b := make(block, headerBytes+stride+len(element))
	b[flagsAt] = byte(stride)
	b.setField(entriesAt, headerBytes)
	b.setField(countAt, 1)
	b.setField(dataAt, headerBytes+stride)
	b.setEntry(headerBytes, 0, tries)
	copy(b.data(), element)
	return b
}

// moveTo copies the block's elements to another block that is big enough.
func (b block) moveTo(to block) block {
	p := plan{end: Left}
	if b[flagsAt]&flagGrewRight != 0 {
		p.end = Right
	}
	p.keep(b)
	p.layOut(to, b)
	return to
}

// fitted returns a copy that wastes no room.
func (b block) fitted() block { return b.moveTo(allocateChunk(b.usedBytes())) }

// gaps divides the free bytes of a block of the given size between its first gap
// and its last; the middle gap has the rest. They go to the end that is growing,
// or evenly to both when the ends take turns.
func (p *plan) gaps(size int, bothEnds bool) (first, last int) {
	var share [2]int
	share[p.end] = size - p.sizeBytes()
	if bothEnds {
		share[Left], share[Right] = share[p.end]/2, share[p.end]/2
	}
	entryBytes := func(share int) int {
		if p.count == 0 || share*p.count < p.bodyBytes() {
			return 0
		}
		return share * p.count / p.bodyBytes() * p.stride
	}
	first, last = entryBytes(share[Left]), share[Right]-entryBytes(share[Right])
	if p.end == Left {
		return first + p.newCount*p.stride, last
	}
	return first, last + p.newTextBytes - p.newCount*p.prefixLen
}

// layOut writes from's elements into to, which may be the same block.
func (p *plan) layOut(to, from block) {
	count, flags := p.count-p.newCount, byte(p.stride)|byte(p.end)*flagGrewRight
	firstGap, lastGap := p.gaps(len(to), count > 0 && (from[flagsAt]^flags)&flagGrewRight != 0)
	entries := headerBytes + p.prefixLen + firstGap
	dataBytes := p.textBytes - p.newTextBytes - count*p.prefixLen
	data := len(to) - lastGap - dataBytes
	if len(from) > 0 {
		flags |= from[flagsAt] & flagQuicklist
	}
	switch {
	case count == 0:
	case p.prefixLen != len(from.prefix()) || p.stride != from.stride():
		old := borrowScratch(len(from))
		copy(*old, from)
		p.writeHeader(to, flags, entries, 0, data, lastGap+dataBytes)
		to.appendAll(*old)
		returnScratch(old)
		return
	case entries <= from.field(entriesAt): // in this order, neither move overwrites the other's source
		copy(to[entries:], from.entries())
		copy(to[data:], from.data())
	default:
		copy(to[data:], from.data())
		copy(to[entries:], from.entries())
	}
	p.writeHeader(to, flags, entries, count, data, lastGap)
}

func (p *plan) writeHeader(b block, flags byte, entries, count, data, lastGap int) {
	b[flagsAt], b[prefixLenAt] = flags, byte(p.prefixLen)
	b.setField(entriesAt, entries)
	b.setField(countAt, count)
	b.setField(dataAt, data)
	b.setField(lastGapSizeAt, lastGap)
	if p.prefixLen > 0 {
		copy(b.prefix(), p.prefix[:])
	}
}

// appendAll pushes from's elements on the right of b, which has room for them
// and a prefix that they share.
func (b block) appendAll(from block) {
	common := min(len(b.prefix()), len(from.prefix()))
	lead, skip := from.prefix()[common:], len(b.prefix())-common
	from.each(func(rest []byte, tries uint32) bool { return b.pushRest(Right, lead, rest[skip:], tries) })
}

// joined returns a new block with the elements of both, or nil if it would be
// more than three quarters full.
func joined(left, right block) block {
	p := plan{
		stride:    max(left.stride(), right.stride()),
		count:     left.count() + right.count(),
		textBytes: left.textBytes() + right.textBytes(),
	}
	p.prefixLen = commonLen(p.prefix[:copy(p.prefix[:], left.prefix())], right.prefix())
	if p.prefixLen < max(len(left.prefix()), len(right.prefix())) {
		p.stride = max(p.stride, wide) // rests grow, perhaps past one byte's reach
	}
	if p.sizeBytes() > maxBlockBytes*3/4 {
		return nil
	}
	b := allocateChunk(p.sizeBytes())
	entries := headerBytes + p.prefixLen
	data := entries + p.count*p.stride
	p.writeHeader(b, byte(p.stride), entries, 0, data, len(b)-data)
	b.appendAll(left)
	b.appendAll(right)
	return b
}
