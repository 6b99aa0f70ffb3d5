package keyspace

import (
	"bytes"
	"slices"
)

// A segment holds the entries whose hashes share their top depth bits, in an
// open-addressed array that is kept in hash order. An entry sits at its home
// slot or in the unbroken run after it, and runs spill into a few extra slots
// rather than wrap. So a miss stops early, a scan can resume at any hash, and a
// resize copies in one pass without touching an entry.
type segment struct {
	slots   []place // the last is always free
	arena   *arena
	due     []int64 // when each slot next needs attention, or 0; nil until one does
	homes   int     // slots before the extra ones
	count   int
	depth   uint8
	soonest int64 // no slot is due before this time
}

// A place is the content of a slot.
type place struct {
	hash uint32 // 0 if it is free
	ref  ref
	// access is when or how often the key was used. Here, eviction can sample it without visiting the key.
	access uint32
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

func newSegment(a *arena, depth uint8, expectedCount int) *segment {
	homes := max(expectedCount*5/builtFifths, minHomes)
	slots := slices.Grow([]place(nil), homes+spillSlots+homes/64)
	homes += cap(slots) - (homes + spillSlots + homes/64) // what the allocator rounds up to is free
	return &segment{slots: slots[:cap(slots)], arena: a, homes: homes, depth: depth, soonest: never}
}

func (s *segment) sizeBytes() int64 {
	return segmentBytes + placeBytes*int64(cap(s.slots)) + int64(8*cap(s.due))
}

// entry returns the entry in a slot that is not free.
func (s *segment) entry(slot int) *entry { return s.arena.at(s.slots[slot].ref) }

func (s *segment) home(hash uint32) int {
	return int(uint64(hash<<(s.depth%32)) * uint64(s.homes) >> 32)
}

// seek returns the first slot that is free or holds hash or a greater one.
func (s *segment) seek(hash uint32) int {
	slot := s.home(hash)
	for s.slots[slot].hash != 0 && s.slots[slot].hash < hash {
		slot++
	}
	return slot
}

func (s *segment) find(hash uint32, name []byte) (slot int, e *entry) {
	for slot = s.seek(hash); s.slots[slot].hash == hash; slot++ {
		if e := s.entry(slot); bytes.Equal(e.name(), name) {
			return slot, e
		}
	}
	return slot, nil
}

// slotOf returns the slot of an entry that the segment holds.
func (s *segment) slotOf(hash uint32, e *entry) int {
	slot := s.home(hash)
	for s.slots[slot].hash != hash || s.entry(slot) != e {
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
			s.due = make([]int64, len(s.slots))
		}
		s.soonest = min(s.soonest, at)
	}
	if s.due != nil {
		s.due[slot] = at
	}
}

func (s *segment) insert(p place) {
	slot := s.seek(p.hash)
	free := slot
	for s.slots[free].hash != 0 {
		free++
	}
	if free > slot {
		s.move(slot+1, slot, free)
	}
	s.fill(slot, p, 0)
	s.keepLastFree(free)
}

// absorb adds entries, which must all come after those that s holds.
func (s *segment) absorb(from *segment, start, end int) {
	next := len(s.slots)
	for next > 0 && s.slots[next-1].hash == 0 {
		next--
	}
	for slot := start; slot < end; slot++ {
		if p := from.slots[slot]; p.hash != 0 {
			next = max(next, s.home(p.hash))
			s.fill(next, p, from.dueAt(slot))
			s.keepLastFree(next)
			next++
		}
	}
}

func (s *segment) fill(slot int, p place, due int64) {
	s.slots[slot] = p
	s.setDue(slot, due)
	s.count++
}

// keepLastFree doubles the extra slots if the one just taken was the last. Many are needed when keys go
// in hash order, as they do behind a scan, and the rest crowd at the end.
func (s *segment) keepLastFree(taken int) {
	if n := len(s.slots); taken == n-1 {
		n += n - s.homes
		s.slots = extended(s.slots, n)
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
	for s.slots[end].hash != 0 && s.home(s.slots[end].hash) < end {
		end++
	}
	if end > slot+1 {
		s.move(slot, slot+1, end)
	}
	s.slots[end-1] = place{}
	s.setDue(end-1, 0)
	s.count--
}

func (s *segment) move(to, start, end int) {
	copy(s.slots[to:], s.slots[start:end])
	if s.due != nil {
		copy(s.due[to:], s.due[start:end])
	}
}

func (s *segment) full() bool { return s.count*5 >= s.homes*fullFifths }

func (s *segment) sparse() bool { return s.homes > 4*minHomes && s.count*4 < s.homes }
