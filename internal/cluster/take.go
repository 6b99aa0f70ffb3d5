package cluster

import (
	"cmp"
	"context"
	"errors"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/slot"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// An intake is a taker's end of one try at a move.
type intake struct {
	node    *Node
	from    uint64
	slots   *slot.Set
	era     uint64
	wire    *wire
	records *keyspace.Applier
	// uncommittedBytes have been logged since the last wait for the commit.
	uncommittedBytes int
	pacer            pace.Pacer
}

// endIntakes keeps every intake from a group from claiming, unless it is doing so under every lock already.
func (n *Node) endIntakes(from uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for in := range n.intakes {
		if in.from == from {
			in.wire.end(errors.New("the giver has given up"))
		}
	}
}

// take serves an offer, one at a time, and returns the answer to the cue to take the slots.
func (n *Node) take(w *wire, r request) (answer, error) {
	in := &intake{node: n, from: r.From, slots: slot.SetOf(r.Offer...), wire: w, records: ops.NewApplier(n.ks)}
	n.mu.Lock()
	n.intakes[in] = struct{}{}
	n.mu.Unlock()
	defer func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.intakes, in)
	}()
	select {
	case n.hiddenKeys <- struct{}{}:
		defer n.news.ring()
		defer func() { <-n.hiddenKeys }()
	case <-w.life.Done():
		return answer{}, context.Cause(w.life)
	}
	_, err := n.amend(w.life, func(_ *keyspace.Tx, s *state) error {
		in.era = n.ks.Era()
		s.merge(r.Chart)
		return in.check(s)
	})
	if err == nil {
		err = n.discard(w.life, in.slots)
	}
	if err == nil {
		err = w.say(answer{})
	}
	for err == nil {
		var last *cue
		if last, err = in.step(); last != nil {
			return in.claim(last)
		}
	}
	return answer{}, err
}

// check says why the group may not take the slots, if it may not. Every shard must be locked.
func (in *intake) check(s *state) error {
	switch {
	case in.slots.Len() == 0 || in.slots.Without(s.Claims.heldBy(in.from).slots()).Len() > 0 || in.from == s.Self:
		return errors.New("the slots are not the caller's to give")
	case in.slots.Without(s.Goal.heldBy(s.Self).slots()).Len() > 0:
		return errors.New("the plan has changed")
	}
	return in.alive()
}

func (in *intake) alive() error { return cmp.Or(context.Cause(in.wire.life), in.node.leads(in.era)) }

// step acts on the next frame, unless that is the last cue, which it returns.
func (in *intake) step() (last *cue, err error) {
	f, err := in.wire.next()
	if err != nil {
		return nil, err
	} else if f.kind == kindRecord {
		return nil, in.relay(f.payload)
	}
	var c cue
	switch err := f.decode(&c); {
	case err != nil:
		return nil, err
	case c.Unpack != nil:
		return nil, in.unpack(c.Unpack)
	case c.Take != nil && !c.Take.sound():
		return nil, peer.ErrMalformed
	case c.Take != nil:
		return &c, nil
	}
	if err := cmp.Or(in.await(), in.alive()); err != nil {
		return nil, err
	}
	return nil, in.wire.say(answer{})
}

func (in *intake) relay(record []byte) error {
	if ks := in.node.ks; ks.OverLimit() {
		if err := ks.NewRunner().MakeRoom(len(record)); err != nil {
			return err
		}
	}
	if err := in.records.Relay(record, in.alive); err != nil {
		return err
	}
	in.pacer.Step(len(record))
	if in.uncommittedBytes += len(record); in.uncommittedBytes >= maxUncommittedBytes {
		return in.await()
	}
	return nil
}

func (in *intake) await() error {
	in.uncommittedBytes = 0
	return in.records.Await(in.wire.life.Done())
}

// unpack decodes a large value with nothing locked. Only the intake can reach its key meanwhile.
func (in *intake) unpack(u *unpacking) error {
	ks := in.node.ks
	runner, shard := ks.NewReplayRunner(), ks.ShardsOf(u.Name)
	var v value.Value
	if !in.slots.Has(slot.Of(u.Name)) || u.Deadline < 0 {
		return peer.ErrMalformed
	}
	err := runner.Do(shard, func(tx *keyspace.Tx) (err error) {
		v, err = ops.PartsOf(tx, u.Name)
		return err
	})
	if err == nil {
		v, err = ops.Unpack(v, u.Kind, ks.Settings().Get())
	}
	if err != nil {
		return err
	}
	return runner.Do(shard, func(tx *keyspace.Tx) error {
		if err := cmp.Or(in.alive(), tx.Admit(2*len(u.Name))); err != nil {
			return err
		}
		ops.PlaceUnpacked(tx, u.Name, u.Kind, v, u.Deadline)
		return nil
	})
}

// claim makes the slots this group's. The entry that says so comes after all their keys.
func (in *intake) claim(last *cue) (answer, error) {
	n := in.node
	n.reach(Taking)
	// The commit is awaited even if the giver leaves, since the answer is not all that rests on it.
	v, err := n.amend(n.life, func(_ *keyspace.Tx, s *state) error {
		s.merge(last.Take)
		if err := in.check(s); err != nil {
			return err
		}
		claim, mine := holder{s.Self, s.Claims.lastVersion() + 1}, runs{}
		for _, r := range in.slots.Ranges() {
			mine = append(mine, run{r, claim})
		}
		s.merge(&chart{Cluster: s.Cluster, Claims: mine})
		n.ks.RaiseClockFloor(last.NowMS) // what had expired there stays expired
		return nil
	})
	if err != nil {
		return answer{}, err
	}
	n.reach(Taken)
	return answer{Chart: &v.chart}, nil
}
