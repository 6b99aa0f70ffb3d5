package digits

// MaxPrefixBytes is the longest prefix of a Pattern.
const MaxPrefixBytes = 48

// A Pattern is texts that are one prefix, followed by text of one form.
type Pattern struct {
	Prefix []byte
	Form   Form
}

// Pack is Form.Pack for a text with the prefix.
func (p Pattern) Pack(slot, text []byte) bool {
	n := len(p.Prefix)
	return len(text) >= n && string(text[:n]) == string(p.Prefix) && p.Form.Pack(slot, text[n:])
}

// Include reports whether text fits the pattern, which it widens for a longer number.
func (p *Pattern) Include(text []byte) bool {
	if chars := len(text) - len(p.Prefix); p.Form.kind() == decimal && chars > p.Form.Chars() && chars <= MaxChars {
		p.Form = decimal | Form(chars+chars%2)
	}
	var slot [MaxChars / 2]byte
	return p.Pack(slot[:], text)
}

// The kinds that Guess tries, likeliest first.
var guesses = [...]Form{lowerUUID, upperUUID, decimal, lowerHex, upperHex}

// Guesses returns how many guesses are worth making about text.
func Guesses(text []byte) int {
	if len(text) == 0 || !isDigit(text[len(text)-1], 'a') && !isDigit(text[len(text)-1], 'A') {
		return 0
	}
	return len(guesses)
}

// Guess returns a pattern that text fits and others like it might, if guess number i finds
// one. Its prefix is a slice of text.
func Guess(text []byte, i int) (p Pattern, ok bool) {
	kind, chars := guesses[i], uuidChars
	if kind < lowerUUID {
		chars = tailChars(text, kind)
	}
	start := len(text) - chars
	if chars == 0 || start < 0 || start > MaxPrefixBytes {
		return p, false
	}
	if p = (Pattern{text[:start], kind}); kind != decimal {
		p.Form |= Form(chars)
	}
	ok = p.Include(text)
	return p, ok
}

// isDigit takes the letter for ten, or 0 for decimal.
func isDigit(c, ten byte) bool { return c-'0' <= 9 || ten != 0 && c-ten <= 5 }

// tailChars returns how many digits of a kind end text, up to MaxChars.
func tailChars(text []byte, kind Form) (n int) {
	var ten byte
	if gap := kind.letterGap(); gap != 0 {
		ten = byte(':' + gap)
	}
	for n < min(len(text), MaxChars) && isDigit(text[len(text)-1-n], ten) {
		n++
	}
	return n
}
