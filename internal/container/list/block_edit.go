package list

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/container/digits"
)

// push adds an element if the block has room for it as it is laid out.
func (b block) push(end End, element []byte, tries uint32) bool {
	if len(b) == 0 {
		return false
	}
	if prefixLen := b[prefixLenAt]; prefixLen > 0 {
		if !bytes.HasPrefix(element, b.prefix()) {
			return false
		}
		element = element[prefixLen:]
	}
	if b.stride() == slotted {
		return tries == 0 && b.pushSlot(end, element)
	}
	return strideFor(len(element), tries) <= b.stride() && b.pushRest(end, nil, element, tries)
}

// start makes b, which has room, a block of one short element, with its gaps at
// the given end.
func (b block) start(end End, element []byte) {
	slots := (len(b) - headerBytes) / (narrow + len(element))
	entry, data := headerBytes+slots-1, len(b)-len(element)
	if end == Right {
		entry, data = headerBytes, headerBytes+slots
	}
	b[flagsAt], b[prefixLenAt], b[entry] = narrow|byte(end)*flagGrewRight, 0, byte(len(element))
	b.setField(entriesAt, entry)
	b.setField(countAt, 1)
	b.setField(dataAt, data)
	b.setField(lastGapSizeAt, len(b)-data-copy(b[data:], element))
}

// pushRest adds the element whose rest is lead followed by rest, if the gaps allow.
func (b block) pushRest(end End, lead, rest []byte, tries uint32) bool {
	_ = b[headerBytes-1]
	stride, size := b.stride(), len(lead)+len(rest)
	entry, count, start := b.field(entriesAt), b.field(countAt), b.field(dataAt)
	middleGap := start - entry - count*stride
	if end == Left {
		if entry -= stride; size > middleGap || entry < headerBytes+int(b[prefixLenAt]) {
			return false
		}
		start -= size
		b.setField(entriesAt, entry)
		b.setField(dataAt, start)
	} else {
		lastGap := b.field(lastGapSizeAt)
		if stride > middleGap || size > lastGap {
			return false
		}
		entry, start = entry+count*stride, len(b)-lastGap
		b.setField(lastGapSizeAt, lastGap-size)
	}
	b.setField(countAt, count+1)
	b.setEntry(entry, size, tries)
	if len(lead) > 0 {
		start += copy(b[start:], lead)
	}
	copy(b[start:], rest)
	return true
}

// insert puts an element before element i. It returns the block, which may have
// moved, or false if the block is full.
func (b block) insert(i int, element []byte, tries uint32, allocate allocator) (block, bool) {
	end, count := Right, b.count()
	if i == 0 && count > 0 {
		end = Left
	}
	if !b.push(end, element, tries) {
		var ok bool
		if b, ok = b.add(end, [][]byte{element}, tries, allocate); !ok {
			return b, false
		}
	}
	if end == Right && i < count {
		var room digits.Room
		rest, _ := b.stored(element, &room)
		stride := b.stride()
		entries, data := b.entries()[i*stride:], b.data()[b.offset(i):]
		copy(entries[stride:], entries)
		b.setEntry(b.field(entriesAt)+i*stride, len(rest), tries)
		copy(data[len(rest):], data)
		copy(data, rest)
	}
	return b, true
}

// pop removes the element at an end, and returns its rest as stored, which stays readable
// until the next push, and its try count.
func (b block) pop(end End) (rest []byte, tries uint32) {
	_ = b[headerBytes-1]
	count, size := b.field(countAt)-1, 0
	if entry := b.field(entriesAt); b.stride() == narrow {
		size = int(b[entry+count*int(end)])
	} else {
		size, tries = b.entry(count * int(end))
		b.forget(count*int(end), 1)
	}
	b.setField(countAt, count)
	if end == Right {
		lastGap := b.field(lastGapSizeAt) + size
		b.setField(lastGapSizeAt, lastGap)
		return b[len(b)-lastGap:][:size], tries
	}
	start := b.field(dataAt)
	b.setField(dataAt, start+size)
	b.setField(entriesAt, b.field(entriesAt)+b.stride())
	return b[start:][:size], tries
}

// drop removes n elements at an end.
func (b block) drop(end End, n int) {
	if n == 1 {
		b.pop(end)
		return
	}
	count := b.count()
	b.forget((count-n)*int(end), n)
	if end == Right {
		b.truncate(count-n, b.offset(count-n))
		return
	}
	b.setField(dataAt, b.field(dataAt)+b.offset(n))
	b.setField(entriesAt, b.field(entriesAt)+n*b.stride())
	b.setField(countAt, count-n)
}

func (b block) truncate(count, dataBytes int) {
	b.setField(countAt, count)
	b.setField(lastGapSizeAt, len(b)-b.field(dataAt)-dataBytes)
}

// remove removes element i.
func (b block) remove(i int) {
	stride, entries, data := b.stride(), b.entries(), b.data()
	size, _ := b.entry(i)
	start := b.offset(i)
	b.forget(i, 1)
	copy(entries[i*stride:], entries[(i+1)*stride:])
	copy(data[start:], data[start+size:])
	b.truncate(b.count()-1, len(data)-size)
}

// removeMatches removes the n nearest to an end of the matches elements that
// equal element.
func (b block) removeMatches(from End, element []byte, matches, n int) {
	skip := 0
	if from == Right {
		skip = matches - n
	}
	var room digits.Room
	wanted, _ := b.stored(element, &room)
	data, stride := b.data(), b.stride()
	kept, keptBytes, seen := 0, 0, 0
	b.eachStored(func(rest []byte, tries uint32) bool {
		if seen < skip+n && bytes.Equal(rest, wanted) {
			if seen++; seen > skip {
				b.forget(kept+seen-skip-1, 1)
				return true
			}
		}
		if seen > skip {
			b.setEntry(b.field(entriesAt)+kept*stride, len(rest), tries)
			copy(data[keptBytes:], rest)
		}
		kept, keptBytes = kept+1, keptBytes+len(rest)
		return true
	})
	b.truncate(kept, keptBytes)
}
