package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/group/peer"
)

const (
	// An election timeout is electionTicks long. Raft waits for one to two of them.
	electionTicks, heartbeatTicks = 20, 2

	maxMessageBytes = 1 << 20
	// A follower may have this much on its way to it, and the applier this much in hand.
	maxInFlightMessages, maxInFlightBytes = 256, 8 << 20
	maxApplyingBytes                      = 4 << 20
	// maxQueuedWrites is reached only by a writer that is stuck.
	maxQueuedWrites = 4 * maxInFlightMessages
)

var errLostEntries = errors.New("this node has lost entries that it had acknowledged, as if its directory had been put back " +
	"to an older copy. Empty the directory and start it again")

// consensus is what Node.mu guards: Raft, and what the node has learnt from it.
type consensus struct {
	raft *raft.RawNode // nil until the node is in a group, and once it has stopped

	leading      bool
	leader, term uint64
	// The indexes of the last entry, of the last that is committed, and of the last applied.
	last, commit, applied uint64
	appliedTerm           uint64
	// restored is the index of the last snapshot from which Raft took its members.
	restored uint64
	// heardAt is when a leader was last heard from, or else when the node started.
	heardAt time.Duration
	// goal is where a leader said that the log was committed, when first heard from. A node
	// that has started serves no reads before it has applied that much.
	goal, goalTerm uint64
	// reloading says that the applier is putting other data in place.
	reloading bool
	// ticksBetweenRoles is for how long the node has been elected or deposed, and not yet acted so.
	ticksBetweenRoles int
	// offered is the snapshot that is being given to Raft, for advance to pass on.
	offered *received

	campaigns int64
	changed   chan struct{} // closed by the next advance; nil if nobody waits
}

// startRaft begins to take part in the group that the log names.
func (n *Node) startRaft() error {
	base, vote := n.log.Base(), n.log.Vote()
	at, err := pointOf(base)
	if err != nil {
		return err
	}
	n.applier.begin(at, vote.Commit)
	n.withRaft(func() {
		// There is no limit on what is uncommitted, since a proposal that Raft dropped would
		// already have been executed. The gate holds writers back instead.
		n.raft, err = raft.NewRawNode(&raft.Config{
			ID: n.id, Storage: n.storage, Applied: base.Index, Logger: raftLogger{n.logger},
			ElectionTick: electionTicks, HeartbeatTick: heartbeatTicks, PreVote: true, CheckQuorum: true,
			AsyncStorageWrites: true, StepDownOnRemoval: true, DisableProposalForwarding: true,
			MaxSizePerMsg: maxMessageBytes, MaxInflightMsgs: maxInFlightMessages, MaxInflightBytes: maxInFlightBytes,
			MaxCommittedSizePerReady: maxApplyingBytes,
		})
		_, n.last = n.log.Bounds()
		n.term, n.commit, n.applied, n.appliedTerm = vote.Term, vote.Commit, base.Index, base.Term
		n.setRoster(at.roster)
	})
	if err == nil {
		n.running.Go(n.tick)
	}
	return err
}

// withRaft runs f under the lock, and then acts on whatever Raft has to say.
func (n *Node) withRaft(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	defer func() {
		// Raft panics when its log cannot be read or contradicts the group's.
		if cause := recover(); cause != nil {
			n.raft = nil
			n.endReign()
			n.fail(fmt.Errorf("consensus cannot go on: %v", cause))
		}
	}()
	f()
	n.advance()
}

func (n *Node) advance() {
	for n.raft != nil && n.raft.HasReady() {
		ready := n.raft.Ready()
		if ready.SoftState != nil {
			if ready.RaftState == raft.StateCandidate {
				n.campaigns++
			}
			n.leading, n.leader = ready.RaftState == raft.StateLeader, ready.Lead
		}
		if ready.HardState != nil {
			n.term, n.commit = ready.GetTerm(), ready.GetCommit()
		}
		if ready.Snapshot != nil {
			n.restored = ready.Snapshot.GetMetadata().GetIndex()
			n.last = n.restored
		}
		if count := len(ready.Entries); count > 0 {
			n.last = ready.Entries[count-1].GetIndex()
		}
		// A reign ends before any message leaves, and is credited with no other leader's commits.
		if r := n.ruling(); r != nil && (!n.leading || n.term != r.term) {
			n.endReign()
		} else if r != nil {
			if r.noteCommit(n.commit, n.timeCommit) {
				n.proposals.ring()
			}
			n.noteReads(r, ready.ReadStates)
		}
		for _, m := range ready.Messages {
			n.route(m)
		}
	}
	n.announce()
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

// route passes on a message from Raft.
func (n *Node) route(m *pb.Message) {
	switch m.GetType() {
	case pb.MsgStorageAppend:
		work := write{message: m}
		if m.GetSnapshot() != nil {
			work.snapshot, n.offered = n.offered, nil
		}
		n.writes.put(work)
	case pb.MsgStorageApply:
		n.tasks.put(func() error { return n.applier.applyAll(m) })
	case pb.MsgSnap:
		n.beginTransfer(m)
	default:
		if r := n.ruling(); r != nil && m.GetType() == pb.MsgTimeoutNow {
			r.forfeitLease()
		}
		if c := n.contacts[m.GetTo()]; c == nil || !c.send(m) {
			n.raft.ReportUnreachable(m.GetTo())
		}
	}
}

// respond delivers the messages that waited for the writer or the applier.
func (n *Node) respond(responses []*pb.Message) {
	for _, m := range responses {
		if n.raft == nil {
			return
		} else if m.GetTo() == n.id {
			_ = n.raft.Step(m) // it fails only for a node that has been removed
		} else {
			n.route(m)
		}
	}
}

// step gives Raft a peer's message, unless that would break a promise or Raft itself.
func (n *Node) step(m *pb.Message) {
	if n.raft == nil || m.GetTo() != n.id {
		return
	}
	now, current := n.uptime(), m.GetTerm() >= n.term
	switch m.GetType() {
	case pb.MsgVote, pb.MsgPreVote:
		// A leader's lease rests on this. Raft makes the same promise, but counts it in ticks
		// and forgets it in a restart. A vote with a context was asked for by the leader.
		if len(m.GetContext()) == 0 && now-n.heardAt < n.timeout*promiseShare/100 {
			return
		}
	case pb.MsgHeartbeat:
		if current && m.GetCommit() > n.last {
			n.fail(errLostEntries)
			return
		}
		fallthrough
	case pb.MsgApp, pb.MsgSnap:
		if current {
			n.heardAt = now
		}
		if current && n.goalTerm == 0 && m.GetType() == pb.MsgApp {
			n.goal, n.goalTerm = m.GetCommit(), m.GetTerm()
			n.tasks.put(n.applier.admitReaders)
		}
		// The answer to each would wait in the writer's queue, and the leader never stops asking.
		if m.GetType() == pb.MsgApp && n.writes.len() >= maxQueuedWrites {
			return
		}
	case pb.MsgAppResp:
		if m.GetIndex() > n.last && m.GetTerm() == n.term {
			return
		}
	}
	_ = n.raft.Step(m) // it fails only for an answer from a node that is no longer a member
}

// tick drives Raft's timeouts. It sleeps afresh each time, so that ticks never come in a
// burst after a pause.
func (n *Node) tick() {
	for count := 0; n.life.Err() == nil; count++ {
		n.withRaft(func() {
			switch {
			case n.raft == nil:
				return
			case n.leading:
				n.raft.Tick()
			case !n.health().Has(peer.Fit) || n.removed:
				n.raft.TickQuiesced() // it votes, but would make a slow leader
			case n.alone():
				_ = n.raft.Campaign()
			default:
				n.raft.Tick()
			}
			if r := n.ruling(); r != nil {
				n.renewLease(r, count%renewalTicks == 0)
				n.proposals.ring()
			}
			n.tendContacts()
			n.hastenRole()
		})
		n.sleep(n.life, n.timeout/electionTicks)
	}
}

// hastenRole ends any script that has kept the node from taking up or laying down the lead for half
// a timeout. Either needs every shard, and an elected node that cannot serve keeps others from it.
func (n *Node) hastenRole() {
	if n.ruling() != nil || !n.leading && !n.reloading {
		n.ticksBetweenRoles = 0
	} else if n.ticksBetweenRoles++; n.ticksBetweenRoles >= electionTicks/2 {
		n.Store.Engine.Scripts.Oust()
	}
}

// alone reports that this node is the only voter, and so need wait for nobody.
func (n *Node) alone() bool {
	return n.leader == 0 && n.term == n.log.Vote().Term && n.roster.hasMajority(func(m member) bool { return m.ID == n.id })
}

// waitUntil returns once a condition holds, which it tests under the lock.
func (n *Node) waitUntil(ctx context.Context, holds func() bool) error {
	for {
		n.mu.Lock()
		if holds() {
			n.mu.Unlock()
			return nil
		}
		changed := n.nextChange()
		n.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (n *Node) nextChange() <-chan struct{} {
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	return n.changed
}
