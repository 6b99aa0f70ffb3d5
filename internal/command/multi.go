package command

import (
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	const control = NoScript | Fast | AllowBusy | Immediate
	register("transactions", []Command{
		{Name: "multi", Arity: 1, Flags: control, run: multi, Summary: "Starts a transaction."},
		{Name: "exec", Arity: 1, Flags: NoScript | Immediate | NoLock, run: exec, Summary: "Runs the queued commands as one, unless a watched key has changed."},
		{Name: "discard", Arity: 1, Flags: control, run: discard, Summary: "Drops the queued commands."},
		{Name: "watch", Arity: -2, Flags: control, Keys: allKeys, run: watch, Syntax: "key [key ...]", Summary: "Makes the next transaction depend on keys staying unchanged."},
		{Name: "unwatch", Arity: 1, Flags: NoScript | Fast | AllowBusy, run: unwatch, Summary: "Forgets the watched keys."},
	})
}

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
	s.out.Status("QUEUED")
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
	t.sizeBytes += int64(sizeOf(args) + len(args)*argumentOverheadBytes)
	if t.shards |= s.shardsOf(c, args); c.Flags&(NoLock|Reaches) != 0 {
		t.shards = keyspace.All // it cannot take its own locks from inside
	}
	if c.Flags&Write != 0 || c.Flags.scriptMayWrite() {
		t.writeBytes += sizeOf(args)
	}
}

func (s *Session) discard() {
	s.multi = transaction{}
	s.runner.Unwatch(&s.watch)
}

func (s *Session) execAborted(reason error) error {
	return resp.Error("EXECABORT Transaction discarded because of: " + s.errorText(reason))
}

func multi(s *Session, _ [][]byte) error {
	if s.multi.open {
		return resp.Error("ERR MULTI calls can not be nested")
	}
	s.multi.open = true
	s.out.OK()
	return nil
}

func exec(s *Session, _ [][]byte) error {
	t, self := s.multi, s.command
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
	tripped := s.watch.Tripped(s.tx)
	if s.discard(); tripped {
		s.out.NullArray()
		return nil
	}
	if t.flags&Write != 0 { // it was admitted as a whole
		s.runner.Insist()
	}
	s.out.Array(int64(len(t.queue)))
	s.depth++
	for _, queued := range t.queue {
		s.call(queued.command, queued.args)
		s.runner.Next()
		if len(s.out.Buf) >= flushBytes || s.out.Abandoned() {
			s.shedOutput() // even if the client is gone, the transaction is all or nothing
		}
	}
	s.depth--
	s.command = self
	return nil
}

func discard(s *Session, _ [][]byte) error {
	if !s.multi.open {
		return resp.Error("ERR DISCARD without MULTI")
	}
	s.discard()
	s.out.OK()
	return nil
}

func watch(s *Session, args [][]byte) error {
	if s.multi.open {
		return resp.Error("ERR WATCH inside MULTI is not allowed")
	}
	for _, key := range args[1:] {
		s.watch.Add(s.tx, key)
	}
	s.out.OK()
	return nil
}

func unwatch(s *Session, _ [][]byte) error {
	s.runner.Unwatch(&s.watch)
	s.out.OK()
	return nil
}
