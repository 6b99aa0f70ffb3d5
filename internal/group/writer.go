package group

import (
	"errors"
	"slices"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/journal"
)

const (
	// retryInterval is the pause after a write to the log that failed.
	retryInterval = 100 * time.Millisecond
	// A segment is half of auto-aof-rewrite-min-size, within these bounds.
	minSegmentBytes, maxSegmentBytes = 1 << 10, 64 << 20
)

// A write is one of Raft's requests to the disk, with the snapshot that it names, if any.
type write struct {
	message  *pb.Message
	snapshot *received
}

// runWriter puts on the disk whatever Raft has asked for since the last sync, with one sync.
func (n *Node) runWriter() error {
	for writes := n.writes.take(n.life); writes != nil; writes = n.writes.take(n.life) {
		vote := n.log.Vote()
		var entries []*pb.Entry
		var responses []*pb.Message
		for _, w := range writes {
			m := w.message
			if m.Term != nil {
				vote = journal.Vote{Term: m.GetTerm(), For: m.GetVote(), Commit: m.GetCommit()}
			}
			if w.snapshot != nil {
				if err := n.install(w.snapshot, vote); err != nil {
					return err
				}
				entries = nil // the snapshot replaces the whole log
			}
			if len(m.GetEntries()) > 0 {
				for len(entries) > 0 && entries[len(entries)-1].GetIndex() >= m.GetEntries()[0].GetIndex() {
					entries = entries[:len(entries)-1]
				}
				entries = append(entries, m.GetEntries()...)
			}
			responses = append(responses, m.GetResponses()...)
		}
		if err := n.append(vote, entries); err != nil {
			return err
		}
		n.withRaft(func() { n.respond(responses) })
		if err := n.rotate(min(max(n.settings.Get().RewriteMinBytes/2, minSegmentBytes), maxSegmentBytes)); err != nil {
			return err
		}
		n.room.keep()
	}
	return nil
}

// append ends a segment at the cut, so that the snapshot replaces whole ones and nothing is kept twice.
func (n *Node) append(vote journal.Vote, entries []*pb.Entry) error {
	cut := n.cut.Load()
	if i := slices.IndexFunc(entries, func(e *pb.Entry) bool { return e.GetIndex() == cut }); i >= 0 {
		soFar := vote
		soFar.Commit = min(vote.Commit, cut)
		if err := n.store(soFar, entries[:i+1]); err != nil {
			return err
		}
		if err := n.rotate(minSegmentBytes); err != nil {
			return err
		}
		entries = entries[i+1:]
	}
	return n.store(vote, entries)
}

func (n *Node) store(vote journal.Vote, entries []*pb.Entry) error {
	stored := make([]journal.Entry, len(entries))
	for i, e := range entries {
		stored[i] = journal.Entry{Index: e.GetIndex(), Term: e.GetTerm(), Kind: byte(e.GetType()), Data: e.GetData()}
	}
	err := n.insist(func() error { return n.log.Append(vote, stored) })
	if err == nil {
		n.storage.remember(entries)
	}
	return err
}

// insist repeats a write until the disk takes it: Raft has no way to take one back.
func (n *Node) insist(write func() error) error {
	for {
		n.room.writingSince.Store(int64(n.uptime()))
		err := n.files.with(n.life, write)
		n.room.writingSince.Store(0)
		if n.life.Err() != nil || errors.Is(err, journal.ErrSyncFailed) {
			return err
		}
		if n.room.noteWrite(err); err == nil {
			return nil
		}
		n.sleep(n.life, retryInterval)
	}
}

// rotate starts a segment if the last has reached a size. It fails only if the log has:
// otherwise the last segment can grow on.
func (n *Node) rotate(sizeBytes int64) error {
	err := n.files.with(n.life, func() error { return n.log.Rotate(sizeBytes, n.room.neededBytes()) })
	if errors.Is(err, journal.ErrSyncFailed) {
		return err
	}
	return nil
}

// install makes a leader's snapshot this node's log and data. The applier does it, in its
// turn, so that it never finds the log gone from under a reload.
func (n *Node) install(s *received, vote journal.Vote) error {
	done := make(chan struct{})
	n.tasks.put(func() error {
		base := s.point.base(n.log.Base().Identity, s.number)
		vote.Commit = base.Index
		if err := n.insist(func() error { return n.log.Rebase(base, true, vote) }); err != nil {
			return err
		}
		defer close(done)
		return n.applier.adopt(s.data, s.point)
	})
	select {
	case <-done:
	case <-n.life.Done():
	}
	return n.life.Err()
}
