package table

import "slices"

// An address names a record: a page and an offset in it or, from firstLong up,
// a long record.
type address uint16

const (
	// Pages are all of one size, so those that a rebuild frees are what the next
	// one asks the allocator for.
	pageBits  = 11
	pageBytes = 1 << pageBits
	maxPages  = 31

	// A record longer than maxShortBytes gets an allocation of its own, which
	// never changes, and which rebuilds and joins pass on without reading it.
	maxShortBytes = 256
	firstLong     = maxPages << pageBits
	maxLong       = pageBytes - 1 // the last address would make a vacant slot

	sliceBytes = 24
	itemBytes  = 8 + sliceBytes
)

// An item is a record with its hash. The hash of a long record is exact; that of
// a short one may be right only as far as the tag it was taken from.
type item struct {
	hash   uint64
	record []byte
}

func (it item) exactHash() uint64 {
	if len(it.record) > maxShortBytes {
		return it.hash
	}
	return hashOf(keyOf(it.record))
}

// weight is how much of a segment a record of the given size takes up.
func weight(size int) int {
	if size > maxShortBytes {
		return sliceBytes
	}
	return size
}

// An arena holds a segment's records. It only appends: the room that a deleted
// record took comes back when the segment is rebuilt.
type arena struct {
	pages     [][]byte
	long      []item
	private   uint32 // a bit for each page that no other arena shares
	liveBytes int    // the weight of the records in use
	deadBytes int    // the weight of the others
	dataBytes int64  // the capacity of the pages and long records
}

func (a *arena) clone() arena {
	c := *a
	c.pages, c.long, c.private = slices.Clone(a.pages), slices.Clone(a.long), 0
	return c
}

// from returns bytes that start with the record at the given address.
func (a *arena) from(at address) []byte {
	if at >= firstLong {
		return a.long[at-firstLong].record
	}
	return a.pages[at>>pageBits][at%pageBytes:]
}

func (a *arena) needsPage(size int) bool {
	return len(a.pages) == 0 || len(a.pages[len(a.pages)-1])+size > pageBytes
}

// wastes reports whether deleted records weigh clearly more than allowedBytes.
func (a *arena) wastes(allowedBytes int) bool { return a.deadBytes > allowedBytes+maxShortBytes }

// allocate returns a record of the given size for the caller to fill.
func (a *arena) allocate(hash uint64, size int) (address, []byte) {
	if size > maxShortBytes {
		record := slices.Grow([]byte(nil), size)[:size]
		return a.adopt(item{hash, record}), record
	}
	last := len(a.pages) - 1
	if last < 0 || a.private>>last == 0 || len(a.pages[last])+size > cap(a.pages[last]) {
		last = a.extend(size)
	}
	start := len(a.pages[last])
	a.pages[last] = a.pages[last][:start+size]
	a.liveBytes += size
	return address(last<<pageBits | start), a.pages[last][start:]
}

// extend makes the last page a private one with size bytes to spare, and
// returns its number. The first page starts small, for the sake of tiny tables.
func (a *arena) extend(size int) int {
	if a.needsPage(size) {
		a.pages = append(a.pages, nil)
	}
	last := len(a.pages) - 1
	old, capacity := a.pages[last], pageBytes
	for last == 0 && capacity/2 >= max(len(old)+size, 64) {
		capacity /= 2
	}
	a.pages[last] = append(make([]byte, 0, capacity), old...)
	a.dataBytes += int64(capacity - cap(old))
	a.private |= 1 << last
	return last
}

// adopt takes in a long record without copying it.
func (a *arena) adopt(it item) address {
	a.long = append(a.long, it)
	a.liveBytes += weight(len(it.record))
	a.dataBytes += int64(cap(it.record))
	return address(firstLong + len(a.long) - 1)
}

// store takes in a record of any length.
func (a *arena) store(it item) address {
	if len(it.record) > maxShortBytes {
		return a.adopt(it)
	}
	at, record := a.allocate(it.hash, len(it.record))
	copy(record, it.record)
	return at
}

// release marks a record as deleted, and returns the capacity freed at once.
func (a *arena) release(at address) (freedBytes int64) {
	record := trimRecord(a.from(at))
	a.liveBytes -= weight(len(record))
	a.deadBytes += weight(len(record))
	if at >= firstLong {
		a.long[at-firstLong] = item{}
		freedBytes = int64(cap(record))
		a.dataBytes -= freedBytes
	}
	return freedBytes
}

// overwrite changes a record's value where it lies, if that can be done.
func (a *arena) overwrite(at address, value []byte) bool {
	if a.private>>(at>>pageBits)&1 == 0 {
		return false
	}
	_, old, _ := parseRecord(a.from(at))
	if len(old) != len(value) {
		return false
	}
	copy(old, value)
	return true
}

// warm reads through the pages in order, which the processor does far faster
// than it would fetch them in the scattered order of the index. The result only
// keeps the reads from being optimised away.
//
//go:noinline
func (a *arena) warm() (sum byte) {
	const cacheLineBytes = 64
	for _, page := range a.pages {
		for i := 0; i < len(page); i += cacheLineBytes {
			sum += page[i]
		}
	}
	return sum
}
