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

	"github.com/sheafdb/sheaf/internal/tool/remote"
)

// The exit statuses.
const (
	succeeded = 0
	failed    = 1
	misused   = 2
)

const usage = `Usage: sheaf cli [flags] [command [argument ...]]

Runs one command, or those on standard input, or on a terminal starts a shell.

  -h HOST          the server's host (127.0.0.1)
  -p PORT          its port (6379)
  -s PATH          its Unix socket
  -u URL           redis://[[user:]password@]host[:port][/db]; rediss:// for TLS
  -a PASSWORD      also --pass; safer in $SHEAFCLI_AUTH or $REDISCLI_AUTH
  --user NAME      the user, for a server that has users
  -n NUMBER        the database
  -3               speak RESP3
  -x               take the last argument from standard input
  --raw            print bare values, the default unless printing to a terminal
  --no-raw         print quoted and numbered values
  --tls            connect with TLS
  --cacert FILE    the authorities to trust, in place of the system's
  --cert FILE      a client certificate
  --key FILE       and its private key
  --sni NAME       the name to expect in the server's certificate
  --insecure       accept any certificate
`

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
	command, err := s.parseFlags(args, in)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(s.out, usage)
		return succeeded
	case err != nil:
		s.complain(fmt.Errorf("%w; see sheaf cli --help", err))
		return misused
	case len(command) > 0:
		s.run(context.Background(), command)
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

// parseFlags returns the command that follows the flags.
func (s *session) parseFlags(args []string, in io.Reader) ([]string, error) {
	e := &s.endpoint
	*e = remote.EndpointFromEnvironment()
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for name, text := range map[string]*string{
		"h": &e.Host, "p": &e.Port, "s": &e.Socket, "a": &e.Password, "pass": &e.Password, "user": &e.User, "n": &e.DB,
	} {
		flags.StringVar(text, name, *text, "")
	}
	var noRaw, lastFromInput bool
	for name, on := range map[string]*bool{
		"3": &e.RESP3, "tls": &e.TLS, "raw": &s.raw, "no-raw": &noRaw, "x": &lastFromInput,
		// Scripts pass these to redis-cli for what this shell always does.
		"e": new(bool), "2": new(bool), "no-auth-warning": new(bool),
	} {
		flags.BoolVar(on, name, false, "")
	}
	e.AddFlags(flags)
	url := flags.String("u", "", "")
	err := flags.Parse(args)
	if err == nil && *url != "" {
		err = e.SetURL(*url)
	}
	s.raw = !noRaw && (s.raw || !s.screen)
	if err != nil || !lastFromInput {
		return flags.Args(), err
	}
	if flags.NArg() == 0 {
		return nil, errors.New("-x needs a command")
	}
	last, err := io.ReadAll(in)
	return append(flags.Args(), string(last)), err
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
