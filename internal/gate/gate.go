// Package gate decides whether a call may run now, for every front end: clients'
// commands, their transactions and scripts, and the library's calls.
//
// A call may be refused because a script is busy, because memory or the log has no
// room for it, or by a standing refusal, such as a replica's of writes. Or it may be
// held: it then waits, unlocked, and is looked at afresh when the rules change.
//
// Holds and refusals are looked for after locking, and a call keeps what it found
// until it ends. So whoever publishes a rule and then takes every lock knows that no
// call slipped past, and no transaction or script is stopped halfway.
//
// Who is asking is not the gate's business, since the library has no users: package
// session checks rights and a cluster's slots.
package gate

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/keyspace"
)

// Access is what a call may do.
type Access uint8

// The kinds of access, which may be combined.
const (
	Reads     Access = 1 << iota // it looks at data
	Writes                       // it changes data
	MayWrite                     // it has steps that may, each of which asks Admit
	Spreads                      // it changes no data, but is held as a write is
	Grows                        // it needs memory
	Long                         // it locks every shard, perhaps for long
	WhileBusy                    // it runs while a script is busy
)

// A Scope is the calls that a hold or a refusal applies to. Each includes those before it.
type Scope uint8

// The scopes.
const (
	none      Scope = iota
	AllWrites       // calls that may change data
	AllData         // those that read it too, and every script
	AllCalls        // even PING, INFO and CONFIG
)

func (s Scope) holds(a Access) bool {
	return s == AllCalls || s == AllData && a&Reads != 0 || s != none && a&(Writes|MayWrite|Spreads) != 0
}

// A Gate stands before one keyspace. Any goroutine may use it.
type Gate struct {
	keyspace *keyspace.Keyspace
	rules    atomic.Pointer[rules] // nil while there are none

	// mu guards the rest. The keyspace's role changes under it too, so that a hold and
	// its reasons to be passive come and go as one.
	mu       sync.Mutex
	holds    [AllCalls + 1]int
	refusals [AllCalls + 1]error
	loading  error
	unsaved  error // refuses writes, if nothing else does
	pause    *pause
}

// rules are the holds and refusals of one moment. Once published they never change.
type rules struct {
	held     Scope
	refusals [AllCalls + 1]error
	inForce  context.Context // until they are replaced
	end      context.CancelFunc
}

// refusal returns the error for a call that is sure to be refused, or nil.
func (r *rules) refusal(a Access) error {
	switch {
	case r == nil:
		return nil
	case a&Writes != 0 && r.refusals[AllWrites] != nil:
		return r.refusals[AllWrites]
	case a&(Reads|Writes|MayWrite) != 0 && r.refusals[AllData] != nil:
		return r.refusals[AllData]
	}
	return r.refusals[AllCalls]
}

// New returns an open Gate.
func New(ks *keyspace.Keyspace) *Gate { return &Gate{keyspace: ks} }

// Restricted reports whether some call might be held or refused, other than by the
// log. If not, Screen has nothing to do.
func (g *Gate) Restricted() bool {
	return g.rules.Load() != nil || g.keyspace.Busy() || g.keyspace.OverLimit()
}

// publish makes the rules follow the holds and refusals, and has every held call
// looked at again. mu must be held.
func (g *Gate) publish() {
	next, some := &rules{refusals: g.refusals}, false
	next.refusals[AllData] = cmp.Or(g.refusals[AllData], g.loading)
	next.refusals[AllWrites] = cmp.Or(g.refusals[AllWrites], g.unsaved)
	for scope := AllWrites; scope <= AllCalls; scope++ {
		if g.holds[scope] > 0 {
			next.held = scope
		}
		some = some || g.holds[scope] > 0 || next.refusals[scope] != nil
	}
	if some {
		next.inForce, next.end = context.WithCancel(context.Background())
	} else {
		next = nil
	}
	if old := g.rules.Swap(next); old != nil {
		old.end()
	}
}

// Hold makes the calls in scope wait until release is called, which may be done more
// than once. Holds are independent of each other and of a pause.
//
// When Hold returns, no such call is changing or reading data, and all that they
// changed has gone to the log's sink. It waits for that, behind a script if need be,
// so the caller must hold no shard.
//
// Expiry, and the like work of time, go on unless passive gives reasons, which the
// keyspace then has for as long as the hold lasts.
func (g *Gate) Hold(scope Scope, passive keyspace.Reasons) (release func()) {
	change := func(by int) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.holds[scope] += by
		g.keyspace.SetPassive(passive, by > 0)
		g.publish()
	}
	change(+1)
	g.keyspace.Quiesce()
	return sync.OnceFunc(func() { change(-1) })
}

// Refuse has the calls in scope fail with err, those that are held included, or with
// nil lets them through again. Each scope has its own refusal, and the narrowest that
// applies is given. A script that has not declared whether it writes is refused under
// AllWrites only when it first does.
//
// Refuse never waits, so a command may call it. Calls that have begun run to their
// end, which Keyspace.Quiesce waits for.
func (g *Gate) Refuse(scope Scope, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusals[scope] = err
	g.publish()
}

// RefuseWhileLoading is Refuse of AllData for a replica, whose refusal comes and goes
// regardless of a group's.
func (g *Gate) RefuseWhileLoading(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.loading = err
	g.publish()
}

// StopWrites is Refuse of AllWrites for the disk, which leaves a role's refusal alone.
func (g *Gate) StopWrites(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unsaved = err
	g.publish()
}
