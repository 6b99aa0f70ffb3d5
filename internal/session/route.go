package session

import (
	"context"
	"errors"
	"strings"

	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
	"github.com/sheafdb/sheaf/internal/slot"
)

// In a cluster a command is routed twice: before the gate, so that a follower redirects what it
// would refuse, and again under its locks, where the routes cannot change.

// Routes say which slots a node's group has. Once published they never change.
type Routes struct {
	// Owned includes Leaving, which are being handed over. Either may be nil.
	Owned, Leaving *slot.Set
	// Patience is how long a command on a leaving slot waits. It ends when the routes are replaced.
	Patience context.Context
}

const (
	errCrossSlot     = resp.Error("CROSSSLOT Keys in request don't hash to the same slot")
	errChangingHands = resp.Error("CLUSTERDOWN The slot is being handed to a group that does not answer")
)

// routing is where the running command's keys are.
type routing struct {
	destination
	routes *Routes
	// followerReads is set by READONLY.
	followerReads bool
}

type destination struct {
	slot slot.Slot
	// routed says that there is a slot, keyed that it is not only of channels, and crossed that there are several.
	routed, keyed, crossed bool
}

func (d *destination) add(s slot.Slot, keyed bool) {
	*d = destination{s, true, keyed || d.keyed, d.crossed || d.routed && d.slot != s}
}

func (d *destination) addCall(runner *keyspace.Runner, c *Command, args [][]byte) {
	switch {
	case c.firstKeyOnly:
		d.add(runner.SlotOf(args[1]), true)
	case c.Channels.Kind == pubsub.Shard && !c.Channels.Leaves:
		for _, channel := range c.Channels.Among(args) {
			d.add(slot.Of(channel), false)
		}
	default:
		c.Keys.Each(args, func(key []byte) { d.add(slot.Of(key), true) })
	}
}

// SetFollowerReads says whether the client will take a follower's answers.
func (s *Session) SetFollowerReads(on bool) { s.routing.followerReads = on }

// route finds a command's slot, and says why it may not run or queue here, if it may not.
func (s *Session) route(c *Command, args [][]byte) error {
	r := &s.routing
	if r.destination = (destination{}); c.Flags&RunsQueue == 0 {
		r.addCall(s.runner, c, args)
	} else if !s.multi.spoiled {
		for _, queued := range s.multi.queue {
			r.addCall(s.runner, queued.command, queued.args)
		}
	}
	switch r.routes = s.Engine.routes.Load(); {
	case r.crossed:
		return errCrossSlot
	case r.routed && !s.serves(r.destination, c, args):
		return s.Engine.Cluster.Redirect(r.slot)
	}
	return nil
}

// serves reports whether a command belongs on this node, by the routes last looked at.
func (s *Session) serves(d destination, c *Command, args [][]byte) bool {
	return s.routing.routes.Owned.Has(d.slot) && (s.Engine.keyspace.Passive()&keyspace.Following == 0 || !d.keyed ||
		s.routing.followerReads && s.accessOf(c, args)&(gate.Writes|gate.MayWrite) == 0)
}

// confirmRoute follows Pass.Begin, for a command with keys that was not held, and takes its place.
func (s *Session) confirmRoute(c *Command, args [][]byte, began error) (held context.Context, err error) {
	r := &s.routing
	switch r.routes = s.Engine.routes.Load(); {
	case began != nil && !errors.Is(began, keyspace.ErrPassive):
		return nil, began
	case !s.serves(r.destination, c, args):
		err = s.Engine.Cluster.Redirect(r.slot)
	case began != nil || !r.routes.Leaving.Has(r.slot):
		return nil, began
	case r.routes.Patience.Err() == nil:
		held = r.routes.Patience
	default:
		err = errChangingHands
	}
	s.runner.Finish()
	return held, err
}

// isRouting reports whether an error is one that a client of a cluster acts on.
func isRouting(err error) bool {
	code, _, _ := strings.Cut(err.Error(), " ")
	return code == "CROSSSLOT" || code == "MOVED" || code == "CLUSTERDOWN"
}

// route says why a script may not use a command's keys, if it may not. Those that it declared, or
// else the first that it uses, fix its slot.
func (h *scriptHost) route(c *Command, args [][]byte) error {
	var d destination
	d.addCall(h.runner, c, args)
	r := &h.routing
	switch r.routes = h.Engine.routes.Load(); {
	case !d.routed:
		return nil
	case d.crossed:
		return resp.Errorf("ERR Command '%s' in script attempted to access keys that don't hash to the same slot", c.Name)
	case !h.serves(d, c, args) || d.keyed && r.routes.Leaving.Has(d.slot):
		return resp.Error("ERR Script attempted to access a non local key in a cluster node")
	case h.request.Script.Flags&script.AllowCrossSlot == 0 && r.routed && r.slot != d.slot:
		return resp.Error("ERR Script attempted to access keys that do not hash to the same slot")
	case !r.routed:
		r.destination = d
	}
	return nil
}

// Reroute publishes new routes, and sends on the clients that wait or listen in slots that have gone.
// Every shard must be locked, and Cluster.Redirect must already know where the slots are.
func (e *Engine) Reroute(routes *Routes) {
	old := e.routes.Swap(routes)
	if old == nil || old.Owned == nil || routes.Owned != nil && old.Owned.Without(routes.Owned).Len() == 0 {
		return
	}
	for _, s := range e.Clients() {
		s.shared.mu.Lock()
		w := s.shared.blockedOn
		s.shared.mu.Unlock()
		if w != nil && w.destination.keyed && !routes.Owned.Has(w.destination.slot) {
			s.unblock(new(e.Cluster.Redirect(w.destination.slot)))
		}
		if s.topics.subscriber.Count(pubsub.Shard) > 0 {
			s.reviewChannels()
		}
	}
}

// reviewChannels has the session call leaveLostChannels soon. Any goroutine may call it.
func (s *Session) reviewChannels() {
	s.shared.rerouted.Store(true)
	s.shared.hasMail.Store(true)
	s.transport.Wake()
}

// leaveLostChannels ends the subscriptions to shard channels of other groups, and says so.
func (s *Session) leaveLostChannels() {
	owned, subscriber := s.Engine.routes.Load().Owned, s.topics.subscriber
	for _, name := range subscriber.Names(pubsub.Shard) {
		if !owned.Has(slot.Of([]byte(name))) {
			subscriber.Unsubscribe(pubsub.Shard, name)
			s.stoppedListening()
			s.Out.Push(3)
			s.Out.String("sunsubscribe")
			s.Out.String(name)
			s.Out.Int(subscriber.Count(pubsub.Shard))
		}
	}
}
