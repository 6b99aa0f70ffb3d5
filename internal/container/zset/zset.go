// Package zset is the container behind sorted sets: members in order of score,
// and of their bytes where scores tie.
//
// A small sorted set is one packed run of entries. One that outgrows it moves for
// good to a counted tree of such runs, with a table from member to score beside
// it. Every range, whether by score or by member, is first turned into ranks.
//
// No score is NaN. Members handed out are borrowed until the next write, and
// must not be passed to a write of the same set.
package zset

import (
	"encoding/binary"
	"math"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// Limits are the settings past which a sorted set leaves the small size class.
type Limits struct {
	MaxEntries    int64 // zset-max-listpack-entries
	MaxValueBytes int64 // zset-max-listpack-value
}

func (l Limits) exceededBy(count int64, member []byte) bool {
	return count > l.MaxEntries || int64(len(member)) > l.MaxValueBytes
}

// A packed value is a header and a run. No bytes at all are an empty set.
//
//	header  uint16, little-endian: members << 1 | is of the big class
const headerBytes = 2

// staysPacked reports whether a set of this size is best kept as one run. The
// class that Encoding reports follows Redis's rules, and need not match the layout.
func staysPacked(count int64, sizeBytes int, bigClass bool) bool {
	if bigClass {
		return count <= 32 && sizeBytes <= 4<<10
	}
	return sizeBytes <= value.MaxPackedBytes
}

// A ZSet is a handle on a value. The zero value.Value is an empty sorted set.
type ZSet struct{ v *value.Value }

// Of returns the sorted set that v holds.
func Of(v *value.Value) ZSet { return ZSet{v} }

// large returns nil if the set is packed.
func (z ZSet) large() *large {
	l, _ := z.v.Large().(*large)
	return l
}

func (z ZSet) packed() (entries run, count int64, bigClass bool) {
	p := z.v.Packed()
	if len(p) == 0 {
		return nil, 0, false
	}
	header := binary.LittleEndian.Uint16(p)
	return p[headerBytes:], int64(header >> 1), header&1 != 0
}

// splice replaces the bytes from start to end of the packed run with room for
// size others, which it returns, and writes the header.
func (z ZSet) splice(start, end, size int, count int64, bigClass bool) []byte {
	var p []byte
	if len(z.v.Packed()) == 0 {
		p = z.v.Resize(headerBytes + size)
	} else {
		p = z.v.Splice(headerBytes+start, headerBytes+end, size)
	}
	if binary.LittleEndian.PutUint16(p, uint16(count<<1)); bigClass {
		p[0] |= 1
	}
	return p[headerBytes+start:][:size]
}

// Len returns the number of members.
func (z ZSet) Len() int64 {
	if l := z.large(); l != nil {
		return l.order.Len()
	}
	_, count, _ := z.packed()
	return count
}

// Encoding returns Redis's name for the size class.
func (z ZSet) Encoding() string {
	_, _, bigClass := z.packed()
	if l := z.large(); bigClass || l != nil && l.bigClass {
		return "skiplist"
	}
	return "listpack"
}

// Layout tells how the set is really held.
func (z ZSet) Layout() []value.Fact {
	facts := []value.Fact{{Name: "representation", Value: "packed"}}
	if l := z.large(); l != nil {
		facts[0].Value = "tree"
		facts = append(facts, value.Fact{Name: "leaves", Value: l.order.Leaves()}, value.Fact{Name: "height", Value: int64(l.order.Height())})
	}
	return facts
}

// Score returns the score of member.
func (z ZSet) Score(member []byte) (score float64, found bool) {
	if l := z.large(); l != nil {
		return l.score(member)
	}
	entries, _, _ := z.packed()
	at, _, found := entries.find(member)
	if found {
		score = entries.scoreAt(at)
	}
	return score, found
}

// Prefetch brings the scores of members into the processor's cache.
func (z ZSet) Prefetch(members [][]byte) {
	if l := z.large(); l != nil {
		l.short.Prefetch(members)
		l.long.Prefetch(members)
	}
}

// Add gives member a score, and reports whether the member is new.
func (z ZSet) Add(member []byte, score float64, limits Limits) (added bool) {
	old, had := z.Score(member)
	if had {
		z.Move(member, old, score)
	} else {
		z.Insert(member, score, limits)
	}
	return !had
}

// Insert adds a member that the caller knows to be absent.
func (z ZSet) Insert(member []byte, score float64, limits Limits) {
	l := z.large()
	if l == nil {
		entries, count, bigClass := z.packed()
		bigClass = bigClass || limits.exceededBy(count+1, member)
		e := newEntry(member, score, bigClass)
		if staysPacked(count+1, headerBytes+len(entries)+e.sizeBytes(), bigClass) {
			at, _, _ := entries.seek(score, member, nil)
			e.put(z.splice(at, at, e.sizeBytes(), count+1, bigClass))
			return
		}
		l = z.unpack()
	}
	l.bigClass = l.bigClass || limits.exceededBy(l.order.Len()+1, member)
	l.insert(member, score)
}

// Move changes the score of a member that the caller knows to have the old one.
func (z ZSet) Move(member []byte, old, score float64) {
	if l := z.large(); l != nil {
		l.move(member, old, score)
		return
	}
	z.Remove(member)
	z.Insert(member, score, Limits{math.MaxInt64, math.MaxInt64})
}

func (z ZSet) unpack() *large {
	_, _, bigClass := z.packed()
	b := largeBuilder{set: &large{bigClass: bigClass}}
	for member, score := range z.All {
		b.append(member, score)
	}
	z.v.SetLarge(b.finish())
	return b.set
}

// Remove deletes member, and reports whether it was there.
func (z ZSet) Remove(member []byte) bool {
	if l := z.large(); l != nil {
		return l.remove(member)
	}
	entries, count, bigClass := z.packed()
	at, _, found := entries.find(member)
	if found {
		z.splice(at, entries.next(at), 0, count-1, bigClass)
	}
	return found
}

// RemoveRange deletes the members of ranks from <= rank < to, which must exist.
// Its time follows the number that go or the number that stay, whichever is less.
func (z ZSet) RemoveRange(from, to int64) {
	switch l := z.large(); {
	case from >= to:
	case l != nil:
		l.removeRange(from, to)
	default:
		entries, count, bigClass := z.packed()
		start := entries.skip(0, from)
		z.splice(start, entries.skip(start, to-from), 0, count-(to-from), bigClass)
	}
}
