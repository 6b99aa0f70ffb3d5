package group

import (
	"context"
	"errors"
	"sync"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/persist"
)

var errNoGroupYet = errors.New("this node is not yet in a group")

// files is the node's directory as a Keeper sees it. The Keeper decides when to take a
// snapshot, as for a lone server. Its log is always on.
type files struct{ node *Node }

func (files) Resume() error               { return nil }
func (files) Suspend() error              { return errLogNeeded }
func (f files) FreeBytes() (int64, error) { return f.node.log.FreeBytes() }
func (f files) Close() error              { return f.node.log.Close() }

// BeginSnapshot leaves the applier waiting between two entries, until the draft is cut.
func (f files) BeginSnapshot(logged bool) (persist.Draft, error) {
	n := f.node
	if n.log.Base().Index == 0 {
		return nil, errNoGroupYet
	}
	if logged && n.ruling() == nil { // a leader's writer does it, at the very cut
		if err := n.closeSegment(); err != nil {
			return nil, err
		}
	}
	file, err := n.log.CreateSnapshot()
	if err != nil {
		return nil, err
	}
	d := &draft{SnapshotWriter: journal.NewSnapshotWriter(file, file.Number), node: n, file: file, resume: func() {}}
	if logged { // otherwise it is a rehearsal, which may show any instant
		if err := n.applying.take(n.life); err != nil {
			file.Abort()
			return nil, err
		}
		d.resume = sync.OnceFunc(n.applying.release)
	}
	return d, nil
}

// closeSegment starts a new one, and gives the old one's entries a moment to be applied, so
// that the coming snapshot can replace it.
func (n *Node) closeSegment() error {
	if err := n.rotate(minSegmentBytes); err != nil {
		n.fail(err)
		return err
	}
	_, last := n.log.Bounds()
	ctx, cancel := context.WithTimeout(n.life, n.timeout)
	defer cancel()
	_ = n.waitUntil(ctx, func() bool { return n.applied >= last }) // or else the next snapshot replaces it
	return nil
}

// A draft is a snapshot of this node's own data.
type draft struct {
	*journal.SnapshotWriter
	node   *Node
	file   *journal.RaftSnapshot
	resume func()
	// reached waits until what the snapshot shows is committed, and says where that is.
	reached func(context.Context) (point, error)
}

func (d *draft) Cut() {
	defer d.resume()
	d.reached = d.node.applier.pin(0)
}

// pin ties what memory holds to a point of the log, which on a leader is yet to be committed.
// Every shard must be locked.
func (a *applier) pin(digest uint64) func(context.Context) (point, error) {
	r, at := a.serving, a.at
	if r == nil {
		return func(context.Context) (point, error) { return at, nil }
	}
	passed := r.mark(digest)
	a.node.proposals.ring()
	return func(ctx context.Context) (point, error) {
		select {
		case at = <-passed:
		case <-ctx.Done():
			return at, context.Cause(ctx)
		case <-r.life.Done():
			if len(passed) == 0 {
				return at, errDeposed
			}
			at = <-passed
		}
		return at, nil
	}
}

func (d *draft) Publish() (sizeBytes int64, err error) {
	n := d.node
	var at point
	if sizeBytes, err = d.Finish(); err == nil {
		at, err = d.reached(n.life)
	}
	if err != nil {
		d.Abort()
		return 0, err
	}
	if err := d.file.Publish(); err != nil {
		return 0, err
	}
	err = n.applying.with(n.life, func() error { // so that no reload is reading the old one
		return n.files.with(n.life, func() error {
			old := n.log.Base()
			if at.index < old.Index { // a leader's has come meanwhile
				n.log.DropSnapshot(d.file.Number)
				return nil
			}
			return n.log.Rebase(at.base(old.Identity, d.file.Number), false, n.log.Vote())
		})
	})
	if errors.Is(err, journal.ErrSyncFailed) {
		n.fail(err)
	} else if err == nil {
		n.compact(sizeBytes)
	}
	return sizeBytes, err
}

func (d *draft) Rehearse() error {
	defer d.Abort()
	_, err := d.Finish()
	return err
}

func (d *draft) Abort() {
	d.resume()
	d.file.Abort()
}

// compact removes the segments that the snapshot replaces. A leader keeps those that a
// follower still needs, up to twice the snapshot's size, if the disk has room to spare.
func (n *Node) compact(snapshotBytes int64) {
	through := n.log.Base().Index
	limitBytes := max(2*snapshotBytes, n.settings.Get().RewriteMinBytes)
	if freeBytes, err := n.log.FreeBytes(); err == nil {
		limitBytes = min(limitBytes, freeBytes/2-snapshotBytes)
	}
	n.withRaft(func() {
		if n.raft == nil || !n.leading {
			return
		}
		first, _ := n.log.Bounds()
		n.raft.WithProgress(func(_ uint64, _ raft.ProgressType, p tracker.Progress) {
			if has := max(p.Match, p.PendingSnapshot, p.Next-1); has+1 >= first && n.log.BytesAfter(has) <= limitBytes {
				through = min(through, max(p.Match, p.PendingSnapshot, first-1))
			}
		})
	})
	err := n.files.with(n.life, func() error { return n.log.Compact(through) })
	if err != nil && n.life.Err() == nil {
		n.logger.Warn("could not remove files that the snapshot replaces", "error", err)
	}
}
