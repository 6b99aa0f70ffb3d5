package session

import (
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A transaction is what a client has queued since MULTI.
type transaction struct {
	open, spoiled bool
	queue         []queuedCommand
	flags         Flags // of all its commands together
	shards        keyspace.Shards
	sizeBytes     int64 // of memory; counted with the query buffer
	writeBytes    int   // of the arguments of what may write
}

type queuedCommand struct {
	command *Command
	args    [][]byte
}

// argumentOverheadBytes is the memory of a queued argument, besides its bytes.
const argumentOverheadBytes = 32

func (s *Session) enqueue(c *Command, args [][]byte) {
	s.Out.Status("QUEUED")
	t := &s.multi
	if t.spoiled {
		return
	}
	args = cloneArgs(args)
	t.queue = append(t.queue, queuedCommand{c, args})
	scriptMayWrite := t.flags.scriptMayWrite() || c.Flags.scriptMayWrite()
	if t.flags |= c.Flags; scriptMayWrite {
		t.flags &^= ReadOnly // another command's flag must not vouch for it
	}
	t.sizeBytes += int64(SizeOf(args) + len(args)*argumentOverheadBytes)
	if t.shards |= s.shardsOf(c, args); c.Flags&(NoLock|Reaches) != 0 {
		t.shards = keyspace.All // it cannot take its own locks from inside
	}
	if c.Flags&Write != 0 || c.Flags.scriptMayWrite() {
		t.writeBytes += SizeOf(args)
	}
}

func (s *Session) discard() {
	s.multi = transaction{}
	s.Unwatch()
}

func (s *Session) execAborted(reason error) error {
	return resp.Error("EXECABORT Transaction discarded because of: " + s.errorText(reason))
}

// Multi starts a transaction.
func (s *Session) Multi() error {
	if s.multi.open {
		return resp.Error("ERR MULTI calls can not be nested")
	}
	s.multi.open = true
	return nil
}

// Exec runs the transaction, and writes its reply.
func (s *Session) Exec() error {
	t, self := s.multi, s.Command
	if !t.open {
		return resp.Error("ERR EXEC without MULTI")
	}
	if t.spoiled {
		s.discard()
		return resp.Error("EXECABORT Transaction discarded because of previous errors.")
	}
	if err := s.begin(t.flags, t.shards|s.watch.Shards(), nil); err != nil {
		s.discard()
		return s.execAborted(err)
	}
	tripped := s.watch.Tripped(s.Tx)
	if s.discard(); tripped {
		s.Out.NullArray()
		return nil
	}
	if t.flags&Write != 0 { // it was admitted as a whole
		s.runner.Insist()
	}
	s.Out.Array(int64(len(t.queue)))
	s.depth++
	for _, queued := range t.queue {
		s.call(queued.command, queued.args)
		s.runner.Next()
		if len(s.Out.Buf) >= flushBytes || s.Out.Abandoned() {
			s.shedOutput() // even if the client is gone, the transaction is all or nothing
		}
	}
	s.depth--
	s.Command = self
	return nil
}

// Discard drops the transaction.
func (s *Session) Discard() error {
	if !s.multi.open {
		return resp.Error("ERR DISCARD without MULTI")
	}
	s.discard()
	return nil
}

// Watch makes the next transaction depend on keys staying unchanged.
func (s *Session) Watch(keys [][]byte) error {
	if s.multi.open {
		return resp.Error("ERR WATCH inside MULTI is not allowed")
	}
	for _, key := range keys {
		s.watch.Add(s.Tx, key)
	}
	return nil
}

// Unwatch forgets the watched keys.
func (s *Session) Unwatch() { s.runner.Unwatch(&s.watch) }
