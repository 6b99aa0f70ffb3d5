package command

import "github.com/sheafdb/sheaf/internal/keyspace"

// relock returns how the running command takes its locks again after long work
// without them, or nil within a transaction or a script.
func (s *Session) relock(args [][]byte) keyspace.Relock {
	if s.depth > 0 {
		return nil
	}
	return func(*keyspace.Runner) error { return s.begin(s.command.Flags, s.shardsOf(s.command, args), args) }
}

// giveWay has the command or transaction that has just begun wait for any long
// command that is at work on a key that it may write.
func (s *Session) giveWay(flags Flags, shards keyspace.Shards, args [][]byte) error {
	commands := s.multi.queue
	if s.command.Name != "exec" {
		commands = []queuedCommand{{s.command, args}}
	}
	var keys [][]byte
	for _, queued := range commands {
		if c := queued.command; c.Flags&Write != 0 || c.Flags.scriptMayWrite() {
			c.Keys.each(queued.args, func(key []byte) { keys = append(keys, key) })
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return s.runner.GiveWay(keys, func(*keyspace.Runner) error { return s.begin(flags, shards, args) })
}
