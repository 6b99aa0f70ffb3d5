package session

import "github.com/sheafdb/sheaf/internal/keyspace"

// A mailbox holds messages from other goroutines until the session's own puts
// them between two replies.
type mailbox struct {
	frames []byte
	mark   keyspace.Mark
}

// post sends the client a whole frame, such as a Pub/Sub message. from is the Tx
// of whoever caused it. Any goroutine may call it, under any lock: it never waits,
// and drops a client that is past its output limit.
func (s *Session) post(frame []byte, from *keyspace.Tx) {
	if s.isKilled() {
		return
	}
	s.shared.mu.Lock()
	s.shared.mailbox.frames = append(s.shared.mailbox.frames, frame...)
	s.shared.mailbox.mark = s.shared.mailbox.mark.Join(from.Mark())
	large := len(s.shared.mailbox.frames) >= flushBytes
	s.shared.mu.Unlock()
	if large {
		s.checkOutput(0)
	}
	if !s.shared.hasMail.Swap(true) {
		s.transport.Wake()
	}
}

// takeMail moves posted frames to the output. It unlocks, so a handler may call it
// only if it has no keys; within a transaction it does nothing.
func (s *Session) takeMail() {
	if s.depth > 0 {
		return
	}
	s.shared.mu.Lock()
	if s.waiting != nil && s.waiting.serving.Load() { // what a blocked command causes follows its reply
		s.shared.mu.Unlock()
		return
	}
	s.shared.hasMail.Store(false)
	mail := s.shared.mailbox
	s.shared.mailbox = mailbox{}
	if len(s.Out.Buf) == 0 && cap(s.Out.Buf) <= retainedOutputBytes { // a pure listener takes turns with two buffers
		s.Out.Buf, s.shared.mailbox.frames, mail.frames = mail.frames, s.Out.Buf, nil
	}
	s.shared.mu.Unlock()
	s.runner.Follow(mail.mark)
	s.Out.Buf = append(s.Out.Buf, mail.frames...)
	if s.shared.rerouted.Swap(false) {
		s.leaveLostChannels()
	}
	s.replyStart = len(s.Out.Buf) // CLIENT REPLY never silences messages
}
