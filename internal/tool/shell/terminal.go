package shell

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/nyaosorg/go-readline-ny"
	"github.com/nyaosorg/go-readline-ny/keys"
	"golang.org/x/term"
)

const (
	escape = '\x1b'

	markPastes, unmarkPastes = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd     = "\x1b[200~", "\x1b[201~"
	clearScreen              = "\x1b[H\x1b[2J"
)

// A terminal gives the line editor its keys. It keeps one buffer for the whole
// session, so nothing typed ahead is lost between lines, and it asks the terminal
// no questions, since some never answer.
type terminal struct {
	file    *os.File
	in      *bufio.Reader
	out     io.Writer
	cooked  *term.State // nil between lines
	resized chan os.Signal
}

// IsOpen reports whether a line is being edited.
func (t *terminal) IsOpen() bool { return t.cooked != nil }

// Open begins a line.
func (t *terminal) Open(onResize func(width, height int)) (err error) {
	if t.cooked, err = term.MakeRaw(int(t.file.Fd())); err != nil {
		return err
	}
	t.resized = make(chan os.Signal, 1)
	signal.Notify(t.resized, syscall.SIGWINCH)
	go func(resized <-chan os.Signal) {
		for range resized {
			if width, height, err := t.Size(); err == nil {
				onResize(width, height)
			}
		}
	}(t.resized)
	_, err = io.WriteString(t.out, markPastes)
	return err
}

// Close ends a line, and leaves the terminal as it was found.
func (t *terminal) Close() error {
	signal.Stop(t.resized)
	close(t.resized)
	_, err := io.WriteString(t.out, unmarkPastes)
	err = cmp.Or(term.Restore(int(t.file.Fd()), t.cooked), err)
	t.cooked = nil
	return err
}

// Size takes a terminal that does not know its size, such as a serial line, for a classic one.
func (t *terminal) Size() (width, height int, err error) {
	width, height, err = term.GetSize(int(t.file.Fd()))
	return cmp.Or(width, 80), cmp.Or(height, 24), err
}

// synonyms are the other ways in which terminals send a key.
var synonyms = map[string]string{
	"\n":     keys.CtrlM,
	"\x1bOA": keys.Up, "\x1bOB": keys.Down, "\x1bOC": keys.Right, "\x1bOD": keys.Left,
	"\x1bOH": keys.Home, "\x1b[1~": keys.Home, "\x1b[7~": keys.Home,
	"\x1bOF": keys.End, "\x1b[4~": keys.End, "\x1b[8~": keys.End,
	"\x1b[1;3C": keys.CtrlRight, "\x1b[1;3D": keys.CtrlLeft,
}

// GetKey returns one character, or the whole sequence of a key that has a use.
func (t *terminal) GetKey() (string, error) {
	for {
		key, err := t.readCharacter()
		if err == nil && key[0] == escape {
			key, err = t.readSequence()
		}
		if err != nil {
			return "", err
		}
		key = cmp.Or(synonyms[key], key)
		if _, bound := readline.GlobalKeyMap.Lookup(keys.Code(key)); bound || key[0] != escape || key == pasteStart {
			return key, nil
		}
	}
}

// readCharacter spells a byte that is not UTF-8 as double quotes take it.
func (t *terminal) readCharacter() (string, error) {
	r, size, err := t.in.ReadRune()
	if err != nil || r != utf8.RuneError || size > 1 {
		return string(r), err
	}
	if err := t.in.UnreadRune(); err != nil {
		return "", err
	}
	b, err := t.in.ReadByte()
	return fmt.Sprintf(`\x%02x`, b), err
}

// readSequence reads what follows an escape: a control sequence, or a key pressed with Alt.
func (t *terminal) readSequence() (string, error) {
	next, err := t.readCharacter()
	sequence := string(escape) + next
	for open := next == "[" || next == "O"; open && err == nil; open = ' ' <= next[0] && next[0] <= '?' {
		next, err = t.readCharacter()
		sequence += next
	}
	return sequence, err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readPaste reads the text that follows pasteStart.
func (t *terminal) readPaste() string {
	var text strings.Builder
	for !strings.HasSuffix(text.String(), pasteEnd) {
		next, err := t.readCharacter()
		if err != nil {
			return "" // the next key meets the same error
		}
		text.WriteString(next)
	}
	return lineEnds.Replace(strings.TrimSuffix(text.String(), pasteEnd))
}
