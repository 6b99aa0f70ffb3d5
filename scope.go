package sheaf

import (
	"context"
	"fmt"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/value"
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
	// writes may change data; one that grows may need about sizeBytes more memory.
	writes, grows bool
	sizeBytes     int
	longestBytes  int // of the elements or members that it carries
}

func reading(keys ...[]byte) call { return call{keys: keys} }

func writing(keys ...[]byte) call { return call{keys: keys, writes: true} }

func growing(keys ...[]byte) call { return call{keys: keys, writes: true, grows: true} }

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

// admit refuses a write that is too long, or that the log has no room for.
func (c call) admit(tx *keyspace.Tx) error {
	if !c.writes {
		return nil
	}
	c = c.carrying(c.keys...)
	if err := c.checkLengths(tx.Settings()); err != nil {
		return err
	}
	return tx.Admit(c.sizeBytes)
}

// run calls op with the keys locked, and returns once the log has what it saw. op
// must copy any bytes that it passes out.
func (s scope) run(c call, op func(tx *keyspace.Tx) error) error {
	if s.tx != nil {
		return s.tx.run(c, op)
	}
	runner := s.db.runners.Get().(*keyspace.Runner)
	err := s.db.runOn(runner, c, op)
	s.db.runners.Put(runner)
	return err
}

func (db *DB) runOn(runner *keyspace.Runner, c call, op func(tx *keyspace.Tx) error) error {
	if c.grows && db.store.Keyspace.OverLimit() {
		if err := runner.MakeRoom(c.sizeBytes); err != nil {
			return err
		}
	}
	err := c.do(runner, op)
	if runner.Await(db.closed) != nil {
		return ErrClosed
	}
	return err
}

func (c call) do(runner *keyspace.Runner, op func(tx *keyspace.Tx) error) error {
	defer runner.Unlock()
	defer runner.Finish()
	if err := c.begin(runner); err != nil {
		return err
	}
	return op(runner.Tx())
}

// begin takes the call's locks, and admits it.
func (c call) begin(runner *keyspace.Runner) error {
	tx := runner.Tx()
	shards := keyspace.All
	if len(c.keys) == 1 && !c.lockAll {
		shards = runner.Route(c.keys[0])
	} else if !c.lockAll {
		shards = tx.Keyspace().ShardsOf(c.keys...)
	}
	if err := runner.Begin(shards); err != nil || !c.writes {
		return err
	}
	if runner.Crowded() {
		if err := runner.GiveWay(c.keys, c.begin); err != nil {
			return err
		}
	}
	return c.admit(tx)
}

// relock returns how a running call takes its locks again, or nil in a transaction.
func (s scope) relock(c call) keyspace.Relock {
	if s.tx != nil {
		return nil
	}
	return c.begin
}

// await calls try on each of the first n of c's keys until it is done with one,
// and otherwise waits, in turn with other clients, for one of them to change. It
// ends with ctx's error, or at once with ErrNotFound in a transaction. picky is as
// in keyspace.Waiter. try may run on another goroutine.
func (s scope) await(ctx context.Context, c call, n int, kind value.Kind, picky bool,
	try func(tx *keyspace.Tx, key []byte) (done bool, err error),
) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var w *keyspace.Waiter
	var woken chan struct{}
	var outcome error
	err := s.run(c, func(tx *keyspace.Tx) error {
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
			Kind: kind, Picky: picky, Reach: s.db.store.Keyspace.ShardsOf(c.keys[n:]...),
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
	if w == nil {
		return err
	}
	select {
	case <-woken:
	case <-ctx.Done():
		err = ctx.Err()
	case <-s.db.closed:
		err = ErrClosed
	}
	runner := s.db.runners.Get().(*keyspace.Runner)
	defer s.db.runners.Put(runner)
	if !runner.EndWait(w) {
		return err
	}
	if runner.Await(s.db.closed) != nil {
		return ErrClosed
	}
	return outcome
}
