// Package shell is `sheaf cli`: it sends commands from its arguments, from standard
// input or from a line editor, and prints the replies.
//
// Nothing that a server sends reaches a terminal as a control character, and no
// password reaches the history.
package shell

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// The exit statuses.
const (
	succeeded = 0
	failed    = 1
	misused   = 2
)

// Main runs the shell with its command-line arguments and returns an exit status.
// commands feeds completion, hints and help.
func Main(args []string, commands []Command) int {
	s := newSession(commands, os.Stdout, os.Stderr)
	s.keyboard, s.screen = isTerminal(os.Stdin), isTerminal(os.Stdout)
	return s.main(args, os.Stdin)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (s *session) main(args []string, in io.Reader) int {
	defer s.disconnect()
	j, err := s.parseFlags(args, in)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(s.out, usage)
		return succeeded
	case err != nil:
		s.complain(fmt.Errorf("%w; see sheaf cli --help", err))
		return misused
	case j.scan:
		s.scan(j)
	case j.pipe:
		s.pipe(in)
	case len(j.command) > 0:
		s.repeat(j)
	case s.keyboard && s.screen:
		return s.interact()
	default:
		s.runScript(in)
	}
	if s.failed {
		return failed
	}
	return succeeded
}

// runScript runs a command a line. It goes on after an error, but not without its
// connection, nor past a line that it cannot read in a transaction: either way, a part
// of a transaction could run alone.
func (s *session) runScript(in io.Reader) {
	lines := bufio.NewReader(in)
	for number := 1; !s.done && !s.lost; number++ {
		line, readErr := lines.ReadBytes('\n')
		if number == 1 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			s.complain(readErr)
			return
		}
		if command, err := split(string(line)); err != nil {
			s.complain(fmt.Errorf("line %d: %w", number, err))
			if s.queued != nil {
				s.complain(errors.New("stopped there, and the transaction was not run"))
				return
			}
		} else if len(command) > 0 {
			s.run(context.Background(), command)
		}
		if readErr != nil {
			return
		}
	}
}
