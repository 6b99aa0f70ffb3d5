package digits

// A key stands for one text, and no other text has that key. Most texts are their own. One
// that ends in a UUID, or in 16 to 64 hex digits, has a shorter one:
//
//	tag | prefix | slot
//
// The tag tells the form. Tags are bytes that UTF-8 never uses, and a text that starts with one of
// those itself gets escapeTag before it.
const (
	firstTag  = 0xf5
	escapeTag = 0xff

	// KeyRoomBytes is enough for any key that is shorter than its text, and for that text.
	KeyRoomBytes = MaxPrefixBytes + MaxChars
)

// tagForms has the form of each tag, longest first.
var tagForms = [escapeTag - firstTag]Form{
	lowerUUID | uuidChars, upperUUID | uuidChars,
	lowerHex | 64, upperHex | 64, lowerHex | 40, lowerHex | 32, upperHex | 32, lowerHex | 24, lowerHex | 16, upperHex | 16,
}

const minKeyedChars = 16

// MayDiffer is a quick test that is false for nearly all texts that are their own keys, and for no other.
func MayDiffer(text []byte) bool {
	if len(text) < minKeyedChars {
		return len(text) > 0 && text[0] >= firstTag
	}
	// Letters have bit 6, and those after "g" or "G" have bit 4 or 3 as well.
	tail := le.Uint64(text[len(text)-8:])
	return text[0] >= firstTag || tail>>6&(tail>>4|tail>>3)&ones == 0
}

// Key returns the key of text, which is text itself or is built in room.
func Key(room *[KeyRoomBytes]byte, text []byte) []byte {
	for i, form := range &tagForms {
		if start := len(text) - form.Chars(); start >= 0 && start <= MaxPrefixBytes && form.Pack(room[1+start:], text[start:]) {
			room[0] = firstTag + byte(i)
			return room[:1+copy(room[1:], text[:start])+form.SlotBytes()]
		}
	}
	if len(text) > 0 && text[0] >= firstTag {
		return append(append(room[:0], escapeTag), text...)
	}
	return text
}

// IsText reports that a key is its own text.
func IsText(key []byte) bool { return len(key) == 0 || key[0] < firstTag }

// Text undoes Key. It returns part of key, or of room.
func Text(room *[KeyRoomBytes]byte, key []byte) []byte {
	switch {
	case IsText(key):
		return key
	case key[0] == escapeTag:
		return key[1:]
	}
	form := tagForms[key[0]-firstTag]
	start := copy(room[:], key[1:len(key)-form.SlotBytes()])
	form.Unpack((*Room)(room[start:]), key[1+start:])
	return room[:start+form.Chars()]
}
