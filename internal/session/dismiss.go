package session

import (
	"context"
	"slices"
	"sync/atomic"
)

// DismissAll closes every client's connection, but those that spare, if set, picks out. Unlike
// DisconnectAll, it first lets each have the replies of the commands that have begun. One that
// is blocked or held gets none, and has done nothing. It never waits.
func (e *Engine) DismissAll(spare func(*Session) bool) {
	for _, s := range e.Clients() {
		if spare == nil || !spare(s) {
			s.life.dismissed.Store(true)
			s.shared.hasMail.Store(true) // so that it notices after the command under way
			s.transport.Wake()
		}
	}
}

// Dismissing reports whether a client that was dismissed has yet to leave.
func (e *Engine) Dismissing() bool {
	return slices.ContainsFunc(e.Clients(), func(s *Session) bool { return s.life.dismissed.Load() })
}

// leaves ends the session, with no reply to the command at hand, if it has been dismissed. Its
// client took this node for what it no longer is, so neither data nor a refusal would be right.
func (s *Session) leaves() bool {
	if !s.life.dismissed.Load() {
		return false
	}
	s.closing, s.replies = true, repliesOff
	return true
}

// Attend sends the replies so far, and waits for work that takes long and needs no shard. Its
// context ends if the client leaves. The running command must not be Nested.
func (s *Session) Attend(work func(ctx context.Context)) {
	s.deliver()
	ctx, cancel := context.WithCancel(s.life.ctx)
	var over atomic.Bool
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		work(ctx)
		over.Store(true)
		s.transport.Wake()
	}()
	s.Engine.Stats.Blocked.Add(1)
	defer s.Engine.Stats.Blocked.Add(-1)
	for !over.Load() && s.transport.WaitForWake() {
		if s.shared.hasMail.Load() {
			s.deliver()
		}
	}
	cancel()
	<-ended
}
