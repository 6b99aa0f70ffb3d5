package command

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/value"
)

const (
	// Lookahead is how many pipelined commands are worth giving to RunAll together.
	Lookahead = keyspace.MaxPrefetch
	// lookaheadValueBytes is the size from which a value's cache misses are worth overlapping.
	lookaheadValueBytes = 1 << 20
)

// A lookahead peeks at pipelined commands before their turn. Most of the cost of a
// command on a cold key, or on one member of a big key, is waiting for memory, and
// the waits of a run of such commands can overlap. It changes no result.
type lookahead struct {
	commands [][][]byte // those after the running one
	warmed   int        // how many, from the running one on, have been looked at
	scratch  [][]byte
}

// RunAll is Run for each command in turn, until the session is Closing.
func (s *Session) RunAll(commands [][][]byte) {
	a := &s.ahead
	if len(commands) > 1 {
		keys := a.scratch[:0]
		for _, args := range commands {
			// The first argument is nearly always the key, and a wrong guess does no harm.
			if len(args) > 1 && (len(keys) == 0 || !bytes.Equal(args[1], keys[len(keys)-1])) {
				keys = append(keys, args[1])
			}
		}
		if a.scratch = keys; len(keys) > 1 {
			s.tx.Prefetch(keys)
		}
	}
	for i := 0; i < len(commands) && !s.closing; i++ {
		a.commands = commands[i+1:]
		s.Run(commands[i])
		a.warmed--
	}
	a.commands, a.warmed = nil, 0
	clear(a.scratch[:cap(a.scratch)])
}

// memberIn returns what a command on one member looks up: a score may come first.
func memberIn(args [][]byte, kind value.Kind) []byte {
	if kind == value.ZSet {
		return args[len(args)-1]
	}
	return args[2]
}

// lookAhead has warm ready a big key for the member or index that a command names
// after it, and for those that the commands right behind it name in the same key.
func (s *Session) lookAhead(args [][]byte, kind value.Kind, warm func(v *value.Value, members [][]byte)) {
	a := &s.ahead
	if len(a.commands) == 0 || a.warmed > 0 || s.depth > 0 {
		return
	}
	members := append(a.scratch[:0], memberIn(args, kind))
	for _, next := range a.commands {
		if len(next) < 3 || !bytes.Equal(next[1], args[1]) {
			break
		}
		members = append(members, memberIn(next, kind))
	}
	if a.scratch, a.warmed = members, len(members); len(members) == 1 {
		return
	}
	if k := s.tx.Peek(args[1]); k != nil && k.Kind() == kind && k.Value.SizeBytes() >= lookaheadValueBytes {
		warm(&k.Value, members)
	}
}
