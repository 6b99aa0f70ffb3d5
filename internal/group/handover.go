package group

import (
	"context"

	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

const (
	errNoSuccessor = resp.Error("ERR FAILOVER needs a voting member that is in reach and has caught up")
	errNotTaken    = resp.Error("ERR FAILOVER did not finish in time; this node still leads")
)

// successor returns the fit voter that has the most of the log, among those at addr unless
// that is empty, or else 0.
func (n *Node) successor(addr string) (best uint64) {
	matches := n.matches()
	for _, m := range n.roster.Members {
		if m.ID != n.id && !m.Learner && (addr == "" || m.Addr == addr) && n.healthOf(m.ID).Has(peer.Fit) && matches[m.ID] > matches[best] {
			best = m.ID
		}
	}
	return best
}

// HandOver makes the member at addr the leader, or the fittest if addr is empty. Every command
// that has begun gets its reply. Those that come meanwhile are never run: their connections
// close once the successor is known.
func (n *Node) HandOver(ctx context.Context, addr string) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeouts*n.timeout)
	defer cancel()
	if n.changing.take(ctx) != nil {
		return errNotTaken
	}
	defer n.changing.release()
	var to, term, committed uint64
	var err error
	n.withRaft(func() {
		if to, term, committed = n.successor(addr), n.term, n.commit; n.raft == nil || !n.leading {
			err = n.notLeader()
		} else if to == 0 {
			err = errNoSuccessor
		}
	})
	if err != nil {
		return err
	}
	over := func() bool { return n.raft == nil || !n.leading || n.term != term }
	// Clients go on until the successor is close behind.
	if n.waitUntil(ctx, func() bool { return over() || n.matches()[to] >= committed }) != nil {
		return errNotTaken
	}
	ctx, cancel = context.WithTimeout(n.life, 2*n.timeout)
	defer cancel()
	defer n.Store.Engine.Gate.Hold(gate.AllData, keyspace.HandingOver)()
	r := n.ruling()
	if r != nil && !n.seal(ctx, r) && !r.ended.Load() {
		return errNotTaken
	}
	n.withRaft(func() {
		if !over() {
			n.raft.TransferLeader(to)
		}
	})
	_ = n.waitUntil(ctx, func() bool { return over() && n.established() || !n.healthOf(to).Has(peer.Up) })
	n.withRaft(func() {
		if !over() {
			if err = errNotTaken; r != nil {
				r.sealed.Store(false)
			}
			return
		}
		// In this order, since a refusal would reach the writes that are held.
		if n.Store.Engine.DismissAll(nil); n.ruling() == nil {
			n.Store.Engine.Gate.Refuse(gate.AllWrites, keyspace.ErrPassive)
		}
	})
	return err
}

// seal waits until all that has run is committed and vouched for, so that its replies may
// leave whatever becomes of the reign. Nothing may be running.
func (n *Node) seal(ctx context.Context, r *reign) bool {
	if r.awaitCommit(r.appended.Load(), ctx.Done()) != nil || n.confirm(r, ctx.Done()) != nil {
		return false
	}
	// What has not reached this node's own disk would cost it a reload.
	_ = n.waitUntil(ctx, func() bool { return r.backlogBytes() == 0 || r.ended.Load() || n.room.fault() != nil })
	n.mu.Lock()
	defer n.mu.Unlock()
	r.sealed.Store(!r.ended.Load())
	return r.sealed.Load()
}

// retire hands over, if the node leads and can, and keeps it from leading again.
func (n *Node) retire() {
	var wanted bool
	n.withRaft(func() {
		n.retiring = true
		wanted = n.raft != nil && n.leading && n.successor("") != 0
	})
	if !wanted || n.life.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(n.life, changeTimeouts*n.timeout)
	defer cancel()
	// A script that never ends would keep the gate from closing.
	defer context.AfterFunc(ctx, func() { n.Store.Engine.Scripts.Stop(false) })()
	if err := n.HandOver(ctx, ""); err != nil {
		n.logger.Warn("stopping without a handover", "error", err)
		return
	}
	for tries := 0; tries < electionTicks && n.Store.Engine.Dismissing(); tries++ { // their last replies are leaving
		n.sleep(n.life, n.timeout/electionTicks/5)
	}
}
