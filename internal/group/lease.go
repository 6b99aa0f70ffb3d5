package group

import (
	"encoding/binary"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"
)

// A node that has heard from a leader votes for no other, itself included, for promiseShare
// percent of an election timeout. So once a majority has answered a round of heartbeats, the
// leader knows that it has no successor until that long after it began the round. It relies
// on leaseShare, which allows for clocks that run at different rates. Both are measured on
// a clock that counts the time in which the machine is suspended.
const (
	promiseShare, leaseShare = 90, 75
	renewalTicks             = electionTicks / 4
)

// A lease is a leader's proof that what it has just read is not stale.
type lease struct {
	until atomic.Int64 // by the node's uptime
	// sealed says that no command has run since the lease was last confirmed, nor will.
	sealed atomic.Bool
	// wanted is closed by the first round that begins after it was made.
	wanted atomic.Pointer[chan struct{}]

	// Node.mu guards these.
	rounds    []round // under way, oldest first
	lastRound uint64
	forfeited bool
}

// A round is one use of Raft's ReadIndex.
type round struct {
	number   uint64
	began    time.Duration
	answered *chan struct{}
}

// forfeitLease is for a leader that has told a follower to take over. Voters keep no
// promise to it then, and the message may arrive at any later time in the term.
func (l *lease) forfeitLease() {
	l.forfeited = true
	l.until.Store(0)
}

// confirm returns nil once it is sure that this node was still the leader at some time
// after the call began.
func (n *Node) confirm(r *reign, cancel <-chan struct{}) error {
	if n.uptime() < time.Duration(r.until.Load()) || r.sealed.Load() {
		return nil
	}
	wanted := r.wanted.Load()
	for wanted == nil {
		if wanted = new(make(chan struct{})); r.wanted.CompareAndSwap(nil, wanted) {
			n.withRaft(func() { n.renewLease(r, false) })
		} else {
			wanted = r.wanted.Load()
		}
	}
	select {
	case <-*wanted:
		return nil
	case <-r.life.Done():
	case <-cancel:
	}
	if r.sealed.Load() {
		return nil
	}
	return errDeposed
}

// renewLease begins a round if one is due, or if a reader waits and none is under way.
func (n *Node) renewLease(r *reign, due bool) {
	if r.life.Err() != nil || !due && (r.wanted.Load() == nil || len(r.rounds) > 0) {
		return
	}
	r.lastRound++
	r.rounds = append(r.rounds, round{r.lastRound, n.uptime(), r.wanted.Swap(nil)})
	n.raft.ReadIndex(binary.BigEndian.AppendUint64(nil, r.lastRound))
}

// noteReads ends the rounds that a majority has answered.
func (n *Node) noteReads(r *reign, states []raft.ReadState) {
	for _, state := range states {
		for len(r.rounds) > 0 && r.rounds[0].number <= binary.BigEndian.Uint64(state.RequestCtx) {
			done := r.rounds[0]
			if r.rounds = r.rounds[1:]; !r.forfeited {
				r.until.Store(int64(done.began + n.shortestTimeout*leaseShare/100))
			}
			if done.answered != nil {
				close(*done.answered)
			}
		}
	}
	if len(states) > 0 {
		n.renewLease(r, false)
	}
}
