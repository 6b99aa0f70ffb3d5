package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/reeflective/readline"
)

// interact reads commands from the terminal until the user leaves.
func (s *session) interact() int {
	s.interactive = true
	if err := s.connect(context.Background()); err != nil {
		s.complain(err)
	}
	editor := s.newEditor()
	for !s.done {
		text, err := editor.Readline()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
		case errors.Is(err, io.EOF):
			return succeeded
		case err != nil:
			s.complain(err)
			return failed
		default:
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

func (s *session) newEditor() *readline.Shell {
	editor := readline.NewShell()
	// By default the editor takes a letter such as é for a key pressed with Meta.
	editor.Config.Vars["convert-meta"], editor.Config.Vars["output-meta"] = false, true
	editor.Prompt.Primary(s.prompt)
	editor.Completer = func(line []rune, cursor int) readline.Completions {
		return readline.CompleteValues(s.manual.complete(string(line[:cursor]))...)
	}
	editor.Hint.SetProvider(func(line []rune, _ int) []rune {
		const faint, plain = "\x1b[2m", "\x1b[0m"
		if hint := s.manual.hint(string(line)); hint != "" {
			return []rune(faint + hint + plain)
		}
		return nil
	})
	past := &history{manual: s.manual, path: historyPath()}
	if err := past.load(); err != nil {
		s.complain(err)
	}
	editor.History.Add("history", past)
	return editor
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
