package session

import (
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

// A Wait describes a command that waits for one of its keys.
type Wait struct {
	Keys [][]byte
	Kind value.Kind
	// TimeoutMS of 0 is for ever.
	TimeoutMS int64
	// Others are any more keys that Try uses, such as a destination.
	Others [][]byte
	// Wants and NeedsKeys are as in keyspace.Waiter.
	Wants     func(tx *keyspace.Tx, key []byte) bool
	NeedsKeys bool
	// Try does the command on one key if it can, writes the whole reply to w and
	// returns true. An error ends the command too. Once the client is blocked, Try
	// runs on other goroutines: it must use tx and w, and never the Call.
	Try func(tx *keyspace.Tx, key []byte, w *resp.Writer) (done bool, err error)
	// TimeoutReply, if set, writes the reply of a wait without keys, in place of a null array.
	TimeoutReply func(w *resp.Writer)
	// RetryInMS is set if time alone can make Try succeed, and returns how soon. Every
	// key must be among Others too.
	RetryInMS func(tx *keyspace.Tx) int64
}

// blocked is the state of a client that waits.
type blocked struct {
	keyspace.Waiter
	destination destination
	timeoutMS   int64
	silent      bool
	reply       resp.Writer
	err         error
	recheck     recheck
	cached      bool                       // its client is to be told when the keys next change
	serving     atomic.Bool                // it is being tried, or has been served
	over        atomic.Bool                // served, timed out or unblocked
	unblocked   atomic.Pointer[resp.Error] // why, if that is to be an error
	retry       *timedRetry                // or nil
}

// Block tries each key in turn. If none will do, the client waits, when it can,
// and gets a null array if nothing comes.
func (c *Call) Block(b Wait) error {
	for _, key := range b.Keys {
		if done, err := b.Try(c.Tx, key, &c.Out); done || err != nil {
			return err
		}
	}
	c.Wait(b)
	return nil
}

// Wait is Block for a handler that has made the first try itself.
func (c *Call) Wait(b Wait) {
	if c.Nested() {
		c.Out.NullArray()
		return
	}
	w := &blocked{destination: c.session.routing.destination, timeoutMS: b.TimeoutMS, reply: resp.Writer{RESP3: c.Out.RESP3}}
	if b.TimeoutReply != nil {
		b.TimeoutReply(&w.reply)
	}
	w.Kind, w.Wants, w.Reach = b.Kind, b.Wants, c.Tx.Keyspace().ShardsOf(b.Others...)
	w.Alive, w.NeedsKeys = c.session.transport.Alive, b.NeedsKeys
	w.Serve = func(tx *keyspace.Tx, key []byte) (done bool) {
		return w.recheck.refuses(c.session.User()) || c.session.tryBlocked(w, b, tx, key)
	}
	w.Wake = func() {
		if w.over.Store(true); w.retry != nil {
			w.retry.stirred.Store(true)
		}
		c.session.transport.Wake()
	}
	if b.RetryInMS != nil {
		w.retry = &timedRetry{keys: b.Keys, next: b.RetryInMS, inMS: b.RetryInMS(c.Tx)}
	}
	w.Enqueue(c.Tx, b.Keys)
	c.waiting = w
}

// tryBlocked runs on the goroutine of whoever changed key, and reports whether the wait is over.
func (s *Session) tryBlocked(w *blocked, b Wait, tx *keyspace.Tx, key []byte) (done bool) {
	w.serving.Store(true)
	if done, w.err = b.Try(tx, key, &w.reply); !done && w.err == nil {
		if w.serving.Store(false); s.shared.hasMail.Load() {
			s.transport.Wake()
		}
		return false
	}
	if w.cached { // the change that ended the wait made the tracker forget key
		s.Engine.tracker.remember(tx, s.ID, key)
	}
	return true
}

// sleep waits out a blocked command and writes its reply.
func (s *Session) sleep(args [][]byte) {
	w, stats := s.waiting, &s.Engine.Stats
	s.setBlockedOn(w)
	if w.timeoutMS > 0 {
		stats.BlockedWithTimeout.Add(1)
		defer stats.BlockedWithTimeout.Add(-1)
		defer s.Engine.keyspace.Clock().AfterFunc(Duration(w.timeoutMS), w.Wake).Stop()
	}
	s.meter.totals.commandCount-- // it counts once it has its reply
	s.deliver()
	s.meter.totals.commandCount++
	stats.Blocked.Add(1)
	if w.retry != nil {
		s.idleAndRetry(w)
	}
	s.idleUntil(&w.over)
	served := s.runner.EndWait(&w.Waiter)
	stats.Blocked.Add(-1)
	s.setBlockedOn(nil)
	s.waiting, s.meter.lap = nil, cpu.Elapsed()
	if reason := w.unblocked.Load(); !served && reason != nil {
		w.err = *reason
	}
	if r := &w.recheck; r.verdict.Reason != acl.Allowed {
		if err := s.refusal(r.command, r.user, r.verdict, fromClient); !w.silent {
			s.reject(r.command, err)
		}
		return
	}
	s.meter.tally.add(stats, s.Command, s.meter.took)
	s.noteDuration(s.Command, args, s.meter.took)
	switch {
	case w.silent || s.closing && !served:
	case w.err != nil:
		stats.of(s.Command).failed.Add(1)
		s.fail(w.err)
	case len(w.reply.Buf) > 0:
		s.Out.Buf = append(s.Out.Buf, w.reply.Buf...)
	default:
		s.Out.NullArray()
	}
}

// idleUntil passes on messages until over is set, with a Wake, or the client is gone.
func (s *Session) idleUntil(over *atomic.Bool) {
	for !over.Load() && !s.closing {
		if s.closing = !s.transport.WaitForWake(); s.shared.hasMail.Load() {
			s.deliver()
		}
	}
}

func (s *Session) setBlockedOn(w *blocked) {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	s.shared.blockedOn = w
}

// Unblock ends another session's wait, and reports whether there was one.
func (s *Session) Unblock(withError bool) bool {
	if withError {
		return s.unblock(new(resp.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")))
	}
	return s.unblock(nil)
}

func (s *Session) unblock(reason *resp.Error) bool {
	s.shared.mu.Lock()
	w := s.shared.blockedOn
	s.shared.mu.Unlock()
	if w == nil || !w.Withdraw() {
		return false
	}
	w.unblocked.Store(reason)
	w.Wake()
	return true
}
