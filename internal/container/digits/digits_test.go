package digits

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// anyText returns a text of some form, often with one byte changed to any other.
func anyText(r *rand.Rand) []byte {
	alphabet := []string{"0123456789", "09", "0123456789abcdef", "0123456789ABCDEF"}[r.IntN(4)]
	text := make([]byte, []int{r.IntN(12), r.IntN(70), 8 * r.IntN(10), uuidChars}[r.IntN(4)])
	for i := range text {
		if text[i] = alphabet[r.IntN(len(alphabet))]; len(text) == uuidChars && i >= 8 && i <= 23 && i%5 == 3 {
			text[i] = '-'
		}
	}
	text = append([]byte([]string{"", "", "post:", "id", "\xff", "\xf5", strings.Repeat("p", 47+r.IntN(3))}[r.IntN(7)]), text...)
	if len(text) > 0 && r.IntN(2) == 0 {
		text[r.IntN(len(text))] = byte(r.Uint32())
	}
	return text
}

func TestPackTakesExactlyItsFormAndGivesItBack(t *testing.T) {
	grammars := map[Form]*regexp.Regexp{
		decimal:   regexp.MustCompile(`^[0-9]*$`),
		lowerHex:  regexp.MustCompile(`^[0-9a-f]*$`),
		upperHex:  regexp.MustCompile(`^[0-9A-F]*$`),
		lowerUUID: regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`),
		upperUUID: regexp.MustCompile(`^[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}$`),
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text, spare := anyText(r), r.IntN(3)
		for kind, grammar := range grammars {
			chars := min(max(len(text), 1), MaxChars)
			if kind == decimal {
				chars = min(chars+chars%2+2*spare, MaxChars)
			} else if kind >= lowerUUID {
				chars = uuidChars
			}
			f := kind | Form(chars)
			slot, dirty := make([]byte, f.SlotBytes()), bytes.Repeat([]byte{0xa5}, f.SlotBytes())
			fits := grammar.Match(text) && (len(text) == chars || kind == decimal && len(text) < chars)
			if f.Pack(slot, text) != fits {
				t.Fatalf("form %#x is wrong about %q", f, text)
			}
			if !fits {
				continue
			}
			f.Pack(dirty, text)
			row := make([]byte, 3*chars+MaxChars)
			f.UnpackAll(row, bytes.Repeat(slot, 3))
			if got := f.Unpack(new(Room), slot); !bytes.Equal(got, text) || !bytes.Equal(slot, dirty) || !bytes.HasPrefix(row[2*chars:], text) {
				t.Fatalf("form %#x made %x and %x of %q, and gave back %q and %q", f, slot, dirty, text, got, row)
			}
		}
	}
}

func TestValidSlotsAreThoseThatPackMakes(t *testing.T) {
	for _, f := range []Form{decimal | 4, lowerHex | 3, upperHex | 4} {
		for n := range 1 << 16 {
			slot, again := le.AppendUint16(nil, uint16(n)), make([]byte, 2)
			want := f.Pack(again, f.Unpack(new(Room), slot)) && bytes.Equal(slot, again)
			if f.Valid(append(slot, 0, 0)) != want || f.Valid(append([]byte{0, 0}, slot...)) != want {
				t.Fatalf("form %#x is wrong about %x", f, slot)
			}
		}
	}
	for _, f := range []Form{0, 8, decimal, decimal | 7, lowerHex | 66, lowerUUID | 32, upperUUID + decimal | uuidChars} {
		if f.Valid(nil) {
			t.Errorf("%#x is taken for a form", f)
		}
	}
}

func TestEveryTextHasAKeyOfItsOwn(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var keyRoom, textRoom [KeyRoomBytes]byte
	for range 100_000 {
		text := anyText(r)
		for range 2 { // a key is a text too
			key := Key(&keyRoom, text)
			if got := Text(&textRoom, key); !bytes.Equal(got, text) || !MayDiffer(text) && !bytes.Equal(key, text) {
				t.Fatalf("%q has the key %q, which stands for %q", text, key, got)
			}
			text = bytes.Clone(key)
		}
	}
}

func TestGuesses(t *testing.T) {
	for text, want := range map[string]Pattern{
		"post:1234567": {[]byte("post:"), decimal | 8},
		"id007":        {[]byte("id"), decimal | 4},
		"sha:00ff0a":   {[]byte("sha:"), lowerHex | 6},
		"job-123E4567-E89B-12D3-A456-426614174000": {[]byte("job-"), upperUUID | uuidChars},
		"text": {},
		"":     {},
	} {
		var got Pattern
		for i := range Guesses([]byte(text)) {
			if p, ok := Guess([]byte(text), i); ok {
				got = p
				break
			}
		}
		if got.Form != want.Form || !bytes.Equal(got.Prefix, want.Prefix) {
			t.Errorf("%q: got %q and %#x", text, got.Prefix, got.Form)
		}
	}
}
