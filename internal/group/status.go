package group

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

const errRemoved = resp.Error("MASTERDOWN This node has been removed from its group")

// standing is what the node tells of itself and its group. Node.mu guards it.
type standing struct {
	// announced is the last leader that was known to serve, and leaderChanges how many there have been.
	announced     member
	announcedTerm uint64
	leaderChanges int64
	readable      bool
	retiring      bool
	commitTimes   session.CommitTimes
	digestJob     *digestJob
	refusedPeers  int64
	nextComplaint time.Duration // of a refused peer
}

// addrOf returns where a node is, or "" if that is not known.
func (n *Node) addrOf(id uint64) string {
	if id == n.id {
		return n.addr
	}
	if c := n.contacts[id]; c != nil {
		return c.addr
	}
	return ""
}

// established reports that there is a leader, and that it serves.
func (n *Node) established() bool {
	if n.leading {
		return n.ruling() != nil
	}
	return n.leader != 0 && n.appliedTerm == n.term
}

// setReadable lets clients at the data, or keeps them from it.
func (n *Node) setReadable(readable bool) {
	n.ks.SetPassive(keyspace.CatchingUp, !readable)
	var refusal error
	switch n.readable = readable; {
	case n.life.Err() != nil:
		return
	case n.removed:
		refusal = errRemoved
	case !readable:
		refusal = errLoading
	}
	n.Store.Engine.Gate.Refuse(gate.AllData, refusal)
}

// noteRemoval is for a node that has learnt that it is no longer a member. It stays up, since
// whatever supervises it would only start it again, and its vote may still be needed by
// those who have yet to learn.
func (n *Node) noteRemoval() {
	if !n.removed {
		n.removed = true
		n.setReadable(false)
		n.Store.Engine.DismissAll(nil)
		n.logger.Warn("this node has been removed from its group. Stop it; with an empty directory it would join again")
	}
}

// announce tells the log and Sentinel's subscribers of a new leader.
func (n *Node) announce() {
	if n.announcedTerm == n.term || !n.established() {
		return
	}
	old := n.announced
	n.announced, n.announcedTerm = member{ID: n.leader, Addr: n.addrOf(n.leader)}, n.term
	n.leaderChanges++
	if n.leading {
		n.logger.Info("this node leads", "term", n.term)
	} else {
		n.logger.Info("following", "leader", n.announced.Addr, "term", n.term)
	}
	if old.ID == 0 { // as a Sentinel it has been naming itself
		old = member{ID: n.id, Addr: n.addr}
	}
	if old.Addr != n.announced.Addr {
		n.publish("+switch-master", n.settings.Get().GroupName+" "+spaced(old.Addr)+" "+spaced(n.announced.Addr))
		n.publish("+slave", n.describe(old))
	}
}

// announceMember tells Sentinel's subscribers that a member has come into reach, or gone.
func (n *Node) announceMember(m member, up, first bool) {
	switch {
	case !up:
		n.publish("+sdown", n.describe(m))
	case !first:
		n.publish("-sdown", n.describe(m))
	case m.ID != n.announced.ID && n.announced.ID != 0:
		n.publish("+slave", n.describe(m))
	}
}

// describe names a member as Sentinel's events do.
func (n *Node) describe(m member) string {
	leader := n.settings.Get().GroupName + " " + spaced(n.announced.Addr)
	if m.ID == n.announced.ID {
		return "master " + leader
	}
	return fmt.Sprintf("slave %s %s @ %s", m.Addr, spaced(m.Addr), leader)
}

func spaced(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	return host + " " + port
}

func (n *Node) publish(channel, message string) {
	n.Store.Engine.Announce(pubsub.Channel, []byte(channel), []byte(message))
}

// Status describes the group as this node sees it.
func (n *Node) Status() session.GroupStatus {
	n.mu.Lock()
	defer n.mu.Unlock()
	s := session.GroupStatus{
		ID: n.identity.Load().Group, Self: n.id, Addr: n.addr, Role: n.role(), Readable: n.readable && !n.removed,
		Leader: session.GroupMember{ID: n.announced.ID, Addr: n.announced.Addr}, HasLeader: n.established() && !n.removed,
		Term: n.term, Commit: n.commit, Applied: n.applied,
		Elections: n.campaigns, LeaderChanges: n.leaderChanges, RefusedPeers: n.refusedPeers, CommitTimes: n.commitTimes,
	}
	if addr := n.addrOf(n.leader); addr != "" && n.leader != n.id { // long before one that is catching up announces it
		s.Leader = session.GroupMember{ID: n.leader, Addr: addr}
	}
	matches := n.matches()
	for _, m := range n.roster.Members {
		health := n.healthOf(m.ID)
		info := session.GroupMember{
			ID: m.ID, Addr: m.Addr, SentinelPort: m.SentinelPort, Format: m.Format, Learner: m.Learner,
			Up: health.Has(peer.Up), Writable: health.Has(peer.Writable), Current: health.Has(peer.Current),
		}
		if info.Match, info.Known = matches[m.ID]; info.Known {
			info.LagEntries, info.LagBytes = n.commit-min(info.Match, n.commit), max(n.log.BytesAfter(info.Match)-n.log.BytesAfter(n.commit), 0)
		}
		if s.Members = append(s.Members, info); m.ID == s.Leader.ID {
			s.Leader = info
		}
	}
	if s.Leader.ID != n.id { // Raft goes on naming one that has stepped down or restarted, until it times out
		s.HasLeader = s.HasLeader && n.hearsFrom(s.Leader.ID)
	}
	return s
}

// hearsFrom reports that the leader has acted as one lately, and since it can last have restarted.
func (n *Node) hearsFrom(leader uint64) bool {
	c := n.contacts[leader]
	return c != nil && c.health().Has(peer.Up) && n.heardAt > c.lostAt && n.uptime()-n.heardAt < n.timeout/2
}

func (n *Node) role() session.Role {
	self, listed := n.roster.byID(n.id)
	switch {
	case n.removed:
		return session.Removed
	case n.ruling() != nil:
		return session.Leader
	case !listed:
		return session.Joining
	case self.Learner:
		return session.Learner
	}
	return session.Follower
}

// AwaitLeader gives an election that is under way a moment to end.
func (n *Node) AwaitLeader(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, min(n.timeout/10, 100*time.Millisecond))
	defer cancel()
	_ = n.waitUntil(ctx, n.established)
}

// AwaitCopies returns how many followers have all that is committed now, and whether this node's
// disk has, once it has and they are as many as wanted, or ctx has ended.
func (n *Node) AwaitCopies(ctx context.Context, wanted int64) (copies int64, here bool) {
	var committed uint64
	n.withRaft(func() { committed = n.commit })
	_ = n.waitUntil(ctx, func() bool {
		copies = 0
		for id, match := range n.matches() {
			if id == n.id {
				here = match >= committed
			} else if match >= committed && n.healthOf(id).Has(peer.Up) {
				copies++
			}
		}
		return here && copies >= wanted || !n.leading
	})
	return copies, here
}
