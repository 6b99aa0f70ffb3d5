package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/slot"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

// A state is what a group's log holds of its cluster. As JSON it is ops.ClusterExtra, and part
// of the stored format. The zero state is that of a group in no cluster.
type state struct {
	chart
	Self     uint64    `json:"self"`
	Handover *handover `json:"handover,omitempty"`
}

// A handover is slots that another group may have taken.
type handover struct {
	To    roll         `json:"to"`
	Slots []slot.Range `json:"slots"`
}

// A view is a state, with what follows from it. Once published it never changes.
type view struct {
	state
	data []byte
	// owned includes leaving. Both are nil outside a cluster, and the second without a handover.
	owned, leaving *slot.Set
	patience       clock.Timer
	replaced       context.CancelFunc
}

// holdTimeouts is how long a command waits for a handover: enough for the taker to elect a leader.
const holdTimeouts = 5

// follow is given to Keyspace.HideBy, and so runs under every lock whenever the extras change.
func (n *Node) follow(extras *keyspace.Extras) (hidden, foreign *slot.Set) {
	v := n.view.Load()
	if data := extras.ByName[ops.ClusterExtra]; v == nil || !bytes.Equal(data, v.data) {
		v = n.publish(data)
	}
	switch {
	case v.owned == nil:
		return nil, nil
	case v.leaving == nil:
		return v.owned.Others(), v.owned.Others()
	}
	return v.owned.Without(v.leaving).Others(), v.owned.Others()
}

func (n *Node) publish(data []byte) *view {
	v := &view{data: data}
	if data != nil && (json.Unmarshal(data, &v.state) != nil || !v.sound()) {
		n.logger.Error("the group's record of its cluster cannot be read, so it serves no slot")
		v.state = state{}
	}
	if v.Cluster != 0 {
		v.owned = v.Claims.heldBy(v.Self).slots()
	}
	routes := &session.Routes{Owned: v.owned}
	if routes.Patience, v.replaced = context.WithCancel(context.Background()); v.Handover != nil {
		v.leaving = slot.SetOf(v.Handover.Slots...)
		routes.Leaving, v.patience = v.leaving, n.ks.Clock().AfterFunc(holdTimeouts*n.timeout, v.replaced)
	}
	old := n.view.Swap(v)
	if n.engine.Reroute(routes); old != nil {
		old.retire()
	}
	n.news.ring()
	return v
}

func (v *view) retire() {
	if v.replaced(); v.patience != nil {
		v.patience.Stop()
	}
}

var (
	errNotLeading = errors.New("this node does not lead its group, or is paused")
	errNewEra     = errors.New("the data was flushed, or the group had another leader meanwhile")
)

// leads says why the node may not go on with what it began in an era, if it may not. Under a shard's
// lock, the answer holds for a record that is logged before that is released.
func (n *Node) leads(era uint64) error {
	switch {
	case n.ks.Passive() != 0:
		return errNotLeading
	case n.ks.Era() != era:
		return errNewEra
	}
	return nil
}

// amend has change look at the state under every lock, and logs what it makes of it. It returns
// once that is committed, and this node is known to have led when it looked. If that is never to be
// known, the error is session.ErrUnknownOutcome. change may be called more than once.
func (n *Node) amend(ctx context.Context, change func(tx *keyspace.Tx, s *state) error) (v *view, err error) {
	runner := n.ks.NewRunner()
	for first, again := time.Now(), true; again; {
		again = false
		err = runner.Look(keyspace.All, func(tx *keyspace.Tx) error {
			if tx.Passive() {
				return errNotLeading
			}
			v = n.view.Load()
			s := v.state
			if err := change(tx, &s); err != nil {
				return err
			}
			if data := s.encode(); !bytes.Equal(data, v.data) {
				if err := tx.AdmitRemoval(len(data)); err != nil {
					again = runner.AwaitRoom(err, first)
					return err
				}
				ops.SetExtra(tx, ops.ClusterExtra, data)
			}
			v = n.view.Load()
			return nil
		})
	}
	if err == nil && runner.Await(ctx.Done()) != nil {
		err = session.ErrUnknownOutcome
	}
	return v, err
}

// encode leaves out a handover of slots that have been taken.
func (s state) encode() []byte {
	if s.Cluster == 0 {
		return nil
	}
	if h := s.Handover; h != nil && s.Claims.at(h.Slots[0].First) != s.Self {
		s.Handover = nil
	}
	data, _ := json.Marshal(s) // it is made of numbers and strings
	return data
}
