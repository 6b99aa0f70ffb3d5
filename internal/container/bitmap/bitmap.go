// Package bitmap reads and writes the bytes of a string as bits.
//
// Bit 0 is the most significant bit of byte 0. Bits past the end read as zero;
// before writing one, the caller grows the string.
package bitmap

import (
	"encoding/binary"
	"math/bits"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const (
	// blockBytes is how much a long loop covers between offers to yield. A few
	// blocks fit in the first-level cache together.
	blockBytes = 4 << 10
	// blockSteps is the work in a block, in a Pacer's units.
	blockSteps = 32
)

// Get returns one bit.
func Get(b []byte, offset int64) bool {
	return offset/8 < int64(len(b)) && b[offset/8]&(0x80>>(offset%8)) != 0
}

// A Range selects bytes or bits from Start to End inclusive. Negative positions
// count back from the end.
type Range struct {
	Start, End int64
	InBits     bool
}

// Whole selects all of a string.
var Whole = Range{End: -1}

// resolve returns the first and last bit selected; none is if first > last.
func (r Range) resolve(lengthBytes int) (first, last int64) {
	length, unit := int64(lengthBytes), int64(8)
	if r.InBits {
		length, unit = length*8, 1
	}
	if r.Start < 0 {
		r.Start = max(r.Start+length, 0)
	}
	if r.End < 0 {
		r.End = max(r.End+length, 0)
	}
	return min(r.Start, length) * unit, (min(r.End, length-1)+1)*unit - 1
}

// Count returns how many bits in a range are set.
func Count(b []byte, r Range) int64 {
	first, last := r.resolve(len(b))
	if first > last || r.Start < 0 && r.Start > r.End && r.End < 0 {
		return 0
	}
	b = b[first/8 : last/8+1]
	count := -int64(bits.OnesCount8(b[0]>>(8-first%8)) + bits.OnesCount8(b[len(b)-1]<<(last%8+1)))
	var pacer pace.Pacer
	for len(b) > 0 {
		n := min(len(b), blockBytes)
		count += int64(onesIn(b[:n]))
		b = b[n:]
		pacer.Step(blockSteps)
	}
	return count
}

func onesIn(b []byte) (count int) {
	for ; len(b) >= 32; b = b[32:] {
		count += bits.OnesCount64(word(b)) + bits.OnesCount64(word(b[8:])) +
			bits.OnesCount64(word(b[16:])) + bits.OnesCount64(word(b[24:]))
	}
	for _, c := range b {
		count += bits.OnesCount8(c)
	}
	return count
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// Find returns the offset of the first bit in a range that equals bit, or -1.
// If the range is open-ended, a search for zero also sees the bit after it.
func Find(b []byte, bit bool, r Range, openEnded bool) int64 {
	first, last := r.resolve(len(b))
	if first > last {
		return -1
	}
	var unwanted byte
	if !bit {
		unwanted = 0xff
	}
	at := first / 8
	hits := (b[at] ^ unwanted) & (0xff >> (first % 8))
	if hits == 0 {
		if at += 1 + skip(b[at+1:last/8+1], unwanted); at <= last/8 {
			hits = b[at] ^ unwanted
		}
	}
	if offset := at*8 + int64(bits.LeadingZeros8(hits)); offset <= last {
		return offset
	}
	if openEnded && !bit {
		return last + 1
	}
	return -1
}

// skip returns how many bytes at the start of b equal c.
func skip(b []byte, c byte) int64 {
	var pacer pace.Pacer
	rest, eight := b, uint64(c)*0x0101010101010101
	for len(rest) >= 32 && (word(rest)^eight)|(word(rest[8:])^eight)|(word(rest[16:])^eight)|(word(rest[24:])^eight) == 0 {
		if rest = rest[32:]; len(rest)%blockBytes < 32 {
			pacer.Step(blockSteps)
		}
	}
	for len(rest) > 0 && rest[0] == c {
		rest = rest[1:]
	}
	return int64(len(b) - len(rest))
}
