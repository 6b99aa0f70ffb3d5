package cluster

import (
	"bytes"
	"context"
	"slices"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
)

// An account is a state that has been committed, and a count of the keys from no earlier.
type account struct {
	*view
	census keyspace.Census
}

// runSteward has a leader log what it learns of the cluster, and vouch for what it reports.
func (n *Node) runSteward() {
	runner := n.ks.NewRunner()
	for n.rest(n.life, n.beat(), n.news) {
		if n.tidings.ring(); n.ks.Passive() != 0 {
			continue
		}
		a, g := &account{view: n.view.Load()}, n.Group.Status()
		if a.Cluster != 0 {
			charts, next := n.gather(a.view), a.state
			if n.learn(&next, charts, &g); a.view != n.vouched.Load().view || !bytes.Equal(next.encode(), a.data) {
				var err error
				if a.view, err = n.amend(n.life, func(_ *keyspace.Tx, s *state) error {
					n.learn(s, charts, &g)
					return nil
				}); err != nil {
					continue
				}
			}
		}
		var counts [1]keyspace.Census
		if runner.Census(0, counts[:]) == nil {
			a.census = counts[0]
			n.vouched.Store(a)
			n.tidings.ring()
			n.chores.ring()
		}
	}
}

// gather returns the other groups' parts, and a whole chart if one of them knows more than those tell.
func (n *Node) gather(v *view) (charts []*chart) {
	sightings, known := map[uint64]*sighting{}, v.chart
	for _, r := range v.Rolls {
		if s := n.sightingOf(r.Group); s.Part != nil && r.Group != v.Self {
			charts, sightings[r.Group] = append(charts, s.Part), s
		}
	}
	known.merge(charts...)
	var ahead roll
	epoch := v.Epoch
	for _, r := range v.Rolls {
		if s := sightings[r.Group]; s != nil && s.up && (s.Epoch > epoch || s.Epoch == epoch && known.outdatedBy(r.Group, s)) {
			ahead, epoch = r, s.Epoch
		}
	}
	if ahead.Group != 0 {
		ctx, cancel := context.WithTimeout(n.life, holdTimeouts*n.timeout)
		defer cancel()
		if whole, err := n.fetch(ctx, ahead, request{Fetch: true}); err == nil {
			charts = append(charts, whole)
		}
	}
	return charts
}

// outdatedBy reports whether a group does not claim some slots that the chart gives it. Their taker may
// be out of reach, or recovered from a copy that lacks its claim, and then only the giver can tell of that.
func (c *chart) outdatedBy(group uint64, s *sighting) bool {
	return c.Claims.heldBy(group).slots().Without(s.Part.Claims.slots()).Len() > 0
}

// learn brings a state up to date with other charts, and with the group's own members.
func (n *Node) learn(s *state, charts []*chart, g *session.GroupStatus) {
	s.merge(charts...)
	own := rollOf(s.Self, g)
	if old, listed := s.roll(s.Self); listed && len(own.Members) > 0 && !slices.Equal(old.Members, own.Members) {
		own.Revision = max(old.Revision+1, n.ks.Now()) // the time, since a recovery may lose some
		s.merge(&chart{Cluster: s.Cluster, Rolls: []roll{own}})
	}
	if !s.keepsPlan() {
		return
	}
	staying := s.staying()
	if len(staying) < len(s.Rolls) && !slices.ContainsFunc(staying, func(group uint64) bool { return !s.fulfilledBy(group, n.sightingOf(group)) }) {
		s.Epoch++
		s.Rolls = slices.DeleteFunc(slices.Clone(s.Rolls), func(r roll) bool { return !slices.Contains(staying, r.Group) })
	}
}

// keepsPlan reports whether the group may make the next plan.
func (s *state) keepsPlan() bool {
	return s.Cluster != 0 && s.Claims.at(0) == s.Self && (s.Handover == nil || s.Handover.Slots[0].First != 0)
}

// fulfilledBy reports whether a group has said, under this plan, that it has the slots that it should
// and is giving none away. It will then give none until there is another plan. Once all that stay
// have, the others own nothing and never will, whether or not they are there to say so.
func (c *chart) fulfilledBy(group uint64, s *sighting) bool {
	wanted := *c.Goal.heldBy(group).slots()
	return s.Epoch == c.Epoch && !s.HandingOver && *s.Part.Claims.slots() == wanted && *c.Claims.heldBy(group).slots() == wanted
}
