package session

import (
	"context"

	"github.com/sheafdb/sheaf/internal/gate"
)

// A Replayer runs the commands of Redis's append-only file. As in a Redis that is
// loading, nothing expires under it, nothing is evicted and nothing waits. For Run,
// the store must have no other user meanwhile.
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
	return r.outcome()
}
