// Package sim runs whole nodes on simulated machines: disks that lose power and fill up,
// clocks that drift and jump, and a network that mistreats Raft's messages.
//
// A World lives in a bubble of package synctest, whose time passes only while all wait.
// Its seed decides every fault, but Go's scheduler and Raft's own dice decide the rest, so a
// seed that fails once may need many runs to fail again.
//
// A goroutine that waits for a sync.Mutex stops the bubble's time. So nothing here waits
// where a node may hold one: a disk is slow only to sync, and a pause takes hold at the
// node's timers, syncs and sockets.
package sim

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheafdb/sheaf/internal/group"
)

// Timeout is every node's election timeout.
const Timeout = 200 * time.Millisecond

// A World is machines and the network between them.
type World struct {
	// Random may be used by any goroutine.
	Random *rand.Rand
	// Boot opens a machine's node. It may return more to close, before the node.
	Boot func(m *Machine, o group.Options) (node *group.Node, closeFirst func(), err error)

	t       testing.TB
	began   time.Time
	running sync.WaitGroup

	mu       sync.Mutex
	machines []*Machine
	cuts     map[route]bool
	healed   chan struct{} // closed when a cut ends
	weather  Weather
	diary    bytes.Buffer
}

func newWorld(t testing.TB, seed uint64) *World {
	return &World{
		Random: rand.New(&sharedSource{source: rand.NewPCG(seed, 0)}),
		Boot: func(_ *Machine, o group.Options) (*group.Node, func(), error) {
			node, err := group.Open(o)
			return node, func() {}, err
		},
		t: t, began: time.Now(), cuts: map[route]bool{}, healed: make(chan struct{}), weather: Calm,
	}
}

type sharedSource struct {
	mu     sync.Mutex
	source rand.Source
}

func (s *sharedSource) Uint64() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.source.Uint64()
}

// Upto returns a random time that is shorter than limit, or else 0.
func (w *World) Upto(limit time.Duration) time.Duration {
	return time.Duration(w.Random.Int64N(max(int64(limit), 1)))
}

// Age returns how long the World has lasted.
func (w *World) Age() time.Duration { return time.Since(w.began) }

// Logf adds to what Run prints if the test has failed, among the nodes' own logs.
func (w *World) Logf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Fprintf(&w.diary, "%9.4f %s\n", w.Age().Seconds(), fmt.Sprintf(format, args...))
}

// Machines returns them all, in the order in which they were added.
func (w *World) Machines() []*Machine {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.machines)
}

// Machine returns the one at an address, or nil.
func (w *World) Machine(addr string) *Machine {
	for _, m := range w.Machines() {
		if m.Addr == addr {
			return m
		}
	}
	return nil
}

// Await returns once a condition holds, and fails the test if that takes a hundred timeouts.
func (w *World) Await(what string, holds func() bool) {
	w.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(Timeout / 20) {
		if time.Since(began) > 100*Timeout {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// close ends every node.
func (w *World) close() {
	for _, m := range w.Machines() {
		if node := m.Node(); node != nil && w.t.Failed() {
			w.Logf("%s ends as %+v", m.Addr, node.Status())
		}
		m.Kill()
	}
	w.running.Wait()
}

// Run gives a test a World in a bubble of its own, and then calls check, if set, outside it.
// If either fails, it prints what happened in the World.
func Run(t *testing.T, seed uint64, test func(t *testing.T, w *World), check func()) {
	t.Helper()
	var w *World
	defer func() {
		if t.Failed() && w != nil {
			t.Log("\n" + w.diary.String())
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(t, seed)
		defer w.close()
		test(t, w)
	})
	if check != nil {
		check()
	}
}
