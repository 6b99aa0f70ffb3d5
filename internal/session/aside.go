package session

import (
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// Relock returns how the running command takes its locks again after long work
// without them, or nil within a transaction or a script.
func (c *Call) Relock(args [][]byte) keyspace.Relock {
	if c.depth > 0 {
		return nil
	}
	return func(*keyspace.Runner) error {
		s := c.session
		s.errand.Uncommit()
		err := s.begin(c.Command, args, 0)
		if err == nil && s.deserted(c.Command) {
			return keyspace.ErrClosed
		}
		return err
	}
}

// giveWay has the command or transaction that has just begun wait for any long
// command that is at work on a key that it may write.
func (s *Session) giveWay(c *Command, args [][]byte, more keyspace.Shards) error {
	commands := s.multi.queue
	if c.Flags&RunsQueue == 0 {
		commands = []queuedCommand{{c, args}}
	}
	var keys [][]byte
	for _, queued := range commands {
		if queued.command.access&(gate.Writes|gate.MayWrite) != 0 {
			queued.command.Keys.Each(queued.args, func(key []byte) { keys = append(keys, key) })
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return s.runner.GiveWay(keys, func(*keyspace.Runner) error { return s.begin(c, args, more) })
}

// EachKeyName visits the names of the database's keys as they are now. Every shard must
// be locked. Unless the command is Nested it unlocks first, and then has only its reply to write.
func (c *Call) EachKeyName(visit func(name []byte)) {
	runner, walk, now := c.session.runner, c.Tx.Global().WalkNames(), c.Tx.Now()
	if !c.Nested() {
		runner.Finish()
		runner.Unlock()
	}
	for item := range walk.Items(runner) {
		if item.Deadline == 0 || item.Deadline > now {
			visit(item.Name)
		}
	}
	walk.Close(runner)
}
