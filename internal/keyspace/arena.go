package keyspace

import "slices"

// An arena holds a table's entries, so that Go's collector sees a page where there are
// hundreds of small keys, and a slot needs four bytes and no pointer to find one.
//
// Blocks of one size lie end to end in that class's pages. A few that have been vacated
// wait for new keys. Beyond those, the last block of the class moves into each, so pages
// go as keys do, whichever keys they are.
type arena struct {
	pages   shelf[byte]
	boxes   shelf[entry]
	classes [classCount]*class
}

// A ref says where an entry is:
//
//	a block   | 0 | page: 18 bits | offset in grains: 13 bits |
//	a box     | 1 | its number                                |
type ref uint32

const (
	grainBytes   = 4
	offsetBits   = 13
	maxPageBytes = grainBytes << offsetBits
	firstBox     = ref(1 << 31)
	maxPages     = int(firstBox >> offsetBits) // 8 GiB; a table that has more uses boxes

	// Classes are a grain apart up to fineBytes, and then further.
	fineBytes, coarseStepBytes = 256, 32
	fineClasses                = fineBytes / grainBytes
	maxBlockBytes              = 2 << 10
	classCount                 = 1 + fineClasses + (maxBlockBytes-fineBytes)/coarseStepBytes
)

// classFor returns the class of the smallest blocks that hold sizeBytes. None is class 0.
func classFor(sizeBytes int) uint8 {
	if sizeBytes <= fineBytes {
		return uint8((sizeBytes + grainBytes - 1) / grainBytes)
	}
	return uint8(fineClasses + (sizeBytes-fineBytes+coarseStepBytes-1)/coarseStepBytes)
}

func classBytes(class uint8) int { return int(classSizes[class]) }

var classSizes = func() (sizes [1 << 8]uint16) {
	for sizeBytes := grainBytes; sizeBytes <= maxBlockBytes; sizeBytes += grainBytes {
		sizes[classFor(sizeBytes)] = uint16(sizeBytes)
	}
	return sizes
}()

// A class is a stack of blocks of one size.
type class struct {
	pages      []page
	usedBytes  int // of the last page
	spareBytes int // the rest of it
	totalBytes int // of them all
	holes      []ref
}

type page struct{ number, sizeBytes uint32 }

func (a *arena) at(r ref) *entry {
	if r >= firstBox {
		return a.boxes.items[r-firstBox]
	}
	return entryAt(a.pages.items[r>>offsetBits], int(r%(1<<offsetBits)*grainBytes))
}

// take returns a block of a class, unless the arena is full.
func (a *arena) take(number uint8) (r ref, ok bool) {
	c, sizeBytes := a.classes[number], classBytes(number)
	if c == nil {
		c = new(class)
		a.classes[number] = c
	}
	if len(c.holes) > 0 {
		return c.takeHole(), true
	}
	if c.spareBytes == 0 && !a.addPage(c, sizeBytes) {
		return 0, false
	}
	c.usedBytes, c.spareBytes = c.usedBytes+sizeBytes, c.spareBytes-sizeBytes
	return c.last(sizeBytes), true
}

func (c *class) takeHole() (r ref) {
	r, c.holes = c.holes[len(c.holes)-1], c.holes[:len(c.holes)-1]
	return r
}

func (c *class) last(sizeBytes int) ref {
	return ref(c.pages[len(c.pages)-1].number)<<offsetBits | ref((c.usedBytes-sizeBytes)/grainBytes)
}

// addPage keeps the page small beside its class, since every class of every table has one
// partly empty. The share falls once pages are as large as Go's own.
func (a *arena) addPage(c *class, sizeBytes int) bool {
	if a.pages.len() == maxPages {
		return false
	}
	wanted := max(sizeBytes, min(c.totalBytes/8, 8<<10), min(c.totalBytes/128, maxPageBytes)&^(8<<10-1))
	room := slices.Grow([]byte(nil), wanted)[:1]
	c.usedBytes, c.spareBytes = 0, cap(room)-cap(room)%sizeBytes
	c.pages = append(c.pages, page{a.pages.put(&room[0]), uint32(c.spareBytes)})
	c.totalBytes += c.spareBytes
	return true
}

// pop gives up the last block of a class, which is never its only one.
func (a *arena) pop(c *class, sizeBytes int) {
	if c.usedBytes, c.spareBytes = c.usedBytes-sizeBytes, c.spareBytes+sizeBytes; c.usedBytes == 0 {
		last := len(c.pages) - 1
		a.pages.remove(c.pages[last].number)
		c.totalBytes -= c.spareBytes
		c.pages, c.usedBytes, c.spareBytes = c.pages[:last], int(c.pages[last-1].sizeBytes), 0
	}
}

// A shelf keeps things under small numbers.
type shelf[T any] struct {
	items []*T
	free  []uint32
}

func (s *shelf[T]) len() int { return len(s.items) - len(s.free) }

func (s *shelf[T]) put(item *T) (number uint32) {
	last := len(s.free) - 1
	if last < 0 {
		s.items = append(s.items, item)
		return uint32(len(s.items) - 1)
	}
	number, s.free = s.free[last], s.free[:last]
	s.items[number] = item
	return number
}

func (s *shelf[T]) remove(number uint32) {
	s.items[number], s.free = nil, append(s.free, number)
}
