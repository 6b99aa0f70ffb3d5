// Package table is the hash table of byte strings, each with an optional value,
// that large sets, hashes and sorted sets share.
//
// The top bits of a key's hash lead through a trie of directories to a segment
// of at most two thousand entries. A segment that fills up splits in two, and
// two that empty out merge, so no write ever waits for more than one segment to
// be rebuilt. Within a segment an index, kept in hash order, points into
// pointer-free pages of records.
//
// Invariants:
//   - The segments tile the hash space, and every table of a process uses the
//     same hash. So a walk is in hash order, a cursor is a place in hash space,
//     and two tables can be joined a segment at a time.
//   - A table changes only the directories and segments that carry its owner
//     number, and copies the others first. A copied segment still shares its
//     pages, so the first write after a Clone copies little more than an index.
//   - The bytes of a stored key never change, so a key that the table hands out
//     stays good for as long as it is held. A value is good until the next Put.
//     Callers must change neither.
package table

import (
	"hash/maphash"
	"sync/atomic"
)

var (
	seed      = maphash.MakeSeed()
	lastOwner atomic.Uint64
)

func hashOf(key []byte) uint64 { return maphash.Bytes(seed, key) }

// A Table maps keys to values; a set leaves the values empty. The zero Table is
// empty and ready. Any number of goroutines may read one that nobody writes or
// clones. Assigning a Table moves it: use Clone for a copy.
type Table struct {
	root      link
	owner     uint64
	heapBytes int64
}

// Len returns the number of entries.
func (t *Table) Len() int64 { return t.root.count }

// SizeBytes returns the allocated capacity, whether or not a clone shares it.
func (t *Table) SizeBytes() int64 { return t.heapBytes }

// Clone returns an independent copy in constant time. It counts as a write to t.
func (t *Table) Clone() *Table {
	t.owner = lastOwner.Add(2)
	return &Table{root: t.root, owner: t.owner - 1, heapBytes: t.heapBytes}
}

// Contains reports whether key is present.
func (t *Table) Contains(key []byte) bool {
	_, _, found := t.find(hashOf(key), key)
	return found
}

// Get returns the value of key.
func (t *Table) Get(key []byte) (value []byte, found bool) {
	s, i, found := t.find(hashOf(key), key)
	if found {
		_, value = s.entry(s.slots[i])
	}
	return value, found
}

// Add stores a copy of key with no value, unless key is present. It reports
// whether key is new.
func (t *Table) Add(key []byte) bool {
	hash := hashOf(key)
	s, _, found := t.find(hash, key)
	if !found {
		t.insert(s, hash, key, nil)
	}
	return !found
}

// Put stores copies of key and value, and reports whether key is new.
func (t *Table) Put(key, value []byte) bool {
	hash := hashOf(key)
	s, i, found := t.find(hash, key)
	if found {
		if s.owner == t.owner && s.overwrite(address(s.slots[i]), value) {
			return false
		}
		s = t.remove(s, i)
	}
	t.insert(s, hash, key, value)
	return !found
}

// Delete removes key, and reports whether it was present.
func (t *Table) Delete(key []byte) bool {
	_, found := t.Take(key)
	return found
}

// Take removes key and returns the value that it had.
func (t *Table) Take(key []byte) (value []byte, found bool) { return t.take(key, 3) }

// Discard is Delete for a table that is being drained. It lets the room of deleted
// entries grow as large as the live ones, rather than a third of that, and so
// copies a third as much on the way to empty.
func (t *Table) Discard(key []byte) { t.take(key, 1) }

func (t *Table) take(key []byte, liveToWaste int) (value []byte, found bool) {
	s, i, found := t.find(hashOf(key), key)
	if found {
		_, value = s.entry(s.slots[i])
		t.shrink(t.remove(s, i), liveToWaste)
	}
	return value, found
}

// find returns the segment for hash, nil in an empty table, and the slot of key.
func (t *Table) find(hash uint64, key []byte) (s *segment, i int, found bool) {
	if s = t.segmentAt(hash); s != nil {
		tag := s.tag(hash)
		i, found = s.match(s.slots, s.seek(tag), tag, key)
	}
	return s, i, found
}

// insert adds an absent key to s, which find returned for it.
func (t *Table) insert(s *segment, hash uint64, key, value []byte) {
	size := recordBytes(key, value)
	switch {
	case s == nil:
		s = t.newSegment(everywhere, 1)
		t.heapBytes += s.sizeBytes()
		t.place(s)
	case !s.hasRoom(size):
		t.rebuild(s.region, s)
		s = t.segmentAt(hash)
	}
	s = t.own(s)
	t.heapBytes -= s.sizeBytes()
	at, record := s.allocate(hash, size)
	putRecord(record, key, value)
	s.insert(s.tag(hash) | slot(at))
	t.heapBytes += s.sizeBytes()
	t.recount(s, 1)
}

// remove drops the entry in slot i of s, and returns the segment that now
// stands for s.
func (t *Table) remove(s *segment, i int) *segment {
	s = t.own(s)
	t.heapBytes -= s.release(address(s.slots[i]))
	s.remove(i)
	t.recount(s, -1)
	return s
}

// shrink gives back the memory that s no longer needs.
func (t *Table) shrink(s *segment, liveToWaste int) {
	if t.Len() == 0 {
		*t = Table{}
		return
	}
	for s.depth > 0 && fits(4*s.count, 4*s.liveBytes) {
		buddy := t.segmentAt(s.buddy())
		if buddy.depth != s.depth || !fits(2*(s.count+buddy.count), 2*(s.liveBytes+buddy.liveBytes)) {
			break
		}
		if s.prefix > buddy.prefix {
			s, buddy = buddy, s
		}
		t.rebuild(s.parent(), s, buddy)
		s = t.segmentAt(s.prefix)
	}
	if s.wastes(s.liveBytes / liveToWaste) {
		t.rebuild(s.region, s)
	}
}

// own returns s, or a copy in its place, that t may write to.
func (t *Table) own(s *segment) *segment {
	if s.owner == t.owner {
		return s
	}
	mine := &segment{index: s.index.clone(), region: s.region, arena: s.arena.clone(), owner: t.owner}
	t.heapBytes += mine.sizeBytes() - s.sizeBytes()
	t.place(mine)
	return mine
}
