package session

import (
	"bytes"
	"context"

	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A Replayer runs the commands of Redis's append-only file. As in a Redis that is
// loading, nothing expires under it, nothing is evicted and nothing waits. The
// store must have no other user meanwhile.
type Replayer struct{ session *Session }

// NewReplayer returns a Replayer in database 0.
func (e *Engine) NewReplayer() *Replayer {
	s := e.newSession(&localTransport{ctx: context.Background(), quit: e.life.Done()})
	s.runOn(gate.New(e.keyspace), e.keyspace.NewReplayRunner()) // no hold or refusal is meant for it
	s.depth++                                                   // as within a transaction, where a blocking command answers at once
	return &Replayer{s}
}

// Run runs a command, and returns its reply if that is an error.
func (r *Replayer) Run(args [][]byte) error {
	s := r.session
	c, err := s.Engine.Table.Resolve(args)
	if err != nil {
		return err
	}
	s.execute(c, args)
	s.runner.Unlock()
	reply := s.Out.Buf
	s.Out.Buf, s.deferred = reply[:0], nil
	if text, failed := bytes.CutPrefix(reply, []byte("-")); failed {
		return resp.Error(bytes.TrimSpace(text))
	}
	return nil
}
