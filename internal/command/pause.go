package command

import (
	"math"
	"time"

	"github.com/sheafdb/sheaf/internal/cpu"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("connection", []Command{
		{Name: "client|pause", Arity: -3, Flags: Admin | NoScript | LockAll, run: clientPause, Syntax: "ms [WRITE|ALL]", Summary: "Holds clients' writes, or all their commands, for a time."},
		{Name: "client|unpause", Arity: 2, Flags: Admin | NoScript, run: clientUnpause, Summary: "Ends a pause."},
	})
}

// A pause holds commands back. It starts under every lock and is looked for after
// locking, so no command slips past it. A published pause never changes.
type pause struct {
	until    time.Time
	all      bool
	replaced chan struct{}
}

func (e *Engine) setPause(next *pause) {
	if old := e.pause.Swap(next); old != nil {
		close(old.replaced)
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
	next := &pause{now.Add(durationOf(ms)), len(args) == 3 || is(args[3], "all"), make(chan struct{})}
	if old := s.engine.pause.Load(); old != nil && old.until.After(now) { // a pause is never weakened
		if next.all = next.all || old.all; old.until.After(next.until) {
			next.until = old.until
		}
	}
	s.engine.setPause(next)
	s.out.OK()
	return nil
}

func clientUnpause(s *Session, _ [][]byte) error {
	s.engine.setPause(nil)
	s.out.OK()
	return nil
}

// sitOut waits, unlocked, if p holds back a command with these flags, and reports
// whether it did.
func (s *Session) sitOut(p *pause, flags Flags) (waited bool, err error) {
	e := s.engine
	left := p.until.Sub(e.keyspace.Clock().Now())
	if left <= 0 {
		if e.pause.CompareAndSwap(p, nil) {
			close(p.replaced)
		}
		return false, nil
	}
	writes := flags&Write != 0 || flags&(Script|ReadOnly) == Script
	if !p.all && !writes {
		return false, nil
	}
	over := make(chan struct{})
	defer e.keyspace.Clock().AfterFunc(left, func() { close(over) }).Stop()
	s.tx.Finish()
	s.send()
	e.Stats.Blocked.Add(1)
	defer e.Stats.Blocked.Add(-1)
	select {
	case <-over:
	case <-p.replaced:
	case <-s.killed:
		err = keyspace.ErrClosed
	case <-e.quit:
		err = keyspace.ErrClosed
	}
	s.lap = cpu.Elapsed()
	return true, err
}
