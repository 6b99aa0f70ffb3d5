package stdlib

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/number"
)

// A directive is one conversion of C's printf.
type directive struct {
	flags     string
	width     int
	precision int // -1 if not given
	verb      byte
}

func (d directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func format(s *lua.State) int {
	template, out := s.CheckString(1), s.NewBuffer()
	for arg := 2; ; {
		plain, rest, found := strings.Cut(template, "%")
		if out.Add(plain); !found {
			return s.Return(out.Finish())
		}
		if template, found = strings.CutPrefix(rest, "%"); found {
			out.AddBytes('%')
			continue
		}
		if arg > s.ArgCount() {
			s.ArgError(arg, "no value")
		}
		var d directive
		d, template = parseDirective(s, rest)
		d.apply(s, out, arg)
		arg++
	}
}

func parseDirective(s *lua.State, text string) (d directive, rest string) {
	const flags = "-+ #0"
	rest = strings.TrimLeft(text, flags)
	if d.flags = text[:len(text)-len(rest)]; len(d.flags) > len(flags) {
		s.Errorf("invalid format (repeated flags)")
	}
	d.width, rest = parseWidth(s, rest)
	if d.precision = -1; strings.HasPrefix(rest, ".") {
		d.precision, rest = parseWidth(s, rest[1:])
	}
	if rest != "" {
		d.verb, rest = rest[0], rest[1:]
	}
	return d, rest
}

func parseWidth(s *lua.State, text string) (width int, rest string) {
	for digits := 0; text != "" && text[0]-'0' < 10; digits++ {
		if digits == 2 {
			s.Errorf("invalid format (width or precision too long)")
		}
		width, text = width*10+int(text[0]-'0'), text[1:]
	}
	return width, text
}

func (d directive) apply(s *lua.State, out lua.Buffer, arg int) {
	room := make([]byte, 0, 64)
	switch d.verb {
	case 'd', 'i':
		n := s.CheckInt64(arg)
		magnitude := uint64(n)
		if n < 0 {
			magnitude = -magnitude
		}
		d.pad(out, d.sign(n < 0), d.digits(room, magnitude, 10), d.precision < 0)
	case 'o', 'u', 'x', 'X':
		d.unsigned(out, room, number.Uint(s.CheckNumber(arg)))
	case 'e', 'E', 'f', 'g', 'G':
		d.float(out, room, s.CheckNumber(arg))
	case 'c':
		start := len(out.Bytes())
		d.pad(out, "", append(room, byte(s.CheckInt(arg))), false)
		if zero := bytes.IndexByte(out.Bytes()[start:], 0); zero >= 0 {
			out.Truncate(start + zero)
		}
	case 's':
		d.text(out, room, s.CheckString(arg))
	case 'q':
		quote(out, s.CheckString(arg))
	default:
		s.Errorf("invalid option '%%%s' to 'format'", beforeZero(string([]byte{d.verb})))
	}
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

// pad writes a prefix and a body in the directive's width.
func (d directive) pad(out lua.Buffer, prefix string, body []byte, zerosAllowed bool) {
	var before, zeros, after int
	switch spare := d.width - len(prefix) - len(body); {
	case d.has('-'):
		after = spare
	case d.has('0') && zerosAllowed:
		zeros = spare
	default:
		before = spare
	}
	fill(out, ' ', before)
	out.Add(prefix)
	fill(out, '0', zeros)
	out.AddBytes(body...)
	fill(out, ' ', after)
}

func fill(out lua.Buffer, c byte, count int) {
	for range count {
		out.AddBytes(c)
	}
}

// digits prints n with at least as many digits as the precision asks for.
func (d directive) digits(room []byte, n uint64, base int) []byte {
	if n == 0 && d.precision == 0 {
		return room
	}
	digits := strconv.AppendUint(room, n, base)
	if missing := d.precision - len(digits); missing > 0 {
		return append(bytes.Repeat([]byte{'0'}, missing), digits...)
	}
	return digits
}

func (d directive) unsigned(out lua.Buffer, room []byte, n uint64) {
	base, prefix := 16, ""
	switch d.verb {
	case 'o':
		base = 8
	case 'u':
		base = 10
	}
	digits := d.digits(room, n, base)
	if d.verb == 'X' {
		digits = bytes.ToUpper(digits)
	}
	switch {
	case !d.has('#'):
	case base == 16 && n != 0:
		prefix = "0" + string(rune(d.verb))
	case base == 8 && !bytes.HasPrefix(digits, []byte("0")):
		prefix = "0"
	}
	d.pad(out, prefix, digits, d.precision < 0)
}

func (d directive) float(out lua.Buffer, room []byte, f float64) {
	verb, precision := d.verb|0x20, d.precision
	if precision < 0 {
		precision = 6
	}
	keepZeros := d.has('#') && number.Finite(f)
	if verb == 'g' && keepZeros {
		verb, precision = 'e', max(precision, 1)-1
		_, text, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision, 64), "e")
		if exponent, _ := strconv.Atoi(text); exponent >= -4 && exponent <= precision {
			verb, precision = 'f', precision-exponent
		}
	}
	body, negative := bytes.CutPrefix(number.AppendFloat(room, f, verb, precision), []byte("-"))
	if keepZeros && precision == 0 {
		if body = append(body, '.'); verb == 'e' {
			copy(body[2:], body[1:])
			body[1] = '.'
		}
	}
	if d.verb < 'a' {
		body = bytes.ToUpper(body)
	}
	d.pad(out, d.sign(negative), body, number.Finite(f))
}

// text follows Lua, which copies a long string whole but has C print a short one.
func (d directive) text(out lua.Buffer, room []byte, text string) {
	const longBytes = 100
	if d.precision < 0 && len(text) >= longBytes {
		out.Add(text)
		return
	}
	if d.precision >= 0 {
		text = text[:min(len(text), d.precision)]
	}
	d.pad(out, "", append(room, beforeZero(text)...), false)
}

func quote(out lua.Buffer, text string) {
	out.AddBytes('"')
	for i := range len(text) {
		switch c := text[i]; c {
		case '"', '\\', '\n':
			out.AddBytes('\\', c)
		case '\r':
			out.Add(`\r`)
		case 0:
			out.Add(`\000`)
		default:
			out.AddBytes(c)
		}
	}
	out.AddBytes('"')
}
