// Package digits holds text that is a number, a hex token or a UUID in half its bytes.
// Whatever it packs comes back byte for byte, leading zeros and letter case included.
//
// Text becomes a slot, whose size its Form decides. Each digit takes four bits, the low
// four of a byte first. Equal texts have equal slots. Slots and forms are stored in files.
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

	kindMask Form = 0xff00
)

const (
	uuidChars = 36
	uuidBytes = 16
	padding   = 0xf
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

// Eight characters are packed at once, as the bytes of a word.
const ones = 0x0101010101010101

// gather packs eight characters, and reports whether all are digits.
func gather(word, letterGap uint64) (packed uint32, ok bool) {
	n := (word&(0xf*ones) + 9*(word>>6&ones)) & (0xf * ones)
	letters := (n + 6*ones) >> 4 & ones
	ok = n+'0'*ones+letters*letterGap == word && (letterGap != 0 || letters == 0)
	n = (n | n>>4) & 0x00ff00ff00ff00ff
	n = (n | n>>8) & 0x0000ffff0000ffff
	return uint32(n | n>>16), ok
}

// A spelling has the two characters of each byte of a slot.
type spelling [256][2]byte

var lowerCase, upperCase = spellingOf("0123456789abcdef"), spellingOf("0123456789ABCDEF")

func spellingOf(alphabet string) (s spelling) {
	for i := range s {
		s[i] = [2]byte{alphabet[i&0xf], alphabet[i>>4]}
	}
	return s
}

func (f Form) spelling() *spelling {
	if kind := f.kind(); kind == upperHex || kind == upperUUID {
		return &upperCase
	}
	return &lowerCase
}

// unpack writes two characters for each byte of slots.
func (s *spelling) unpack(text, slots []byte) {
	i := 0
	for ; i+8 <= len(slots); i += 8 {
		to, from := (*[16]byte)(text[2*i:2*i+16:2*i+16]), (*[8]byte)(slots[i:i+8:i+8])
		s.unpackFour(to[:8], from[:4])
		s.unpackFour(to[8:], from[4:])
	}
	for ; i < len(slots); i++ {
		*(*[2]byte)(text[2*i : 2*i+2 : 2*i+2]) = s[slots[i]]
	}
}

func (s *spelling) unpackFour(to, from []byte) {
	*(*[2]byte)(to), *(*[2]byte)(to[2:]), *(*[2]byte)(to[4:]), *(*[2]byte)(to[6:]) = s[from[0]], s[from[1]], s[from[2]], s[from[3]]
}

func (s *spelling) unpackUUID(text *[uuidChars]byte, slot *[uuidBytes]byte) {
	s.unpackFour(text[:], slot[:])
	for i := range 4 {
		group := text[8+5*i:]
		group[0], *(*[2]byte)(group[1:]), *(*[2]byte)(group[3:]) = '-', s[slot[4+2*i]], s[slot[5+2*i]]
	}
	s.unpackFour(text[28:], slot[12:])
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

// Valid reports whether f is a form, and slots a row of just what Pack could have made.
func (f Form) Valid(slots []byte) bool {
	kind, chars, size := f.kind(), f.Chars(), f.SlotBytes()
	if kind < decimal || kind > upperUUID || chars == 0 || chars > MaxChars || len(slots)%size != 0 {
		return false
	}
	switch {
	case kind >= lowerUUID:
		return chars == uuidChars
	case kind == decimal:
		return chars%2 == 0 && validDecimals(slots, size)
	}
	for end := size; chars%2 != 0 && end <= len(slots); end += size {
		if slots[end-1]>>4 != 0 {
			return false
		}
	}
	return true
}

// validDecimals reports whether each slot is digits and then only padding.
func validDecimals(slots []byte, size int) bool {
	pastNine := func(word uint64) bool { return word&(word<<1|word<<2)&(0x88*ones) != 0 }
	i := 0
	for i+8 <= len(slots) && !pastNine(le.Uint64(slots[i:])) {
		i += 8
	}
	for ; i < len(slots); i++ {
		if !pastNine(uint64(slots[i])) {
			continue
		}
		low, high := slots[i]&0xf, slots[i]>>4
		if high != padding || low > 9 && low != padding || (i+1)%size != 0 && slots[i+1] != padding<<4|padding {
			return false
		}
	}
	return true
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
		f.spelling().unpackUUID((*[uuidChars]byte)(room[:]), (*[uuidBytes]byte)(slot))
	} else {
		f.spelling().unpack(room[:], slot)
	}
	return room[:f.Len(slot)]
}

// UnpackAll writes Chars bytes for each of a row of slots: its text, and then anything if that
// is shorter. texts must be MaxChars longer than that needs.
func (f Form) UnpackAll(texts, slots []byte) {
	size := f.SlotBytes()
	if f.Chars() == 2*size {
		f.spelling().unpack(texts, slots)
		return
	}
	for ; len(slots) > 0; texts, slots = texts[f.Chars():], slots[size:] {
		f.Unpack((*Room)(texts), slots[:size])
	}
}
