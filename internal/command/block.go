package command

import (
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

// blocking describes a command that waits for one of its keys.
type blocking struct {
	keys [][]byte
	kind value.Kind
	// timeoutMS of 0 is for ever.
	timeoutMS int64
	// others are any more keys that try uses, such as a destination.
	others [][]byte
	// picky and needsKeys are as in keyspace.Waiter.
	picky, needsKeys bool
	// try does the command on one key if it can, writes the whole reply to w and
	// returns true. An error ends the command too. Once the client is blocked, try
	// runs on other goroutines: it must use tx and w, and never the Session.
	try func(tx *keyspace.Tx, key []byte, w *resp.Writer) (done bool, err error)
}

// A wait is a blocked client.
type wait struct {
	keyspace.Waiter
	timeoutMS int64
	silent    bool
	reply     resp.Writer
	err       error
	over      atomic.Bool // served, timed out or unblocked
	unblocked atomic.Bool // by CLIENT UNBLOCK ERROR
}

// canBlock reports whether a blocking command may wait: in a transaction or a
// script it may not.
func (s *Session) canBlock() bool { return s.depth == 0 }

// block tries each key in turn. If none will do, the client waits, when it can,
// and gets a null array if nothing comes.
func (s *Session) block(b blocking) error {
	for _, key := range b.keys {
		if done, err := b.try(s.tx, key, &s.out); done || err != nil {
			return err
		}
	}
	s.await(b)
	return nil
}

// await is block for a handler that has made the first try itself.
func (s *Session) await(b blocking) {
	if !s.canBlock() {
		s.out.NullArray()
		return
	}
	w := &wait{timeoutMS: b.timeoutMS, reply: resp.Writer{RESP3: s.out.RESP3}}
	w.Kind, w.Picky, w.Reach = b.kind, b.picky, s.engine.keyspace.ShardsOf(b.others...)
	w.Alive, w.NeedsKeys = s.transport.Alive, b.needsKeys
	w.Serve = func(tx *keyspace.Tx, key []byte) (done bool) {
		done, w.err = b.try(tx, key, &w.reply)
		return done || w.err != nil
	}
	w.Wake = func() {
		w.over.Store(true)
		s.transport.Wake()
	}
	w.Waiter.Enqueue(s.tx, b.keys)
	s.waiting = w
}

// sleep waits out a blocked command and writes its reply.
func (s *Session) sleep() {
	w, stats := s.waiting, &s.engine.Stats
	s.setBlockedOn(w)
	if w.timeoutMS > 0 {
		defer s.engine.keyspace.Clock().AfterFunc(durationOf(w.timeoutMS), w.Wake).Stop()
	}
	s.commandCount-- // it counts once it has its reply
	s.deliver()
	s.commandCount++
	stats.Blocked.Add(1)
	s.idleUntil(&w.over)
	served := s.runner.EndWait(&w.Waiter)
	stats.Blocked.Add(-1)
	s.setBlockedOn(nil)
	s.waiting, s.lap = nil, cpu.Elapsed()
	if !served && w.unblocked.Load() {
		w.err = resp.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	}
	switch {
	case w.silent || s.closing && !served:
	case w.err != nil:
		stats.of(s.command).failed.Add(1)
		s.fail(w.err)
	case len(w.reply.Buf) > 0:
		s.out.Buf = append(s.out.Buf, w.reply.Buf...)
	default:
		s.out.NullArray()
	}
}

// idleUntil passes on messages until over is set, with a Wake, or the client is gone.
func (s *Session) idleUntil(over *atomic.Bool) {
	for !over.Load() && !s.closing {
		if s.closing = !s.transport.Pause(); s.hasMail.Load() {
			s.deliver()
		}
	}
}

func (s *Session) setBlockedOn(w *wait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blockedOn = w
}

// unblock ends another session's wait, and reports whether there was one.
func (s *Session) unblock(withError bool) bool {
	s.mu.Lock()
	w := s.blockedOn
	s.mu.Unlock()
	if w == nil || !w.Withdraw() {
		return false
	}
	w.unblocked.Store(withError)
	w.Wake()
	return true
}
