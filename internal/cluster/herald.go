package cluster

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/session"
)

// A report is what a leader tells every node of the cluster about its group.
type report struct {
	standing
	// Members starts with the leader.
	Members []session.ClusterMember `json:"members"`
	session.ClusterWork
}

// A standing is the part of a report that is committed. It is empty until a leader has looked.
type standing struct {
	Epoch       uint64 `json:"epoch"`
	Part        *chart `json:"part"`
	HandingOver bool   `json:"handing_over,omitempty"`
}

func (r *report) sound() bool {
	return r.Part.sound() && r.Part.Epoch == 0 && len(r.Members) > 0 && !slices.ContainsFunc(r.Members, func(m session.ClusterMember) bool { return !soundAddrs(m.Addr) })
}

// idle reports that the group has no move to finish, nor keys to discard.
func (r *report) idle() bool { return r.Move == nil && r.HiddenKeys == 0 && r.Problem == "" }

// A bulletin is a node's latest report, which it has only while it leads.
type bulletin struct {
	leads bool
	group uint64
	report
	encoded  []byte
	replaced chan struct{}
}

// runHerald keeps the bulletin and the links up to date. It waits for no shard, disk or peer, so
// that the others hear of a new leader whatever this one is busy with.
func (n *Node) runHerald() {
	for sent := time.Now(); n.rest(n.life, n.glance(), n.tidings); {
		v, g, old := n.view.Load(), n.Group.Status(), n.bulletin.Load()
		n.tendLinks(v, &g)
		b := &bulletin{leads: g.Role == session.Leader, group: v.idOf(&g), replaced: make(chan struct{})}
		if b.leads {
			b.report = n.report(v, &g)
			b.encoded, _ = json.Marshal(b.report) // it is made of numbers and strings
		}
		if b.leads != old.leads {
			n.news.ring()
		}
		// Counts that change all the time wait for the beat.
		urgent := b.leads != old.leads || !reflect.DeepEqual(b.standing, old.standing) || b.idle() != old.idle()
		if urgent || time.Since(sent) >= n.beat() && (!b.leads || !bytes.Equal(b.encoded, old.encoded)) {
			n.bulletin.Store(b)
			close(old.replaced)
			sent = time.Now()
		}
	}
}

func (n *Node) report(v *view, g *session.GroupStatus) report {
	r := report{standing: standing{Part: new(chart)}, Members: membersOf(g)}
	a := n.vouched.Load()
	if r.Keys, r.HiddenKeys, r.Move = a.census.Keys, a.census.Hidden, n.move.Load(); a.Cluster == v.Cluster {
		r.standing = standing{a.Epoch, a.partBy(a.Self), a.Handover != nil}
	}
	if problem := n.problem.Load(); problem != nil {
		r.Problem = *problem
	}
	return r
}

// membersOf lists a group's members as one of them sees them, the last known leader first.
func membersOf(g *session.GroupStatus) (members []session.ClusterMember) {
	leader := g.Leader.ID
	if g.Role == session.Leader {
		leader = g.Self
	}
	for _, m := range g.Members {
		listed := session.ClusterMember{ID: m.ID, Addr: m.Addr, Up: m.Up, Current: m.Current, Offset: m.Match}
		if m.ID == leader {
			members = slices.Insert(members, 0, listed)
		} else {
			members = append(members, listed)
		}
	}
	if len(members) == 0 {
		members = []session.ClusterMember{{ID: g.Self, Addr: g.Addr}}
	}
	return members
}
