package session

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

// A pause holds commands back. It starts under every lock and is looked for after
// locking, so no command slips past it. A published pause never changes.
type pause struct {
	until   time.Time
	all     bool
	inForce context.Context // until it is lifted or replaced
	end     context.CancelFunc
}

func (e *Engine) setPause(next *pause) {
	if old := e.pause.Swap(next); old != nil {
		old.end()
	}
}

func durationOf(ms int64) time.Duration {
	return time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// sitOut waits, unlocked, if p holds back a command with these flags, and reports
// whether it did. The command of a client that leaves meanwhile is never run.
func (s *Session) sitOut(p *pause, flags Flags) (waited bool, err error) {
	e := s.Engine
	left := p.until.Sub(e.keyspace.Clock().Now())
	if left <= 0 {
		if e.pause.CompareAndSwap(p, nil) {
			p.end()
		}
		return false, nil
	}
	if !p.all && flags&Write == 0 && !flags.scriptMayWrite() {
		return false, nil
	}
	var over atomic.Bool
	wake := func() {
		over.Store(true)
		s.transport.Wake()
	}
	defer e.keyspace.Clock().AfterFunc(left, wake).Stop()
	defer context.AfterFunc(p.inForce, wake)()
	s.runner.Finish()
	s.deliver()
	e.Stats.Blocked.Add(1)
	defer e.Stats.Blocked.Add(-1)
	if s.idleUntil(&over); s.closing {
		s.replies, err = repliesOff, keyspace.ErrClosed
	}
	s.meter.lap = cpu.Elapsed()
	return true, err
}

// Pause holds back writes, or all commands, for a time. Every shard must be locked.
func (e *Engine) Pause(ms int64, all bool) {
	now := e.keyspace.Clock().Now()
	next := &pause{until: now.Add(durationOf(ms)), all: all}
	next.inForce, next.end = context.WithCancel(context.Background())
	if old := e.pause.Load(); old != nil && old.until.After(now) { // a pause is never weakened
		if next.all = next.all || old.all; old.until.After(next.until) {
			next.until = old.until
		}
	}
	e.setPause(next)
	e.keyspace.PauseTimer(next.until.UnixMilli())
}

// Unpause ends a pause.
func (e *Engine) Unpause() {
	e.setPause(nil)
	e.keyspace.PauseTimer(0)
}

// MakeRoom evicts until the data fits maxmemory, if the running command may.
func (s *Session) MakeRoom() {
	if s.depth == 0 && s.Engine.pause.Load() == nil {
		_ = s.runner.MakeRoom(0) // the limit holds even if nothing can go
	}
}
