package session

import (
	"context"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

const errNoAuth = resp.Error("NOAUTH Authentication required.")

// An origin is how a command comes to be authorized.
type origin uint8

const (
	fromClient   origin = iota // to run or, in MULTI, to be queued; and again after it was held
	fromQueue                  // EXEC is about to run it
	fromScript                 // a script calls it
	fromQuestion               // a script asks whether it could
)

// authorize says why this client may not give this command, if it may not. Every
// command passes here, whatever its origin, so this is the place for all that depends
// on who is asking.
func (s *Session) authorize(c *Command, args [][]byte, from origin) error {
	if s.unrestricted() {
		return nil
	}
	u := s.rights.checked
	if c.Flags&NoAuth == 0 && s.Guest() {
		return errNoAuth
	}
	return s.refusal(c, u, c.check(u, &s.rights.call, args), from)
}

// unrestricted notes the user that the command is checked for, and reports whether it may do anything.
func (s *Session) unrestricted() bool {
	s.rights.checked = s.User()
	return s.rights.checked.Unrestricted && s.rights.authenticated
}

// permit says why a well-formed command may not run or queue now, if it may not.
func (s *Session) permit(c *Command, args [][]byte) error {
	if s.unrestricted() && s.Engine.Cluster == nil && !s.multi.open && !s.topics.listening && !s.Engine.Gate.Restricted() {
		return nil
	}
	return s.scrutinize(c, args)
}

// scrutinize is permit where some rule may apply. Apart, it costs other commands nothing.
//
//go:noinline
func (s *Session) scrutinize(c *Command, args [][]byte) error {
	err := s.authorize(c, args, fromClient)
	if err == nil && s.Engine.Cluster != nil {
		err = s.route(c, args)
	}
	switch {
	case err != nil:
		return err
	case c.Flags&NoMulti != 0 && s.multi.open:
		return resp.Error("ERR Command not allowed inside a transaction")
	case s.Subscribed() && c.Flags&Subscribed == 0:
		return resp.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", c.Name)
	case s.Engine.Gate.Restricted():
		err := s.pass.Screen(s.accessOf(c, args), SizeOf(args))
		if s.shared.hasMail.Load() { // word of what was evicted comes before the reply
			s.takeMail()
		}
		return err
	}
	return nil
}

// accessOf returns what a call may do, as far as can be told without locks.
func (s *Session) accessOf(c *Command, args [][]byte) gate.Access {
	switch {
	case c.Flags&RunsQueue != 0 && !s.multi.spoiled:
		var all gate.Access
		for _, queued := range s.multi.queue {
			all |= s.accessOf(queued.command, queued.args)
		}
		return all &^ gate.WhileBusy
	case c.Flags&SetsUsers != 0 && s.Engine.Users.shared.Load():
		return gate.Writes
	case c.Script != nil && c.access&gate.MayWrite != 0 && s.Engine.Gate.Restricted(): // else it makes no difference
		if compiled := c.Script(s.Engine, args); compiled != nil && compiled.Flags&script.Declared != 0 {
			return gate.Reads | gate.Long | declaredAccess(compiled.Flags)
		}
	}
	return c.access
}

// declaredAccess is what a script says that it does, besides reading.
func declaredAccess(flags script.Flags) gate.Access {
	switch {
	case flags&(script.Declared|script.NoWrites) != script.Declared:
		return 0
	case flags&script.AllowOOM != 0:
		return gate.Writes
	}
	return gate.Writes | gate.Grows
}

// begin takes a command through the gate, which leaves its shards locked, and more.
func (s *Session) begin(c *Command, args [][]byte, more keyspace.Shards) error {
	for {
		access := c.access
		if c.Flags&(Script|RunsQueue|SetsUsers) != 0 {
			access = s.accessOf(c, args)
		}
		shards := s.shardsOf(c, args) | more
		held, err := s.pass.Begin(access, shards, args, s.multi.writeBytes)
		if s.routing.keyed && held == nil {
			held, err = s.confirmRoute(c, args, err)
		}
		if held == nil {
			if err == nil && shards != 0 && s.leaves() {
				s.runner.Finish()
				return keyspace.ErrClosed
			}
			if err == nil && s.rights.checked != s.User() { // it changed while this waited for its locks
				if err = s.authorize(c, args, fromClient); err != nil {
					s.runner.Finish()
				}
			}
			if err == nil && s.runner.Crowded() && shards != 0 {
				return s.giveWay(c, args, more)
			}
			return err
		}
		// A script's flags may not have been looked at while the gate was open.
		if access == s.accessOf(c, args) && !s.sitOut(held) {
			return keyspace.ErrClosed
		}
		if err := s.permit(c, args); err != nil {
			return err
		}
	}
}

// sitOut waits, unlocked, while a command is held, and reports whether its client is
// still there. The command of one that leaves meanwhile is never run.
func (s *Session) sitOut(held context.Context) (connected bool) {
	var over atomic.Bool
	defer context.AfterFunc(held, func() {
		over.Store(true)
		s.transport.Wake()
	})()
	s.deliver()
	s.Engine.Stats.Blocked.Add(1)
	defer s.Engine.Stats.Blocked.Add(-1)
	if s.idleUntil(&over); s.closing {
		s.replies = repliesOff
	}
	s.meter.lap = cpu.Elapsed()
	return !s.closing
}

// MakeRoom evicts until the data fits maxmemory, unless the running command is Nested.
// The limit holds even if nothing can go.
func (s *Session) MakeRoom() {
	if !s.Nested() {
		_ = s.pass.Screen(gate.MayWrite, 0)
	}
}
