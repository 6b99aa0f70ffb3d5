package gate

import (
	"context"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
)

// A Pass takes one goroutine's calls through a Gate.
//
//	p.Screen(...)   unlocked: refuse early, and evict
//	p.Begin(...)    lock; if the call is held, wait and start again from Screen
//	p.Admit(...)    before each step of a call with MayWrite
//
// The Runner then finishes the call as usual.
type Pass struct {
	Runner *keyspace.Runner
	// Script is the running call, if its access is Long.
	Script keyspace.Script

	gate *Gate
	// What Begin found, for Admit.
	noWrites error
	full     bool
	// postponedAt is when the call first waited for the log to be compacted, or zero.
	postponedAt time.Time
}

// Pass returns a Pass for the calls that runner runs.
func (g *Gate) Pass(runner *keyspace.Runner) Pass { return Pass{Runner: runner, gate: g} }

// Screen refuses a call that is sure not to run, and evicts for one that uses data and
// may write about sizeBytes. It may unlock. It also serves for a command that is only being queued.
func (p *Pass) Screen(a Access, sizeBytes int) error {
	ks, r := p.gate.keyspace, p.gate.rules.Load()
	if p.Runner.Impatient && a&WhileBusy == 0 && ks.Busy() {
		return keyspace.ErrBusy
	}
	if err := r.refusal(a); err != nil {
		return err
	}
	if a&(Reads|Writes|MayWrite|Grows) == 0 || !ks.OverLimit() || r != nil && r.held != none { // evicting is writing
		return nil
	}
	if err := p.Runner.MakeRoom(sizeBytes); a&Grows != 0 {
		return err
	}
	return nil
}

// Begin locks the shards, and lets the call start or fails. A write must fit the log
// with its arguments and moreBytes.
//
// If held is not nil the call must neither start nor fail: its caller unlocks, waits
// for held to be done, and tries again.
func (p *Pass) Begin(a Access, shards keyspace.Shards, args [][]byte, moreBytes int) (held context.Context, err error) {
	if a&(MayWrite|Long) != 0 || shards == 0 {
		return p.begin(a, shards, args, moreBytes)
	}
	if err := p.Runner.Begin(shards); err != nil {
		return nil, err
	}
	if tx := p.Runner.Tx(); p.gate.rules.Load() == nil && !tx.Passive() && (a&Writes == 0 || !tx.Logging()) {
		return nil, nil
	}
	return p.vet(a, shards, args, moreBytes)
}

// begin is Begin for a script, a transaction that may write, or a call without keys.
func (p *Pass) begin(a Access, shards keyspace.Shards, args [][]byte, moreBytes int) (held context.Context, err error) {
	runner := p.Runner
	if a&Long != 0 {
		p.Script, err = runner.BeginScript()
	} else {
		if shards == 0 {
			runner.Unlock() // nothing bounds what a call without keys may wait for
		}
		err = runner.Begin(shards)
	}
	if err != nil {
		return nil, err
	}
	if a&(MayWrite|Long) != 0 {
		p.noWrites, p.full = nil, p.gate.keyspace.OverLimit()
	}
	return p.vet(a, shards, args, moreBytes)
}

// vet is the rest of Begin, once the shards are locked.
func (p *Pass) vet(a Access, shards keyspace.Shards, args [][]byte, moreBytes int) (held context.Context, err error) {
	runner, tx := p.Runner, p.Runner.Tx()
	if p.gate.rules.Load() != nil || tx.Passive() {
		held, err = p.consult(a)
	}
	if held == nil && err == nil && a&(Writes|MayWrite) != 0 && shards != 0 && tx.Logging() {
		for _, arg := range args {
			moreBytes += len(arg)
		}
		if refusal := p.claimRoom(a, moreBytes); refusal != nil {
			return p.awaitRoom(a, refusal)
		}
		p.postponedAt = time.Time{}
	}
	if held != nil || err != nil {
		p.postponedAt = time.Time{}
		runner.Finish()
	}
	return held, err
}

// claimRoom asks the log. A nearly full disk still has room for a write that adds no data.
func (p *Pass) claimRoom(a Access, sizeBytes int) error {
	if a&(Grows|MayWrite) == 0 {
		return p.Runner.Tx().AdmitRemoval(sizeBytes)
	}
	return p.Runner.Tx().Admit(sizeBytes)
}

// awaitRoom is the end of Begin for a call that the log has refused. If that is only until
// the log has been compacted, the call waits and starts again. Otherwise one that may not
// write after all goes ahead, and each of its steps asks for itself.
func (p *Pass) awaitRoom(a Access, refusal error) (held context.Context, err error) {
	if p.postponedAt.IsZero() {
		p.postponedAt = time.Now()
	}
	if p.Runner.AwaitRoom(refusal, p.postponedAt) {
		return atOnce, nil
	}
	p.postponedAt = time.Time{}
	if a&Writes == 0 {
		return nil, nil
	}
	p.Runner.Finish()
	return nil, refusal
}

// consult is the part of Begin for a gate that has rules, or a passive keyspace.
func (p *Pass) consult(a Access) (held context.Context, err error) {
	g, passive := p.gate, p.Runner.Tx().Passive()
	r, stale := g.rules.Load(), false
	if passive && a&(Writes|MayWrite) != 0 {
		// The role that the call took may belong to a hold that has ended since.
		g.mu.Lock()
		r, stale = g.rules.Load(), g.keyspace.Passive() == 0
		g.mu.Unlock()
	}
	if err := r.refusal(a); err != nil {
		return nil, err
	}
	switch {
	case r != nil && r.held.holds(a):
		return r.inForce, nil
	case stale:
		return atOnce, nil
	}
	// A hold matters here to a function that was replaced by one that writes, after
	// its caller had looked at its flags.
	if p.noWrites = r.refusal(Writes); p.noWrites == nil && (passive || r != nil && r.held != none) {
		p.noWrites = keyspace.ErrPassive
	}
	if a&Writes != 0 {
		return nil, p.noWrites
	}
	return nil, nil
}

// atOnce is a wait that is over.
var atOnce = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// Allows says why a step of the running call, which began with MayWrite or Long, may
// not have that access. It goes by what Begin found, since nothing can wait or be
// evicted from inside.
func (p *Pass) Allows(a Access) error {
	switch {
	case a&Writes != 0 && p.noWrites != nil:
		return p.noWrites
	case a&Grows != 0 && p.full:
		return keyspace.ErrOutOfMemory
	}
	return nil
}

// Admit is Allows for a step that is about to run, and asks the log for its room.
func (p *Pass) Admit(a Access, sizeBytes int) error {
	if err := p.Allows(a); err != nil || a&Writes == 0 {
		return err
	}
	return p.claimRoom(a, sizeBytes)
}
