package gate

import (
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

// A pause is the hold of CLIENT PAUSE, which ends by itself.
type pause struct {
	scope Scope
	until time.Time
	timer clock.Timer
}

// Pause holds the calls in scope for a time, during which the keyspace is passive. A
// pause in force is never narrowed or shortened. Pause does not wait for the calls under
// way: its caller holds every shard, so there are none.
func (g *Gate) Pause(scope Scope, d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.keyspace.Clock().Now()
	next := &pause{scope: scope, until: now.Add(d)}
	if old := g.pause; old != nil && old.until.After(now) {
		if next.scope = max(scope, old.scope); old.until.After(next.until) {
			next.until = old.until
		}
	}
	if !next.until.After(now) {
		return
	}
	next.timer = g.keyspace.Clock().AfterFunc(next.until.Sub(now), func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.pause == next {
			g.setPause(nil)
		}
	})
	g.setPause(next)
}

// Unpause ends the pause, if there is one.
func (g *Gate) Unpause() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.setPause(nil)
}

// Paused returns what the pause holds and how long it has to go, which is 0 if there is none.
func (g *Gate) Paused() (scope Scope, left time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pause == nil {
		return none, 0
	}
	return g.pause.scope, max(g.pause.until.Sub(g.keyspace.Clock().Now()), 0)
}

// Close stops the pause's timer. The calls that it holds never run.
func (g *Gate) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pause != nil {
		g.pause.timer.Stop()
	}
}

func (g *Gate) setPause(next *pause) {
	if g.pause != nil {
		g.pause.timer.Stop()
		g.holds[g.pause.scope]--
	}
	if g.pause = next; next != nil {
		g.holds[next.scope]++
	}
	g.keyspace.SetPassive(keyspace.Paused, next != nil)
	g.publish()
}
