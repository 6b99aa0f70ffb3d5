package list

import (
	"bytes"
	"encoding/binary"

	"github.com/sheafdb/sheaf/internal/container/digits"
)

// A block is a run of elements in one allocation: a whole small list, or one
// chunk of a large one. It is never stored, so its layout may change.
//
//	header | prefix | gap | entries | gap | data | gap
//
//	header   flags, prefix length (1 byte each); offset of the entries, count,
//	         offset of the data, size of the last gap (2 bytes each)
//	prefix   bytes that every element starts with
//	entries  for each element, the length of its rest, in one byte or two, and
//	         then, only in a block that has a try count, that count in four
//	data     the rests, end to end
//
// Lengths stand apart from the data so that one byte an element is enough to
// walk from either end, and so that finding an element reads a cache line or two.
// The gaps let both ends grow and shrink in place. An empty slice is an empty
// block. One longer than maxBlockBytes holds one element and has no gaps.
// A block of ids is slotted instead: see block_slots.go.
type block []byte

const (
	flagsAt, prefixLenAt                      = 0, 1
	entriesAt, countAt, dataAt, lastGapSizeAt = 2, 4, 6, 8
	headerBytes                               = 10
)

// The flags.
const (
	strideMask    = 7      // the size of an entry
	flagGrewRight = 1 << 3 // the gaps were last laid out for the right end
	flagQuicklist = 1 << 4 // the size class of a packed list
)

// The strides.
const slotted, narrow, wide, counted = 0, 1, 2, 6

func strideFor(restBytes int, tries uint32) int {
	switch {
	case tries > 0:
		return counted
	case restBytes > 0xff:
		return wide
	}
	return narrow
}

func (b block) field(at int) int { return int(binary.LittleEndian.Uint16(b[at : at+2 : at+2])) }

func (b block) setField(at, n int) { binary.LittleEndian.PutUint16(b[at:at+2:at+2], uint16(n)) }

func (b block) count() int {
	if len(b) == 0 {
		return 0
	}
	return b.field(countAt)
}

func (b block) stride() int { return int(b[flagsAt] & strideMask) }

func (b block) prefix() []byte { return b[headerBytes : headerBytes+int(b[prefixLenAt])] }

func (b block) entries() []byte { return b[b.field(entriesAt):][:b.field(countAt)*b.stride()] }

func (b block) data() []byte { return b[b.field(dataAt) : len(b)-b.field(lastGapSizeAt)] }

// textBytes returns the sum of the elements' lengths.
func (b block) textBytes() int {
	if b.count() == 0 {
		return 0
	}
	if b.stride() == slotted {
		return b.field(countAt)*(int(b[prefixLenAt])+b.form().Chars()) - b.shortfall()
	}
	return len(b) - b.field(lastGapSizeAt) - b.field(dataAt) + b.field(countAt)*int(b[prefixLenAt])
}

// usedBytes returns the size without the gaps.
func (b block) usedBytes() int {
	if b.stride() == slotted {
		return b.field(entriesAt) + len(b.data())
	}
	return headerBytes + len(b.prefix()) + len(b.entries()) + len(b.data())
}

func (b block) setEntry(at, restBytes int, tries uint32) {
	switch b.stride() {
	case slotted:
	case narrow:
		b[at] = byte(restBytes)
	case counted:
		binary.LittleEndian.PutUint32(b[at+wide:], tries)
		fallthrough
	default:
		b.setField(at, restBytes)
	}
}

// entry returns the size of element i's rest as stored, and its try count.
func (b block) entry(i int) (restBytes int, tries uint32) {
	stride := b.stride()
	at := b.field(entriesAt) + i*stride
	if stride == narrow {
		return int(b[at]), 0
	}
	if stride == slotted {
		return b.form().SlotBytes(), 0
	}
	if stride == counted {
		tries = binary.LittleEndian.Uint32(b[at+wide:])
	}
	if len(b) > maxBlockBytes {
		return len(b.data()), tries
	}
	return b.field(at), tries
}

// offset returns where element i starts in the data, counting from the nearer end.
func (b block) offset(i int) int {
	if b.stride() == slotted {
		return i * b.form().SlotBytes()
	}
	stride, entries := b.stride(), b.entries()
	if i *= stride; i <= len(entries)/2 {
		return sumLengths(entries[:i], stride)
	}
	return len(b.data()) - sumLengths(entries[i:], stride)
}

func sumLengths(entries []byte, stride int) (sum int) {
	if stride > narrow {
		for ; len(entries) > 0; entries = entries[stride:] {
			sum += int(binary.LittleEndian.Uint16(entries))
		}
		return sum
	}
	const evenBytes, addLanes = 0x00ff00ff00ff00ff, 0x0001000100010001
	for ; len(entries) >= 8; entries = entries[8:] {
		word := binary.LittleEndian.Uint64(entries)
		sum += int((word&evenBytes + word>>8&evenBytes) * addLanes >> 48)
	}
	for _, length := range entries {
		sum += int(length)
	}
	return sum
}

// scan visits n elements, starting at element i and moving away from the given
// end. It reports whether visit wanted more.
func (b block) scan(from End, i, n int, visit Visitor) bool {
	if b.stride() == slotted {
		return b.scanSlots(from, i, n, visit)
	}
	prefix, data := b.prefix(), b.data()
	if from == Right {
		data = data[:b.offset(i+1)]
		for ; n > 0; i, n = i-1, n-1 {
			size, _ := b.entry(i)
			if !visit(prefix, data[len(data)-size:]) {
				return false
			}
			data = data[:len(data)-size]
		}
		return true
	}
	data = data[b.offset(i):]
	if b.stride() == narrow {
		for _, size := range b.entries()[i : i+n] {
			if !visit(prefix, data[:size]) {
				return false
			}
			data = data[size:]
		}
		return true
	}
	for ; n > 0; i, n = i+1, n-1 {
		size, _ := b.entry(i)
		if !visit(prefix, data[:size]) {
			return false
		}
		data = data[size:]
	}
	return true
}

// write is scan to a Writer.
func (b block) write(from End, i, n int, w Writer) bool {
	if from == Left && n > 1 && b.stride() == narrow {
		return w.BulkRun(b.prefix(), b.entries()[i:i+n], b.data()[b.offset(i):])
	}
	if from == Left && b.stride() == slotted {
		return b.writeSlots(i, n, w)
	}
	return b.scan(from, i, n, w.BulkParts)
}

// each visits every element's rest and try count, from the left.
func (b block) each(visit func(rest []byte, tries uint32) bool) {
	switch {
	case b.count() == 0:
	case b.stride() == slotted:
		b.scanSlots(Left, 0, b.count(), func(_, rest []byte) bool { return visit(rest, 0) })
	default:
		b.eachStored(visit)
	}
}

// eachStored is each, but leaves slots packed.
func (b block) eachStored(visit func(stored []byte, tries uint32) bool) {
	data := b.data()
	for i := range b.count() {
		size, tries := b.entry(i)
		if !visit(data[:size], tries) {
			return
		}
		data = data[size:]
	}
}

// matches counts the elements that equal element.
func (b block) matches(element []byte) (n int) {
	b.find(Left, 0, b.count(), element, func(int) bool {
		n++
		return true
	})
	return n
}

// find is scan for the elements that equal element. It tells found how many others it has passed.
func (b block) find(from End, i, n int, element []byte, found func(distance int) (more bool)) bool {
	var room digits.Room
	wanted, ok := b.stored(element, &room)
	if !ok {
		return true
	}
	if b.stride() != slotted {
		distance := -1
		return b.scan(from, i, n, func(_, rest []byte) bool {
			distance++
			return !bytes.Equal(rest, wanted) || found(distance)
		})
	}
	slots, size, middle := b.data(), len(wanted), len(wanted)/2
	for distance, at, step := 0, i*size, (1-2*int(from))*size; distance < n; distance, at = distance+1, at+step {
		if slots[at+middle] == wanted[middle] && bytes.Equal(slots[at:at+size], wanted) && !found(distance) {
			return false
		}
	}
	return true
}
