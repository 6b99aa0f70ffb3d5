package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

const pipeBufferBytes = 64 << 10

// pipe sends commands without waiting for their replies. A command may bring several
// replies or none, so it knows the last by the echo of a random word.
func (s *session) pipe(in io.Reader) {
	if err := s.connect(context.Background()); err != nil {
		s.complain(err)
		return
	}
	conn, last, sent := s.conn, rand.Text(), make(chan error, 1)
	go func() { sent <- pour(conn, in, last) }()
	var replies, failures int
	reply, err := conn.Receive()
	for ; err == nil && reply.Text != last; reply, err = conn.Receive() {
		if replies++; holdsError(reply) {
			failures++
			s.complain(fmt.Errorf("reply %d: %s", replies, strings.TrimPrefix(reply.String(), "-")))
		}
		// No echo will come to a client that may not send ECHO.
		if refusal := remote.ErrorIn(reply); refusal != nil && (strings.HasPrefix(reply.Text, "NOAUTH") || strings.Contains(reply.Text, "'echo'")) {
			err = errors.New("stopped: --pipe ends with an ECHO, which this client may not send")
			break
		}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the server closed the connection")
	} else if err == nil {
		err = <-sent
	}
	if err != nil {
		s.complain(err)
	}
	fmt.Fprintf(s.out, "errors: %d, replies: %d\n", failures, replies)
}

// pour sends the whole commands of in, then ECHO last. The server would wait for ever
// for the rest of a command that is cut short, and queue the ECHO in an open transaction.
func pour(conn io.Writer, in io.Reader, last string) error {
	out := bufio.NewWriterSize(conn, pipeBufferBytes)
	parser := resp.Parser{MaxBulkBytes: math.MaxInt64}
	var number int
	var inTransaction, muted bool
	buffered := bufio.NewReader(in)
	if start, _ := buffered.Peek(3); string(start) == "\ufeff" {
		_, _ = buffered.Discard(3)
	}
	commands := bufio.NewScanner(io.MultiReader(buffered, strings.NewReader("\r\n")))
	commands.Buffer(make([]byte, pipeBufferBytes), math.MaxInt)
	commands.Split(func(input []byte, atEOF bool) (int, []byte, error) {
		args, sizeBytes, err := parser.Next(input)
		switch {
		case err == nil && sizeBytes == 0 && atEOF && len(input) > 0:
			return 0, nil, errors.New("the input ends in the middle of it")
		case sizeBytes == 0:
			return 0, nil, cmp.Or(err, out.Flush()) // more input may be long in coming
		case len(args) > 0:
			number++
			is := func(at int, word string) bool { return at < len(args) && bytes.EqualFold(args[at], []byte(word)) }
			inTransaction = is(0, "multi") || inTransaction && !is(0, "exec") && !is(0, "discard") && !is(0, "reset")
			muted = muted || is(0, "client") && is(1, "reply")
		}
		return sizeBytes, input[:sizeBytes], nil
	})
	for commands.Scan() {
		_, _ = out.Write(commands.Bytes()) // Flush reports it
	}
	var problem error
	if err := commands.Err(); err != nil {
		problem = fmt.Errorf("stopped at command %d: %w", number+1, err)
	}
	var end resp.Writer
	if inTransaction {
		end.Strings("DISCARD")
		problem = cmp.Or(problem, errors.New("the input ends inside a transaction, which was not run"))
	}
	if muted {
		end.Strings("CLIENT", "REPLY", "ON")
	}
	end.Strings("ECHO", last)
	_, _ = out.Write(end.Buf)
	return cmp.Or(problem, out.Flush())
}
