package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sheafdb/sheaf/internal/resp"
)

// escapeControls spells out what a terminal would act on or could not show, apart
// from the characters in kept, in the escapes that the shell reads back.
func escapeControls(text, kept string) string {
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r != utf8.RuneError && (unicode.IsPrint(r) || strings.ContainsRune(kept, r)) {
			out = append(out, text[:size]...)
		} else {
			quoted := resp.AppendQuoted(nil, []byte(text[:size]))
			out = append(out, quoted[1:len(quoted)-1]...)
		}
		text = text[size:]
	}
	return string(out)
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// A collection is how one kind of aggregate is shown.
type collection struct {
	name  string
	mark  byte // follows an item's number
	width int  // replies to an item
}

var collections = map[byte]collection{
	'*': {"array", ')', 1},
	'>': {"push", ')', 1},
	'~': {"set", '~', 1},
	'%': {"hash", '#', 2},
}

// appendPretty shows a reply as redis-cli does on a terminal. Its first line
// continues one that is already indent wide.
func appendPretty(out []byte, reply resp.Reply, indent int) []byte {
	kind, aggregate := collections[reply.Type]
	switch {
	case !aggregate:
		return append(append(out, prettyScalar(reply)...), '\n')
	case len(reply.Items) == 0:
		return fmt.Appendf(out, "(empty %s)\n", kind.name)
	}
	digits := len(strconv.Itoa(len(reply.Items) / kind.width))
	number := 0
	for item := range slices.Chunk(reply.Items, kind.width) {
		if number++; number > 1 {
			out = fmt.Appendf(out, "%*s", indent, "")
		}
		inner := indent + digits + 2
		out = appendPretty(fmt.Appendf(out, "%*d%c ", digits, number, kind.mark), item[0], inner)
		if kind.width == 2 {
			if out = append(out[:len(out)-1], " =>"...); len(item[1].Items) > 0 {
				out = fmt.Appendf(out, "\n%*s", inner, "")
			} else {
				out = append(out, ' ')
			}
			out = appendPretty(out, item[1], inner)
		}
	}
	return out
}

var scalarLabels = map[byte]string{':': "(integer) ", ',': "(double) ", '(': "(big number) ", '-': "(error) ", '!': "(error) "}

func prettyScalar(reply resp.Reply) string {
	switch reply.Type {
	case '_':
		return "(nil)"
	case '$', '=':
		return `"` + escapeControls(quoteEscaper.Replace(bareText(reply)), "") + `"`
	}
	return scalarLabels[reply.Type] + escapeControls(bareText(reply), "")
}

func bareText(reply resp.Reply) string {
	switch reply.Type {
	case '=':
		return reply.Text[min(len("txt:"), len(reply.Text)):]
	case '#':
		return "(" + strconv.FormatBool(reply.Text == "t") + ")"
	}
	return reply.Text
}

// appendRaw shows each scalar of a reply on a line of its own.
func appendRaw(out []byte, reply resp.Reply, escape bool) []byte {
	for _, item := range reply.Items {
		out = appendRaw(out, item, escape)
	}
	if len(reply.Items) > 0 {
		return out
	}
	text := bareText(reply)
	if escape {
		text = escapeControls(text, "\n\t")
	}
	return append(append(out, text...), '\n')
}

// appendProse shows a reply that is text for people.
func appendProse(out []byte, reply resp.Reply, escape bool) []byte {
	text := bareText(reply)
	if escape {
		text = escapeControls(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
	}
	return append(append(out, strings.TrimSuffix(text, "\n")...), '\n')
}
