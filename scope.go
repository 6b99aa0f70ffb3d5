package sheaf

import (
	"context"
	"errors"
	"fmt"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// A scope is where a handle's calls run: each on its own, or within a transaction.
type scope struct {
	db *DB
	tx *Tx // nil outside a transaction
}

// A call is one use of some keys.
type call struct {
	keys [][]byte
	// lockAll is for an operation that may reach other keys. Within a transaction
	// it is the transaction's locks that count.
	lockAll bool
	access  gate.Access
	// sizeBytes is about how much it takes to memory and the log, besides its keys.
	sizeBytes    int
	longestBytes int // of the elements or members that it carries
	// giveUp, if set, ends its wait at the gate, with errGaveUp.
	giveUp <-chan struct{}
}

var errGaveUp = errors.New("sheaf: the call gave up")

func reading(keys ...[]byte) call { return call{keys: keys, access: gate.Reads} }

func writing(keys ...[]byte) call { return call{keys: keys, access: gate.Writes} }

func growing(keys ...[]byte) call { return call{keys: keys, access: gate.Writes | gate.Grows} }

// carrying counts bytes that the call takes to the log.
func (c call) carrying(items ...[]byte) call {
	for _, item := range items {
		c.sizeBytes, c.longestBytes = c.sizeBytes+len(item), max(c.longestBytes, len(item))
	}
	return c
}

// checkLengths holds the program to the limit that the protocol puts on clients.
func (c call) checkLengths(settings *config.Settings) error {
	if int64(c.longestBytes) > settings.MaxBulkBytes {
		return fmt.Errorf("sheaf: a key or value of %d bytes is longer than proto-max-bulk-len, %d", c.longestBytes, settings.MaxBulkBytes)
	}
	return nil
}

// checkWrite is checkLengths for the keys too, if the call writes.
func (c call) checkWrite(settings *config.Settings) error {
	if c.access&gate.Writes == 0 {
		return nil
	}
	return c.carrying(c.keys...).checkLengths(settings)
}

// run calls op with the keys locked, and returns once the log has what it saw. op
// must copy any bytes that it passes out.
func (s scope) run(c call, op func(tx *keyspace.Tx) error) error {
	if s.tx != nil {
		return s.tx.run(c, op)
	}
	r := s.db.runners.Get().(*runner)
	err := r.run(c, op)
	s.db.runners.Put(r)
	return err
}

// runUntil is run, unless ctx ends before op starts.
func (s scope) runUntil(ctx context.Context, c call, op func(tx *keyspace.Tx) error) (gaveUp bool, _ error) {
	c.giveUp = ctx.Done()
	if s.tx != nil || s.db.transactions.Load() == 0 { // then whoever holds a lock is not waiting for this call
		err := s.run(c, op)
		return errors.Is(err, errGaveUp), err
	}
	var err error
	finished := gate.RunErrand(ctx, func(errand *gate.Errand) {
		err = s.run(c, func(tx *keyspace.Tx) error {
			if !errand.Commit() {
				return errGaveUp
			}
			return op(tx)
		})
	})
	if !finished {
		return true, nil
	}
	return errors.Is(err, errGaveUp), err
}

// A runner runs one goroutine's calls.
type runner struct {
	gate.Pass
	db *DB
}

func (r *runner) run(c call, op func(tx *keyspace.Tx) error) error {
	err := r.locked(c, op)
	if r.Runner.Await(r.db.closed) != nil {
		return ErrClosed
	}
	return err
}

func (r *runner) locked(c call, op func(tx *keyspace.Tx) error) error {
	defer r.Runner.Unlock()
	defer r.Runner.Finish()
	if err := c.checkWrite(r.db.store.Keyspace.Settings().Get()); err != nil {
		return err
	}
	if err := r.screen(c); err != nil {
		return err
	}
	if err := r.begin(c); err != nil {
		return err
	}
	return op(r.Runner.Tx())
}

func (r *runner) screen(c call) error {
	if !r.db.store.Engine.Gate.Restricted() {
		return nil
	}
	return r.Screen(c.access, c.sizeBytes)
}

// begin takes the call through the gate, which leaves its shards locked.
func (r *runner) begin(c call) error {
	for {
		held, err := r.Begin(c.access, r.shardsOf(c), c.keys, c.sizeBytes)
		if held == nil {
			if err == nil && c.access&gate.Writes != 0 && r.Runner.Crowded() {
				return r.Runner.GiveWay(c.keys, func(*keyspace.Runner) error { return r.begin(c) })
			}
			return err
		}
		r.Runner.Unlock()
		select {
		case <-held.Done():
		case <-c.giveUp:
			return errGaveUp
		case <-r.db.closed:
			return ErrClosed
		}
		if err := r.screen(c); err != nil {
			return err
		}
	}
}

func (r *runner) shardsOf(c call) (shards keyspace.Shards) {
	if c.lockAll {
		return keyspace.All
	}
	for _, key := range c.keys {
		shards |= r.Runner.Route(key)
	}
	return shards
}

// relock returns how a running call takes its locks again, or nil in a transaction.
func (s scope) relock(c call) keyspace.Relock {
	if s.tx != nil {
		return nil
	}
	return func(under *keyspace.Runner) error {
		r := runner{s.db.store.Engine.Gate.Pass(under), s.db}
		return r.begin(c)
	}
}

// block calls try on each of the first n of c's keys until it is done with one,
// and otherwise waits, in turn with other clients, for one of them to change. It
// ends with ctx's error, or at once with ErrNotFound in a transaction. wants is as
// in keyspace.Waiter. try may run on another goroutine.
func (s scope) block(ctx context.Context, c call, n int, kind value.Kind, wants func(tx *keyspace.Tx, key []byte) bool,
	try func(tx *keyspace.Tx, key []byte) (done bool, err error),
) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var w *keyspace.Waiter
	var woken chan struct{}
	var outcome error
	gaveUp, err := s.runUntil(ctx, c, func(tx *keyspace.Tx) error {
		for _, key := range c.keys[:n] {
			if done, err := try(tx, key); done || err != nil {
				return err
			}
		}
		if s.tx != nil {
			return ErrNotFound
		}
		woken = make(chan struct{})
		w = &keyspace.Waiter{
			Kind: kind, Wants: wants, Reach: s.db.store.Keyspace.ShardsOf(c.keys[n:]...),
			Alive: func() bool { return ctx.Err() == nil },
			Wake:  func() { close(woken) },
			Serve: func(tx *keyspace.Tx, key []byte) (done bool) {
				done, outcome = try(tx, key)
				return done || outcome != nil
			},
		}
		w.Enqueue(tx, c.keys[:n])
		return nil
	})
	if gaveUp {
		return ctx.Err()
	} else if w == nil {
		return err
	}
	select {
	case <-woken:
	case <-ctx.Done():
		err = ctx.Err()
	case <-s.db.closed:
		err = ErrClosed
	}
	r := s.db.runners.Get().(*runner)
	defer s.db.runners.Put(r)
	if !r.Runner.EndWait(w) {
		return err
	}
	if r.Runner.Await(s.db.closed) != nil {
		return ErrClosed
	}
	return outcome
}
