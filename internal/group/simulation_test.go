package group_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the simulation")
	seeds     = flag.Uint64("seeds", 12, "how many seeds to simulate")
)

// TestSimulation has clients use a group while all that can go wrong does.
func TestSimulation(t *testing.T) {
	var answered int
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			load := &workload{ages: map[string]int{}, doubts: map[string]int{}}
			sim.Run(t, seed, func(t *testing.T, w *sim.World) { simulate(t, w, load) }, func() { load.history.Check(t) })
			answered += load.answered
		})
	}
	t.Logf("%d commands were answered", answered)
	if answered < 100*int(*seeds) {
		t.Error("too few commands got through to show anything")
	}
}

func simulate(t *testing.T, w *sim.World, load *workload) {
	snapshotAfter := []string{"2kb", "8kb", "64mb"}[w.Random.IntN(3)]
	g := found(t, w, []int{3, 3, 3, 5}[w.Random.IntN(4)], "auto-aof-rewrite-min-size", snapshotAfter)
	load.World, load.t = w, t
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for range 5 {
		clients.Go(func() { load.work(ctx) })
	}
	clients.Go(func() { load.watch(ctx) })
	clients.Go(func() { load.listen(ctx) })

	n := &nemesis{rig: g, errands: &clients}
	for w.Age() < 40*sim.Timeout {
		time.Sleep(w.Upto(2 * sim.Timeout))
		n.strike()
	}
	n.relent()
	stop()
	clients.Wait()
	w.Await("the group to recover", func() bool {
		n.revive()
		n.dismiss()
		return n.leaving == nil && g.whole()
	})
	g.checkDigests()
	leader, _ := g.settle()
	load.finish(g.connect(leader))
}

// A nemesis harms a group, but never past what the group promises to survive.
type nemesis struct {
	*rig
	errands *sync.WaitGroup
	leaving *sim.Machine // is to be removed
}

func (n *nemesis) any() *sim.Machine { return n.members[n.Random.IntN(len(n.members))] }

// strike does one thing, most often to the leader.
func (n *nemesis) strike() {
	n.dismiss()
	m := n.leader()
	if m == nil && n.Random.IntN(3) > 0 {
		n.relent()
		return
	} else if m == nil || n.Random.IntN(3) == 0 {
		m = n.any()
	}
	deeds := []func(){
		n.relent, n.relent, n.revive, n.Heal, m.Kill, m.CutPower, m.Pause, m.FailNextSync,
		func() { n.Isolate(m) },
		func() { n.Cut(m, n.any()) },
		func() { n.Cut(n.any(), m) },
		func() { n.split() },
		func() { n.errands.Go(func() { n.Logf("FAILOVER on %s: %s", m.Addr, m.Do("FAILOVER")) }) },
		func() { _ = m.Stop(); m.Start() }, // on a full disk it may complain
		func() { m.CutPower(); m.Start() },
		func() { m.SetSkew(n.Upto(20*sim.Timeout) - 10*sim.Timeout) },
		func() { n.Logf("%s has a slow disk", m.Addr); m.SetSyncTime(sim.Timeout) },
		func() { n.Logf("%s is full", m.Addr); m.Disk().SetRoom(n.Random.Int64N(2000)) },
		func() {
			n.SetWeather(sim.Weather{MaxDelay: n.Upto(sim.Timeout / 8), Drop: n.Random.Float64() / 4, Repeat: n.Random.Float64() / 4, Late: n.Random.Float64() / 4})
		},
		func() { // it wakes to a world that has gone on, and cannot hear of that
			m.Pause()
			n.Isolate(m)
			time.Sleep(3*sim.Timeout + n.Upto(2*sim.Timeout))
			m.Resume()
		},
		func() {
			for _, m := range n.members {
				m.CutPower()
			}
			n.revive()
		},
		func() { n.changeMembers(m) }, func() { n.changeMembers(m) }, func() { n.changeMembers(m) },
	}
	deeds[n.Random.IntN(len(deeds))]()
}

func (n *nemesis) split() {
	shuffled := slices.Clone(n.members)
	n.Random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for _, few := range shuffled[:len(shuffled)/2] {
		for _, most := range shuffled[len(shuffled)/2:] {
			n.Cut(few, most)
			n.Cut(most, few)
		}
	}
}

// changeMembers begins a change once the last is complete.
func (n *nemesis) changeMembers(m *sim.Machine) {
	switch choice := n.Random.IntN(3); {
	case n.leaving != nil || !n.whole():
		n.relent()
	case choice == 0:
		m.LoseDisk()
		m.Start()
	case len(n.members) > 3:
		n.leaving = m
		n.dismiss()
	default:
		n.join()
	}
}

// dismiss asks again for a removal, until the leader no longer lists the member.
func (n *nemesis) dismiss() {
	leader, leaving := n.leader(), n.leaving
	if leader == nil || leaving == nil {
		return
	}
	if strings.Contains(fmt.Sprint(statusOf(leader).Members), leaving.Addr) {
		n.errands.Go(func() { n.Logf("GROUP REMOVE %s: %s", leaving.Addr, leader.Do("GROUP", "REMOVE", leaving.Addr)) })
		return
	}
	if n.members, n.leaving = n.without(leaving), nil; n.Random.IntN(2) == 0 {
		leaving.Kill() // or else it lingers, and must disturb nobody
	}
}

func (n *nemesis) revive() {
	for _, m := range n.members {
		m.Start()
	}
}

// relent undoes every fault but the clocks'.
func (n *nemesis) relent() {
	n.Heal()
	n.SetWeather(sim.Calm)
	for _, m := range n.Machines() {
		m.Resume()
		m.MendDisk()
	}
	n.revive()
}
