package resp

import (
	"fmt"
	"strconv"
	"strings"
)

// SplitLine splits a line into words as Redis does for inline commands, its
// configuration file and its shell. Double quotes allow the escapes \n, \r, \t,
// \b, \a and \xHH; single quotes allow only \'. ok is false if a quote is left
// open, or closed in the middle of a word.
func SplitLine(line []byte) (words [][]byte, ok bool) {
	for at := 0; ; {
		for at < len(line) && isSpace(line[at]) {
			at++
		}
		if at == len(line) {
			return words, true
		}
		word := []byte{}
		for at < len(line) && !isSpace(line[at]) {
			if line[at] != '"' && line[at] != '\'' {
				word = append(word, line[at])
				at++
				continue
			}
			if word, at = appendQuoted(word, line, at); at < 0 || at < len(line) && !isSpace(line[at]) {
				return nil, false
			}
		}
		words = append(words, word)
	}
}

const escapeLetters, escapedBytes = "nrtba", "\n\r\t\b\a"

// appendQuoted decodes the quotation that opens at line[at]. It returns the
// offset after the closing quote, or -1 if there is none.
func appendQuoted(word, line []byte, at int) ([]byte, int) {
	quote := line[at]
	for at++; at < len(line); at++ {
		b := line[at]
		if b == quote {
			return word, at + 1
		}
		if b == '\\' && at+1 < len(line) && (quote == '"' || line[at+1] == quote) {
			at++
			b = line[at]
			if i := strings.IndexByte(escapeLetters, b); i >= 0 {
				b = escapedBytes[i]
			} else if b == 'x' && at+2 < len(line) {
				if code, err := strconv.ParseUint(string(line[at+1:at+3]), 16, 8); err == nil {
					b, at = byte(code), at+2
				}
			}
		}
		word = append(word, b)
	}
	return nil, -1
}

func isSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' }

// AppendQuoted appends word in double quotes, in printable ASCII that SplitLine
// reads back.
func AppendQuoted(out, word []byte) []byte {
	out = append(out, '"')
	for _, b := range word {
		switch i := strings.IndexByte(escapedBytes, b); {
		case i >= 0:
			out = append(out, '\\', escapeLetters[i])
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b < ' ' || b > '~':
			out = fmt.Appendf(out, `\x%02x`, b)
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}
