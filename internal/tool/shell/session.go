package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

// A session runs commands on a connection that it opens when it needs one. Its
// endpoint follows AUTH, HELLO and SELECT, so a new connection is like the last.
type session struct {
	manual      manual
	out, errOut io.Writer
	// keyboard and screen say whether the input and the output are terminals.
	keyboard, screen bool
	raw, json        bool
	interactive      bool
	redirects        bool // it follows MOVED and ASK

	endpoint remote.Endpoint
	conn     *remote.Conn
	// queued holds the commands of an open transaction, and is nil outside one.
	queued   [][]string
	watching bool // WATCH is in force

	failed bool // something has gone wrong
	lost   bool // the last command had no connection, or lost it
	done   bool // the user has quit
}

func newSession(commands []Command, out, errOut io.Writer) *session {
	return &session{manual: newManual(commands), out: out, errOut: errOut}
}

// split returns the words of a line, of which a comment has none.
func split(line string) ([]string, error) {
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return nil, nil
	}
	words, ok := resp.SplitLine([]byte(line))
	if !ok {
		return nil, errors.New("a quote is left open, or closed in the middle of a word")
	}
	command := make([]string, len(words))
	for i, word := range words {
		command[i] = string(word)
	}
	return command, nil
}

func (s *session) complain(err error) {
	s.failed = true
	fmt.Fprintln(s.errOut, "sheaf cli:", escapeControls(err.Error(), ""))
}

func (s *session) connect(ctx context.Context) (err error) {
	if s.conn == nil {
		s.conn, err = s.endpoint.Dial(ctx)
	}
	return err
}

func (s *session) disconnect() {
	if s.conn != nil {
		s.conn.Close()
	}
	s.conn, s.queued, s.watching = nil, nil, false
}

// run runs one command until it is answered or ctx ends.
func (s *session) run(ctx context.Context, command []string) {
	name := strings.ToUpper(command[0])
	switch name {
	case "QUIT", "EXIT":
		s.done = true
		return
	case "CLEAR":
		if s.screen {
			fmt.Fprint(s.out, clearScreen)
		}
		return
	case "HELP", "?":
		if err := s.manual.help(s.out, command[1:]); err != nil {
			s.complain(err)
		}
		return
	}
	var err error
	var interrupted bool
	for way := (redirection{hopsLeft: maxHops}); ; {
		if err := s.connect(ctx); err != nil {
			s.lost = true
			s.complain(err)
			return
		}
		stop := context.AfterFunc(ctx, s.conn.Close)
		err = s.exchange(name, command, &way)
		if interrupted = !stop(); interrupted || err != errRedirected { //nolint:errorlint // the very value
			break
		}
	}
	if s.lost = err != nil || interrupted; !s.lost {
		return
	}
	if s.queued != nil {
		s.complain(errors.New("the connection ended inside a transaction"))
	}
	s.disconnect()
	switch {
	case interrupted:
		fmt.Fprintln(s.out)
	case !errors.Is(err, io.EOF):
		s.complain(err)
	case name != "SHUTDOWN":
		s.complain(errors.New("the server closed the connection"))
	}
}

// exchange sends a command and prints every reply that it brings.
func (s *session) exchange(name string, command []string, way *redirection) error {
	if err := s.arrive(way); err != nil {
		return err
	}
	s.conn.Send(command...)
	subscribes := name == "SUBSCRIBE" || name == "PSUBSCRIBE" || name == "SSUBSCRIBE"
	unsubscribes := name == "UNSUBSCRIBE" || name == "PUNSUBSCRIBE" || name == "SUNSUBSCRIBE"
	for replies := 1; ; replies++ {
		reply, err := s.conn.Receive()
		if err != nil {
			return err
		}
		if replies == 1 && s.redirect(reply, way) {
			return errRedirected
		}
		if err := s.print(command, reply); err != nil {
			return err
		}
		switch confirmed := len(reply.Items) > 0; {
		case subscribes && confirmed, name == "MONITOR" && reply.Type == '+' && s.queued == nil:
			if replies == 1 && s.interactive {
				fmt.Fprintln(s.out, "(listening; press Ctrl-C to stop)")
			}
		case unsubscribes && confirmed && replies < len(command)-1:
		case reply.Type == '>' && !unsubscribes:
		default:
			s.follow(command, reply)
			return nil
		}
	}
}

// follow notes what a command has changed about the connection.
func (s *session) follow(command []string, reply resp.Reply) {
	name, args, e := strings.ToUpper(command[0]), command[1:], &s.endpoint
	switch {
	case name == "EXEC" || name == "DISCARD":
		queued := s.queued
		s.queued, s.watching = nil, false
		for i := range min(len(queued), len(reply.Items)) {
			s.follow(queued[i], reply.Items[i])
		}
	case remote.ErrorIn(reply) != nil:
	case name == "RESET":
		s.watching = false
		s.queued, e.User, e.Password, e.DB, e.RESP3 = nil, "", "", "", false
	case s.queued != nil:
		s.queued = append(s.queued, command)
	case name == "WATCH" || name == "UNWATCH":
		s.watching = name == "WATCH"
	case name == "MULTI":
		s.queued = [][]string{}
	case len(args) == 0:
	case name == "SELECT":
		e.DB = args[0]
	case name == "AUTH":
		if e.User, e.Password = "", args[len(args)-1]; len(args) > 1 {
			e.User = args[0]
		}
	case name == "HELLO":
		e.RESP3 = args[0] == "3"
		if at := slices.IndexFunc(args, isWord("AUTH")); at >= 0 && at+2 < len(args) {
			e.User, e.Password = args[at+1], args[at+2]
		}
	}
}

func isWord(word string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(word, other) }
}

func (s *session) print(command []string, reply resp.Reply) error {
	out := s.out
	if remote.ErrorIn(reply) != nil {
		out = s.errOut
	}
	s.failed = s.failed || holdsError(reply)
	var text []byte
	switch {
	case s.json && remote.ErrorIn(reply) == nil:
		text = append(appendJSON(nil, reply), '\n')
	case reply.Type == '$' && repliesWithProse(command), reply.Type == '=':
		text = appendProse(nil, reply, s.screen)
	case s.raw:
		// Errors go to standard error, which may be a terminal when the output is not.
		text = appendRaw(nil, reply, s.screen || out != s.out)
	default:
		text = appendPretty(nil, reply, 0)
	}
	_, err := out.Write(text)
	return err
}

func holdsError(reply resp.Reply) bool {
	return remote.ErrorIn(reply) != nil || slices.ContainsFunc(reply.Items, holdsError)
}

// repliesWithProse knows the commands whose reply RESP3 would mark as text.
func repliesWithProse(command []string) bool {
	start := strings.ToUpper(strings.Join(command[:min(2, len(command))], " "))
	return strings.EqualFold(command[0], "INFO") || strings.EqualFold(command[0], "LOLWUT") ||
		slices.Contains([]string{"CLIENT LIST", "CLIENT INFO", "CLUSTER INFO", "CLUSTER NODES", "MEMORY DOCTOR", "LATENCY DOCTOR"}, start)
}
