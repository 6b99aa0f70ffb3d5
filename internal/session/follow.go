package session

import (
	"bytes"
	"errors"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

// A Replica makes a store follow a Redis. Only Status may be called while a shard is locked.
type Replica interface {
	// Follow makes the store a replica of the server at host:port, unless it is already.
	Follow(address string) (already bool, err error)
	// TakeOver makes it writable, and returns once a restart would find it so. Without
	// force, it refuses while only a part of the source's snapshot has been loaded.
	TakeOver(force bool) error
	// Status describes the link, if the store follows anybody.
	Status() (status LinkStatus, follows bool)
}

// A LinkState is how a replica stands with its source, as ROLE says it.
type LinkState string

// The states.
const (
	LinkDown    LinkState = "connect"
	LinkSyncing LinkState = "sync"
	LinkUp      LinkState = "connected"
	LinkStopped LinkState = "none" // by something that Sheaf cannot apply
)

// A LinkStatus describes a replica's link.
type LinkStatus struct {
	Address string
	State   LinkState
	Problem string // why it last went down, until it is up again
	Waiting string // why the log refuses what has arrived, while it does

	History            string
	Offset, ReadOffset int64 // how far the log holds the source's stream, and how far that has come

	LastHeard, DownSince         time.Time
	SnapshotBytes, ReceivedBytes int64 // the first is -1 if unknown
	FullSyncs, PartialSyncs      int64
}

// A Transfer is what a client has asked of SYNC, through REPLCONF.
type Transfer struct {
	EndMark      bool // it can read a file whose length is not given first
	SnapshotOnly bool
}

// Link describes the store's link, if it follows a Redis.
func (e *Engine) Link() (status LinkStatus, follows bool) {
	if e.Replica == nil {
		return status, false
	}
	return e.Replica.Status()
}

// Runner returns the Runner that the Replayer's commands use.
func (r *Replayer) Runner() *keyspace.Runner { return r.session.runner }

var errNotForReplicas = errors.New("a replica takes only commands that change data")

// CanFollow says why Follow would not even start a command.
func (r *Replayer) CanFollow(args [][]byte) error {
	_, err := r.resolveFollowed(args)
	return err
}

func (r *Replayer) resolveFollowed(args [][]byte) (*Command, error) {
	c, err := r.session.Engine.Table.Resolve(args)
	switch {
	case err != nil:
		return nil, err
	case c.Flags&Script != 0:
		return nil, errors.New("the source must send what scripts do, not their text; set lua-replicate-commands yes there")
	case c.Flags&Admin == 0 && c.Flags&(Write|Spreads) != 0:
	case c.Flags&Followed == 0:
		return nil, errNotForReplicas
	}
	return c, nil
}

// Follow is Run for a command that a Redis has sent to its replicas, in a store that is in use.
// The Runner must have begun on every shard.
func (r *Replayer) Follow(args [][]byte) error {
	c, err := r.resolveFollowed(args)
	if err != nil {
		return err
	}
	s := r.session
	s.meter.lap = cpu.Elapsed()
	s.call(c, args)
	s.runner.Next()
	s.meter.tally.flush(&s.Engine.Stats)
	return r.outcome()
}

// outcome drops the last command's reply, and returns it if it is an error.
func (r *Replayer) outcome() error {
	s := r.session
	reply := s.Out.Buf
	s.Out.Buf, s.deferred = reply[:0], nil
	if text, failed := bytes.CutPrefix(reply, []byte("-")); failed {
		return resp.Error(bytes.TrimSpace(text))
	}
	return nil
}

// CheckLibrary returns the name of a function library that another server has loaded, or why
// it does not load here.
func (e *Engine) CheckLibrary(source []byte) (name string, err error) {
	library, err := e.Scripts.LoadLibrary(string(source), script.LoadOptions{BudgetBytes: script.MaxBudgetBytes})
	if err != nil {
		firstLine, _, _ := bytes.Cut(source, []byte("\n"))
		return "", resp.Errorf("function library %.100q: %v", firstLine, err)
	}
	return library.Name, nil
}

// UnblockAll ends every client's blocking command with an error.
func (e *Engine) UnblockAll(reason resp.Error) {
	for _, s := range e.Clients() {
		s.unblock(&reason)
	}
}

// Done is closed when the client has been disconnected.
func (s *Session) Done() <-chan struct{} { return s.life.ctx.Done() }

// Fail ends a streamed reply with an error.
func (s *Session) Fail(err error) { s.fail(err) }
