package list

import (
	"bytes"
	"slices"
	"sync"

	"github.com/sheafdb/sheaf/internal/container/digits"
)

// maxBlockBytes bounds the work of any change to a block. Tests shrink it.
var maxBlockBytes = 8 << 10

const (
	maxPrefixBytes = digits.MaxPrefixBytes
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
	form              digits.Form // of a slotted one, or else 0
	count, textBytes  int         // of all its elements
	// The elements that will then be pushed, and where.
	newCount, newTextBytes int
	end                    End
}

// dataBytes returns the size of the rests of count elements, whose lengths add up to textBytes.
func (p *plan) dataBytes(count, textBytes int) int {
	if p.form != 0 {
		return count * p.form.SlotBytes()
	}
	return textBytes - count*p.prefixLen
}

func (p *plan) bodyBytes() int { return p.count*p.stride + p.dataBytes(p.count, p.textBytes) }

// headBytes returns the size of what comes before the first gap.
func (p *plan) headBytes() int {
	if p.form != 0 {
		return headerBytes + p.prefixLen + descriptorBytes
	}
	return headerBytes + p.prefixLen
}

func (p *plan) sizeBytes() int { return p.headBytes() + p.bodyBytes() }

// storesLike reports whether b's entries and data can be copied as they are.
func (p *plan) storesLike(b block) bool {
	return p.prefixLen == len(b.prefix()) && p.stride == b.stride() && (p.form == 0 || p.form == b.form())
}

// keep starts a plan for b's elements as they are.
func (p *plan) keep(b block) {
	p.stride = narrow
	if p.count = b.count(); p.count > 0 {
		p.prefixLen, p.stride, p.textBytes = copy(p.prefix[:], b.prefix()), b.stride(), b.textBytes()
	}
	if p.stride == slotted {
		p.form = b.form()
	}
}

// include extends a plan for b to more elements.
func (p *plan) include(b block, elements [][]byte, tries uint32) {
	oldPrefixLen, wasSlotted, longest := p.prefixLen, p.form != 0, 0
	for _, element := range elements {
		p.newTextBytes += len(element)
		longest = max(longest, len(element))
	}
	p.newCount = len(elements)
	p.count, p.textBytes = p.count+p.newCount, p.textBytes+p.newTextBytes
	if wasSlotted && tries == 0 && p.suits(elements) {
		return
	}
	p.form = 0
	for _, element := range elements {
		p.prefixLen = commonLen(p.prefix[:p.prefixLen], element)
	}
	if p.prefixLen < oldPrefixLen {
		b.each(func(rest []byte, _ uint32) bool {
			longest = max(longest, oldPrefixLen+len(rest))
			return true
		})
	} else if p.count >= minSharers {
		p.lengthenPrefix(b, elements)
	}
	p.stride = max(p.stride, strideFor(longest-p.prefixLen, tries))
	// This reads every element, so it waits until the block has to grow.
	if p.stride == narrow && p.count >= minSharers && (wasSlotted || outgrows(p.sizeBytes(), b)) {
		p.preferSlots(b, elements)
	}
}

// outgrows reports whether so many bytes would leave b with gaps that are too small.
func outgrows(sizeBytes int, b block) bool { return sizeBytes+sizeBytes/32 > len(b) }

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
	var p plan
	p.keep(b)
	return p.add(b, end, elements, tries, allocate)
}

// follow starts a plan for an empty block that is likely to get elements like b's.
func (p *plan) follow(b block) {
	if p.stride = narrow; b.count() > 0 && b.stride() == slotted {
		p.prefixLen, p.stride, p.form = copy(p.prefix[:], b.prefix()), slotted, b.form()
	}
}

// add is b's, with the plan started.
func (p *plan) add(b block, end End, elements [][]byte, tries uint32, allocate allocator) (block, bool) {
	p.end = end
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
	case outgrows(need, b) && len(b) < maxBlockBytes:
		to = allocate(min(need+max(need/8, min(need/2, 256)), maxBlockBytes))
	}
	p.layOut(to, b)
	for _, element := range elements {
		to.push(end, element, tries)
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
	return first, last + p.dataBytes(p.newCount, p.newTextBytes)
}

// layOut writes from's elements into to, which may be the same block.
func (p *plan) layOut(to, from block) {
	count, flags := p.count-p.newCount, byte(p.stride)|byte(p.end)*flagGrewRight
	firstGap, lastGap := p.gaps(len(to), count > 0 && (from[flagsAt]^flags)&flagGrewRight != 0)
	entries, dataBytes := p.headBytes()+firstGap, p.dataBytes(count, p.textBytes-p.newTextBytes)
	data := len(to) - lastGap - dataBytes
	if len(from) > 0 {
		flags |= from[flagsAt] & flagQuicklist
	}
	switch {
	case count == 0:
	case !p.storesLike(from):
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
	if p.form != 0 {
		to.setField(to.shortfallAt(), count*(p.prefixLen+p.form.Chars())-(p.textBytes-p.newTextBytes))
	}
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
	if p.form != 0 {
		b.setField(entries-descriptorBytes, int(p.form))
		b.setField(b.shortfallAt(), 0)
	}
}

// appendAll pushes from's elements on the right of b, which has room for them
// and a prefix and a form that they share.
func (b block) appendAll(from block) {
	if b.stride() == slotted {
		var room [digits.MaxPrefixBytes + digits.MaxChars]byte
		from.each(func(rest []byte, _ uint32) bool { return b.push(Right, joinParts(&room, from.prefix(), rest), 0) })
		return
	}
	common := min(len(b.prefix()), len(from.prefix()))
	lead, skip := from.prefix()[common:], len(b.prefix())-common
	from.each(func(rest []byte, tries uint32) bool { return b.pushRest(Right, lead, rest[skip:], tries) })
}

// joined returns a new block with the elements of both, or nil if it would be
// more than three quarters full.
func joined(left, right block) block {
	p := plan{
		stride:    max(left.stride(), right.stride(), narrow),
		count:     left.count() + right.count(),
		textBytes: left.textBytes() + right.textBytes(),
	}
	p.prefixLen = commonLen(p.prefix[:copy(p.prefix[:], left.prefix())], right.prefix())
	if p.prefixLen < max(len(left.prefix()), len(right.prefix())) {
		p.stride = max(p.stride, wide) // rests grow, perhaps past one byte's reach
	} else if left.stride() == slotted && right.stride() == slotted && left.form() == right.form() {
		p.stride, p.form = slotted, left.form()
	}
	if p.sizeBytes() > maxBlockBytes*3/4 {
		return nil
	}
	b := allocateChunk(p.sizeBytes())
	entries := p.headBytes()
	data := entries + p.count*p.stride
	p.writeHeader(b, byte(p.stride), entries, 0, data, len(b)-data)
	b.appendAll(left)
	b.appendAll(right)
	return b
}
