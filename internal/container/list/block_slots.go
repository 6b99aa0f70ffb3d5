package list

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/container/digits"
)

// When the rests of a block are all numbers, hex tokens or UUIDs, it is slotted: its data
// is a row of slots of one size, as package digits packs them, and it has no entries.
//
//	header | prefix | form | shortfall | gap | slots | gap
//
//	form        of the rests (2 bytes)
//	shortfall   how many characters they lack, together, of the form's longest (2 bytes)
//
// The offset of the entries is where the first gap starts. An element that does not fit
// the form turns its own block back into text, and no other.
const descriptorBytes = 4

func (b block) form() digits.Form { return digits.Form(b.field(b.field(entriesAt) - descriptorBytes)) }

func (b block) shortfallAt() int { return b.field(entriesAt) - descriptorBytes/2 }

func (b block) shortfall() int { return b.field(b.shortfallAt()) }

// slots returns those of n elements, from element i on.
func (b block) slots(i, n int) []byte {
	size := b.form().SlotBytes()
	return b[b.field(dataAt)+i*size:][:n*size]
}

// pushSlot is pushRest for a slotted block. It also fails if rest does not fit the form.
func (b block) pushSlot(end End, rest []byte) bool {
	form := b.form()
	size, start, lastGap := form.SlotBytes(), b.field(dataAt), b.field(lastGapSizeAt)
	at := len(b) - lastGap
	if end == Left {
		start -= size
		at = start
	} else {
		lastGap -= size
	}
	if start < b.field(entriesAt) || lastGap < 0 || !form.Pack(b[at:], rest) {
		return false
	}
	b.setField(dataAt, start)
	b.setField(lastGapSizeAt, lastGap)
	b.setField(countAt, b.field(countAt)+1)
	b.setField(b.shortfallAt(), b.shortfall()+form.Chars()-len(rest))
	return true
}

// forget takes n elements that are about to go, from element i on, out of a slotted block's shortfall.
func (b block) forget(i, n int) {
	if b.stride() != slotted || b.shortfall() == 0 {
		return
	}
	form, shortfall := b.form(), b.shortfall()
	for ; n > 0; i, n = i+1, n-1 {
		shortfall -= form.Chars() - form.Len(b.slots(i, 1))
	}
	b.setField(b.shortfallAt(), shortfall)
}

// text returns the rest that the block holds as stored, which it may unpack into room.
func (b block) text(stored []byte, room *digits.Room) []byte {
	if b.stride() != slotted {
		return stored
	}
	return b.form().Unpack(room, stored)
}

// stored returns how the block would hold the rest of element, if it could.
func (b block) stored(element []byte, room *digits.Room) (stored []byte, ok bool) {
	rest, ok := bytes.CutPrefix(element, b.prefix())
	if !ok || b.stride() != slotted {
		return rest, ok
	}
	return room[:b.form().SlotBytes()], b.form().Pack(room[:], rest)
}

// scanSlots is scan for a slotted block.
func (b block) scanSlots(from End, i, n int, visit Visitor) bool {
	scratch := borrowScratch(digits.MaxChars)
	defer returnScratch(scratch)
	prefix, form, room := b.prefix(), b.form(), (*digits.Room)(*scratch)
	size, slots := form.SlotBytes(), b.data()
	for step := 1 - 2*int(from); n > 0; i, n = i+step, n-1 {
		if !visit(prefix, form.Unpack(room, slots[i*size:][:size])) {
			return false
		}
	}
	return true
}

// writeSlots is write, from the left, for a slotted block.
func (b block) writeSlots(i, n int, w Writer) bool {
	form, slots := b.form(), b.slots(i, n)
	scratch := borrowScratch(n + n*form.Chars() + digits.MaxChars)
	defer returnScratch(scratch)
	lengths, rests := (*scratch)[:n], (*scratch)[n:]
	if b.shortfall() == 0 {
		form.UnpackAll(rests, slots)
		return w.BulkRow(b.prefix(), form.Chars(), rests[:n*form.Chars()])
	}
	size, end := form.SlotBytes(), 0
	for j := range lengths {
		length := len(form.Unpack((*digits.Room)(rests[end:]), slots[j*size:][:size]))
		lengths[j], end = byte(length), end+length
	}
	return w.BulkRun(b.prefix(), lengths, rests)
}

// joinParts returns a whole element, or nil if it is too long to fit a pattern.
func joinParts(room *[digits.MaxPrefixBytes + digits.MaxChars]byte, prefix, rest []byte) []byte {
	if len(prefix)+len(rest) > len(room) {
		return nil
	}
	return append(append(room[:0], prefix...), rest...)
}

// suits reports whether the elements fit a slotted plan as it is.
func (p *plan) suits(elements [][]byte) bool {
	var slot digits.Room
	pattern := digits.Pattern{Prefix: p.prefix[:p.prefixLen], Form: p.form}
	for _, element := range elements {
		if !pattern.Pack(slot[:], element) {
			return false
		}
	}
	return true
}

// preferSlots makes a plan for b and the elements slotted, if they all fit one pattern and
// that saves an eighth. It usually gives up at the first element or the second.
func (p *plan) preferSlots(b block, elements [][]byte) {
	for guess := range digits.Guesses(elements[0]) {
		pattern, fits := digits.Guess(elements[0], guess)
		saves := func() bool { return p.count*pattern.Form.SlotBytes()+descriptorBytes <= p.bodyBytes()*7/8 }
		fits = fits && saves()
		for i := 1; fits && i < len(elements); i++ {
			fits = pattern.Include(elements[i])
		}
		if fits {
			var room [digits.MaxPrefixBytes + digits.MaxChars]byte
			b.each(func(rest []byte, _ uint32) bool {
				element := joinParts(&room, b.prefix(), rest)
				fits = element != nil && pattern.Include(element)
				return fits
			})
		}
		if fits && saves() {
			p.prefixLen, p.stride, p.form = copy(p.prefix[:], pattern.Prefix), slotted, pattern.Form
			return
		}
	}
}

func (b block) checkSlots() bool {
	form, shortfall := b.form(), 0
	if b.field(entriesAt) != headerBytes+len(b.prefix())+descriptorBytes || len(b.data()) != b.count()*form.SlotBytes() {
		return false
	}
	for i := range b.count() {
		shortfall += form.Chars() - form.Len(b.slots(i, 1))
	}
	return shortfall == b.shortfall()
}
