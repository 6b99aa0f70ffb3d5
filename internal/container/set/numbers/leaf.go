package numbers

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/tree"
)

const (
	// blockSpan is the length of a block: an aligned range that is never divided
	// between leaves.
	blockSpan   = 4096
	bitmapBytes = blockSpan / 8
	// denseCount is the count at which a block's bitmap takes two bytes a number.
	denseCount = bitmapBytes / 2
)

// A leaf holds the numbers of some consecutive blocks, as offsets from base.
//
//	array   a sorted list; see array.go
//	bitmap  width 0, one block: offset i is bit i%8 of byte i/8
type leaf struct {
	data  []byte
	base  uint64 // the start of a block, at or below the first number
	last  uint64 // of an array, its greatest number; of a bitmap, the end of its block
	count int32
	width uint8
}

type (
	item   = tree.Item[uint64, leaf]
	cursor = tree.Cursor[uint64, leaf]
)

func blockOf(n uint64) uint64 { return n &^ (blockSpan - 1) }

// allocate returns at least n bytes: all that the allocator would give anyway.
func allocate(n int) []byte {
	data := slices.Grow([]byte(nil), n)
	return data[:cap(data)]
}

func newBitmap(base uint64, data []byte, count int) leaf {
	return leaf{data: data, base: base, last: base + blockSpan - 1, count: int32(count)}
}

// cutLeaf makes a leaf of the first whole blocks of sorted: a bitmap, or an array
// of at most want numbers, where want is at least denseCount.
func cutLeaf(sorted []uint64, want, spareCount int) leaf {
	base := blockOf(sorted[0])
	if len(sorted) >= denseCount && blockOf(sorted[denseCount-1]) == base {
		block := sorted[:countBelow(sorted, base+blockSpan)]
		data := make([]byte, bitmapBytes)
		for _, n := range block {
			data[n%blockSpan/8] |= 1 << (n % 8)
		}
		return newBitmap(base, data, len(block))
	}
	if len(sorted) > want {
		sorted = sorted[:countBelow(sorted[:want], blockOf(sorted[want]))]
	}
	return newArray(sorted, spareCount)
}

func countBelow(sorted []uint64, bound uint64) int {
	i, _ := slices.BinarySearch(sorted, bound)
	return i
}

func (l *leaf) item() item {
	return item{Key: l.base, Leaf: *l, Count: int64(l.count), Bytes: int64(len(l.data))}
}

func (l *leaf) isBitmap() bool { return l.width == 0 }

func (l *leaf) word(i int) uint64 { return binary.LittleEndian.Uint64(l.data[8*i:]) }

// at returns the number of the given rank.
func (l *leaf) at(rank int) uint64 {
	if !l.isBitmap() {
		return l.arrayAt(rank)
	}
	for i := 0; ; i++ {
		word := l.word(i)
		if ones := bits.OnesCount64(word); rank >= ones {
			rank -= ones
			continue
		}
		for range rank {
			word &= word - 1
		}
		return l.base + uint64(64*i+bits.TrailingZeros64(word))
	}
}

func (l *leaf) contains(n uint64) bool {
	if l.isBitmap() {
		return blockOf(n) == l.base && l.data[n%blockSpan/8]>>(n%8)&1 != 0
	}
	_, found := l.search(n)
	return found
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// appendTo appends the leaf's numbers to out, which has room for them.
func (l *leaf) appendTo(out []uint64) []uint64 {
	if !l.isBitmap() {
		all := out[:len(out)+int(l.count)]
		l.unpackTo(all[len(out):])
		return all
	}
	for i := range bitmapBytes / 8 {
		for word := l.word(i); word != 0; word &= word - 1 {
			out = append(out, l.base+uint64(64*i+bits.TrailingZeros64(word)))
		}
	}
	return out
}

// ascend yields the leaf's numbers, and reports whether to go on.
func (l *leaf) ascend(yield func(uint64) bool) bool {
	if !l.isBitmap() {
		var room [maxCount]uint64
		for _, n := range l.appendTo(room[:0]) {
			if !yield(n) {
				return false
			}
		}
		return true
	}
	for i := range bitmapBytes / 8 {
		for word := l.word(i); word != 0; word &= word - 1 {
			if !yield(l.base + uint64(64*i+bits.TrailingZeros64(word))) {
				return false
			}
		}
	}
	return true
}

// descend is ascend in reverse, for the numbers that are at most start.
func (l *leaf) descend(start uint64, yield func(uint64) bool) bool {
	if l.isBitmap() {
		for above := min(start, l.last) + 1; above > l.base; above-- {
			if l.contains(above-1) && !yield(above-1) {
				return false
			}
		}
		return true
	}
	below, found := l.search(start)
	for i := below + bit(found) - 1; i >= 0; i-- {
		if !yield(l.at(i)) {
			return false
		}
	}
	return true
}

// own returns the cursor's leaf for writing.
func own(c *cursor) *leaf {
	l, shared := c.Edit()
	if shared {
		l.data = slices.Clone(l.data)
	}
	return l
}

// flip adds n to a bitmap or removes it.
func (l *leaf) flip(n uint64) {
	l.data[n%blockSpan/8] ^= 1 << (n % 8)
	l.count += int32(2*bit(l.contains(n)) - 1)
}
