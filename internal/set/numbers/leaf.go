package numbers

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/sheafdb/sheaf/internal/tree"
)

const (
	// blockSpan is the length of a block: an aligned range that is never divided
	// between leaves.
	blockSpan   = 4096
	bitmapBytes = blockSpan / 8
	// denseCount is the count at which a block's bitmap is no larger than its array.
	denseCount = bitmapBytes / 2
	// maxCount is the most that an array holds. It keeps an insertion short.
	maxCount = 2 * denseCount
	// slackBytes follow every array, so that it can be read and written in whole
	// words and vectors.
	slackBytes = 16
)

// A leaf holds the numbers of some consecutive blocks, as offsets from base.
//
//	array   count ascending little-endian offsets of width bytes each, then slack
//	bitmap  width 0, one block: offset i is bit i%8 of byte i/8
//
// Offsets are taken from the base and not from each other, which costs about a
// byte more than delta coding but lets a search go straight to any of them.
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

func widthOf(offset uint64) int { return (bits.Len64(offset|1) + 7) / 8 }

func maskOf(width int) uint64 { return ^uint64(0) >> ((64 - 8*width) & 63) }

// allocate returns at least n bytes: all that the allocator would give anyway.
func allocate(n int) []byte {
	data := slices.Grow([]byte(nil), n)
	return data[:cap(data)]
}

func newArray(sorted []uint64) leaf {
	base, last := blockOf(sorted[0]), sorted[len(sorted)-1]
	width := widthOf(last - base)
	data := allocate(len(sorted)*width + slackBytes)
	pack(data, sorted, base, width)
	return leaf{data, base, last, int32(len(sorted)), uint8(width)}
}

func newBitmap(base uint64, data []byte, count int) leaf {
	return leaf{data: data, base: base, last: base + blockSpan - 1, count: int32(count)}
}

// cutLeaf makes a leaf of the first whole blocks of sorted: a bitmap, or an array
// of at most want numbers, where want is at least denseCount.
func cutLeaf(sorted []uint64, want int) leaf {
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
	return newArray(sorted)
}

func countBelow(sorted []uint64, bound uint64) int {
	i, _ := slices.BinarySearch(sorted, bound)
	return i
}

func (l *leaf) item() item {
	return item{Key: l.base, Leaf: *l, Count: int64(l.count), Bytes: int64(len(l.data))}
}

func (l *leaf) isBitmap() bool { return l.width == 0 }

func (l *leaf) usedBytes() int {
	if l.isBitmap() {
		return bitmapBytes
	}
	return int(l.count) * int(l.width)
}

func (l *leaf) word(i int) uint64 { return binary.LittleEndian.Uint64(l.data[8*i:]) }

// at returns the number of the given rank.
func (l *leaf) at(rank int) uint64 {
	if width := int(l.width); width > 0 {
		return l.base + binary.LittleEndian.Uint64(l.data[rank*width:])&maskOf(width)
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

// search returns how many numbers of an array are below n, and whether n is next.
func (l *leaf) search(n uint64) (rank int, found bool) {
	switch {
	case n < l.base:
		return 0, false
	case n > l.last:
		return int(l.count), false
	}
	data, width, count := l.data, int(l.width), int(l.count)
	target, mask := n-l.base, maskOf(width)
	offset := func(i int) uint64 { return binary.LittleEndian.Uint64(data[i*width:]) & mask }

	from, to := l.likelyRanks(n)
	switch {
	case offset(to) < target:
		from, to = to+1, count-1
	case offset(from) >= target:
		from, to = 0, from
	}
	for size := to - from + 1; size > 1; {
		half := size >> 1
		from += half & -bit(offset(from+half-1) < target)
		size -= half
	}
	return from, offset(from) == target
}

// likelyRanks returns where n, from base to last, would be if an array's numbers were
// evenly spread. Looking there first has its cache misses all at once, where halving
// has them in turn.
func (l *leaf) likelyRanks(n uint64) (from, to int) {
	const reach = 31
	high, low := bits.Mul64(n-l.base, uint64(l.count))
	guess, _ := bits.Div64(high, low, l.last-l.base+1)
	return max(int(guess)-reach, 0), min(int(guess)+reach, int(l.count)-1)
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
		unpack(all[len(out):], l.data, l.base, int(l.width))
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
		for i := range int(l.count) {
			if !yield(l.at(i)) {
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

// move gives the leaf new memory of at least size bytes.
func (l *leaf) move(size int) {
	data := allocate(size)
	copy(data, l.data[:l.usedBytes()])
	l.data = data
}

// flip adds n to a bitmap or removes it.
func (l *leaf) flip(n uint64, shared bool) {
	if shared {
		l.move(bitmapBytes)
	}
	l.data[n%blockSpan/8] ^= 1 << (n % 8)
	l.count += int32(2*bit(l.contains(n)) - 1)
}

// admits reports whether an array can take n as it is laid out.
func (l *leaf) admits(n uint64) bool {
	return l.count < maxCount && n >= l.base && n-l.base <= maskOf(int(l.width))
}

func (l *leaf) insert(rank int, n uint64, shared bool) {
	width, used := int(l.width), l.usedBytes()
	if size := used + width + slackBytes; shared || size > len(l.data) {
		l.move(size + used/16)
	}
	place := l.data[rank*width:]
	copy(place[width:], l.data[rank*width:used])
	binary.LittleEndian.PutUint64(place, binary.LittleEndian.Uint64(place)&^maskOf(width)|(n-l.base))
	l.count++
	l.last = max(l.last, n)
}

// delete removes one number of an array that has others.
func (l *leaf) delete(rank int, shared bool) {
	width, used := int(l.width), l.usedBytes()
	if size := used + slackBytes; shared || size < len(l.data)*5/8 {
		l.move(size)
	}
	copy(l.data[rank*width:], l.data[(rank+1)*width:used])
	if l.count--; rank == int(l.count) {
		l.last = l.at(rank - 1)
	}
}
