package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/slot"
)

// reply turns an error into a client's, unless the outcome is unknown.
func (n *Node) reply(err error) error {
	_, isReply := errors.AsType[resp.Error](err)
	switch {
	case err == nil, isReply, errors.Is(err, session.ErrUnknownOutcome):
		return err
	case errors.Is(err, errNotLeading):
		return n.toLeader(0)
	}
	return resp.Error("ERR " + err.Error())
}

// listed reports whether the group is in a cluster, and has not been removed.
func (s *state) listed() bool {
	_, listed := s.roll(s.Self)
	return listed
}

// Create makes the group a cluster that has every slot, unless it is in one.
func (n *Node) Create(ctx context.Context) error {
	if _, follows := n.engine.Link(); follows {
		return resp.Error("ERR this group follows a Redis; take over with REPLICAOF NO ONE first")
	}
	_, err := n.amend(ctx, func(tx *keyspace.Tx, s *state) error {
		if s.listed() {
			return nil
		} else if tx.Global().Census(0).Hidden > 0 {
			return resp.Error("TRYAGAIN This group is still discarding the keys of its last cluster")
		}
		g := n.Group.Status()
		*s = state{Self: g.ID, chart: chart{
			Cluster: 1 + rand.Uint64N(peer.MaxNumber), Rolls: []roll{rollOf(g.ID, &g)},
			Claims: runs{{slot.Range{Last: slot.Count - 1}, holder{g.ID, 1}}},
		}}
		s.share([]uint64{g.ID})
		return nil
	})
	return n.reply(err)
}

// enrol gives this group another's chart. The group is in that cluster once a plan lists it.
func (n *Node) enrol(ctx context.Context, c *chart) (answer, error) {
	if _, follows := n.engine.Link(); follows {
		return answer{}, errors.New("its group follows a Redis")
	}
	g := n.Group.Status()
	v, err := n.amend(ctx, func(tx *keyspace.Tx, s *state) error {
		switch census := tx.Global().Census(0); {
		case s.Cluster == c.Cluster:
			s.merge(c)
		case s.listed():
			return errors.New("its group is in another cluster")
		case census.Keys+census.Hidden > 0:
			return errors.New("its group holds keys, which only the first group of a cluster may")
		default:
			*s = state{chart: *c, Self: g.ID}
		}
		return nil
	})
	if err != nil {
		return answer{}, err
	}
	return answer{Roll: new(rollOf(v.Self, &g))}, nil
}

// replan amends the state, if this group keeps the plan.
func (n *Node) replan(ctx context.Context, change func(s *state) error) (*view, error) {
	if v := n.view.Load(); !v.keepsPlan() {
		return nil, n.toKeeper(&v.state)
	}
	v, err := n.amend(ctx, func(_ *keyspace.Tx, s *state) error {
		if !s.keepsPlan() {
			return n.toKeeper(s)
		}
		return change(s)
	})
	return v, n.reply(err)
}

func (n *Node) toKeeper(s *state) error {
	switch {
	case s.Cluster == 0:
		return resp.Error("ERR this group is in no cluster; see sheaf cluster create")
	case s.Claims.at(0) == s.Self:
		return resp.Error("TRYAGAIN The cluster's plan is changing hands")
	}
	return n.Redirect(0)
}

// Add plans an even share for the groups that have members at some addresses. It changes nothing
// if each has one already. The moves follow by themselves.
func (n *Node) Add(ctx context.Context, addrs []string) error {
	v, err := n.replan(ctx, func(*state) error { return nil })
	if err != nil {
		return err
	}
	var newcomers []roll
	for _, addr := range addrs {
		w, a, err := n.call(ctx, []string{addr}, request{Enrol: true, Chart: &v.chart})
		if errors.Is(err, errNoLeader) {
			return resp.Errorf("TRYAGAIN The group of %s has no leader yet", addr)
		} else if err != nil {
			return resp.Error("ERR cannot add a group: " + err.Error())
		}
		if w.close(); a.Roll == nil || !(&chart{Rolls: []roll{*a.Roll}}).sound() {
			return n.reply(peer.ErrMalformed)
		}
		newcomers = append(newcomers, *a.Roll)
	}
	_, err = n.replan(ctx, func(s *state) error {
		staying := s.staying()
		before := len(staying)
		for _, r := range newcomers {
			if _, listed := s.roll(r.Group); !listed {
				s.Rolls = append(slices.Clip(s.Rolls), r)
			}
			if !slices.Contains(staying, r.Group) {
				staying = append(staying, r.Group)
			}
		}
		if len(s.Rolls) > MaxGroups {
			return resp.Errorf("ERR a cluster has at most %d groups", MaxGroups)
		} else if len(staying) > before {
			s.share(staying)
		}
		return nil
	})
	return err
}

// Remove plans for the other groups to have the slots of the one with a member at an address,
// which is dropped once they do.
func (n *Node) Remove(ctx context.Context, addr string) error {
	_, err := n.replan(ctx, func(s *state) error {
		i := slices.IndexFunc(s.Rolls, func(r roll) bool { return slices.Contains(r.addrs(), addr) })
		if i < 0 {
			return resp.Errorf("ERR no group of this cluster has a member at %s", addr)
		}
		staying := s.staying()
		switch rest := slices.DeleteFunc(slices.Clone(staying), func(group uint64) bool { return group == s.Rolls[i].Group }); len(rest) {
		case 0:
			return resp.Error("ERR the last group of a cluster cannot be removed")
		case len(staying) - 1:
			s.share(rest)
		}
		return nil
	})
	return err
}
