package cluster

import (
	"fmt"
	"net"
	"slices"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/slot"
)

const (
	errNotServed = resp.Error("CLUSTERDOWN Hash slot not served")
	errDown      = resp.Error("CLUSTERDOWN The cluster is down")
)

// Redirect returns the reply to a command that this node does not serve.
func (n *Node) Redirect(s slot.Slot) resp.Error {
	v := n.view.Load()
	owner := v.Claims.at(s)
	r, listed := v.roll(owner)
	switch seen := n.sightingOf(owner); {
	case owner == 0:
		return errNotServed
	case owner == v.Self:
		return n.toLeader(s)
	case seen.leaderless || !listed:
		return errDown
	case len(seen.Members) > 0: // even if it is out of this node's reach, it may be in the client's
		return moved(s, seen.Members[0].Addr)
	}
	return moved(s, r.Members[0].Addr)
}

// toLeader redirects within the group.
func (n *Node) toLeader(s slot.Slot) resp.Error {
	if g := n.Group.Status(); g.HasLeader && g.Leader.ID != g.Self {
		return moved(s, g.Leader.Addr)
	}
	return errDown
}

func moved(s slot.Slot, addr string) resp.Error {
	host, port, _ := net.SplitHostPort(addr)
	return resp.Error(fmt.Sprintf("MOVED %d %s:%s", s, host, port)) // Redis puts no brackets round an IPv6 address
}

// Status describes the cluster as this node sees it.
func (n *Node) Status() session.ClusterStatus {
	v, g := n.view.Load(), n.Group.Status()
	status := session.ClusterStatus{ID: v.Cluster, Epoch: v.Epoch, Self: v.idOf(&g), Node: g.Self, Keeper: v.Claims.at(0), Settled: v.Cluster != 0}
	for _, r := range v.rolls(&g) {
		seen, claims := n.sightingOf(r.Group), v.Claims.heldBy(r.Group)
		slots := claims.slots()
		listed := session.ClusterGroup{
			ID: r.Group, Slots: slots.Ranges(), SlotCount: slots.Len(), Wanted: v.Goal.heldBy(r.Group).slots().Len(), Version: claims.lastVersion(),
			Members: slices.Clone(seen.Members), Up: seen.up, ClusterWork: seen.ClusterWork,
		}
		_, listed.Listed = v.roll(r.Group)
		switch {
		case r.Group == status.Self: // the group's own word is fresher, and has this node in it
			listed.Members, listed.Up = membersOf(&g), g.HasLeader
			for i, m := range listed.Members {
				if j := slices.IndexFunc(seen.Members, func(told session.ClusterMember) bool { return told.ID == m.ID }); j >= 0 && g.Role != session.Leader {
					listed.Members[i].Offset = seen.Members[j].Offset
				}
			}
			if !slices.ContainsFunc(listed.Members, func(m session.ClusterMember) bool { return m.ID == g.Self }) {
				listed.Members = append(listed.Members, session.ClusterMember{ID: g.Self, Addr: g.Addr})
			}
		case listed.Members == nil:
			for _, m := range r.Members {
				listed.Members = append(listed.Members, session.ClusterMember{ID: m.ID, Addr: m.Addr})
			}
		default:
			listed.Members[0].Up = seen.up
		}
		status.Settled = status.Settled && seen.up && seen.idle() && v.fulfilledBy(r.Group, seen) && (listed.Wanted > 0 || !listed.Listed)
		status.Groups = append(status.Groups, listed)
	}
	return status
}
