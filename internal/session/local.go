package session

import (
	"bufio"
	"bytes"
	"context"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// Do runs one command for the program that embeds the store, in database 0, and
// returns its RESP3 reply. It needs no password. A command that makes sense only on
// a lasting connection is refused. If ctx ends while the command is blocked or
// paused, it gives up and returns ctx's error.
func (e *Engine) Do(ctx context.Context, args [][]byte) (resp.Reply, error) {
	if c, _ := e.Table.Resolve(args); c != nil && c.Flags&Lasting != 0 {
		return resp.Reply{Type: '-', Text: "ERR " + c.Title() + " needs a connection"}, nil
	}
	t := &localTransport{ctx: ctx, quit: e.life.Done(), wake: make(chan struct{}, 1)}
	s := e.newSession(t)
	s.Out.RESP3 = true
	s.Start(0)
	s.Run(args)
	s.Flush()
	switch {
	case t.output.Len() > 0 && (t.output.Bytes()[0] != '-' || e.life.Err() == nil):
		return resp.ReadReply(bufio.NewReaderSize(&t.output, min(t.output.Len(), 4096)))
	case ctx.Err() != nil:
		return resp.Reply{}, ctx.Err()
	}
	return resp.Reply{}, keyspace.ErrClosed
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

func (t *localTransport) Pause() bool {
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
