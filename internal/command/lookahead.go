package command

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/value"
)

const (
	// lookaheadCount and lookaheadInputBytes bound the commands that are parsed twice.
	lookaheadCount      = 16
	lookaheadInputBytes = 4 << 10
	// lookaheadValueBytes is the size from which a value's cache misses cost more than that.
	// A smaller one stays in the last-level cache.
	lookaheadValueBytes = 8 << 20
)

// A lookahead peeks at pipelined commands before their turn. Most of the cost of a
// command on one member of a big key is waiting for memory, and the waits of a run
// of such commands can overlap. It changes no result.
type lookahead struct {
	input   []byte // what follows the running command
	until   int64  // the session's commandCount up to which it has looked
	parser  resp.Parser
	members [][]byte
}

// Foresee shows the session the input after the command that it is about to Run.
// The input must stay unchanged as long as that command's arguments do. Foresee(nil)
// lets go of it.
func (s *Session) Foresee(input []byte) {
	if s.ahead.input = input; input == nil && s.ahead.members != nil {
		s.ahead = lookahead{}
	}
}

// memberIn returns what a command on one member looks up: a score may come first.
func memberIn(args [][]byte, kind value.Kind) []byte {
	if kind == value.ZSet {
		return args[len(args)-1]
	}
	return args[2]
}

// lookAhead has warm ready a big key for the member that a command names after it,
// and for those that the commands right behind it name in the same key.
func (s *Session) lookAhead(args [][]byte, kind value.Kind, warm func(v *value.Value, members [][]byte)) {
	a := &s.ahead
	if len(a.input) == 0 || s.commandCount < a.until || s.depth > 0 {
		return
	}
	a.until = s.commandCount + lookaheadCount
	k := s.tx.Peek(args[1])
	if k == nil || k.Kind() != kind || k.Value.SizeBytes() < lookaheadValueBytes {
		return
	}
	if a.members == nil {
		a.members = make([][]byte, 0, lookaheadCount)
	}
	a.members, a.parser.MaxBulkBytes = append(a.members[:0], memberIn(args, kind)), lookaheadInputBytes
	for input := a.input[:min(len(a.input), lookaheadInputBytes)]; len(a.members) < lookaheadCount; {
		next, size, _ := a.parser.Next(input)
		if size == 0 {
			a.parser = resp.Parser{} // it would go on from the middle of that command
		}
		if len(next) < 3 || !bytes.Equal(next[1], args[1]) {
			break
		}
		a.members, input = append(a.members, memberIn(next, kind)), input[size:]
	}
	warm(&k.Value, a.members)
}
