package numbers

import (
	"encoding/binary"
	"math/bits"
)

// An array keeps only the low width bytes of each offset. The rest of an offset
// names its page, and each page's first rank is stored once:
//
//	count ascending low parts | slack, spare | ... start of page 1, start of page 0
//
// All are little-endian. Starts take two bytes each, and the one after the last
// page's is count. They grow down from the end, so both parts grow in place.
//
// This is within a few bits of delta coding, and lets a search go straight to
// any number.
const (
	// maxCount is the most that an array holds. It keeps an insertion short.
	maxCount = 2 * denseCount
	// slackBytes follow the low parts, so that they can be read and written in whole
	// words and vectors.
	slackBytes = 16
	startBytes = 2
	// A new array has at least pageCount numbers to a page on average, which saves
	// half a byte a number or more over the next width.
	pageCount = 4
)

func widthOf(offset uint64) int { return (bits.Len64(offset|1) + 7) / 8 }

func maskOf(width int) uint64 { return ^uint64(0) >> ((64 - 8*width) & 63) }

func arrayBytes(count, width, pages int) int { return count*width + slackBytes + (pages+1)*startBytes }

// newArray packs sorted, and leaves room for spareCount more.
func newArray(sorted []uint64, spareCount int) leaf {
	base, last := blockOf(sorted[0]), sorted[len(sorted)-1]
	width := widthOf((last - base) / uint64(max(len(sorted)/pageCount, 1)))
	l := leaf{base: base, last: last, count: int32(len(sorted)), width: uint8(width)}
	l.data = allocate(arrayBytes(len(sorted)+spareCount, width, l.pages()))
	pack(l.data, sorted, base, width)
	rank := 0
	for page := 1; page < l.pages(); page++ {
		const stride = 8
		bound := l.pageBase(page)
		for rank+stride < len(sorted) && sorted[rank+stride] < bound {
			rank += stride
		}
		for sorted[rank] < bound {
			rank++
		}
		l.setStart(page, rank)
	}
	l.setStart(l.pages(), len(sorted))
	return l
}

func (l *leaf) pageOf(n uint64) int { return int((n - l.base) >> (8 * l.width)) }

func (l *leaf) pages() int { return l.pageOf(l.last) + 1 }

func (l *leaf) pageBase(page int) uint64 { return l.base + uint64(page)<<(8*l.width) }

func (l *leaf) startAt(page int) int { return len(l.data) - (page+1)*startBytes }

func (l *leaf) start(page int) int { return int(binary.LittleEndian.Uint16(l.data[l.startAt(page):])) }

func (l *leaf) setStart(page, rank int) {
	binary.LittleEndian.PutUint16(l.data[l.startAt(page):], uint16(rank))
}

// shiftStarts moves the pages after the given one by delta ranks.
func (l *leaf) shiftStarts(page, delta int) {
	for end := l.pages(); page < end; page++ {
		l.setStart(page+1, l.start(page+1)+delta)
	}
}

func (l *leaf) arrayAt(rank int) uint64 {
	page, width := 0, int(l.width)
	for size := l.pages(); size > 1; {
		half := size >> 1
		page += half & -bit(l.start(page+half) <= rank)
		size -= half
	}
	return l.pageBase(page) + binary.LittleEndian.Uint64(l.data[rank*width:])&maskOf(width)
}

// unpackTo fills out, which is count long.
func (l *leaf) unpackTo(out []uint64) {
	from, width := 0, int(l.width)
	for page := range l.pages() {
		to := l.start(page + 1)
		whole := min(from+(to-from+3)&^3, len(out)) // vectors; the next page overwrites the excess
		unpack(out[from:whole], l.data[from*width:], l.pageBase(page), width)
		from = to
	}
}

// search returns how many numbers of an array are below n, and whether n is next.
func (l *leaf) search(n uint64) (rank int, found bool) {
	switch {
	case n < l.base:
		return 0, false
	case n > l.last:
		return int(l.count), false
	}
	data, width, page := l.data, int(l.width), l.pageOf(n)
	mask := maskOf(width)
	target := (n - l.base) & mask
	low := func(i int) uint64 { return binary.LittleEndian.Uint64(data[i*width:]) & mask }

	from, to := l.start(page), l.start(page+1)
	end := to
	if to-from > 2*reachCount {
		guess := min(max(l.likelyRank(n), from+reachCount), to-reachCount)
		switch near, far := guess-reachCount, guess+reachCount; {
		case low(far-1) < target:
			from = far
		case low(near) >= target:
			to = near
		default:
			from, to = near, far
		}
	}
	rank = from + countLess(data[from*width:], to-from, target, width)
	return rank, rank < end && low(rank) == target
}

// reachCount is how far from its likely rank a number is looked for first.
const reachCount = 32

// likelyRank returns where n, from base to last, would be if an array's numbers were
// evenly spread. Looking there first has its cache misses all at once, where halving
// has them in turn.
func (l *leaf) likelyRank(n uint64) int {
	high, low := bits.Mul64(n-l.base, uint64(l.count))
	guess, _ := bits.Div64(high, low, l.last-l.base+1)
	return int(guess)
}

// admits reports whether an array has room for n as it is laid out.
func (l *leaf) admits(n uint64) bool {
	if l.count == maxCount || n < l.base {
		return false
	}
	lastPage := (max(n, l.last) - l.base) >> (8 * l.width)
	return lastPage <= uint64(l.count) && arrayBytes(int(l.count)+1, int(l.width), int(lastPage)+1) <= len(l.data)
}

func (l *leaf) insert(rank int, n uint64) {
	width, count, pages := int(l.width), int(l.count), l.pages()
	place := l.data[rank*width:]
	copy(place[width:], l.data[rank*width:count*width])
	mask := maskOf(width)
	binary.LittleEndian.PutUint64(place, binary.LittleEndian.Uint64(place)&^mask|(n-l.base)&mask)
	l.count, l.last = l.count+1, max(l.last, n)
	for page := pages; page < l.pages(); page++ {
		l.setStart(page+1, count)
	}
	l.shiftStarts(l.pageOf(n), +1)
}

// delete removes n from an array that has others.
func (l *leaf) delete(n uint64) {
	rank, _ := l.search(n)
	width := int(l.width)
	copy(l.data[rank*width:], l.data[(rank+1)*width:int(l.count)*width])
	l.shiftStarts(l.pageOf(n), -1)
	if l.count--; rank == int(l.count) {
		l.last = l.arrayAt(rank - 1)
	}
}

// wasteful reports whether the leaf has lost so many numbers that it should be packed anew.
func (l *leaf) wasteful() bool {
	if l.isBitmap() {
		return l.count < denseCount/2
	}
	return arrayBytes(int(l.count), int(l.width), min(l.pages(), int(l.count))) < len(l.data)*5/8
}
