package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/cluster"
	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/slot"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

// A rig is some groups in a simulated world. Their machines are a1:6379, a2:6379, b1:6379 and so on.
type rig struct {
	*sim.World
	t      *testing.T
	groups []team

	mu     sync.Mutex
	onStep func(m *sim.Machine, step cluster.Step)
}

// A team is the machines of one group.
type team []*sim.Machine

// simulate runs a test on groups that are yet to be put in a cluster.
func simulate(t *testing.T, groups, size int, test func(r *rig), settings ...string) {
	t.Helper()
	sim.Run(t, 1, func(t *testing.T, w *sim.World) { test(newRig(t, w, groups, size, settings...)) }, nil)
}

func newRig(t *testing.T, w *sim.World, groups, size int, settings ...string) *rig {
	r := &rig{World: w, t: t}
	w.Boot = func(m *sim.Machine, o group.Options) (*group.Node, func(), error) {
		if !o.Settings.ClusterEnabled {
			node, err := group.Open(o)
			return node, func() {}, err
		}
		node, err := cluster.Open(cluster.Options{Options: o, OnStep: func(step cluster.Step) { r.reach(m, step) }})
		if err != nil {
			return nil, nil, err
		}
		return node.Group, func() { _ = node.Close() }, nil // the world reports a node that has failed
	}
	for g := range groups {
		var addrs []string
		for i := range size {
			addrs = append(addrs, fmt.Sprintf("%c%d:6379", 'a'+g, 1+i))
		}
		var machines team
		for _, addr := range addrs {
			machines = append(machines, w.Add(addr, slices.Concat([]string{"cluster-enabled", "yes", "databases", "1", "members", strings.Join(addrs, ",")}, settings)...))
		}
		r.groups = append(r.groups, machines)
	}
	r.relent()
	r.awaitLeaders()
	return r
}

func (r *rig) reach(m *sim.Machine, step cluster.Step) {
	r.Logf("%s is %s", m.Addr, step)
	r.mu.Lock()
	onStep := r.onStep
	r.mu.Unlock()
	if onStep != nil {
		onStep(m, step)
	}
}

func (r *rig) setOnStep(f func(m *sim.Machine, step cluster.Step)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onStep = f
}

// A trap stops the first node to reach a step, until it is opened.
type trap struct {
	caught chan *sim.Machine
	open   func()
}

func (r *rig) trap(wanted cluster.Step, fits func(m *sim.Machine) bool) trap {
	caught, opened, free := make(chan *sim.Machine, 1), make(chan struct{}), make(chan struct{}, 1)
	free <- struct{}{}
	r.setOnStep(func(m *sim.Machine, step cluster.Step) {
		if step == wanted && (fits == nil || fits(m)) {
			select {
			case <-free:
				caught <- m
				select {
				case <-opened:
				case <-r.t.Context().Done():
				case <-time.After(200 * sim.Timeout): // the test has failed
				}
			default:
			}
		}
	})
	return trap{caught, sync.OnceFunc(func() { close(opened) })}
}

func (r *rig) sprung(tr trap) *sim.Machine {
	r.t.Helper()
	select {
	case m := <-tr.caught:
		return m
	case <-time.After(100 * sim.Timeout):
		r.t.Fatal("no move reached the step")
		return nil
	}
}

// relent undoes every fault.
func (r *rig) relent() {
	r.Heal()
	r.SetWeather(sim.Calm)
	for _, m := range r.Machines() {
		m.Resume()
		m.Start()
	}
}

// leader returns the member that leads in the latest term, or nil.
func (g team) leader() (leader *sim.Machine) {
	var term uint64
	for _, m := range g {
		if node := m.Node(); node != nil {
			if status := node.Status(); status.Role == session.Leader && status.Term > term {
				leader, term = m, status.Term
			}
		}
	}
	return leader
}

func (g team) follower() *sim.Machine {
	return g[slices.IndexFunc(g, func(m *sim.Machine) bool { return m != g.leader() })]
}

func (r *rig) awaitLeaders() {
	r.t.Helper()
	r.Await("every group to have a leader", func() bool { return !slices.ContainsFunc(r.groups, func(g team) bool { return g.leader() == nil }) })
}

func statusOf(m *sim.Machine) (status session.ClusterStatus) {
	if node := m.Node(); node != nil {
		status = node.Store.Engine.Cluster.Status()
	}
	return status
}

// ask runs a command wherever it is redirected, and again while it is refused for the moment. The
// command must be one that can be repeated, unless nothing is failing.
func (r *rig) ask(command ...string) (reply string) {
	r.t.Helper()
	m := r.Machines()[0]
	r.Await(fmt.Sprintf("an answer to %.100q", command), func() bool {
		reply = m.Do(command...)
		words := strings.Fields(reply + " .")
		if m = r.Machines()[r.Random.IntN(len(r.Machines()))]; words[0] == "-MOVED" {
			m = r.Machine(words[2])
		}
		return strings.ContainsAny(reply[:1], `+:"[-(n`) && !slices.Contains([]string{"-MOVED", "-CLUSTERDOWN", "-TRYAGAIN", "-LOADING"}, words[0])
	})
	return reply
}

func matches(got, want string) bool {
	prefix, open := strings.CutSuffix(want, "...")
	return got == want || open && strings.HasPrefix(got, prefix)
}

func (r *rig) check(what, got, want string) {
	r.t.Helper()
	if !matches(got, want) {
		r.t.Fatalf("%s:\n got %.500s\nwant %s", what, got, want)
	}
}

// expect runs a command, given as words, where it belongs. A want that ends in ... need only be a prefix.
func (r *rig) expect(command, want string) {
	r.t.Helper()
	r.check(command, r.ask(strings.Fields(command)...), want)
}

// expectOn is expect on one node.
func (r *rig) expectOn(m *sim.Machine, command, want string) {
	r.t.Helper()
	r.check(command+" on "+m.Addr, m.Do(strings.Fields(command)...), want)
}

func (r *rig) eventuallyOn(m *sim.Machine, command, want string) {
	r.t.Helper()
	r.Await(command+" to give "+want+" on "+m.Addr, func() bool { return matches(m.Do(strings.Fields(command)...), want) })
}

// A talk is one connection.
type talk struct {
	*sim.Client
	rig *rig
}

func (r *rig) talk(m *sim.Machine) talk {
	r.t.Helper()
	c, err := r.Connect(m.Addr)
	if err != nil {
		r.t.Fatal(err)
	}
	c.Patience = 100 * sim.Timeout
	return talk{c, r}
}

func (c talk) say(command string) {
	c.rig.t.Helper()
	if err := c.Send(strings.Fields(command)); err != nil {
		c.rig.t.Fatal(err)
	}
}

func (c talk) want(want string) {
	c.rig.t.Helper()
	reply, err := c.Receive()
	if err != nil {
		c.rig.t.Fatalf("waiting for %s: %v", want, err)
	}
	c.rig.check("the next reply", reply.String(), want)
}

func (c talk) expect(command, want string) {
	c.rig.t.Helper()
	c.say(command)
	c.want(want)
}

// create makes a cluster of the first groups.
func (r *rig) create(groups int) {
	r.t.Helper()
	r.expectOn(r.groups[0].leader(), "CLUSTER CREATE", "+OK")
	for _, g := range r.groups[1:groups] {
		r.add(g)
	}
	r.settle()
}

// plan gives an order to the keeper, through the nodes that are in the cluster.
func (r *rig) plan(verb string, g team) {
	r.t.Helper()
	r.Await("the plan to change", func() bool {
		reply := r.ask("CLUSTER", verb, g[r.Random.IntN(len(g))].Addr)
		return reply == "+OK" || strings.Contains(reply, "has a member at") // an earlier try has done it
	})
}

func (r *rig) add(g team)    { r.t.Helper(); r.plan("ADD", g) }
func (r *rig) remove(g team) { r.t.Helper(); r.plan("REMOVE", g) }

// settle waits until every node of the cluster has seen the latest plan carried out. Then it checks that
// each slot has one owner, by the groups' own words, and that no node holds another group's keys.
func (r *rig) settle() {
	r.t.Helper()
	r.Await("the cluster to settle", func() bool {
		var epoch uint64
		return !slices.ContainsFunc(r.Machines(), func(m *sim.Machine) bool {
			status := statusOf(m)
			if status.ID != 0 && epoch == 0 {
				epoch = status.Epoch
			}
			return m.Node() != nil && status.ID != 0 && (!status.Settled || status.Epoch != epoch || hiddenKeys(m) != 0)
		})
	})
	var owned slot.Set
	for _, g := range r.groups {
		status := statusOf(g.leader())
		for s := range slot.SetOf(status.Own().Slots...).All() {
			if owned.Has(s) {
				r.t.Fatalf("slot %d has two owners", s)
			}
			owned.Add(s)
		}
	}
	if owned.Len() != slot.Count {
		r.t.Fatalf("these slots have no owner: %v", owned.Others().Ranges())
	}
}

func hiddenKeys(m *sim.Machine) int64 {
	var counts [1]keyspace.Census
	_ = m.Node().Store.Keyspace.NewRunner().Census(0, counts[:]) // one that is closed has none
	return counts[0].Hidden
}

// checkDigests fails unless the members of each group have the same data.
func (r *rig) checkDigests() {
	r.t.Helper()
	for _, g := range r.groups {
		var reply string
		r.Await("a digest from every member", func() bool {
			if leader := g.leader(); leader != nil {
				reply = leader.Do("GROUP", "DIGEST")
			}
			return matches(reply, `["result" "equal"...`) || matches(reply, `["result" "different"...`)
		})
		r.check("the digests", reply, `["result" "equal"...`)
	}
}

// tagIn returns a hash tag whose slot is in a range.
func tagIn(first, last slot.Slot) string {
	for i := 0; ; i++ {
		if tag := fmt.Sprint("{", i, "}"); slot.Of([]byte(tag)) >= first && slot.Of([]byte(tag)) <= last {
			return tag
		}
	}
}
