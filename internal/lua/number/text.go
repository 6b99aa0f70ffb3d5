// Package number reads, prints and computes Lua's numbers the way a C library
// does, where Go's own routines would give a script a different answer.
package number

import (
	"math"
	"strconv"
	"strings"
)

// Spaces holds the bytes that may surround a numeral.
const Spaces = " \t\n\v\f\r"

// Digits is how many significant digits tostring prints.
const Digits = 14

// quietNaN has no sign and no payload.
var quietNaN = math.Float64frombits(0x7FF8 << 48)

// Parse converts a whole string as tonumber does. As in C, a zero byte ends it.
func Parse(s string) (float64, bool) {
	f, n := Prefix(s)
	if n == len(s) {
		return f, n > 0
	}
	s = strings.TrimLeft(s, Spaces)
	if f, n = Prefix(s); n == 0 {
		return 0, false
	}
	rest := strings.TrimLeft(s[n:], Spaces)
	return f, rest == "" || rest[0] == 0
}

// Prefix reads the longest numeral that starts s: decimal, hexadecimal, inf or
// nan, with an optional sign. It returns the bytes used, 0 if there is none.
func Prefix(s string) (f float64, n int) {
	if s == "" || s[0] != '-' && s[0] != '+' {
		return unsignedPrefix(s)
	}
	if f, n = unsignedPrefix(s[1:]); n == 0 {
		return 0, 0
	}
	if s[0] == '-' {
		f = -f
	}
	return f, n + 1
}

func unsignedPrefix(s string) (float64, int) {
	const exactDigits = 15
	n, whole := 0, int64(0)
	for ; n < len(s) && n < exactDigits && DigitValue(s[n]) < 10; n++ {
		whole = whole*10 + int64(s[n]-'0')
	}
	if n > 0 && (n == len(s) || DigitValue(s[n]) == noDigit && s[n] != '.') {
		return float64(whole), n
	}
	switch {
	case hasPrefixFold(s, "0x"):
		if n, scaled := span(s[2:], 16, 'p'); n > 0 {
			text := s[:2+n]
			if !scaled {
				text += "p0"
			}
			f, _ := strconv.ParseFloat(text, 64) // out of range gives infinity
			return f, 2 + n
		}
	case hasPrefixFold(s, "infinity"):
		return math.Inf(1), len("infinity")
	case hasPrefixFold(s, "inf"):
		return math.Inf(1), len("inf")
	case hasPrefixFold(s, "nan"):
		return quietNaN, len("nan")
	}
	if n, _ = span(s, 10, 'e'); n == 0 {
		return 0, 0
	}
	f, _ := strconv.ParseFloat(s[:n], 64)
	return f, n
}

// span measures digits with an optional point and an optional exponent.
func span(s string, base int, exponentLetter byte) (n int, hasExponent bool) {
	n = skipDigits(s, 0, base)
	if n < len(s) && s[n] == '.' {
		if n = skipDigits(s, n+1, base); n == 1 {
			return 0, false
		}
	}
	if n == 0 || n == len(s) || s[n]|0x20 != exponentLetter {
		return n, false
	}
	first := n + 1
	if first < len(s) && (s[first] == '+' || s[first] == '-') {
		first++
	}
	if end := skipDigits(s, first, 10); end > first {
		return end, true
	}
	return n, false
}

func skipDigits(s string, at, base int) int {
	for at < len(s) && DigitValue(s[at]) < base {
		at++
	}
	return at
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

const noDigit = 36

// DigitValue returns what c stands for in base 36, or 36 if it is no digit.
func DigitValue(c byte) int {
	switch {
	case c-'0' < 10:
		return int(c - '0')
	case c|0x20-'a' < 26:
		return int(c|0x20-'a') + 10
	}
	return noDigit
}

// Append prints f as tostring does.
func Append(dst []byte, f float64) []byte {
	if i := int64(f); float64(i) == f && i != 0 && -1e14 < i && i < 1e14 {
		return strconv.AppendInt(dst, i, 10)
	}
	return AppendFloat(dst, f, 'g', Digits)
}

// AppendFloat is strconv.AppendFloat with C's spelling of inf and nan.
func AppendFloat(dst []byte, f float64, verb byte, precision int) []byte {
	if Finite(f) {
		return strconv.AppendFloat(dst, f, verb, precision, 64)
	}
	if math.Signbit(f) {
		dst = append(dst, '-')
	}
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	return append(dst, "inf"...)
}

// Finite reports whether f is neither infinite nor NaN.
func Finite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

// Int truncates f. Anything outside int64 becomes its minimum, which is what
// Redis gives on x86; Go leaves that case to the processor.
func Int(f float64) int64 {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// Uint truncates f to 64 bits, wrapping a negative number around.
func Uint(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(Int(f-(1<<63))) ^ 1<<63
	}
	return uint64(Int(f))
}
