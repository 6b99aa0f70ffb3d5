package group

import (
	"time"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// sink is the node as the keyspace's log, and as a persist.Log.
type sink struct{ node *Node }

func (s sink) Admit(claimBytes int, adds bool) error {
	r := s.node.ruling()
	if r == nil {
		return keyspace.ErrPassive
	}
	return s.node.room.admit(r, int64(claimBytes), adds)
}

func (s sink) Unclaim(claimBytes int) { s.node.room.claimed.Add(-int64(claimBytes)) }

// Append has a reign to go to, since only a reign makes the keyspace active. If that has
// ended meanwhile, the record is never proposed, and the applier undoes it.
func (s sink) Append(record []byte) uint64 {
	n := s.node
	if len(record) > maxRecordBytes {
		n.fail(errRecordTooLarge) // no entry can hold it, and memory has it already
	}
	position, began := n.reign.Load().append(record)
	if began {
		n.proposals.ring()
	}
	return position
}

// Await vouches for all that a leader's client has read or written. A follower shows only
// what is committed, and does not promise that it is the latest.
func (s sink) Await(position uint64, cancel <-chan struct{}) error {
	if position == 0 {
		return nil
	}
	r := s.node.reign.Load()
	if position < r.start {
		return errDeposed
	}
	if err := r.awaitCommit(position, cancel); err != nil {
		return err
	}
	return s.node.confirm(r, cancel)
}

func (s sink) SetBudget(budget func(journal.Demand) error) { s.node.log.SetBudget(budget) }

func (s sink) Status() journal.Status {
	n := s.node
	status := journal.Status{SizeBytes: n.log.BytesAfter(n.log.Base().Index), Fault: n.room.fault()}
	if r := n.ruling(); r != nil {
		committed := r.committed.Load()
		status.PendingBytes = int64(r.appended.Load() - committed)
	}
	return status
}

// The writer syncs each entry before anybody hears of it, and never gives one up. That
// leaves a Keeper nothing to do here.

func (sink) SetSyncAlways(bool) {}
func (sink) Flush() error       { return nil }
func (sink) Sync() error        { return nil }
func (sink) GiveUp()            {}

// ruling returns the reign, unless it has ended.
func (n *Node) ruling() *reign {
	if r := n.reign.Load(); r != nil && !r.ended.Load() {
		return r
	}
	return nil
}

// endReign is called, under the lock, when Raft no longer has this node lead in the reign's term.
func (n *Node) endReign() {
	r := n.ruling()
	if r == nil {
		return
	}
	r.forfeitLease()
	n.ks.SetPassive(keyspace.Following, true)
	r.ended.Store(true)
	r.end(errDeposed)
	n.reloading = true // until the applier has seen that it need not
	n.tasks.put(func() error { return n.applier.stepDown(r) })
}

func (n *Node) timeCommit(proposedAt time.Duration) { n.commitTimes.Observe(n.uptime() - proposedAt) }
