package console

import (
	"fmt"
	"net/http"

	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/slot"
)

type groupView struct {
	Self      string       `json:"self"`
	Term      uint64       `json:"term"`
	Commit    uint64       `json:"commit"`
	Applied   uint64       `json:"applied"`
	HasLeader bool         `json:"hasLeader"`
	Members   []memberView `json:"members"`
}

type memberView struct {
	Addr  string       `json:"addr"`
	Role  session.Role `json:"role"`
	State string       `json:"state"`
	Lag   *lag         `json:"lag"` // nil if this node does not know
}

type lag struct {
	Entries   uint64 `json:"entries"`
	SizeBytes int64  `json:"bytes"`
}

type clusterView struct {
	Formed  bool        `json:"formed"`
	Settled bool        `json:"settled"`
	Groups  []shareView `json:"groups"`
}

// A shareView is one group of a cluster. IDs are text, since JavaScript would round them.
type shareView struct {
	ID        string       `json:"id"`
	Own       bool         `json:"own"`
	State     string       `json:"state"`
	Members   []memberView `json:"members"`
	Slots     []slot.Range `json:"slots"`
	SlotCount int          `json:"slotCount"`
	Wanted    int          `json:"wanted"`
	Keys      int64        `json:"keys"`
	Move      *moveView    `json:"move"`
	Problem   string       `json:"problem"`
}

type moveView struct {
	*session.ClusterMove
	To string `json:"to"`
}

func groupID(id uint64) string { return fmt.Sprintf("%016x", id) }

// group describes the node's group and its cluster. Like status, it takes no locks.
func (c *Console) group(r *http.Request) (any, error) {
	var page struct {
		Group   *groupView   `json:"group"`
		Cluster *clusterView `json:"cluster"`
	}
	if c.engine.Group != nil {
		page.Group = viewGroup(new(c.engine.Group.Status()))
	}
	if c.engine.Cluster != nil && c.engine.Allows(userOf(r), "CLUSTER", "NODES") {
		page.Cluster = viewCluster(new(c.engine.Cluster.Status()))
	}
	return page, nil
}

func memberState(up, writable, current bool) string {
	switch {
	case !up:
		return "down"
	case !writable:
		return "log failing"
	case !current:
		return "catching up"
	}
	return "up"
}

func viewGroup(g *session.GroupStatus) *groupView {
	view := &groupView{Self: g.Addr, Term: g.Term, Commit: g.Commit, Applied: g.Applied, HasLeader: g.HasLeader}
	for _, m := range g.Members {
		member := memberView{Addr: m.Addr, Role: g.RoleOf(m), State: memberState(m.Up, m.Writable, m.Current)}
		if m.Known {
			member.Lag = &lag{m.LagEntries, m.LagBytes}
		}
		view.Members = append(view.Members, member)
	}
	return view
}

func viewCluster(s *session.ClusterStatus) *clusterView {
	view := &clusterView{Formed: s.ID != 0, Settled: s.Settled}
	for _, g := range s.Groups {
		share := shareView{
			ID: groupID(g.ID), Own: g.ID == s.Self, State: shareState(&g), Problem: g.Problem,
			Slots: g.Slots, SlotCount: g.SlotCount, Wanted: g.Wanted, Keys: g.Keys,
		}
		for i, m := range g.Members {
			member := memberView{Addr: m.Addr, Role: session.Follower, State: memberState(m.Up, true, m.Current)}
			if !g.Up {
				member.State = "unknown" // only its leader could say
			} else if i == 0 {
				member.Role = session.Leader
			}
			share.Members = append(share.Members, member)
		}
		if g.Move != nil {
			share.Move = &moveView{g.Move, groupID(g.Move.To)}
		}
		view.Groups = append(view.Groups, share)
	}
	return view
}

func shareState(g *session.ClusterGroup) string {
	switch {
	case !g.Up:
		return "down"
	case !g.Listed:
		return "not in the cluster"
	case g.Wanted == 0:
		return "leaving"
	}
	return "up"
}

// whereIs tells where the cluster keeps a key that this group does not own.
func (c *Console) whereIs(key []byte) string {
	return string(c.engine.Cluster.Redirect(slot.Of(key)))
}
