package session

import (
	"bufio"
	"bytes"
	"context"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// Do runs one command for the program that embeds the store, in database 0, and
// returns its RESP3 reply. It needs no password. A command that makes sense only on
// a lasting connection is refused. If ctx ends while the command is blocked, paused or
// waiting for locks, it gives up and returns ctx's error. Only a command that does its
// own locking may then still take effect, and args must stay unchanged for it.
func (e *Engine) Do(ctx context.Context, args [][]byte) (resp.Reply, error) {
	return e.DoIn(ctx, 0, args)
}

// DoIn is Do in a database that exists.
func (e *Engine) DoIn(ctx context.Context, db int, args [][]byte) (resp.Reply, error) {
	if c, _ := e.Table.Resolve(args); c != nil && c.Flags&Lasting != 0 {
		return resp.Reply{Type: '-', Text: "ERR " + c.Title() + " needs a connection"}, nil
	}
	t := &localTransport{ctx: ctx, quit: e.life.Done(), wake: make(chan struct{}, 1)}
	finished := gate.RunErrand(ctx, func(errand *gate.Errand) {
		s := e.newSession(t)
		s.Out.RESP3, s.errand, s.Tx.DB = true, errand, db
		s.Start(0)
		s.Run(args)
		s.Flush()
	})
	switch {
	case finished && t.output.Len() > 0 && (t.output.Bytes()[0] != '-' || e.life.Err() == nil):
		return t.reply()
	case ctx.Err() != nil:
		return resp.Reply{}, ctx.Err()
	}
	return resp.Reply{}, keyspace.ErrClosed
}

// deserted reports that the command which has just begun must not run, because it came from
// Do and its caller has left.
func (s *Session) deserted(c *Command) bool {
	return s.errand != nil && c.Flags&NoLock == 0 && !s.errand.Commit()
}

// ErrUnnamedKey is the reply of DoWithin to a command that would use a key outside the transaction.
const ErrUnnamedKey = resp.Error("ERR the transaction did not name this key")

// DoWithin is Do for a step of the program's own transaction, which has come through pass
// with MayWrite and has locked the keys that named is true of. The command may use no others.
func (e *Engine) DoWithin(pass *gate.Pass, named func(key []byte) bool, args [][]byte) (resp.Reply, error) {
	t := &localTransport{ctx: context.Background()}
	s := e.newSession(t)
	s.runOn(e.Gate, pass.Runner)
	s.pass, s.named, s.depth, s.Out.RESP3 = *pass, named, 1, true
	s.Start(0)
	if c, err := s.admitStep(args); err != nil {
		s.reject(c, err)
	} else {
		s.call(c, args)
	}
	written := 0
	for _, part := range s.deferred { // there is no unlocking to put these off for
		w := resp.Writer{RESP3: true}
		part.write(&w)
		t.Send(s.Out.Buf[written:part.offset])
		t.Send(w.Buf)
		written = part.offset
	}
	t.Send(s.Out.Buf[written:])
	s.runner.Next()
	s.meter.tally.flush(&e.Stats)
	return t.reply()
}

// admitStep finds a command for DoWithin, and says why it may not run, if it may not.
func (s *Session) admitStep(args [][]byte) (*Command, error) {
	c, err := s.Engine.Table.Resolve(args)
	if err != nil {
		return c, err
	}
	if len(c.Keys) == 0 || c.Flags&(LockAll|Script|NoLock|Lasting) != 0 {
		return c, resp.Error("ERR " + c.Title() + " is not a command on the transaction's keys alone")
	}
	within := c.Unnamed == nil || !c.Unnamed(args)
	if c.Keys.Each(args, func(key []byte) { within = within && s.named(key) }); !within {
		return c, ErrUnnamedKey
	}
	return c, s.pass.Admit(c.access, SizeOf(args))
}

// A localTransport gathers one reply in memory.
type localTransport struct {
	ctx    context.Context
	quit   <-chan struct{}
	wake   chan struct{}
	output bytes.Buffer
	closed atomic.Bool
}

func (t *localTransport) Send(p []byte)                 { t.output.Write(p) }
func (t *localTransport) Backlog() int64                { return 0 }
func (t *localTransport) Drain() bool                   { return true }
func (t *localTransport) Alive() bool                   { return t.ctx.Err() == nil && !t.closed.Load() }
func (t *localTransport) Close()                        { t.closed.Store(true) }
func (t *localTransport) Addrs() (remote, local string) { return "embedded:0", "embedded:0" }

func (t *localTransport) WaitForWake() bool {
	select {
	case <-t.wake:
		return true
	case <-t.ctx.Done():
	case <-t.quit:
	}
	return false
}

func (t *localTransport) Wake() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *localTransport) reply() (resp.Reply, error) {
	return resp.ReadReply(bufio.NewReaderSize(&t.output, min(t.output.Len(), 4096)))
}
