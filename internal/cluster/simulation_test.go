package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/cluster"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

var (
	firstSeed  = flag.Uint64("seed", 0, "the first seed of the simulations")
	seeds      = flag.Uint64("seeds", 1, "how many seeds to simulate")
	everyFault = flag.Bool("every-fault", false, "try every fault on every leader at every step, rather than one at each step")
)

// inUse runs a test on a cluster of three groups of three, with clients at work, and checks what they saw.
func inUse(t *testing.T, seed uint64, test func(r *rig)) {
	var history sim.History
	sim.Run(t, seed, func(t *testing.T, w *sim.World) {
		r := newRig(t, w, 3, 3, "auto-aof-rewrite-min-size", []string{"256kb", "64mb"}[seed%2])
		r.create(3)
		load := newWorkload(r, &history)
		ctx, stop := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		defer clients.Wait()
		defer stop()
		for _, patience := range []time.Duration{sim.Timeout, sim.Timeout, 2 * sim.Timeout, 8 * sim.Timeout} {
			clients.Go(func() { load.work(ctx, patience) })
		}
		test(r)
		r.relent()
		r.settle()
		stop()
		clients.Wait()
		r.awaitLeaders()
		r.checkDigests()
		load.finish()
		if t.Logf("%d commands were answered", load.answered); load.answered < 100 {
			t.Error("too few commands got through to show anything")
		}
	}, func() { history.Check(t) })
}

// A blow is one fault, on one party to a move, at one step.
type blow struct {
	step          cluster.Step
	victim, fault string
}

var (
	steps = []cluster.Step{
		cluster.Offering, cluster.Copying, cluster.CatchingUp, cluster.Holding, cluster.HandingOver,
		cluster.Taking, cluster.Taken, cluster.Settling, cluster.Releasing, cluster.Discarding,
	}
	victims = []string{"giver", "taker", "keeper"}
	faults  = map[string]func(r *rig, m *sim.Machine){
		"kill":      func(_ *rig, m *sim.Machine) { m.Kill() },
		"power cut": func(_ *rig, m *sim.Machine) { m.CutPower() },
		"pause":     func(_ *rig, m *sim.Machine) { m.Pause() },
		"isolation": func(r *rig, m *sim.Machine) { r.Isolate(m) },
		"partition from other groups": func(r *rig, m *sim.Machine) {
			for _, other := range r.Machines() {
				if other.Addr[0] != m.Addr[0] {
					r.Cut(m, other)
					r.Cut(other, m)
				}
			}
		},
	}
)

func TestAMoveSurvivesAFaultAtAnyStep(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		var rounds [][]blow
		for _, victim := range victims {
			for fault := range faults {
				var round []blow
				for _, step := range steps {
					round = append(round, blow{step, victim, fault})
				}
				rounds = append(rounds, round)
			}
		}
		slices.SortFunc(rounds, func(a, b []blow) int {
			return slices.Compare([]string{a[0].victim, a[0].fault}, []string{b[0].victim, b[0].fault})
		})
		if random := rand.New(rand.NewPCG(seed, 1)); !*everyFault {
			var sample []blow
			for i := range steps {
				sample = append(sample, rounds[random.IntN(len(rounds))][i])
			}
			rounds = [][]blow{sample}
		}
		for i, round := range rounds {
			t.Run(fmt.Sprint(seed, "-", i), func(t *testing.T) {
				inUse(t, seed+uint64(i), func(r *rig) {
					for i, b := range round {
						r.strike(b, i%2 == 1)
					}
				})
			})
		}
	}
}

// strike removes the third group or adds it back, and deals a blow in the move between it and the second.
// The first keeps the plan.
func (r *rig) strike(b blow, adding bool) {
	r.Logf("next: %+v", b)
	parties := map[string]team{"keeper": r.groups[0], "giver": r.groups[2], "taker": r.groups[1]}
	if adding {
		parties["giver"], parties["taker"] = parties["taker"], parties["giver"]
	}
	giver, taker := statusOf(parties["giver"].leader()).Self, statusOf(parties["taker"].leader()).Self
	inTheMove := func(m *sim.Machine) bool {
		status := statusOf(m)
		if b.step == cluster.Taking || b.step == cluster.Taken || b.step == cluster.Settling {
			return status.Self == taker
		}
		return status.Self == giver
	}
	first := b.step
	if b.step == cluster.Settling { // which needs an interruption of its own
		first = cluster.Taking
	}
	tr := r.trap(first, inTheMove)
	r.interruptOrder(adding)
	r.sprung(tr)
	if b.step == cluster.Settling {
		open := tr.open
		tr = r.trap(cluster.Settling, nil)
		for _, g := range []team{r.groups[0], parties["giver"]} { // either may be giving
			r.Cut(parties["taker"].leader(), g.leader())
		}
		r.sprung(tr)
		r.Heal()
		open()
	}
	victim := parties[b.victim].leader()
	if r.Random.IntN(2) == 0 { // the blow falls within the step, perhaps in the middle of a commit
		tr.open()
		time.Sleep(r.Upto(2 * sim.QuickSync))
	}
	faults[b.fault](r, victim)
	tr.open()
	time.Sleep([]time.Duration{sim.Timeout / 2, 4 * sim.Timeout}[r.Random.IntN(2)]) // it is back before an election, or after
	r.relent()
	r.settle()
}

// interruptOrder removes the third group or adds it, as a tool does that is killed at some moment and run again.
func (r *rig) interruptOrder(adding bool) {
	verb := map[bool]string{false: "REMOVE", true: "ADD"}[adding]
	c := r.talk(r.groups[0].leader())
	c.say("CLUSTER " + verb + " " + r.groups[2][0].Addr)
	time.Sleep(r.Upto(8 * sim.QuickSync))
	c.Close()
	r.plan(verb, r.groups[2])
}

// TestSimulation changes the plan again and again, the keeper's removal included, without waiting for moves or
// for faults to end.
func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inUse(t, seed, func(r *rig) {
				var orders sync.WaitGroup
				defer orders.Wait()
				moving := make(chan *sim.Machine)
				r.setOnStep(func(m *sim.Machine, _ cluster.Step) {
					select {
					case moving <- m:
					default:
					}
				})
				for began := r.Age(); r.Age() < began+40*sim.Timeout; time.Sleep(r.Upto(sim.Timeout)) {
					order := []string{"CLUSTER", []string{"ADD", "REMOVE"}[r.Random.IntN(2)], r.Machines()[r.Random.IntN(len(r.Machines()))].Addr}
					for _, g := range r.groups {
						if m := g.leader(); m != nil {
							orders.Go(func() { r.Logf("%q on %s: %s", order, m.Addr, m.Do(order...)) })
						}
					}
					r.harm(moving)
				}
			})
		})
	}
}

// harm waits a while for a move to go some steps, and then does one thing, most often to a leader.
func (r *rig) harm(moving <-chan *sim.Machine) {
	m := r.Machines()[r.Random.IntN(len(r.Machines()))]
	for range r.Random.IntN(len(steps)) {
		select {
		case m = <-moving:
		case <-time.After(sim.Timeout / 4):
		}
	}
	if leader := r.groups[r.Random.IntN(len(r.groups))].leader(); leader != nil && r.Random.IntN(3) == 0 {
		m = leader
	}
	deeds := []func(){
		r.relent, r.relent, r.relent, r.relent, r.relent,
		func() { _ = m.Stop(); m.Start() },
		func() { m.CutPower(); m.Start() },
		func() { m.SetSkew(r.Upto(20*sim.Timeout) - 10*sim.Timeout) },
		func() { r.Cut(m, r.Machines()[r.Random.IntN(len(r.Machines()))]) },
		func() {
			r.SetWeather(sim.Weather{MaxDelay: r.Upto(sim.Timeout / 10), Drop: 0.1, Repeat: 0.1, Late: 0.1})
		},
		func() {
			for _, m := range r.Machines() {
				m.CutPower()
			}
			r.relent()
		},
	}
	for _, fault := range []string{"kill", "pause", "isolation", "partition from other groups"} {
		deeds = append(deeds, func() { faults[fault](r, m) })
	}
	deeds[r.Random.IntN(len(deeds))]()
}
