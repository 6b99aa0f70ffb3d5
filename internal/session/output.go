package session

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
	s.shared.running.Store(false)
}

// deliver is Send, between commands, where messages from others may go too.
func (s *Session) deliver() {
	if s.shared.hasMail.Load() {
		s.takeMail()
	}
	s.Send()
}

// Send passes on what has been written, once the log holds all that it tells of.
func (s *Session) Send() {
	s.runner.Unlock()
	s.meter.tally.flush(&s.Engine.Stats)
	s.meter.totals.outputBytes += int64(len(s.Out.Buf))
	s.publish(s.Engine.keyspace.Clock().Now())
	if s.runner.Await(s.life.ctx.Done()) != nil {
		s.Kill()
	} else if len(s.Out.Buf) > 0 {
		s.Engine.Stats.OutputBytes.Add(int64(len(s.Out.Buf)))
		s.transport.Send(s.Out.Buf)
		if backlog := s.transport.Backlog(); backlog > maxGuestBufferBytes && s.Guest() {
			s.drop("client-output-buffer-limit", &s.Engine.Stats.OutputLimitDrops)
		} else if backlog > 0 {
			s.checkOutput(0)
		}
	}
	if s.Out.Buf, s.replyStart = s.Out.Buf[:0], 0; cap(s.Out.Buf) > retainedOutputBytes {
		s.Out.Buf = nil
	}
	s.closing = s.closing || s.isKilled() || s.life.dismissed.Load()
}

// checkOutput drops the client if its unread output, with unsentBytes more, is
// past its limit, and reports whether it is still connected. Any goroutine may
// call it.
func (s *Session) checkOutput(unsentBytes int) bool {
	settings := s.Engine.settings.Get()
	s.shared.mu.Lock()
	limit := settings.NormalOutput
	if s.shared.info.listening {
		limit = settings.PubSubOutput
	}
	size := s.transport.Backlog() + int64(unsentBytes+len(s.shared.mailbox.frames))
	over := limit.HardBytes > 0 && size >= limit.HardBytes
	if limit.SoftBytes == 0 || size < limit.SoftBytes {
		s.shared.overSoft = time.Time{}
	} else if now := s.Engine.keyspace.Clock().Now(); s.shared.overSoft.IsZero() {
		s.shared.overSoft = now
	} else if now.Sub(s.shared.overSoft) > time.Duration(limit.SoftSeconds)*time.Second {
		over = true
	}
	s.shared.mu.Unlock()
	if over {
		s.drop("client-output-buffer-limit", &s.Engine.Stats.OutputLimitDrops)
	}
	return !s.isKilled()
}

// CheckReplySize refuses a reply of count elements, each of at least
// elementBytes, that would be past the client's output limit on its own. It is
// for a count that the client chose and that no data bounds.
func (c *Call) CheckReplySize(count, elementBytes int64) error {
	const framingBytes, ceilingBytes = 6, 16 << 30
	limit := c.Tx.Settings().NormalOutput.HardBytes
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
	if s.Command == nil || s.Command.Flags&(PubSub|Subscribed) != PubSub|Subscribed { // confirmations are messages
		s.Out.Buf, s.deferred = s.Out.Buf[:min(s.replyStart, len(s.Out.Buf))], nil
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

// SetReplies turns replies on or off, from that of the running command on.
func (s *Session) SetReplies(on bool) {
	if s.replies = repliesOff; on {
		s.replies = repliesOn
	}
}

// SkipNextReply drops the replies of the running command and the next.
func (s *Session) SkipNextReply() {
	if s.replies != repliesOff {
		s.replies = skipNextReply
	}
}

// SetProtocol tells those who post to the client at once, rather than after the
// batch, and puts what they framed the old way ahead of the reply.
func (s *Session) SetProtocol(resp3 bool) {
	s.Out.RESP3 = resp3
	if s.publish(s.Engine.keyspace.Clock().Now()); s.shared.hasMail.Load() {
		s.takeMail()
	}
}

// Protocol returns the version of RESP that the client speaks.
func (s *Session) Protocol() int64 { return protocolVersion(s.Out.RESP3) }
