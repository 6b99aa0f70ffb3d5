package shell

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sheafdb/sheaf/internal/resp"
)

// appendJSON shows a reply as one JSON value.
func appendJSON(out []byte, reply resp.Reply) []byte {
	switch reply.Type {
	case '_':
		return append(out, "null"...)
	case '#':
		return strconv.AppendBool(out, reply.Text == "t")
	case '-', '!':
		return append(appendJSONString(append(out, `{"error":`...), reply.Text), '}')
	case ':', ',', '(':
		// JSON has no inf or nan.
		if json.Valid([]byte(reply.Text)) && strings.Trim(reply.Text, "0123456789+-.eE") == "" {
			return append(out, reply.Text...)
		}
	case '*', '~', '>':
		out = append(out, '[')
		for i, item := range reply.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	case '%':
		out = append(out, '{')
		for i := 0; i < len(reply.Items); i += 2 {
			if i > 0 {
				out = append(out, ',')
			}
			name := appendJSON(nil, reply.Items[i])
			if name[0] != '"' {
				name = appendJSONString(nil, string(name))
			}
			out = appendJSON(append(append(out, name...), ':'), reply.Items[i+1])
		}
		return append(out, '}')
	}
	return appendJSONString(out, bareText(reply))
}

// appendJSONString loses no byte, where encoding/json would replace those that are
// not UTF-8: byte 0xNN becomes the lone surrogate \udcNN, which no text can hold.
func appendJSONString(out []byte, text string) []byte {
	const letters, escaped = `"\nrt`, "\"\\\n\r\t"
	out = append(out, '"')
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch at := strings.IndexRune(escaped, r); {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\udc%02x`, text[0])
		case at >= 0:
			out = append(out, '\\', letters[at])
		case unicode.IsControl(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return append(out, '"')
}
