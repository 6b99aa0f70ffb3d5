package group

import (
	"context"
	"errors"
	"slices"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/group/peer"
)

// company is what the node knows of the others. Node.mu guards it.
type company struct {
	roster   *roster
	contacts map[uint64]*contact
	removed  bool
	// lead is the address of a node that took this one for a member before it was.
	lead string
	// shortestTimeout is the least election timeout that any member has had.
	shortestTimeout time.Duration
	// unsound is the number of a snapshot that a follower could not load, and nextRequest
	// the earliest time to ask for another.
	unsound     uint64
	nextRequest time.Duration
}

// A contact is the way to another node. There is one for each member, and for any node of the
// group that is calling: it may have joined in entries that this one has yet to get.
type contact struct {
	id           uint64
	addr         string
	bulk, urgent *peer.Link
	life         context.Context
	end          context.CancelFunc

	// Node.mu guards these.
	wasUp, everUp bool
	upAt          time.Duration // when it was last in reach, or first dialled
	lostAt        time.Duration // when a connection to it last failed
	complaint     string        // the last that was logged
}

func (c *contact) send(m *pb.Message) bool {
	if m.GetType() == pb.MsgApp {
		return c.bulk.Send(m)
	}
	return c.urgent.Send(m)
}

func (c *contact) health() peer.Health { return c.urgent.Health() }

// healthOf returns what a member last said of itself.
func (n *Node) healthOf(id uint64) peer.Health {
	if id == n.id {
		return n.health()
	}
	if c := n.contacts[id]; c != nil {
		return c.health()
	}
	return 0
}

// maxUnappliedBytes is how far behind its own log a node may be and still count as current.
const maxUnappliedBytes = 16 << 20

// health returns what this node says of itself.
func (n *Node) health() peer.Health {
	health := peer.Up
	if n.room.fault() == nil {
		health |= peer.Writable
	}
	if n.goalTerm != 0 || n.readable {
		health |= peer.Informed
	}
	if !n.reloading && !n.retiring && n.applied >= n.restored && (n.applied >= n.commit || n.log.BytesAfter(n.applied) <= maxUnappliedBytes) {
		health |= peer.Current
	}
	return health
}

// setRoster takes note of the members as of the last entry that was applied.
func (n *Node) setRoster(r *roster) {
	n.roster = r
	for _, m := range r.Members {
		// A node that is calling has said where it is now.
		if c := n.contacts[m.ID]; m.ID != n.id && (c == nil || !c.health().Has(peer.Up)) {
			n.contact(m.ID, m.Addr)
		}
	}
	if slices.Contains(r.Removed, n.id) {
		n.noteRemoval()
	}
}

// contact sees to it that there is a way to a node at an address.
func (n *Node) contact(id uint64, addr string) {
	if old := n.contacts[id]; old != nil && old.addr == addr {
		return
	} else if old != nil {
		old.end()
	}
	c := &contact{id: id, addr: addr, bulk: peer.NewLink(n.timeout), urgent: peer.NewLink(n.timeout), upAt: n.uptime()}
	c.life, c.end = context.WithCancel(n.life)
	n.contacts[id] = c
	dial := func(ctx context.Context) (*peer.Conn, error) { return n.call(ctx, addr, id, true) }
	for _, link := range []*peer.Link{c.bulk, c.urgent} {
		n.spawn(func() {
			link.Run(c.life, dial, func(err error) { n.withRaft(func() { n.noteLoss(c, err) }) })
		})
	}
}

func (n *Node) noteLoss(c *contact, err error) {
	if c.lostAt = n.uptime(); n.raft != nil {
		n.raft.ReportUnreachable(c.id)
	}
	if errors.Is(err, errRemovedCaller) {
		n.noteRemoval()
	} else if _, refused := errors.AsType[peer.Refusal](err); (refused || c.complaint == "") && c.complaint != err.Error() && !errors.Is(err, errNotJoined) {
		c.complaint = err.Error()
		n.logger.Warn("cannot reach a member", "addr", c.addr, "error", err)
	}
}

// tendContacts, which is called at each tick, acts on those that have come or gone.
func (n *Node) tendContacts() {
	now := n.uptime()
	for id, c := range n.contacts {
		up := c.health().Has(peer.Up)
		m, isMember := n.roster.byID(id)
		if up {
			c.upAt = now
		}
		if up && n.raft != nil && n.leading && !c.health().Has(peer.Informed) {
			n.raft.ReportUnreachable(id) // so that it is probed, even if it lacks nothing
		}
		switch {
		case !isMember && now-c.upAt > n.timeout:
			c.end()
			delete(n.contacts, id)
		case isMember && up != c.wasUp:
			if up && c.complaint != "" {
				c.complaint = ""
				n.logger.Info("reached a member", "addr", c.addr)
			}
			n.announceMember(m, up, !c.everUp)
			c.wasUp, c.everUp = up, true
		}
	}
	n.room.watch()
	n.room.majorityFull.Store(!n.roster.hasMajority(func(m member) bool {
		health := n.healthOf(m.ID)
		return m.ID == n.id || health.Has(peer.Writable)
	}) && n.roster.hasMajority(func(m member) bool { return n.healthOf(m.ID).Has(peer.Up) }))
}
