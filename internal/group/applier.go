package group

import (
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// An applier makes the data follow the committed log. Node.applying guards it.
type applier struct {
	node    *Node
	records *keyspace.Applier
	at      point
	// serving is the reign whose entries are in memory before they are committed, or nil.
	serving *reign
	// replayUntil is the index up to which entries are old news at the start.
	replayUntil uint64
	// readable says that the node has caught up since it started.
	readable bool
	pacer    pace.Pacer
}

func (a *applier) begin(at point, commit uint64) {
	a.node.tasks.put(func() error {
		a.at, a.replayUntil, a.records = at, commit, ops.NewApplier(a.node.ks)
		a.node.ks.RaiseClockFloor(at.timeMS)
		return nil
	})
}

func (a *applier) run() error {
	n := a.node
	for tasks := n.tasks.take(n.life); tasks != nil; tasks = n.tasks.take(n.life) {
		for i, task := range tasks {
			if tasks[i] = nil; n.life.Err() != nil {
				return nil
			}
			if err := n.applying.with(n.life, task); err != nil {
				return err
			}
		}
	}
	return nil
}

// applyAll applies the entries of one of Raft's requests.
func (a *applier) applyAll(m *pb.Message) error {
	n := a.node
	for _, e := range m.GetEntries() {
		if e.GetIndex() <= a.at.index {
			continue // a snapshot has overtaken it
		}
		if err := a.apply(e); err != nil {
			return fmt.Errorf("cannot apply entry %d: %w", e.GetIndex(), err)
		}
	}
	var leads bool
	n.withRaft(func() {
		n.applied, n.appliedTerm = a.at.index, a.at.term
		n.respond(m.GetResponses())
		leads = n.leading && n.term == a.at.term
	})
	if leads && a.serving == nil {
		if err := a.stepUp(); err != nil {
			return err
		}
	}
	return a.admitReaders()
}

func (a *applier) apply(e *pb.Entry) error {
	n := a.node
	a.at.index, a.at.term = e.GetIndex(), e.GetTerm()
	if e.GetType() == pb.EntryConfChange {
		return a.change(e.GetData())
	}
	head, records, err := readEntry(e.GetData())
	if err != nil {
		return err
	}
	a.at.timeMS = max(a.at.timeMS, head.timeMS)
	n.ks.RaiseClockFloor(head.timeMS)
	if a.serving != nil {
		a.serving.pass(a.at)
		return nil
	}
	if err := eachRecord(records, a.records.Apply); err != nil {
		return err
	}
	a.pacer.Step(len(records) / bytesPerStep)
	if head.digest != 0 && a.at.index > a.replayUntil {
		return n.noteDigest(head.digest)
	}
	return nil
}

// bytesPerStep is how much of an entry counts as one step of work.
const bytesPerStep = 16

func (a *applier) change(data []byte) error {
	n := a.node
	c, err := readChange(data)
	if err != nil {
		return err
	}
	a.at.roster = a.at.roster.with(c)
	n.withRaft(func() {
		if n.raft != nil && a.at.index > n.restored { // or else Raft has later members already
			n.raft.ApplyConfChange(c.confChange())
			n.setRoster(a.at.roster)
		}
	})
	if a.at.index > a.replayUntil {
		n.logger.Info(c.String(), "addr", c.member.Addr)
	}
	return nil
}

// admitReaders ends the refusal that a node starts with, once it has caught up.
func (a *applier) admitReaders() error {
	if n := a.node; !a.readable {
		n.withRaft(func() {
			a.readable = a.serving != nil || n.goalTerm != 0 && a.at.index >= n.goal && a.at.term >= n.goalTerm
			n.setReadable(a.readable)
		})
	}
	return nil
}

// stepUp begins a reign. Every earlier term's entries have been applied, since one of this has.
func (a *applier) stepUp() error {
	n, engine := a.node, a.node.Store.Engine
	if a.readable {
		engine.DismissAll((*session.Session).Listening)
	}
	return n.ks.NewReplayRunner().Do(keyspace.All, func(tx *keyspace.Tx) error {
		n.withRaft(func() {
			if n.raft == nil || !n.leading || n.term != a.at.term {
				return
			}
			start := uint64(1)
			if last := n.reign.Load(); last != nil {
				start += last.appended.Load()
			}
			a.serving, a.readable = newReign(n.life, n.term, n.last, start), true
			tx.Global().SetPosition(start)
			n.reign.Store(a.serving)
			n.renewLease(a.serving, true)
			n.ks.SetPassive(keyspace.Following, false)
			engine.Gate.Refuse(gate.AllWrites, nil)
			n.setReadable(true)
		})
		return nil
	})
}

// stepDown follows the end of a reign. If memory holds what the log may not, it is loaded again.
func (a *applier) stepDown(r *reign) error {
	n, engine := a.node, a.node.Store.Engine
	if !r.sealed.Load() { // or else HandOver has the clients leave in good order
		engine.DisconnectAll(nil)
		engine.Gate.Refuse(gate.AllWrites, keyspace.ErrPassive)
	}
	a.serving = nil
	defer n.withRaft(func() { n.reloading = false })
	n.ks.Quiesce()
	if r.passed.Load() < r.changed.Load() {
		r.undone.Store(true)
		engine.DisconnectAll(nil) // a newcomer may have mail from a command that outlasted the reign
		n.logger.Warn("loading the data again, without the writes that were not committed")
		if err := a.reload(); err != nil {
			return fmt.Errorf("cannot load the data again: %w", explainDamage(err))
		}
		defer n.withRaft(func() { n.setReadable(true) })
	}
	return n.ks.NewReplayRunner().Do(keyspace.All, func(tx *keyspace.Tx) error {
		tx.Global().SetPosition(0)
		r.cleared.Store(true)
		return nil
	})
}

func (a *applier) reload() error {
	n := a.node
	n.withRaft(func() { n.setReadable(false) })
	// Letting go of the keys first keeps the node from needing twice its memory.
	if err := n.ks.Install(n.ks.NewSide().WithExtrasOf(n.ks), nil); err != nil {
		return err
	}
	side := n.ks.NewSide()
	if err := replay(n.fs, n.log, side, a.at.index, func(journal.Entry) error { return n.life.Err() }); err != nil {
		return err
	}
	return n.ks.Install(side, nil)
}

// adopt puts a leader's snapshot in place.
func (a *applier) adopt(data *keyspace.Keyspace, at point) error {
	n := a.node
	n.ks.RaiseClockFloor(at.timeMS)
	if err := n.ks.Install(data, nil); err != nil {
		return err
	}
	a.at = at
	n.withRaft(func() {
		if n.applied, n.appliedTerm = at.index, at.term; at.index >= n.restored {
			n.setRoster(at.roster)
		}
	})
	return a.admitReaders()
}
