package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"unicode"

	"github.com/nyaosorg/go-readline-ny"
	"github.com/nyaosorg/go-readline-ny/keys"
	"github.com/nyaosorg/go-readline-ny/moji"
)

// interact reads commands from the terminal until the user leaves.
func (s *session) interact() int {
	s.interactive = true
	if err := s.connect(context.Background()); err != nil {
		s.complain(err)
	}
	past := &history{manual: s.manual, path: historyPath()}
	if err := past.load(); err != nil {
		s.complain(err)
	}
	editor := s.newEditor(past)
	for !s.done {
		text, err := editor.ReadLine(context.Background())
		switch {
		case errors.Is(err, readline.CtrlC):
		case errors.Is(err, io.EOF):
			return succeeded
		case err != nil:
			s.complain(err)
			return failed
		default:
			if err := past.add(text); err != nil {
				s.complain(err)
			}
			s.runTyped(text)
		}
	}
	return succeeded
}

// runTyped runs what was entered, which has several lines if it was pasted. Ctrl-C
// ends a wait by dropping the connection, the only way to take a command back.
func (s *session) runTyped(text string) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for line := range strings.Lines(text) {
		if command, err := split(line); err != nil {
			s.complain(err)
		} else if len(command) > 0 {
			if s.run(ctx, command); s.done || s.lost {
				return
			}
		}
	}
}

func (s *session) newEditor(past *history) *readline.Editor {
	// The editor joins some code points itself, on the terminals that it knows, and can lose a joiner.
	moji.ZeroWidthJoinSequenceOk, moji.VariationSequenceOk, moji.ModifierSequenceOk = false, false, false
	tty := &terminal{file: os.Stdin, in: bufio.NewReader(os.Stdin), out: s.out}
	editor := &readline.Editor{
		Tty:           tty,
		Writer:        s.out,
		History:       past,
		PromptWriter:  func(w io.Writer) (int, error) { return io.WriteString(w, s.prompt()) },
		OnAfterRender: s.showHint,
		AfterCommand: func(line *readline.Buffer) {
			regroup(line)
			line.RepaintAfterPrompt()
		},
	}
	// The line may have scrolled sideways, so it is left on the screen whole, and without its hint.
	var entered string
	editor.LineFeedWriter = func(result readline.Result, w io.Writer) (int, error) {
		if result != readline.ENTER {
			return io.WriteString(w, "\r\n")
		}
		return fmt.Fprintf(w, "\r\x1b[K%s%s\r\n", s.prompt(), strings.ReplaceAll(blotControls(entered), "\n", "\r\n"))
	}
	bind := func(key keys.Code, result readline.Result, edit func(*readline.Buffer)) {
		editor.BindKey(key, readline.AnonymousCommand(func(_ context.Context, line *readline.Buffer) readline.Result {
			edit(line)
			return result
		}))
	}
	bind(keys.CtrlM, readline.ENTER, func(line *readline.Buffer) { entered = strings.TrimRight(line.String(), "\n") })
	bind(keys.CtrlI, readline.CONTINUE, s.completeWord)
	bind(pasteStart, readline.CONTINUE, func(line *readline.Buffer) { line.InsertAndRepaint(tty.readPaste()) })
	// The editor's undo counts cells, which regroup renumbers.
	bind(keys.CtrlZ, readline.CONTINUE, func(*readline.Buffer) {})
	bind(keys.CtrlUnderbar, readline.CONTINUE, func(*readline.Buffer) {})
	return editor
}

// blotControls leaves alone the joiners and selectors that typed text needs.
func blotControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// showHint prints the syntax of the command being typed, as far as there is room after it.
func (s *session) showHint(line *readline.Buffer, room int) {
	const faint, plain = "\x1b[2m", "\x1b[0m"
	if hint := s.manual.hint(line.String()); hint != "" && room > 0 {
		fmt.Fprintf(line.Out, "%s%.*s%s", faint, room, "  "+hint, plain)
	}
}

// completeWord adds what all the completions share, or else lists them.
func (s *session) completeWord(line *readline.Buffer) {
	before := line.SubString(0, line.Cursor)
	words := s.manual.complete(before)
	if len(words) == 0 {
		return
	}
	shared := words[0] + " "
	for _, word := range words[1:] {
		for !strings.HasPrefix(word, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	if begun := len(before) - strings.LastIndexAny(before, " \t") - 1; len(shared) > begun {
		line.InsertAndRepaint(shared[begun:])
		return
	}
	fmt.Fprintf(line.Out, "\r\n%s\r\n", strings.Join(words, "  "))
	line.RepaintAll()
}

func (s *session) prompt() string {
	prompt := s.endpoint.Address()
	if db := s.endpoint.DB; db != "" && db != "0" {
		prompt += "[" + db + "]"
	}
	if s.queued != nil {
		prompt += "(TX)"
	}
	return escapeControls(prompt, "") + "> "
}
