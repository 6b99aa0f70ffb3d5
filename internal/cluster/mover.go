package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/slot"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A Step is a point that a move has reached.
type Step string

// The steps, in order. Taking and Taken are the taker's, and Settling follows only an interruption.
const (
	Offering    Step = "offering"
	Copying     Step = "copying"
	CatchingUp  Step = "catching up"
	Holding     Step = "holding"
	HandingOver Step = "handing over"
	Taking      Step = "taking"
	Taken       Step = "taken"
	Settling    Step = "settling"
	Releasing   Step = "releasing"
	Discarding  Step = "discarding"
)

func (n *Node) reach(step Step) {
	if n.onStep != nil {
		n.onStep(step)
	}
}

// runMover has a leader carry out the plan, one move at a time.
func (n *Node) runMover() {
	maxSlots := slot.Count
	for n.rest(n.life, n.beat(), n.chores) {
		era, v := n.ks.Era(), n.view.Load()
		if n.leads(era) != nil || v.Cluster == 0 {
			n.noteProblem(nil)
			continue
		}
		var err error
		if v.Handover != nil {
			err = n.settle(era, v.Handover)
		} else if err = n.tidy(); err == nil {
			if g := n.nextGift(v, maxSlots); g == nil {
				maxSlots = slot.Count
			} else if err = g.give(); errors.Is(err, keyspace.ErrTapOverflowed) {
				maxSlots = max(g.slots.Len()/2, 1)
			}
		}
		n.move.Store(nil)
		n.noteProblem(err)
		if n.tidings.ring(); err == nil {
			continue
		} else if n.view.Load().Handover == nil { // nobody is waiting, so the next try can
			n.rest(n.life, n.beat(), nil)
		} else if v.Handover != nil {
			n.rest(n.life, n.glance(), nil)
		}
		n.chores.ring()
	}
}

func (n *Node) noteProblem(err error) {
	if err == nil || n.life.Err() != nil {
		n.problem.Store(nil)
	} else if old := n.problem.Swap(new(err.Error())); old == nil || *old != err.Error() {
		n.logger.Warn("a move of slots was interrupted, and will be tried again", "error", err)
	}
}

// settle finds out whether the slots of a handover were taken, and makes sure that if not they never are.
func (n *Node) settle(era uint64, h *handover) error {
	n.reach(Settling)
	to, listed := n.view.Load().roll(h.To.Group)
	if !listed {
		to = h.To
	}
	theirs, err := n.fetch(n.life, to, request{Settle: true})
	if err != nil {
		return fmt.Errorf("%d slots wait for group %016x to say whether it has taken them: %w", slot.SetOf(h.Slots...).Len(), to.Group, err)
	}
	return n.release(era, theirs)
}

// release ends the handover of an era, one way or the other, by the taker's last word on it.
func (n *Node) release(era uint64, theirs *chart) error {
	n.reach(Releasing)
	_, err := n.amend(n.life, func(_ *keyspace.Tx, s *state) error {
		s.merge(theirs)
		s.Handover = nil
		return n.leads(era)
	})
	return err
}

// tidy discards other groups' keys, unless some are being taken in.
func (n *Node) tidy() error {
	select {
	case n.hiddenKeys <- struct{}{}:
		defer func() { <-n.hiddenKeys }()
		return n.discard(n.life, n.view.Load().owned.Others())
	default:
		return nil
	}
}

// maxUncommittedBytes is how much a move may log before it waits for the commit. Clients' writes
// queue behind that much at most.
const maxUncommittedBytes = 1 << 20

var errOwnSlots = errors.New("the slots are this group's own")

// discard removes the keys of slots that the group does not own. Node.hiddenKeys must be held.
func (n *Node) discard(ctx context.Context, slots *slot.Set) error {
	runner, era := n.ks.NewReplayRunner(), n.ks.Era()
	var pacer pace.Pacer
	loggedBytes, began := 0, false
	err := runner.SearchSlots(slots, func(tx *keyspace.Tx, names [][]byte) error {
		if err := n.leads(era); err != nil {
			return err
		} else if owned := n.view.Load().owned; owned == nil || slots.Without(owned).Len() < slots.Len() {
			return errOwnSlots
		}
		for _, name := range names {
			sizeBytes := 2 * (len(name) + 8) // it is in the manifest too
			if err := tx.AdmitRemoval(sizeBytes); err != nil {
				return err
			}
			ops.Discard(tx, name)
			loggedBytes += sizeBytes
		}
		return nil
	}, func() (err error) {
		if !began && loggedBytes > 0 {
			began = true
			n.reach(Discarding)
		}
		if pacer.Step(1 << 10); loggedBytes >= maxUncommittedBytes/4 {
			loggedBytes, err = 0, runner.Await(ctx.Done())
		}
		return err
	})
	if err == nil && began {
		err = runner.Await(ctx.Done())
		n.news.ring()
	}
	return err
}
