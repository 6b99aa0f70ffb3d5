package command

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

func init() {
	register("connection", []Command{
		{Name: "client|pause", Arity: -3, Flags: Admin | NoScript | LockAll, run: clientPause, Syntax: "ms [WRITE|ALL]", Summary: "Holds clients' writes, or all their commands, for a time."},
		{Name: "client|unpause", Arity: 2, Flags: Admin | NoScript | LockAll, run: clientUnpause, Summary: "Ends a pause."},
	})
}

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

// millisecondsArg reads a timeout that is given in milliseconds.
func (s *Session) millisecondsArg(arg []byte) (int64, error) {
	ms, ok := resp.ParseInt(arg)
	switch {
	case !ok:
		return 0, resp.Error("ERR timeout is not an integer or out of range")
	case ms < 0:
		return 0, resp.Error("ERR timeout is negative")
	case ms > math.MaxInt64-s.tx.Now():
		return 0, resp.Error("ERR timeout is out of range")
	}
	return ms, nil
}

func durationOf(ms int64) time.Duration {
	return time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

func clientPause(s *Session, args [][]byte) error {
	if len(args) > 4 {
		return errSyntax
	}
	if len(args) == 4 && !is(args[3], "write") && !is(args[3], "all") {
		return resp.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	ms, err := s.millisecondsArg(args[2])
	if err != nil {
		return err
	}
	now := s.engine.keyspace.Clock().Now()
	next := &pause{until: now.Add(durationOf(ms)), all: len(args) == 3 || is(args[3], "all")}
	next.inForce, next.end = context.WithCancel(context.Background())
	if old := s.engine.pause.Load(); old != nil && old.until.After(now) { // a pause is never weakened
		if next.all = next.all || old.all; old.until.After(next.until) {
			next.until = old.until
		}
	}
	s.engine.setPause(next)
	s.engine.keyspace.PauseTimer(next.until.UnixMilli())
	s.out.OK()
	return nil
}

func clientUnpause(s *Session, _ [][]byte) error {
	s.engine.setPause(nil)
	s.engine.keyspace.PauseTimer(0)
	s.out.OK()
	return nil
}

func (f Flags) scriptMayWrite() bool { return f&(Script|ReadOnly) == Script }

// sitOut waits, unlocked, if p holds back a command with these flags, and reports
// whether it did. The command of a client that leaves meanwhile is never run.
func (s *Session) sitOut(p *pause, flags Flags) (waited bool, err error) {
	e := s.engine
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
	s.lap = cpu.Elapsed()
	return true, err
}
