package session

import (
	"bytes"
	"math"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

const (
	// Lookahead is how many pipelined commands are worth giving to RunAll together.
	Lookahead = keyspace.MaxExpected
	// lookaheadValueBytes is the size from which a value's cache misses are worth overlapping.
	lookaheadValueBytes = 1 << 20
)

// A lookahead peeks at pipelined commands before their turn. Most of the cost of a
// command on a cold key, or on one member of a big key, is waiting for memory, and
// the waits of a run of such commands can overlap. It changes no result.
type lookahead struct {
	commands [][][]byte
	next     int // in commands: the one after the running one
	warmed   int // how many, from the running one on, have been looked at
	scratch  [][]byte
	forecast forecast
}

// RunAll is Run for each command in turn, until the session is Closing.
func (s *Session) RunAll(commands [][][]byte) {
	a := &s.ahead
	if len(commands) == 1 {
		s.Run(commands[0])
		return
	}
	keys := a.scratch[:0]
	for _, args := range commands {
		// The first argument is nearly always the key, and a wrong guess does no harm.
		switch last := len(keys) - 1; {
		case len(args) < 2:
		case last >= 0 && bytes.Equal(args[1], keys[last]):
			args[1] = keys[last] // so that it is known by its address
		default:
			keys = append(keys, args[1])
		}
	}
	a.scratch = keys
	s.runner.Expect(keys)
	for a.commands = commands; a.next < len(commands) && !s.closing; a.warmed-- {
		a.next++
		s.Run(commands[a.next-1])
	}
	s.runner.Expect(nil)
	a.commands, a.next, a.warmed = nil, 0, 0
	clear(a.scratch[:cap(a.scratch)])
	a.forecast.forget()
}

// memberIn returns what a command on one member looks up: a score may come first.
func memberIn(args [][]byte, kind value.Kind) []byte {
	if kind == value.ZSet {
		return args[len(args)-1]
	}
	return args[2]
}

// membersAhead returns the member or index that a command names after its key, and
// those that the commands right behind it name in the same key. It returns nothing if
// there are no such commands, or they have been looked at.
func (c *Call) membersAhead(args [][]byte, kind value.Kind) [][]byte {
	a := &c.ahead
	if a.next == len(a.commands) || a.warmed > 0 || c.depth > 0 {
		return nil
	}
	members := append(a.scratch[:0], memberIn(args, kind))
	for _, next := range a.commands[a.next:min(len(a.commands), a.next+Lookahead-1)] {
		if len(next) < 3 || !bytes.Equal(next[1], args[1]) {
			break
		}
		members = append(members, memberIn(next, kind))
	}
	a.forecast.forget()
	if a.scratch, a.warmed = members, len(members); len(members) == 1 {
		return nil
	}
	return members
}

// LookAhead has warm ready a big key for membersAhead.
func (c *Call) LookAhead(args [][]byte, kind value.Kind, warm func(v *value.Value, members [][]byte)) {
	if members := c.membersAhead(args, kind); members != nil {
		if k := c.Tx.Peek(args[1]); k != nil && k.Kind() == kind && k.Value.SizeBytes() >= lookaheadValueBytes {
			warm(&k.Value, members)
		}
	}
}

// ElementsAhead readies the list in k for a command that reads about n elements from an
// index on, and for membersAhead.
func (c *Call) ElementsAhead(k *keyspace.Key, args [][]byte, n int64) {
	if k.Value.SizeBytes() < lookaheadValueBytes {
		return
	}
	ahead := c.membersAhead(args, value.List)
	if ahead == nil {
		return
	}
	var indexes [Lookahead]int64
	for i, arg := range ahead {
		var ok bool
		if indexes[i], ok = resp.ParseInt(arg); !ok {
			indexes[i] = math.MaxInt64
		}
	}
	list.Of(&k.Value).Prefetch(indexes[:len(ahead)], n, c.ahead.forecast.expectElements(c.Tx, k, len(ahead)))
}
