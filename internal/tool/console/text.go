package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxShownBytes is how much of a name a table gets, and cellBytes how much of an element.
	maxShownBytes, cellBytes = 200, 4 << 10
	// pieceBytes is how much of a string or an element is shown at a time.
	pieceBytes = 256 << 10
	// maxJSONDepth bounds indentation, which could otherwise grow as the square of the text.
	maxJSONDepth = 32
	cutMark      = "…"
)

// shown returns users' bytes as text that cannot be mistaken for anything else:
// what is not printable is escaped, and so is the backslash.
func shown[T string | []byte](raw T) string {
	text := escaped(string(raw[:boundary(raw, maxShownBytes)]))
	if len(raw) > maxShownBytes {
		text += cutMark
	}
	return text
}

func escaped(raw string) string {
	quoted := strconv.Quote(raw)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// boundary returns at or, if that would split a character, the end of the character.
func boundary[T string | []byte](raw T, at int) int {
	at = min(at, len(raw))
	for end := at; end < at+utf8.UTFMax; end++ {
		if end == len(raw) || utf8.RuneStart(raw[end]) {
			return end
		}
	}
	return at
}

// unescape reads what was typed or pasted into a search, where the escapes of escaped stand
// for their bytes. It returns that as a glob pattern and as a plain name. wild says that the
// pattern could match other names. A name that shown has cut stands for all that start so.
func unescape(text string) (pattern, name []byte, wild bool) {
	for text != "" {
		if text[0] != '\\' || len(text) == 1 {
			wild = wild || strings.IndexByte("*?[", text[0]) >= 0
			pattern, name, text = append(pattern, text[0]), append(name, text[0]), text[1:]
			continue
		}
		char, multibyte, rest, err := strconv.UnquoteChar(text, 0)
		literal := []byte{byte(char)}
		if err != nil {
			literal, rest = []byte{text[1]}, text[2:]
		} else if multibyte {
			literal = []byte(string(char))
		}
		pattern, name, text = appendLiteral(pattern, literal), append(name, literal...), rest
	}
	if start, cut := bytes.CutSuffix(name, []byte(cutMark)); cut && len(start) >= maxShownBytes && len(start) < maxShownBytes+utf8.UTFMax {
		return append(appendLiteral(nil, start), '*'), name, true
	}
	return pattern, name, wild
}

func appendLiteral(pattern, literal []byte) []byte {
	for _, b := range literal {
		pattern = append(pattern, '\\', b)
	}
	return pattern
}

// A piece is the bytes of an element or a string from From up to To.
type piece struct {
	Text      string `json:"text"`
	From      int    `json:"from"`
	To        int    `json:"to"`
	SizeBytes int    `json:"bytes"`
	// JSON is the element laid out, if the piece is all of it, and it is an object or an array.
	JSON string `json:"json,omitempty"`
	// Digest finds the element again in its page, wherever it has moved to.
	Digest string `json:"digest,omitempty"`
}

func pieceOf(raw []byte, from int64, limitBytes int) piece {
	p := piece{From: int(min(from, int64(len(raw)))), SizeBytes: len(raw)}
	p.To = boundary(raw, p.From+limitBytes)
	if p.Text = escaped(string(raw[p.From:p.To])); p.To-p.From == len(raw) {
		p.JSON = laidOut(raw)
	}
	return p
}

var digestSeed = maphash.MakeSeed()

func digest(raw []byte) string { return strconv.FormatUint(maphash.Bytes(digestSeed, raw), 36) }

// laidOut indents a JSON object or array, and keeps its numbers and its order of fields.
// It returns "" for anything else.
func laidOut(raw []byte) string {
	var indented bytes.Buffer
	if !utf8.Valid(raw) || !json.Valid(raw) {
		return ""
	}
	if depth := depthOf(raw); depth == 0 || depth > maxJSONDepth || json.Indent(&indented, bytes.TrimSpace(raw), "", "  ") != nil {
		return ""
	}
	var text []byte
	for _, char := range indented.String() {
		if char == '\n' || strconv.IsPrint(char) {
			text = utf8.AppendRune(text, char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			text = fmt.Appendf(text, `\u%04x`, unit)
		}
	}
	return string(text)
}

// depthOf returns how deeply valid JSON nests.
func depthOf(raw []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(raw); i++ {
		switch b := raw[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '[' || b == '{':
			depth++
			deepest = max(deepest, depth)
		case b == ']' || b == '}':
			depth--
		}
	}
	return deepest
}
