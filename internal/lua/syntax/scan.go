package syntax

import (
	"fmt"
	"strings"

	"github.com/sheafdb/sheaf/internal/lua/number"
)

// A token's kind is its own spelling for a keyword or a symbol, or one of these.
const (
	nameToken   = "<name>"
	numberToken = "<number>"
	stringToken = "<string>"
	endToken    = "<eof>"
)

var keywords = map[string]bool{
	"and": true, "break": true, "do": true, "else": true, "elseif": true, "end": true, "false": true,
	"for": true, "function": true, "if": true, "in": true, "local": true, "nil": true, "not": true,
	"or": true, "repeat": true, "return": true, "then": true, "true": true, "until": true, "while": true,
}

type token struct {
	kind   string
	text   string // a name, or the value of a string
	quoted string // what an error message shows of it
	number float64
}

// A scanner cuts source into tokens. A copy of one can look ahead.
type scanner struct {
	chunk  string
	source string
	at     int
	line   int
	// texts holds one copy of each name and string, so that compiled code does
	// not keep the source alive and equal constants compare by address.
	texts map[string]string
}

func (s *scanner) fail(format string, args ...any) {
	panic(&Error{s.chunk, s.line, fmt.Sprintf(format, args...)})
}

func (s *scanner) failNear(message, near string) {
	if near == "char(0)" {
		s.fail("%s", message)
	}
	near, _, _ = strings.Cut(near, "\x00")
	s.fail("%s near '%s'", message, near)
}

func (s *scanner) intern(text string) string {
	kept, ok := s.texts[text]
	if !ok {
		kept = strings.Clone(text)
		s.texts[kept] = kept
	}
	return kept
}

// peek returns the byte that lies ahead by the given distance, or 0 at the end.
func (s *scanner) peek(ahead int) byte {
	if s.at+ahead < len(s.source) {
		return s.source[s.at+ahead]
	}
	return 0
}

func isDigit(c byte) bool   { return c-'0' < 10 }
func isWord(c byte) bool    { return c == '_' || number.DigitValue(c) < 36 }
func isNewline(c byte) bool { return c == '\n' || c == '\r' }

// newline steps over a line end: CR, LF, or the two in either order.
func (s *scanner) newline() {
	if next := s.peek(1); isNewline(next) && next != s.peek(0) {
		s.at++
	}
	s.at++
	s.line++
}

func (s *scanner) skip(while func(byte) bool) {
	for s.at < len(s.source) && while(s.source[s.at]) {
		s.at++
	}
}

func (s *scanner) scan() token {
	for s.at < len(s.source) {
		switch c := s.peek(0); {
		case isNewline(c):
			s.newline()
		case strings.IndexByte(number.Spaces, c) >= 0:
			s.at++
		case c == '-' && s.peek(1) == '-':
			s.comment()
		case isDigit(c) || c == '.' && isDigit(s.peek(1)):
			return s.numeral()
		case isWord(c):
			return s.word()
		case c == '"' || c == '\'':
			return s.shortString(c)
		case c == '[' && (s.peek(1) == '[' || s.peek(1) == '='):
			return s.longString()
		default:
			return s.symbol()
		}
	}
	return token{kind: endToken, quoted: endToken}
}

func (s *scanner) symbol() token {
	rest, size := s.source[s.at:], 1
	switch c := rest[0]; {
	case strings.HasPrefix(rest, "..."):
		size = 3
	case strings.HasPrefix(rest, ".."), s.peek(1) == '=' && strings.IndexByte("=~<>", c) >= 0:
		size = 2
	case c < ' ' || c == 0x7F:
		s.at++
		return token{kind: rest[:1], quoted: fmt.Sprintf("char(%d)", c)}
	}
	s.at += size
	return token{kind: rest[:size], quoted: rest[:size]}
}

func (s *scanner) word() token {
	start := s.at
	s.skip(isWord)
	word := s.source[start:s.at]
	if keywords[word] {
		return token{kind: word, quoted: word}
	}
	return token{kind: nameToken, text: s.intern(word), quoted: word}
}

func (s *scanner) numeral() token {
	start := s.at
	s.skip(func(c byte) bool { return isDigit(c) || c == '.' })
	if s.peek(0)|0x20 == 'e' && (s.peek(1) == '+' || s.peek(1) == '-') {
		s.at += 2
	}
	s.skip(isWord)
	text := s.source[start:s.at]
	f, ok := number.Parse(text)
	if !ok {
		s.failNear("malformed number", text)
	}
	return token{kind: numberToken, number: f, quoted: text}
}

func (s *scanner) shortString(quote byte) token {
	text := []byte{quote}
	for s.at++; ; {
		switch c := s.peek(0); {
		case s.at == len(s.source):
			s.failNear("unfinished string", endToken)
		case isNewline(c):
			s.failNear("unfinished string", string(text))
		case c == '\\':
			s.at++
			text = s.escape(text)
		case c == quote:
			s.at++
			quoted := string(append(text, quote))
			return token{kind: stringToken, text: s.intern(quoted[1:len(text)]), quoted: quoted}
		default:
			s.at++
			text = append(text, c)
		}
	}
}

// escape appends the byte that is spelled after a backslash.
func (s *scanner) escape(text []byte) []byte {
	c := s.peek(0)
	switch {
	case s.at == len(s.source):
		return text
	case isNewline(c):
		s.newline()
		return append(text, '\n')
	case isDigit(c):
		code := 0
		for end := s.at + 3; s.at < end && isDigit(s.peek(0)); s.at++ {
			code = code*10 + int(s.peek(0)-'0')
		}
		if code > 255 {
			s.failNear("escape sequence too large", string(text))
		}
		return append(text, byte(code))
	}
	s.at++
	if i := strings.IndexByte("abfnrtv", c); i >= 0 {
		c = "\a\b\f\n\r\t\v"[i]
	}
	return append(text, c)
}

// openBracket steps over "[", "[=", "[==" and so on, and over a second "[" if
// there is one, which makes it a long bracket.
func (s *scanner) openBracket() (level string, long bool) {
	s.at++
	start := s.at
	s.skip(func(c byte) bool { return c == '=' })
	level = s.source[start:s.at]
	if long = s.peek(0) == '['; long {
		s.at++
	}
	return level, long
}

// bracketed reads up to the closing bracket, turning every line end into LF.
func (s *scanner) bracketed(level, what string) string {
	if isNewline(s.peek(0)) {
		s.newline()
	}
	closing := "]" + level + "]"
	var text strings.Builder
	for !strings.HasPrefix(s.source[s.at:], closing) {
		switch c := s.peek(0); {
		case s.at == len(s.source):
			s.failNear("unfinished long "+what, endToken)
		case isNewline(c):
			s.newline()
			text.WriteByte('\n')
		default:
			s.at++
			text.WriteByte(c)
		}
	}
	s.at += len(closing)
	return text.String()
}

func (s *scanner) longString() token {
	start := s.at
	level, long := s.openBracket()
	if !long {
		s.failNear("invalid long string delimiter", "["+level)
	}
	text := s.intern(s.bracketed(level, "string"))
	return token{kind: stringToken, text: text, quoted: s.source[start:s.at]}
}

func (s *scanner) comment() {
	s.at += len("--")
	if s.peek(0) == '[' {
		if level, long := s.openBracket(); long {
			s.bracketed(level, "comment")
			return
		}
	}
	s.skip(func(c byte) bool { return !isNewline(c) })
}
