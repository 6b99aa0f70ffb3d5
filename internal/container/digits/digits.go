// Package digits holds text that is a number, a hex token or a UUID in half its bytes.
// Whatever it packs comes back byte for byte, leading zeros and letter case included.
//
// Text becomes a slot, whose size its Form decides. Each digit takes four bits, the low
// four of a byte first. Equal texts have equal slots. Slots are never stored in a file.
package digits

import "encoding/binary"

// MaxChars is the longest text that has a Form: a SHA-256 in hex.
const MaxChars = 64

// Room is enough for any text that is unpacked, and for any slot.
type Room [MaxChars]byte

// A Form is a kind of text, above its length in characters. 0 is no form.
type Form uint16

const (
	decimal   Form = (1 + iota) << 8 // up to that many digits, an even number; the slot is filled with padding
	lowerHex                         // exactly that many
	upperHex                         // likewise
	lowerUUID                        // with the four hyphens, which are left out
	upperUUID

	kindMask  Form = 0xff00
	uuidChars      = 36
	uuidBytes      = 16
	padding        = 0xf
)

func (f Form) kind() Form { return f & kindMask }

// Chars returns the length of its longest text.
func (f Form) Chars() int { return int(byte(f)) }

// SlotBytes returns the size of its slots.
func (f Form) SlotBytes() int {
	if f >= lowerUUID {
		return uuidBytes
	}
	return (f.Chars() + 1) / 2
}

// letterGap is the distance from the character after '9' to the one for ten, or 0 if there is none.
func (f Form) letterGap() uint64 {
	switch f.kind() {
	case lowerHex, lowerUUID:
		return 'a' - ':'
	case upperHex, upperUUID:
		return 'A' - ':'
	}
	return 0
}

var le = binary.LittleEndian

// Eight characters are worked on at once, as the bytes of a word.
const ones = 0x0101010101010101

func lettersIn(values uint64) uint64 { return (values + 6*ones) >> 4 & ones }

// gather packs eight characters, and reports whether all are digits.
func gather(word, letterGap uint64) (packed uint32, ok bool) {
	n := (word&(0xf*ones) + 9*(word>>6&ones)) & (0xf * ones)
	letters := lettersIn(n)
	ok = n+'0'*ones+letters*letterGap == word && (letterGap != 0 || letters == 0)
	n = (n | n>>4) & 0x00ff00ff00ff00ff
	n = (n | n>>8) & 0x0000ffff0000ffff
	return uint32(n | n>>16), ok
}

// spread undoes gather.
func spread(packed uint32, letterGap uint64) (word uint64) {
	n := uint64(packed)
	n = (n | n<<16) & 0x0000ffff0000ffff
	n = (n | n<<8) & 0x00ff00ff00ff00ff
	n = (n | n<<4) & (0xf * ones)
	return n + '0'*ones + lettersIn(n)*letterGap
}

func packRun(slot, text []byte, letterGap uint64) bool {
	for ; len(text) >= 8; slot, text = slot[4:], text[8:] {
		packed, ok := gather(le.Uint64(text), letterGap)
		if !ok {
			return false
		}
		le.PutUint32(slot, packed)
	}
	if len(text) == 0 {
		return true
	}
	word := uint64('0' * ones)
	for i := len(text) - 1; i >= 0; i-- {
		word = word<<8 | uint64(text[i])
	}
	packed, ok := gather(word, letterGap)
	for i := range (len(text) + 1) / 2 {
		slot[i] = byte(packed >> (8 * i))
	}
	return ok
}

// unpackRun writes two characters for each byte, and then perhaps more, up to a multiple of eight.
func unpackRun(text, slots []byte, letterGap uint64) {
	for ; len(slots) >= 4; text, slots = text[8:], slots[4:] {
		le.PutUint64(text, spread(le.Uint32(slots), letterGap))
	}
	if len(slots) > 0 {
		var packed uint32
		for i, b := range slots {
			packed |= uint32(b) << (8 * i)
		}
		le.PutUint64(text, spread(packed, letterGap))
	}
}

// Pack fills the first SlotBytes of slot, and reports whether text has the form. If not,
// they have no particular content.
func (f Form) Pack(slot, text []byte) bool {
	switch {
	case f.kind() == decimal:
		if len(text) > f.Chars() || !packRun(slot, text, 0) {
			return false
		}
		for i := len(text); i < f.Chars(); i++ {
			slot[i/2] = slot[i/2]&(0xf*byte(i%2)) | padding<<(4*(i%2))
		}
		return true
	case len(text) != f.Chars():
		return false
	case f >= lowerUUID:
		return packUUID(slot, (*[uuidChars]byte)(text), f.letterGap())
	}
	return packRun(slot, text, f.letterGap())
}

func packUUID(slot []byte, text *[uuidChars]byte, letterGap uint64) bool {
	if text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return false
	}
	halves := func(low, high []byte) uint64 { return uint64(le.Uint32(low)) | uint64(le.Uint32(high))<<32 }
	for i, word := range [...]uint64{le.Uint64(text[:]), halves(text[9:], text[14:]), halves(text[19:], text[24:]), le.Uint64(text[28:])} {
		packed, ok := gather(word, letterGap)
		if !ok {
			return false
		}
		le.PutUint32(slot[4*i:], packed)
	}
	return true
}

func unpackUUID(text *[uuidChars]byte, slot *[uuidBytes]byte, letterGap uint64) {
	le.PutUint64(text[:], spread(le.Uint32(slot[:]), letterGap))
	for i := range 2 {
		word, groups := spread(le.Uint32(slot[4+4*i:]), letterGap), text[8+10*i:]
		groups[0], groups[5] = '-', '-'
		le.PutUint32(groups[1:], uint32(word))
		le.PutUint32(groups[6:], uint32(word>>32))
	}
	le.PutUint64(text[28:], spread(le.Uint32(slot[12:]), letterGap))
}

// Len returns the length of a slot's text.
func (f Form) Len(slot []byte) int {
	n := f.Chars()
	for f.kind() == decimal && n > 0 && slot[(n-1)/2]>>(4*((n-1)%2))&0xf == padding {
		n--
	}
	return n
}

// Unpack returns a slot's text.
func (f Form) Unpack(room *Room, slot []byte) []byte {
	if f >= lowerUUID {
		unpackUUID((*[uuidChars]byte)(room[:]), (*[uuidBytes]byte)(slot), f.letterGap())
	} else {
		unpackRun(room[:], slot, f.letterGap())
	}
	return room[:f.Len(slot)]
}

// UnpackAll writes Chars bytes for each of a row of slots: its text, and then anything if that
// is shorter. texts must be MaxChars longer than that needs.
func (f Form) UnpackAll(texts, slots []byte) {
	size := f.SlotBytes()
	if f.Chars() == 2*size {
		unpackRun(texts, slots, f.letterGap())
		return
	}
	for ; len(slots) > 0; texts, slots = texts[f.Chars():], slots[size:] {
		f.Unpack((*Room)(texts), slots[:size])
	}
}
