package resp

import (
	"bytes"
	"math"
	"strconv"
)

// ParseInt reads an integer as strictly as Redis does: only the one spelling
// that printing it would give.
func ParseInt(text []byte) (n int64, ok bool) {
	digits := text
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > 19 || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var magnitude uint64
	for _, digit := range digits {
		if digit -= '0'; digit > 9 {
			return 0, false
		}
		magnitude = magnitude*10 + uint64(digit)
	}
	if negative {
		return -int64(magnitude), magnitude <= 1<<63
	}
	return int64(magnitude), magnitude < 1<<63
}

// ParseFloat reads a float as Redis does. Infinities are allowed if spelled out;
// NaN and numbers too large or too small to hold are not.
func ParseFloat(text []byte) (f float64, ok bool) {
	if n, ok := ParseInt(text); ok {
		return float64(n), true
	}
	if bytes.IndexByte(text, '_') >= 0 {
		return 0, false
	}
	spelling, exponentLetters := string(text), "eE"
	if bytes.ContainsAny(text, "xX") {
		if exponentLetters = "pP"; !bytes.ContainsAny(text, exponentLetters) {
			spelling += "p0" // C lets a hexadecimal float go without an exponent
		}
	}
	f, err := strconv.ParseFloat(spelling, 64)
	if err != nil || math.IsNaN(f) {
		return 0, false
	}
	if end := bytes.IndexAny(text, exponentLetters); f == 0 && end >= 0 {
		return f, !bytes.ContainsAny(text[:end], "123456789")
	}
	return f, true
}

// AppendFloat appends f as Redis prints a score: the fewest digits that read
// back exactly, with an exponent only where plain digits would be mostly zeros.
func AppendFloat(out []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(out, "nan"...)
	case math.IsInf(f, 1):
		return append(out, "inf"...)
	case math.IsInf(f, -1):
		return append(out, "-inf"...)
	case f == 0 && math.Signbit(f):
		return append(out, "-0"...)
	case math.Abs(f) <= 1<<62 && f == math.Trunc(f):
		return strconv.AppendInt(out, int64(f), 10)
	}
	var scratch [32]byte
	scientific := strconv.AppendFloat(scratch[:0], f, 'e', -1, 64)
	mantissa, exponentText, _ := bytes.Cut(scientific, []byte("e"))
	exponent, _ := strconv.Atoi(string(exponentText))
	digits := max(len(bytes.TrimPrefix(mantissa, []byte("-")))-1, 1)
	lastDigit := exponent - digits + 1 // the power of ten of the last digit
	magnitude := max(exponent, -exponent)
	if lastDigit >= 0 && magnitude < digits+7 || lastDigit < 0 && (lastDigit > -7 || magnitude < 4) {
		return strconv.AppendFloat(out, f, 'f', -1, 64)
	}
	out = append(append(out, mantissa...), 'e', exponentText[0])
	return strconv.AppendInt(out, int64(magnitude), 10)
}
