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

// Guesses yields the patterns that text fits and others like it might, likeliest first. Their
// prefixes are slices of text.
func Guesses(text []byte, yield func(Pattern) (more bool)) {
	if len(text) == 0 || !isDigit(text[len(text)-1], 'a') && !isDigit(text[len(text)-1], 'A') {
		return
	}
	for _, kind := range [...]Form{lowerUUID, upperUUID, decimal, lowerHex, upperHex} {
		chars := uuidChars
		if kind < lowerUUID {
			chars = tailChars(text, kind)
		}
		if start := len(text) - chars; chars > 0 && start >= 0 && start <= MaxPrefixBytes {
			p := Pattern{text[:start], kind}
			if kind != decimal {
				p.Form |= Form(chars)
			}
			if p.Include(text) && !yield(p) {
				return
			}
		}
	}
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
