package session

import (
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A transaction is what a client has queued since MULTI.
type transaction struct {
	open, spoiled bool
	writes        bool // some command surely does
	queue         []queuedCommand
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
	t.writes = t.writes || c.Flags&Write != 0
	t.sizeBytes += int64(SizeOf(args) + len(args)*argumentOverheadBytes)
	if c.access&(gate.Writes|gate.MayWrite) != 0 {
		t.writeBytes += SizeOf(args)
	}
}

// shardsOfQueue returns the shards that EXEC locks.
func (s *Session) shardsOfQueue() keyspace.Shards {
	if !s.multi.open || s.multi.spoiled {
		return 0
	}
	shards := s.watch.Shards()
	for _, queued := range s.multi.queue {
		if queued.command.Flags&(NoLock|Reaches) != 0 {
			return keyspace.All // it cannot take its own locks from inside
		}
		shards |= s.shardsOf(queued.command, queued.args)
	}
	return shards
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

// Exec runs the transaction, and writes its reply. It has passed the gate as a whole.
func (s *Session) Exec() error {
	t, self := s.multi, s.Command
	if !t.open {
		return resp.Error("ERR EXEC without MULTI")
	}
	if t.spoiled {
		s.discard()
		return resp.Error("EXECABORT Transaction discarded because of previous errors.")
	}
	tripped := s.watch.Tripped(s.Tx)
	if s.discard(); tripped {
		s.Out.NullArray()
		return nil
	}
	if t.writes { // it was admitted as a whole
		s.runner.Insist()
	}
	s.Out.Array(int64(len(t.queue)))
	s.depth++
	for _, queued := range t.queue {
		if err := s.authorize(queued.command, queued.args, fromQueue); err != nil {
			s.Engine.Stats.of(queued.command).rejected.Add(1)
			s.fail(err)
			continue
		}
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
	if s.watch.Len() == 0 {
		s.Engine.Stats.Watching.Add(1)
	}
	for _, key := range keys {
		s.watch.Add(s.Tx, key)
	}
	return nil
}

// Unwatch forgets the watched keys.
func (s *Session) Unwatch() {
	if s.watch.Len() > 0 {
		s.Engine.Stats.Watching.Add(-1)
	}
	s.runner.Unwatch(&s.watch)
}
