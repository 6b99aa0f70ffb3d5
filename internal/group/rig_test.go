package group_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

// A rig is one group in a simulated world.
type rig struct {
	*sim.World
	t        *testing.T
	settings []string
	members  []*sim.Machine
}

func addrOf(i int) string { return fmt.Sprintf("%c:6379", 'a'+i) }

// found starts the founders of a group.
func found(t *testing.T, w *sim.World, size int, settings ...string) *rig {
	g := &rig{World: w, t: t, settings: settings}
	var addrs []string
	for i := range size {
		addrs = append(addrs, addrOf(len(w.Machines())+i))
	}
	for _, addr := range addrs {
		g.add(addr, "members", strings.Join(addrs, ",")).Start()
	}
	return g
}

func (g *rig) add(addr string, settings ...string) *sim.Machine {
	m := g.Add(addr, slices.Concat(g.settings, settings)...)
	g.members = append(g.members, m)
	return m
}

// join starts a further node.
func (g *rig) join() *sim.Machine {
	var addrs []string
	for _, m := range g.members {
		addrs = append(addrs, m.Addr)
	}
	m := g.add(addrOf(len(g.Machines())), "join", strings.Join(addrs, ","))
	m.Start()
	return m
}

func statusOf(m *sim.Machine) (status session.GroupStatus) {
	if node := m.Node(); node != nil {
		status = node.Status()
	}
	return status
}

// leader returns the member that leads in the latest term, or nil.
func (g *rig) leader() (leader *sim.Machine) {
	var term uint64
	for _, m := range g.members {
		if status := statusOf(m); status.Role == session.Leader && status.Term > term {
			leader, term = m, status.Term
		}
	}
	return leader
}

// whole reports that the group's voters are just the nodes that are running on its machines,
// and that all of them serve.
func (g *rig) whole() bool {
	leader := g.leader()
	if leader == nil {
		return false
	}
	view := statusOf(leader)
	return len(view.Members) == len(g.members) && !slices.ContainsFunc(g.members, func(m *sim.Machine) bool {
		own := statusOf(m)
		return !own.Readable || !own.HasLeader || own.Term != view.Term || !slices.ContainsFunc(view.Members, func(listed session.GroupMember) bool {
			return listed.ID == own.Self && !listed.Learner && listed.Up && listed.Writable && listed.Current
		})
	})
}

// settle waits until the group is whole, and returns its leader and the others.
func (g *rig) settle() (leader *sim.Machine, followers []*sim.Machine) {
	g.t.Helper()
	g.Await("the group to be whole", g.whole)
	leader = g.leader()
	return leader, g.without(leader)
}

func (g *rig) without(gone *sim.Machine) []*sim.Machine {
	return slices.DeleteFunc(slices.Clone(g.members), func(m *sim.Machine) bool { return m == gone })
}

// expect runs a command, given as words, and compares its reply. A want that ends in ... need
// only be a prefix.
func (g *rig) expect(m *sim.Machine, command, want string) {
	g.t.Helper()
	if got := m.Do(strings.Fields(command)...); !matches(got, want) {
		g.t.Fatalf("%s on %s:\n got %.500s\nwant %s", command, m.Addr, got, want)
	}
}

// eventually is expect, for a reply that may take a while to become right.
func (g *rig) eventually(m *sim.Machine, command, want string) {
	g.t.Helper()
	g.Await(command+" to give "+want+" on "+m.Addr, func() bool { return matches(m.Do(strings.Fields(command)...), want) })
}

func matches(got, want string) bool {
	prefix, open := strings.CutSuffix(want, "...")
	return got == want || open && strings.HasPrefix(got, prefix)
}

func (g *rig) connect(m *sim.Machine) *sim.Client {
	g.t.Helper()
	c, err := g.Connect(m.Addr)
	if err != nil {
		g.t.Fatal(err)
	}
	return c
}

// save stands in for SAVE, which holds a mutex and so would stop the time.
func (g *rig) save(m *sim.Machine) {
	g.t.Helper()
	g.expect(m, "BGSAVE", "+Background saving started")
	g.Await("a snapshot", func() bool { return !m.Node().Store.Engine.DiskStatus().Saves.InProgress() })
}

// checkDigests waits until the group is whole, and fails unless all have the same data.
func (g *rig) checkDigests() {
	g.t.Helper()
	var reply string
	g.Await("a digest from every member", func() bool {
		leader, _ := g.settle()
		reply = leader.Do("GROUP", "DIGEST")
		return matches(reply, `["result" "equal"...`) || matches(reply, `["result" "different"...`)
	})
	if !matches(reply, `["result" "equal"...`) {
		g.t.Fatalf("the digests differ: %s", reply)
	}
}
