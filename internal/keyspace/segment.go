package keyspace

import "bytes"

// A segment holds the entries whose hashes share their top depth bits, in an
// open-addressed array that is kept in hash order. An entry sits at its home
// slot or in the unbroken run after it, and runs spill into a few extra slots
// rather than wrap. So a miss stops early, a scan can resume at any hash, and a
// resize copies in one pass without touching an entry.
type segment struct {
	hashes  []uint32 // 0 marks a free slot; the last is always free
	entries []*entry
	due     []int64 // when each slot next needs attention, or 0; nil until one does
	homes   int     // slots before the extra ones
	count   int
	depth   uint8
	soonest int64 // no slot is due before this time
}

const (
	// A segment is built three fifths full and grows at four fifths, in small
	// steps, so memory per key hardly depends on the number of keys.
	builtFifths, fullFifths = 3, 4
	minHomes                = 4
	spillSlots              = 4
	splitCount              = 1024
	mergeCount              = splitCount / 3
)

func newSegment(depth uint8, expectedCount int) *segment {
	homes := max(expectedCount*5/builtFifths, minHomes)
	slots := homes + spillSlots + homes/64
	return &segment{
		hashes: make([]uint32, slots), entries: make([]*entry, slots),
		homes: homes, depth: depth, soonest: never,
	}
}

func (s *segment) sizeBytes() int64 {
	return segmentBytes + int64(4*cap(s.hashes)+8*cap(s.entries)+8*cap(s.due))
}

func (s *segment) home(hash uint32) int { return int(uint64(hash<<s.depth) * uint64(s.homes) >> 32) }

// seek returns the first slot that is free or holds hash or a greater one.
func (s *segment) seek(hash uint32) int {
	slot := s.home(hash)
	for s.hashes[slot] != 0 && s.hashes[slot] < hash {
		slot++
	}
	return slot
}

func (s *segment) find(hash uint32, name []byte) (slot int, e *entry) {
	for slot = s.seek(hash); s.hashes[slot] == hash; slot++ {
		if e := s.entries[slot]; bytes.Equal(e.name(), name) {
			return slot, e
		}
	}
	return slot, nil
}

// slotOf returns the slot of an entry that the segment holds.
func (s *segment) slotOf(hash uint32, e *entry) int {
	slot := s.home(hash)
	for s.entries[slot] != e {
		slot++
	}
	return slot
}

func (s *segment) dueAt(slot int) int64 {
	if s.due == nil {
		return 0
	}
	return s.due[slot]
}

func (s *segment) setDue(slot int, at int64) {
	if at != 0 {
		if s.due == nil {
			s.due = make([]int64, len(s.hashes))
		}
		s.soonest = min(s.soonest, at)
	}
	if s.due != nil {
		s.due[slot] = at
	}
}

func (s *segment) insert(hash uint32, e *entry) {
	slot := s.seek(hash)
	free := slot
	for s.hashes[free] != 0 {
		free++
	}
	if free > slot {
		s.move(slot+1, slot, free)
	}
	s.fill(slot, hash, e, 0)
	s.keepLastFree()
}

// absorb adds entries, which must all come after those that s holds.
func (s *segment) absorb(from *segment, start, end int) {
	next := len(s.hashes)
	for next > 0 && s.hashes[next-1] == 0 {
		next--
	}
	for slot := start; slot < end; slot++ {
		if hash := from.hashes[slot]; hash != 0 {
			next = max(next, s.home(hash))
			s.fill(next, hash, from.entries[slot], from.dueAt(slot))
			s.keepLastFree()
			next++
		}
	}
}

func (s *segment) fill(slot int, hash uint32, e *entry, due int64) {
	s.hashes[slot], s.entries[slot] = hash, e
	s.setDue(slot, due)
	s.count++
}

// keepLastFree doubles the extra slots if they are full. Many are needed when keys go
// in hash order, as they do behind a scan, and the rest crowd at the end.
func (s *segment) keepLastFree() {
	if n := len(s.hashes); s.hashes[n-1] != 0 {
		n += n - s.homes
		s.hashes, s.entries = extended(s.hashes, n), extended(s.entries, n)
		if s.due != nil {
			s.due = extended(s.due, n)
		}
	}
}

// extended returns exactly n slots. append would add a quarter or more.
func extended[T any](slots []T, n int) []T {
	longer := make([]T, n)
	copy(longer, slots)
	return longer
}

func (s *segment) remove(slot int) {
	end := slot + 1
	for s.hashes[end] != 0 && s.home(s.hashes[end]) < end {
		end++
	}
	if end > slot+1 {
		s.move(slot, slot+1, end)
	}
	s.hashes[end-1], s.entries[end-1] = 0, nil
	s.setDue(end-1, 0)
	s.count--
}

func (s *segment) move(to, start, end int) {
	copy(s.hashes[to:], s.hashes[start:end])
	copy(s.entries[to:], s.entries[start:end])
	if s.due != nil {
		copy(s.due[to:], s.due[start:end])
	}
}

func (s *segment) full() bool { return s.count*5 >= s.homes*fullFifths }

func (s *segment) sparse() bool { return s.homes > 4*minHomes && s.count*4 < s.homes }
