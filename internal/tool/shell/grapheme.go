package shell

import (
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/nyaosorg/go-readline-ny"
	"github.com/rivo/uniseg"
)

// A grapheme is what a reader takes for one character, such as a flag or a letter
// with its marks. The cursor steps over it whole.
type grapheme string

func (g grapheme) Len() int               { return len(g) }
func (g grapheme) Width() readline.WidthT { return readline.WidthT(uniseg.StringWidth(string(g))) }
func (g grapheme) PrintTo(w io.Writer)    { _, _ = g.WriteTo(w) }

func (g grapheme) WriteTo(w io.Writer) (int64, error) {
	n, err := io.WriteString(w, string(g))
	return int64(n), err
}

// regroup makes each cell of a line one grapheme, where the editor has one for each
// code point. What would be invisible by itself is left for the editor to spell out.
func regroup(line *readline.Buffer) {
	text, cursorBytes := line.String(), len(line.SubString(0, line.Cursor))
	line.Buffer, line.Cursor = line.Buffer[:0], 0
	for state := -1; text != ""; {
		var cluster string
		var width int
		cluster, text, width, state = uniseg.FirstGraphemeClusterInString(text, state)
		if first, _ := utf8.DecodeRuneInString(cluster); width > 0 && !unicode.IsControl(first) && len(cluster) > 1 {
			line.Buffer = append(line.Buffer, readline.Cell{Moji: grapheme(cluster)})
		} else {
			for _, r := range cluster {
				line.Buffer = append(line.Buffer, readline.Cell{Moji: readline.StringToMoji(string(r))[0]})
			}
		}
		if cursorBytes > 0 {
			line.Cursor = len(line.Buffer)
		}
		cursorBytes -= len(cluster)
	}
}
