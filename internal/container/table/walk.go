package table

import (
	"math/rand/v2"
	"slices"
)

// CursorBits is the width of a Scan cursor.
const CursorBits = 40

// All yields every entry in hash order: for key, value := range t.All. The table
// must not change meanwhile. Pacing is left to the caller.
func (t *Table) All(yield func(key, value []byte) bool) {
	for s := range t.segmentsIn(everywhere) {
		if !s.all(yield) {
			return
		}
	}
}

// Drain empties the table and yields what it held, letting go of each segment
// once it is past. A clone that is drained pins less and less of its original.
func (t *Table) Drain(yield func(key, value []byte) bool) {
	segments := slices.Collect(t.segmentsIn(everywhere))
	*t = Table{}
	for i, s := range segments {
		segments[i] = nil
		if !s.all(yield) {
			return
		}
	}
}

func (s *segment) all(yield func(key, value []byte) bool) bool {
	s.warm()
	var used [64]slot
	for rest := s.slots; len(rest) > 0; {
		part, n := rest[:min(len(rest), len(used))], 0
		for _, of := range part {
			used[n] = of
			n += below(of, vacant)
		}
		for _, of := range used[:n] {
			if key, value, _ := parseRecord(s.from(address(of))); !yield(key, value) {
				return false
			}
		}
		rest = rest[len(part):]
	}
	return true
}

// Scan visits about count entries from cursor on, and returns the cursor to go
// on from. A scan starts and ends at 0, and its cursors ascend below
// 1<<CursorBits; higher bits are ignored. It visits every entry that is present
// throughout, whatever happens between calls, and an entry twice only if the
// table shrank. visit must not change the table.
func (t *Table) Scan(cursor uint64, count int, visit func(key, value []byte)) uint64 {
	const shift = 64 - CursorBits
	count = max(count, 1)
	for hash := cursor << shift; t.Len() > 0; {
		s, last := t.segmentAt(hash), hash>>shift
		for _, of := range s.slots[s.seek(s.tag(hash)):] {
			if of == vacant {
				continue
			}
			at := s.position(of) >> shift
			if count <= 0 && at > last {
				return at
			}
			visit(s.entry(of))
			count, last = count-1, max(last, at)
		}
		if hash = s.end(); hash == 0 {
			break
		}
	}
	return 0
}

// At returns the entry that All yields after rank others; 0 <= rank < Len.
func (t *Table) At(rank int64) (key, value []byte) {
	s, skip := t.segmentByRank(rank)
	i := 0
	for ; skip > 0; i++ {
		skip -= below(s.slots[i], vacant)
	}
	for s.slots[i] == vacant {
		i++
	}
	return s.entry(s.slots[i])
}

// Random returns an entry of a table that is not empty, each with exactly the
// same chance. It is several times as fast as At.
func (t *Table) Random() (key, value []byte) {
	s, _ := t.segmentByRank(rand.Int64N(t.Len()))
	for {
		if of := s.slots[rand.IntN(len(s.slots))]; of != vacant {
			return s.entry(of)
		}
	}
}
