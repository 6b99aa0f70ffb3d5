package command

import (
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
)

const (
	// flushBytes of replies are sent without waiting for the end of the batch.
	flushBytes = 48 << 10
	// retainedOutputBytes is the largest buffer that a session keeps.
	retainedOutputBytes = 128 << 10
)

// Flush ends a batch: it unlocks, waits for the log, and sends the replies.
func (s *Session) Flush() {
	s.deliver()
	s.running.Store(false)
}

// deliver is send, between commands, where messages from others may go too.
func (s *Session) deliver() {
	if s.hasMail.Load() {
		s.takeMail()
	}
	s.send()
}

// send passes on what has been written, once the log holds all that it tells of.
func (s *Session) send() {
	s.runner.Unlock()
	s.tally.flush(&s.engine.Stats)
	s.outputBytes += int64(len(s.out.Buf))
	s.publish(s.engine.keyspace.Clock().Now())
	if s.runner.Await(s.life.Done()) != nil {
		s.Kill()
	} else if len(s.out.Buf) > 0 {
		s.engine.Stats.OutputBytes.Add(int64(len(s.out.Buf)))
		s.transport.Send(s.out.Buf)
		if backlog := s.transport.Backlog(); backlog > maxGuestBufferBytes && s.Guest() {
			s.drop("client-output-buffer-limit", &s.engine.Stats.OutputLimitDrops)
		} else if backlog > 0 {
			s.checkOutput(0)
		}
	}
	if s.out.Buf, s.replyStart = s.out.Buf[:0], 0; cap(s.out.Buf) > retainedOutputBytes {
		s.out.Buf = nil
	}
	s.closing = s.closing || s.isKilled()
}

// checkOutput drops the client if its unread output, with unsentBytes more, is
// past its limit, and reports whether it is still connected. Any goroutine may
// call it.
func (s *Session) checkOutput(unsentBytes int) bool {
	settings := s.engine.settings.Get()
	s.mu.Lock()
	limit := settings.NormalOutput
	if s.info.listening {
		limit = settings.PubSubOutput
	}
	size := s.transport.Backlog() + int64(unsentBytes+len(s.mailbox.frames))
	over := limit.HardBytes > 0 && size >= limit.HardBytes
	if limit.SoftBytes == 0 || size < limit.SoftBytes {
		s.overSoft = time.Time{}
	} else if now := s.engine.keyspace.Clock().Now(); s.overSoft.IsZero() {
		s.overSoft = now
	} else if now.Sub(s.overSoft) > time.Duration(limit.SoftSeconds)*time.Second {
		over = true
	}
	s.mu.Unlock()
	if over {
		s.drop("client-output-buffer-limit", &s.engine.Stats.OutputLimitDrops)
	}
	return !s.isKilled()
}

// checkReplySize refuses a reply of count elements, each of at least
// elementBytes, that would be past the client's output limit on its own. It is
// for a count that the client chose and that no data bounds.
func (s *Session) checkReplySize(count, elementBytes int64) error {
	const framingBytes, ceilingBytes = 6, 16 << 30
	limit := s.tx.Settings().NormalOutput.HardBytes
	if limit == 0 {
		limit = ceilingBytes
	}
	if count > limit/(elementBytes+framingBytes) {
		return resp.Error("ERR value is out of range: the reply would exceed client-output-buffer-limit")
	}
	return nil
}

// replyMode is what CLIENT REPLY has asked for.
type replyMode uint8

const (
	repliesOn replyMode = iota
	repliesOff
	skipThisReply
	skipNextReply
)

// silence takes back what the last command wrote.
func (s *Session) silence() {
	if s.command == nil || s.command.Flags&(PubSub|Subscribed) != PubSub|Subscribed { // confirmations are messages
		s.out.Buf, s.deferred = s.out.Buf[:min(s.replyStart, len(s.out.Buf))], nil
	}
	if s.waiting != nil {
		s.waiting.silent = true
	}
	switch s.replies {
	case skipNextReply:
		s.replies = skipThisReply
	case skipThisReply:
		s.replies = repliesOn
	}
}
