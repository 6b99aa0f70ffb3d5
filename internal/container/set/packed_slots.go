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

// findSlot is find for a slotted set.
func (p packed) findSlot(member []byte) (from, to int, found bool) {
	var slot digits.Room
	if pattern := p.pattern(); pattern.Pack(slot[:], member) {
		size := pattern.Form.SlotBytes()
		for at, middle := p.slotsAt(), size/2; at < len(p); at += size {
			if p[at+middle] == slot[middle] && bytes.Equal(p[at:at+size], slot[:size]) {
				return at, at + size, true
			}
		}
	}
	return len(p), len(p), false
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
func (s Set) storeSlotted(p packed) bool {
	pattern, ok := p.findPattern()
	if !ok {
		return false
	}
	start, size := prefixAt+len(pattern.Prefix), pattern.Form.SlotBytes()
	to := packed(s.v.Renew(start + p.len()*size))
	copy(to, p[:stringsStart])
	to[0], to[prefixLenAt] = to[0]|flagSlotted, byte(len(pattern.Prefix))
	binary.LittleEndian.PutUint16(to[formAt:], uint16(pattern.Form))
	copy(to[prefixAt:], pattern.Prefix)
	for at := stringsStart; at < len(p); start += size {
		var member []byte
		member, at = p.entry(at)
		pattern.Form.Pack(to[start:], member[len(pattern.Prefix):])
	}
	return true
}

// findPattern returns a pattern that all of a set of strings fit, if slots would save an
// eighth. It usually gives up at the first member or the second.
func (p packed) findPattern() (digits.Pattern, bool) {
	if p.len() < minSlotted {
		return digits.Pattern{}, false
	}
	first, second := p.entry(stringsStart)
	for guess := range digits.Guesses(first) {
		pattern, fits := digits.Guess(first, guess)
		for at := second; fits && at < len(p); {
			var member []byte
			member, at = p.entry(at)
			fits = pattern.Include(member)
		}
		if fits && prefixAt+len(pattern.Prefix)+p.len()*pattern.Form.SlotBytes() <= len(p)*7/8 {
			return pattern, true
		}
	}
	return digits.Pattern{}, false
}
