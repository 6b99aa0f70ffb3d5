package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

// changeTimeouts is how many election timeouts a change of members may take.
const changeTimeouts = 5

// notLeader returns the refusal of a request that only a leader can meet. Node.mu must be held.
func (n *Node) notLeader() error {
	if addr := n.addrOf(n.leader); addr != "" && n.leader != n.id {
		return resp.Error("READONLY This node is not the leader; ask " + addr)
	}
	return resp.Error("MASTERDOWN The group has no leader at the moment")
}

// alter has a leader make the one change, if any, that plan returns, and waits until that is
// applied. plan runs under the lock. The caller holds Node.changing.
func (n *Node) alter(ctx context.Context, plan func() (*change, error)) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeouts*n.timeout)
	defer cancel()
	r := n.ruling()
	settled := func() bool { return r == nil || r.ended.Load() || n.applied >= r.changeIndex }
	if n.waitUntil(ctx, settled) != nil {
		return resp.Error("TRYAGAIN An earlier change of members is not yet committed")
	}
	var c *change
	var err error
	n.withRaft(func() {
		if r == nil || r.ended.Load() {
			err = n.notLeader()
		} else if c, err = plan(); c != nil && err == nil {
			if err = n.raft.ProposeConfChange(c.confChange()); err == nil {
				r.changeIndex = n.last + 1
			}
		}
	})
	if c == nil || err != nil {
		return err
	}
	done := false
	_ = n.waitUntil(ctx, func() bool {
		done = n.applied >= r.changeIndex && n.appliedTerm == r.term
		return settled()
	})
	if !done {
		return session.ErrUnknownOutcome
	}
	return nil
}

// planRemoval refuses to leave a group that could not commit.
func (n *Node) planRemoval(m member) (*change, error) {
	c := &change{member: m, remove: true}
	if !n.roster.with(*c).hasMajority(func(m member) bool { return n.healthOf(m.ID).Has(peer.Up | peer.Writable) }) {
		return nil, resp.Error("ERR Removing " + m.Addr + " would leave no working majority")
	}
	return c, nil
}

// Remove takes the member at an address out of the group. A leader that is asked to remove
// itself hands over, and then asks its successor.
func (n *Node) Remove(ctx context.Context, addr string) error {
	if addr != n.addr || n.ruling() == nil {
		return n.remove(ctx, addr)
	}
	var err error
	n.withRaft(func() { _, err = n.planRemoval(memberOf(n.hello())) })
	if err != nil {
		return err
	}
	if err := n.HandOver(ctx, ""); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeouts*n.timeout)
	defer cancel()
	if _, err := n.ask(ctx, n.introduce().Leader, 0, request{Leave: true}, nil); err != nil {
		n.logger.Warn("handed over, but may still be a member", "error", err)
		return session.ErrUnknownOutcome
	}
	return nil
}

func (n *Node) remove(ctx context.Context, addr string) error {
	return n.changing.with(ctx, func() error {
		return n.alter(ctx, func() (*change, error) {
			m, found := n.roster.byAddr(addr)
			if !found || m.ID == n.id {
				return nil, resp.Error("ERR No other member has that address; GROUP INFO lists them")
			}
			return n.planRemoval(m)
		})
	})
}

// admit makes a node a member as it describes itself. A newcomer starts as a learner, and
// replaces any former self at its address.
func (n *Node) admit(m member) error {
	if m.Format < journal.FormatVersion {
		return fmt.Errorf("the group writes format %d, and the newcomer reads only %d", journal.FormatVersion, m.Format)
	}
	return n.changing.with(n.life, func() error {
		err := n.alter(n.life, func() (*change, error) {
			switch former, found := n.roster.byAddr(m.Addr); {
			case !found || former.ID == m.ID:
				return nil, nil
			case n.healthOf(former.ID).Has(peer.Up):
				return nil, errors.New("a working member has that address")
			default:
				return n.planRemoval(former)
			}
		})
		if err != nil {
			return err
		}
		return n.alter(n.life, func() (*change, error) {
			old, known := n.roster.byID(m.ID)
			switch m.Learner = old.Learner || !known; {
			case old == m:
				return nil, nil
			case slices.Contains(n.roster.Removed, m.ID):
				return nil, errRemovedCaller
			case !known && len(n.roster.Members) == config.MaxMembers:
				return nil, fmt.Errorf("a group has at most %d members", config.MaxMembers)
			}
			return &change{member: m}, nil
		})
	})
}

// matches returns the last index that each member is known to have. Only a leader knows.
func (n *Node) matches() map[uint64]uint64 {
	matches := map[uint64]uint64{}
	if n.raft != nil && n.leading {
		n.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) { matches[id] = p.Match })
	}
	return matches
}

// promote gives a vote to one learner that has all that was committed a moment ago.
func (n *Node) promote(committed uint64) error {
	return n.changing.with(n.life, func() error {
		return n.alter(n.life, func() (*change, error) {
			matches := n.matches()
			m, found := n.roster.find(func(m member) bool {
				return m.Learner && matches[m.ID] >= committed && n.healthOf(m.ID).Has(peer.Fit)
			})
			if m.Learner = false; !found {
				return nil, nil
			}
			return &change{member: m}, nil
		})
	})
}

// enlist has the group list this node as it is now.
func (n *Node) enlist() error {
	if n.ruling() != nil {
		return n.admit(memberOf(n.hello()))
	}
	leader := n.introduce().Leader
	if leader == "" {
		met, err := n.meet(n.seeds())
		i := slices.IndexFunc(met, func(a answer) bool { return a.Leader != "" && a.from.Group == n.identity.Load().Group })
		if i < 0 {
			return errors.Join(errors.New("the group has no leader"), err)
		}
		leader = met[i].Leader
	}
	ctx, cancel := context.WithTimeout(n.life, 2*changeTimeouts*max(n.timeout, time.Second))
	defer cancel()
	_, err := n.ask(ctx, leader, 0, request{Join: true}, nil)
	return err
}
