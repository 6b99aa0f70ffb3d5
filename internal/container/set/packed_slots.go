package set

import (
	"bytes"
	"encoding/binary"

	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/container/value"
)

// A packed set whose members are one prefix and then a number, a hex token or a UUID is slotted:
//
//	first byte, with flagSlotted | count (2) | form (2) | prefix length (1) | prefix | slots
//
// The slots are as package digits packs them, in order of insertion. A member that does not
// fit turns the set back into strings.
const (
	flagSlotted = 1 << 4

	formAt, prefixLenAt, prefixAt = 3, 5, 6
	// minSlotted is how many members it takes to trust that a pattern will last.
	minSlotted = 4
)

func (p packed) slotted() bool { return p.class() != intset && p[0]&flagSlotted != 0 }

func (p packed) pattern() digits.Pattern {
	return digits.Pattern{Prefix: p[prefixAt:p.slotsAt()], Form: digits.Form(binary.LittleEndian.Uint16(p[formAt:]))}
}

func (p packed) slotsAt() int { return prefixAt + int(p[prefixLenAt]) }

// startSlotted writes all that comes before the slots.
func (p packed) startSlotted(c class, count int, pattern digits.Pattern) {
	p[0], p[prefixLenAt] = byte(c)|flagSlotted, byte(len(pattern.Prefix))
	binary.LittleEndian.PutUint16(p[1:], uint16(count))
	binary.LittleEndian.PutUint16(p[formAt:], uint16(pattern.Form))
	copy(p[prefixAt:], pattern.Prefix)
}

// findSlot is find for a slotted set.
func (p packed) findSlot(member []byte) (from, to int, found bool) {
	var slot digits.Room
	if pattern := p.pattern(); pattern.Pack(slot[:], member) {
		start, size := p.slotsAt(), pattern.Form.SlotBytes()
		if at := indexOfSlot(p[start:], slot[:size]); at >= 0 {
			return start + at, start + at + size, true
		}
	}
	return len(p), len(p), false
}

// indexOfSlot returns the offset of slot in a row of them, or -1.
func indexOfSlot(slots, slot []byte) int {
	for at, middle := 0, len(slot)/2; at < len(slots); at += len(slot) {
		if slots[at+middle] == slot[middle] && bytes.Equal(slots[at:at+len(slot)], slot) {
			return at
		}
	}
	return -1
}

// allSlots is all for a slotted set.
func (p packed) allSlots(yield func([]byte) bool) {
	pattern, member := p.pattern(), new(keyRoom)
	start, size := copy(member[:], pattern.Prefix), pattern.Form.SlotBytes()
	for at := p.slotsAt(); at < len(p); at += size {
		end := start + len(pattern.Form.Unpack((*digits.Room)(member[start:]), p[at:at+size]))
		if !yield(member[:end:end]) {
			return
		}
	}
}

// appendSlotAt is appendAt for a slotted set.
func (p packed) appendSlotAt(dst []byte, rank int) []byte {
	pattern := p.pattern()
	size := pattern.Form.SlotBytes()
	return append(append(dst, pattern.Prefix...), pattern.Form.Unpack(new(digits.Room), p[p.slotsAt()+rank*size:][:size])...)
}

// insertSlot is insertPacked for a slotted set.
func (s Set) insertSlot(member []byte) bool {
	p := packed(s.v.Packed())
	var slot digits.Room
	if pattern := p.pattern(); pattern.Pack(slot[:], member) {
		size := len(p) + pattern.Form.SlotBytes()
		if size <= value.MaxPackedBytes {
			p.addToCount(1)
			copy(s.v.Resize(size)[len(p):], slot[:])
		}
		return size <= value.MaxPackedBytes
	}
	strings := make(packed, stringsStart, min(3*len(p)+p.len()*len(p.pattern().Prefix), value.MaxPackedBytes))
	strings.start(p.class())
	for other := range p.allSlots {
		if strings = strings.appendEntry(other); len(strings)+entryBytes(member) > value.MaxPackedBytes {
			return false
		}
	}
	s.store(strings.appendEntry(member))
	return true
}

// store replaces the content with p, a set of strings that lies elsewhere.
func (s Set) store(p packed) {
	if !s.storeSlotted(p) {
		copy(s.v.Resize(len(p)), p)
	}
}

// storeSlotted replaces the content with p, a set of strings, if it is worth slotting.
func (s Set) storeSlotted(p packed) bool { return s.slot(p.class(), p.len(), p[stringsStart:]) }

// slot replaces the content with count entries, if they all fit a pattern whose slots would
// save an eighth. It usually gives up at the first or the second.
func (s Set) slot(c class, count int, entries packed) bool {
	if count < minSlotted {
		return false
	}
	first, _ := entries.entry(0)
	for guess := range digits.Guesses(first) {
		pattern, ok := digits.Guess(first, guess)
		if !ok || !entries.suggest(&pattern) {
			continue
		}
		start, size := prefixAt+len(pattern.Prefix), pattern.Form.SlotBytes()
		if start+count*size > (stringsStart+len(entries))*7/8 {
			continue
		}
		slotted := *s.v
		if to := packed(slotted.Renew(start + count*size)); entries.packInto(to[start:], pattern) {
			to.startSlotted(c, count, pattern)
			*s.v = slotted
			return true
		}
	}
	return false
}

// suggest reports whether the first few entries fit a pattern, and the longest, for which it may widen it.
func (p packed) suggest(pattern *digits.Pattern) bool {
	var member []byte
	for at, seen, longest := 0, 0, 0; at < len(p); seen, longest = seen+1, max(longest, len(member)) {
		if member, at = p.entry(at); (seen < minSlotted || len(member) > longest) && !pattern.Include(member) {
			return false
		}
	}
	return true
}

// packInto fills a slot for each entry, and reports whether they all fit.
func (p packed) packInto(slots []byte, pattern digits.Pattern) bool {
	var member []byte
	for at, size := 0, pattern.Form.SlotBytes(); at < len(p); slots = slots[size:] {
		if member, at = p.entry(at); !pattern.Pack(slots, member) {
			return false
		}
	}
	return true
}
