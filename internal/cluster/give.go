package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/slot"
)

const (
	// A move takes no more slots once it has maxMoveKeys, since it must keep their changes until all are copied.
	maxMoveKeys = 1 << 20
	// maxBacklogBytes of those changes end it. The next has half the slots.
	maxBacklogBytes = 256 << 20
	// Writes are held once the changes that are left come to no more than a limit. That starts at
	// firstHoldBytes, and grows by as much with each round that fails to get under it.
	firstHoldBytes = 64 << 10
)

// A cue is what a giver says among its records. The empty one asks for an answer once they are committed.
type cue struct {
	Unpack *unpacking `json:"unpack,omitempty"`
	// Take is the giver's chart, whose handover is committed, and NowMS its time.
	Take  *chart `json:"take,omitempty"`
	NowMS int64  `json:"now_ms,omitempty"`
}

// An unpacking is a key whose parts have all been sent.
type unpacking struct {
	Name     []byte     `json:"name"`
	Kind     value.Kind `json:"kind"`
	Deadline int64      `json:"deadline"`
}

// A gift is one try at moving some slots to another group.
type gift struct {
	node     *Node
	to       roll
	slots    *slot.Set
	era      uint64
	wire     *wire
	tap      *keyspace.Tap
	progress session.ClusterMove
}

// nextGift returns the next move that the plan asks of this group, or nil. A taker that is in reach comes first.
func (n *Node) nextGift(v *view, maxSlots int) *gift {
	var g *gift
	var due *slot.Set
	for _, to := range v.Rolls {
		wanted := v.Goal.heldBy(to.Group).slots()
		if wanted = wanted.Without(v.owned.Others()); to.Group != v.Self && wanted.Len() > 0 && (g == nil || !n.sightingOf(g.to.Group).up) {
			g, due = &gift{node: n, to: to, slots: new(slot.Set), progress: session.ClusterMove{To: to.Group}}, wanted
		}
	}
	if g == nil || n.ks.NewRunner().Look(keyspace.All, func(tx *keyspace.Tx) error {
		g.era = n.ks.Era()
		for s := range due.All() {
			g.slots.Add(s)
			if g.progress.Slots, g.progress.Keys = g.progress.Slots+1, g.progress.Keys+tx.KeysIn(s); g.progress.Slots == maxSlots || g.progress.Keys >= maxMoveKeys {
				break
			}
		}
		return nil
	}) != nil {
		return nil
	}
	return g
}

func (g *gift) reach(step Step) {
	g.progress.Step = string(step)
	g.node.move.Store(new(g.progress))
	g.node.reach(step)
}

// give moves the slots. If it fails after logging a handover, that is yet to be settled.
func (g *gift) give() error {
	n, began := g.node, time.Now()
	g.reach(Offering)
	v, err := n.amend(n.life, func(_ *keyspace.Tx, s *state) error { return g.check(s) }) // only what is committed leaves a group
	if err != nil {
		return err
	}
	if g.wire, _, err = n.callGroup(n.life, g.to, request{Offer: g.slots.Ranges(), Chart: &v.chart}); err != nil {
		return err
	}
	defer g.wire.close()
	if format := g.wire.conn.Peer.Format; format < journal.FormatVersion {
		return fmt.Errorf("%s reads format %d, and must be upgraded before it can take these slots", g.wire.conn.Peer.Addr, format)
	}
	defer n.ks.NewReplayRunner().Look(keyspace.All, func(tx *keyspace.Tx) error { //nolint:errcheck // a keyspace that is closed feeds no tap
		tx.Global().Tap(nil, 0)
		return nil
	})
	if err := g.copy(); err != nil {
		return err
	}
	held, v, err := g.hold()
	if err != nil {
		return err
	}
	g.reach(HandingOver)
	if err := g.sendChanges(); err != nil {
		return err
	}
	a, err := g.wire.ask(cue{Take: &v.chart, NowMS: n.ks.Now()})
	if err != nil || a.Chart == nil {
		return cmp.Or(err, peer.ErrMalformed)
	}
	if err := n.release(g.era, a.Chart); err != nil {
		return err
	}
	n.logger.Info("moved slots", "to", g.wire.conn.Peer.Addr, "slots", g.progress.Slots, "keys", g.progress.SentKeys,
		"bytes", g.progress.SentBytes, "took", time.Since(began), "held", time.Since(held))
	return nil
}

// check says why the move may not go on, if it may not.
func (g *gift) check(s *state) error {
	if s.Handover != nil || g.slots.Without(s.Claims.heldBy(s.Self).slots()).Len() > 0 || g.slots.Without(s.Goal.heldBy(g.to.Group).slots()).Len() > 0 {
		return errors.New("the plan has changed")
	}
	return g.node.leads(g.era)
}

func (g *gift) send(record []byte) error {
	if err := g.wire.send(kindRecord, record); err != nil {
		_, reason := g.wire.ask(cue{})
		return cmp.Or(reason, err)
	}
	g.progress.SentBytes += int64(len(record))
	g.node.move.Store(new(g.progress))
	return nil
}

// copy sends the keys as they stand at the instant that the tap begins.
func (g *gift) copy() error {
	n, runner := g.node, g.node.ks.NewReplayRunner()
	var walk *keyspace.Walk
	if err := runner.Look(keyspace.All, func(tx *keyspace.Tx) error {
		walk, g.tap = tx.Global().WalkSlots(g.slots), tx.Global().Tap(g.slots, maxBacklogBytes)
		return nil
	}); err != nil {
		return err
	}
	defer walk.Close(runner)
	g.reach(Copying)
	seen := n.view.Load()
	packer := ops.Packer{Send: func(record []byte) error {
		_, err := g.tap.Backlog()
		if v := n.view.Load(); err == nil && v != seen {
			seen, err = v, g.check(&v.state)
		}
		if err = cmp.Or(err, n.leads(g.era)); err == nil && walk.BacklogBytes() > maxBacklogBytes {
			err = keyspace.ErrTapOverflowed
		}
		if err != nil {
			return err
		}
		return g.send(record)
	}}
	for item := range walk.Items(runner) {
		inParts, err := packer.Pack(item)
		if err == nil && inParts {
			err = g.wire.say(cue{Unpack: &unpacking{item.Name, item.Kind, item.Deadline}})
		}
		if g.progress.SentKeys++; err != nil {
			return err
		}
	}
	return packer.Flush()
}

func (g *gift) sendChanges() error {
	records, err := g.tap.Take()
	for i := 0; i < len(records) && err == nil; i++ {
		err, records[i] = g.send(records[i]), nil
	}
	return err
}

var errNotYet = errors.New("too many changes are left")

// hold sends changes until the taker has committed all but a few, and then logs the handover. It
// returns when that began to hold writes, and the state that has it.
func (g *gift) hold() (since time.Time, v *view, err error) {
	g.reach(CatchingUp)
	for limitBytes := firstHoldBytes; ; limitBytes += firstHoldBytes {
		if err = g.sendChanges(); err == nil {
			_, err = g.wire.ask(cue{})
		}
		if err != nil {
			return since, nil, err
		}
		g.reach(Holding)
		v, err = g.node.amend(g.node.life, func(_ *keyspace.Tx, s *state) error {
			sizeBytes, err := g.tap.Backlog()
			if err = cmp.Or(err, g.check(s)); err == nil && sizeBytes > limitBytes {
				return errNotYet
			}
			since, s.Handover = time.Now(), &handover{g.to, g.slots.Ranges()}
			return err
		})
		if !errors.Is(err, errNotYet) {
			return since, v, err
		}
	}
}
