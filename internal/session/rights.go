package session

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A command is checked against its user when it arrives, and again whenever the user
// may have changed before it acts: once it has its locks, at EXEC, and when a wait
// is about to be served. Users change under every lock, so when ACL SETUSER
// returns, no command that it forbids can still start.

// rights are who a client is.
type rights struct {
	account       atomic.Pointer[acl.Account]
	authenticated bool
	checked       *acl.User // against which the running command arrived
	call          acl.Call  // kept for its room
}

// retainedKeySlots bounds the room for keys that a session keeps between checks.
const retainedKeySlots = 64

// describe says what a call of the command would use. It reuses the room in call.
func (c *Command) describe(call *acl.Call, args [][]byte) *acl.Call {
	*call = acl.Call{Command: c.ID, Args: args, Keys: call.Keys[:0], Patterns: c.Channels.Kind == pubsub.Pattern}
	c.Keys.EachWithMode(args, func(key []byte, mode KeyMode) { call.Keys = append(call.Keys, acl.Key{Name: key, Mode: mode.right()}) })
	if !c.Channels.Leaves {
		call.Channels = c.Channels.Among(args)
	}
	return call
}

func (m KeyMode) right() (right acl.Mode) {
	if m&Reads != 0 {
		right |= acl.Read
	}
	if m.Changes() {
		right |= acl.Write
	}
	return right
}

// Check says whether a user may make a well-formed call of the command.
func (c *Command) Check(u *acl.User, args [][]byte) acl.Verdict {
	return c.check(u, new(acl.Call), args)
}

func (c *Command) check(u *acl.User, room *acl.Call, args [][]byte) acl.Verdict {
	if u.Unrestricted || c.Flags&NoAuth != 0 {
		return acl.Verdict{}
	}
	verdict := u.Check(c.describe(room, args))
	// The arguments point into a buffer that must not be kept alive.
	clear(room.Keys)
	if room.Args, room.Channels = nil, nil; cap(room.Keys) > retainedKeySlots {
		room.Keys = nil
	}
	return verdict
}

// Explain words a refusal. Only a full explanation names the key or the channel.
func (c *Command) Explain(u *acl.User, v acl.Verdict, full bool) string {
	switch {
	case v.Reason == acl.DeniedCommand:
		return fmt.Sprintf("User %s has no permissions to run the '%s' command", u.Name, c.Name)
	case full:
		return fmt.Sprintf("User %s has no permissions to access the '%s' %v", u.Name, v.Object, v.Reason)
	}
	return fmt.Sprintf("No permissions to access a %v", v.Reason)
}

// refusal counts and logs a verdict, and returns it as an error, unless it allows.
func (s *Session) refusal(c *Command, u *acl.User, v acl.Verdict, from origin) error {
	if v.Reason == acl.Allowed {
		return nil
	}
	if from == fromQuestion {
		return resp.Error("NOPERM")
	}
	object := c.Name
	if v.Reason != acl.DeniedCommand {
		object = string(resp.Clip(v.Object, acl.MaxLoggedBytes))
	}
	s.Engine.Stats.Denials[v.Reason].Add(1)
	s.logRefusal(v.Reason, object, u.Name)
	switch {
	case s.inScript:
		return resp.Error("ERR ACL failure in script: " + c.Explain(u, v, false))
	case from == fromQueue:
		return resp.Error("NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
			"This command is no longer allowed for the following reason: " + lateReasons[v.Reason])
	}
	return resp.Error("NOPERM " + c.Explain(u, v, false))
}

var lateReasons = [...]string{
	acl.DeniedCommand: "no permission to execute the command or subcommand",
	acl.DeniedKey:     "no permission to touch the specified keys",
	acl.DeniedChannel: "no permission to access one of the channels used as arguments",
}

func (s *Session) logRefusal(reason acl.Reason, object, user string) {
	refusal, running := acl.Refusal{Reason: reason, Context: "toplevel", Object: object, User: user}, s.Command
	switch table := s.Engine.Table; { // the client is shown with the command that it sent
	case s.inScript:
		refusal.Context, s.Command = "lua", table.Lookup(s.scriptHost.request.Command[0])
	case s.Nested():
		refusal.Context, s.Command = "multi", table.Lookup([]byte("exec"))
	case s.multi.open:
		refusal.Context = "multi"
	}
	s.Engine.LogRefusal(refusal, strings.TrimSuffix(s.Describe([]*Session{s}), "\n"))
	s.Command = running
}

// LogRefusal adds to ACL LOG.
func (e *Engine) LogRefusal(refusal acl.Refusal, client string) {
	e.Users.Log.Add(refusal, client, e.keyspace.Clock().Now(), e.settings.Get().ACLLogEntries)
}

// Restricted reports whether there is anything that the client may not do.
func (c *Call) Restricted() bool { return !c.session.User().Unrestricted || c.session.named != nil }

// MayReadEveryKey reports whether the running command, called with args, may also
// read keys that it does not name.
func (c *Call) MayReadEveryKey(args [][]byte) bool {
	if !c.Restricted() {
		return true
	}
	call := c.Command.describe(new(acl.Call), args)
	call.Unnamed = acl.Read
	return c.session.User().Check(call).Reason == acl.Allowed
}

// AuthorizeWrites refuses the running command, called with args, unless it may also
// write to some keys that it has found.
func (c *Call) AuthorizeWrites(args, keys [][]byte) error {
	u, call := c.session.User(), c.Command.describe(new(acl.Call), args)
	for _, key := range keys {
		if named := c.session.named; named != nil && !named(key) {
			return ErrUnnamedKey
		}
		call.Keys = append(call.Keys, acl.Key{Name: key, Mode: acl.Write})
	}
	return c.session.refusal(c.Command, u, u.Check(call), fromClient)
}

// A recheck is what a blocked command needs to be checked again, on the goroutine that serves it.
type recheck struct {
	command *Command
	args    [][]byte
	user    *acl.User // the last that it was checked against
	verdict acl.Verdict
}

func (r *recheck) refuses(u *acl.User) bool {
	if r.user != nil && r.user != u {
		r.user, r.verdict = u, r.command.Check(u, r.args)
	}
	return r.verdict.Reason != acl.Allowed
}

// mayStay reports whether the client's user still exists, and may hear all that the
// client listens to. Any goroutine may call it.
func (s *Session) mayStay() bool {
	account, e := s.rights.account.Load(), s.Engine
	u := account.User()
	if u.Unrestricted || account.Deleted() {
		return !account.Deleted()
	}
	if monitors := e.monitors.Load(); monitors != nil && slices.Contains(*monitors, s) && !e.Allows(u, "monitor") {
		return false
	}
	return s.topics.subscriber.All(func(kind pubsub.Kind, name string) bool { return u.MayHear([]byte(name), kind == pubsub.Pattern) })
}

// leaveIfRevoked follows a command that starts listening. It held no lock, so its user
// may have changed, and its clients been looked over, since it was checked.
func (s *Session) leaveIfRevoked() {
	if s.rights.checked != s.User() && !s.mayStay() {
		s.Kill()
	}
}

// Allows reports whether a user may run a command.
func (e *Engine) Allows(u *acl.User, words ...string) bool {
	args := make([][]byte, len(words))
	for i, word := range words {
		args[i] = []byte(word)
	}
	c, err := e.Table.Resolve(args)
	return err == nil && c.Check(u, args).Reason == acl.Allowed
}
