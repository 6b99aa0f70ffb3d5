package cjson

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/number"
)

// A token's kind is the name that an error message gives it. For text that is no
// token, that is the description of the fault.
const (
	objectBegin = "T_OBJ_BEGIN"
	objectEnd   = "T_OBJ_END"
	arrayBegin  = "T_ARR_BEGIN"
	arrayEnd    = "T_ARR_END"
	colon       = "T_COLON"
	comma       = "T_COMMA"
	end         = "T_END"
	stringToken = "T_STRING"
)

var punctuation = [256]string{
	'{': objectBegin, '}': objectEnd, '[': arrayBegin, ']': arrayEnd, ':': colon, ',': comma, 0: end,
}

type decoder struct {
	*settings
	s    *lua.State
	text string
	at   int

	// The current token. Only a string, a number or a keyword has a scalar.
	kind   string
	start  int
	scalar lua.Value
}

func (m *module) decode(s *lua.State) int {
	checkOneArgument(s)
	d := decoder{settings: &m.settings, s: s, text: s.CheckString(1)}
	if len(d.text) >= 2 && (d.text[0] == 0 || d.text[1] == 0) {
		s.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	d.advance()
	v := d.value(0)
	d.require(end, "the end")
	return s.Return(v)
}

func (d *decoder) require(kind, expected string) {
	if d.kind != kind {
		d.reject(expected)
	}
}

func (d *decoder) reject(expected string) {
	d.s.Errorf("Expected %s but found %s at character %d", expected, d.kind, d.start+1)
}

// value reads the value that starts with the current token, and moves past it.
func (d *decoder) value(depth int) lua.Value {
	v := d.scalar
	if d.kind == objectBegin || d.kind == arrayBegin {
		if depth++; depth > min(d.decodeDepth, MaxDepth) {
			d.s.Errorf("Found too many nested data structures (%d) at character %d", depth, d.at)
		}
		d.s.Poll()
		if d.kind == objectBegin {
			v = d.object(depth).Value()
		} else {
			v = d.array(depth).Value()
		}
	} else if v.IsNil() {
		d.reject("value")
	}
	d.advance()
	return v
}

func (d *decoder) object(depth int) *lua.Table {
	t := d.s.NewTable(0, 0)
	if d.advance(); d.kind == objectEnd {
		return t
	}
	for {
		d.require(stringToken, "object key string")
		key := d.scalar
		d.advance()
		d.require(colon, "colon")
		d.advance()
		if d.s.RawSet(t, key, d.value(depth)); d.kind == objectEnd {
			return t
		}
		d.require(comma, "comma or object end")
		d.advance()
	}
}

func (d *decoder) array(depth int) *lua.Table {
	t := d.s.NewTable(0, 0)
	if d.markArrays == 1 {
		meta := d.s.NewTable(0, 1)
		d.s.SetField(meta, arrayMark, lua.True)
		d.s.SetMetatable(t, meta)
	}
	if d.advance(); d.kind == arrayEnd {
		return t
	}
	for i := 1; ; i++ {
		if d.s.SetAt(t, i, d.value(depth)); d.kind == arrayEnd {
			return t
		}
		d.require(comma, "comma or array end")
		d.advance()
	}
}

// peek returns 0 at the end of the text.
func (d *decoder) peek() byte {
	if d.at < len(d.text) {
		return d.text[d.at]
	}
	return 0
}

func (d *decoder) accept(word string) bool {
	ok := strings.HasPrefix(d.text[d.at:], word)
	if ok {
		d.at += len(word)
	}
	return ok
}

func (d *decoder) advance() {
	c := d.peek()
	for ; c == ' ' || c == '\n' || c == '\t' || c == '\r'; c = d.peek() {
		d.at++
	}
	d.kind, d.start, d.scalar = punctuation[c], d.at, lua.Nil
	switch {
	case c == 0:
	case d.kind != "":
		d.at++
	case c == '"':
		d.quoted()
	case d.accept("true"), d.accept("false"):
		d.kind, d.scalar = "T_BOOLEAN", lua.Bool(c == 't')
	case d.accept("null"):
		d.kind, d.scalar = "T_NULL", lua.Null
	default:
		d.numeral(c)
	}
}

func (d *decoder) numeral(first byte) {
	rest := d.text[d.at:]
	f, size := number.Prefix(rest)
	proper := first == '-' || first-'0' < 10
	switch {
	case !proper && (d.decodeInvalid == 0 || first == '.' || size == 0 && first != '+'):
		d.kind = "invalid token"
	case size == 0 || d.decodeInvalid == 0 && !standard(rest):
		d.kind = "invalid number"
	default:
		d.kind, d.scalar = "T_NUMBER", lua.Number(f)
		d.at += size
	}
}

// standard reports whether a numeral is free of inf, nan, hex and leading zeros.
func standard(numeral string) bool {
	numeral = strings.TrimPrefix(numeral, "-")
	if len(numeral) > 1 && numeral[0] == '0' {
		return numeral[1]|0x20 != 'x' && numeral[1]-'0' >= 10
	}
	return numeral[0] <= '9'
}

// plain moves past the bytes that stand for themselves in a string, and returns them.
func (d *decoder) plain() string {
	start := d.at
	for c := d.peek(); c != '"' && c != '\\' && c != 0; c = d.peek() {
		d.at++
	}
	return d.text[start:d.at]
}

func (d *decoder) quoted() {
	start := d.at
	d.at++
	text := d.plain()
	if d.accept(`"`) {
		d.kind, d.scalar = stringToken, d.s.NewString(text)
		return
	}
	out := d.s.NewBuffer()
	for out.Add(text); !d.accept(`"`); out.Add(d.plain()) {
		d.start = d.at
		if d.kind = d.escape(out); d.kind != "" {
			return // the error that follows discards the buffer
		}
	}
	d.kind, d.scalar, d.start = stringToken, out.Finish(), start
}

// escape reads one escape, or says what is wrong with the string.
func (d *decoder) escape(out lua.Buffer) (fault string) {
	if strings.HasPrefix(d.text[d.at:], `\u`) {
		r := d.codeUnit()
		if utf16.IsSurrogate(r) {
			if r = utf16.DecodeRune(r, d.codeUnit()); r == utf8.RuneError {
				r = -1
			}
		}
		if r < 0 {
			return "invalid unicode escape code"
		}
		out.Add(string(r))
		return ""
	}
	if !d.accept(`\`) {
		return "unexpected end of string"
	}
	i := strings.IndexByte(escapeLetters, d.peek())
	if i < 0 {
		return "invalid escape code"
	}
	d.at++
	out.AddBytes(escapedBytes[i])
	return ""
}

// codeUnit reads \uXXXX, or returns -1.
func (d *decoder) codeUnit() rune {
	const digits = 4
	if !d.accept(`\u`) || len(d.text)-d.at < digits {
		return -1
	}
	unit, err := strconv.ParseUint(d.text[d.at:][:digits], 16, 16)
	if err != nil {
		return -1
	}
	d.at += digits
	return rune(unit)
}
