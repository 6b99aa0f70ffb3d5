package command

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
	s.mu.Lock()
	s.mailbox.frames = append(s.mailbox.frames, frame...)
	s.mailbox.mark = s.mailbox.mark.Join(from.Mark())
	large := len(s.mailbox.frames) >= flushBytes
	s.mu.Unlock()
	if large {
		s.checkOutput(0)
	}
	if !s.hasMail.Swap(true) {
		s.transport.Wake()
	}
}

// takeMail moves posted frames to the output. It unlocks, so a handler may call it
// only if it has no keys; within a transaction it does nothing.
func (s *Session) takeMail() {
	if s.depth > 0 {
		return
	}
	s.hasMail.Store(false)
	s.mu.Lock()
	mail := s.mailbox
	s.mailbox = mailbox{}
	if len(s.out.Buf) == 0 && cap(s.out.Buf) <= retainedOutputBytes { // a pure listener takes turns with two buffers
		s.out.Buf, s.mailbox.frames, mail.frames = mail.frames, s.out.Buf, nil
	}
	s.mu.Unlock()
	s.runner.Follow(mail.mark)
	s.out.Buf = append(s.out.Buf, mail.frames...)
	s.replyStart = len(s.out.Buf) // CLIENT REPLY never silences messages
}
