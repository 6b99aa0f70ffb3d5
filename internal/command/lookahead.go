package command

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/set"
	"github.com/sheafdb/sheaf/internal/value"
)

// lookaheadBytes bounds the input that is parsed twice.
const lookaheadBytes = 4 << 10

// A lookahead peeks at pipelined commands before their turn. Most of the cost of a
// command on one member of a big set is waiting for memory, and the waits of a run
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

// warmSet readies a big set for the member of args, a command on one, and for those
// of the commands right behind it on the same key.
func (s *Session) warmSet(args [][]byte) {
	a := &s.ahead
	if len(a.input) == 0 || s.commandCount < a.until || len(args) != 3 || s.depth > 0 {
		return
	}
	a.until = s.commandCount + set.WarmCount
	k := s.tx.Peek(args[1])
	if k == nil || k.Kind() != value.Set || !set.Of(&k.Value).Cold() {
		return
	}
	if a.members == nil {
		a.members = make([][]byte, 0, set.WarmCount)
	}
	a.members, a.parser.MaxBulkBytes = append(a.members[:0], args[2]), lookaheadBytes
	for input := a.input[:min(len(a.input), lookaheadBytes)]; len(a.members) < set.WarmCount; {
		next, size, _ := a.parser.Next(input)
		if size == 0 {
			a.parser = resp.Parser{} // it would go on from the middle of that command
		}
		if len(next) < 2 || !bytes.Equal(next[1], args[1]) {
			break
		}
		a.members, input = append(a.members, next[len(next)-1]), input[size:]
	}
	set.Of(&k.Value).Warm(a.members)
}
