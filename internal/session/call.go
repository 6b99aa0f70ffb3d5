package session

import (
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A Call is what a handler sees of its client: the data, the reply, and ways to
// finish that reply later. It is valid until the handler returns.
type Call struct {
	// Tx reaches the keys that the row names, which are locked.
	Tx *keyspace.Tx
	// Out takes the reply.
	Out resp.Writer
	// Scratch is for a few replies whose count must come first.
	Scratch resp.Writer
	// Command is the row that is running, or else the last that ran.
	Command *Command

	session    *Session
	depth      int // how many transactions and scripts it is inside
	inScript   bool
	replyStart int // where in Out the running command's reply begins
	deferred   []deferredReply
	waiting    *blocked
	ahead      lookahead
}

// Nested reports that the command is part of a transaction or a script. It must
// then keep its locks, and may not wait.
func (c *Call) Nested() bool { return c.depth > 0 }

// InScript reports that a script called the command.
func (c *Call) InScript() bool { return c.inScript }

// ReplyBytes returns how much of its reply the command has gathered in Out.
func (c *Call) ReplyBytes() int { return len(c.Out.Buf) - c.replyStart }

// ReplyFlag replies with an operation's answer as 1 or 0.
func (c *Call) ReplyFlag(done bool, err error) error {
	if err == nil {
		c.Out.Flag(done)
	}
	return err
}

// ReplyInt replies with an operation's count.
func (c *Call) ReplyInt(n int64, err error) error {
	if err == nil {
		c.Out.Int(n)
	}
	return err
}

// ReplyOK replies OK to an operation that succeeded.
func (c *Call) ReplyOK(err error) error {
	if err == nil {
		c.Out.OK()
	}
	return err
}
