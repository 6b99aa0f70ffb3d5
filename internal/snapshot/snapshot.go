// Package snapshot turns a keyspace into entries and back. It knows nothing of where
// they are kept: a data directory, a backup and a transfer to another node all use it.
//
// A Cut shows one instant, and is written while clients go on. To replace the data of
// a running store, load entries into Keyspace.NewSide, replay any records on that, and
// call Install.
package snapshot

import (
	"errors"
	"iter"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// ErrTooSlow ends a Stream that has fallen too far behind the writers.
var ErrTooSlow = errors.New("the snapshot was read too slowly, and pinned too much memory")

// An EntryWriter takes a snapshot's entries. journal.SnapshotWriter is one.
type EntryWriter interface {
	// Entry returns the writer for one more entry. Its Err tells when to give up.
	Entry() *codec.Writer
	// OnFrame has f called whenever some bytes have been passed on, unless it is
	// nil. An error from f ends the writing.
	OnFrame(f func(frameBytes int) error)
}

// A Cut is all the data as it stood at one instant. It belongs to one goroutine, can be
// written once, and must be closed.
type Cut struct {
	Extras *keyspace.Extras

	runner *keyspace.Runner
	walk   *keyspace.Walk
}

// Take makes a cut, through a Runner from NewReplayRunner that holds every shard or none, and
// that the cut uses until it is closed. It calls at, unless that is nil, at the instant
// itself and under every lock, for the owner to note where its log stands.
func Take(runner *keyspace.Runner, at func()) (*Cut, error) {
	return takeBy(keyspace.Global.Walk, runner, at)
}

func takeBy(walk func(keyspace.Global) *keyspace.Walk, runner *keyspace.Runner, at func()) (*Cut, error) {
	c, ks := &Cut{runner: runner}, runner.Tx().Keyspace()
	take := func(tx *keyspace.Tx) error {
		if at != nil {
			at()
		}
		c.walk, c.Extras = walk(tx.Global()), ks.Extras()
		return nil
	}
	if runner.Locked() {
		return c, take(runner.Tx())
	}
	if err := runner.Do(keyspace.All, take); err != nil {
		return nil, err
	}
	return c, nil
}

// Items yields the keys, for a caller with an encoding of its own.
func (c *Cut) Items() iter.Seq[*keyspace.Item] { return c.walk.Items(c.runner) }

// Write writes the entries to a local file. Should the copies that writers leave behind
// grow large, it slows them to its own pace. It ends early with any error from stop, which
// may be nil.
func (c *Cut) Write(w EntryWriter, stop func() error) error {
	brake := newBrake(c.runner.Tx().Keyspace(), c.walk)
	defer brake.release()
	return c.write(w, func() error {
		if brake.step(); stop != nil {
			return stop()
		}
		return nil
	})
}

// Stream is Write for a reader that may be slow, such as one across a network. It never
// slows a writer, and fails with ErrTooSlow instead.
func (c *Cut) Stream(w EntryWriter) error { return c.write(w, c.Guard()) }

// Guard returns a check, to call now and then, that fails with ErrTooSlow.
func (c *Cut) Guard() func() error {
	ks := c.runner.Tx().Keyspace()
	gauge, limitBytes := newBrake(ks, c.walk), max(ks.UsedBytes(), minStreamPinnedBytes)
	return func() error {
		if gauge.pinnedBytes() > limitBytes {
			return ErrTooSlow
		}
		return nil
	}
}

func (c *Cut) write(w EntryWriter, step func() error) error {
	var pacer pace.Pacer
	w.OnFrame(func(frameBytes int) error {
		pacer.Step(frameBytes / 32)
		return step()
	})
	defer w.OnFrame(nil)
	return writeEntries(w, c.Extras, c.Items())
}

// Await returns once the log holds all that the cut shows. Call it, unlocked, before the
// last byte leaves the process.
func (c *Cut) Await(cancel <-chan struct{}) error { return c.runner.Await(cancel) }

// Close lets go of what has not been written. Await still works after it.
func (c *Cut) Close() { c.walk.Close(c.runner) }

// Fill runs fill with a Loader of ks, under every lock. It may be called again, to replay
// more records.
func Fill(ks *keyspace.Keyspace, fill func(Loader) error) error {
	runner := ks.NewReplayRunner()
	return runner.Do(keyspace.All, func(*keyspace.Tx) error { return fill(Loader{runner}) })
}

// Install gives ks the data of side, which came from ks.NewSide, in one step. It calls at,
// unless that is nil, just before and under every lock. Nothing is logged.
func Install(ks, side *keyspace.Keyspace, at func()) error { return ks.Install(side, at) }
