package command

import (
	"bytes"
	"time"

	"github.com/sheafdb/sheaf/internal/cpu"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pace"
	"github.com/sheafdb/sheaf/internal/resp"
)

const (
	// flushBytes of replies are sent without waiting for the end of the batch.
	flushBytes = 48 << 10
	// retainedOutputBytes is the largest buffer that a session keeps.
	retainedOutputBytes = 128 << 10
	// A reply with more than streamElements, or from a value larger than
	// streamBytes, is worth streaming.
	streamElements = 1024
	streamBytes    = 64 << 10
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
	s.tx.Unlock()
	s.tally.flush(&s.engine.Stats)
	s.outputBytes += int64(len(s.out.Buf))
	s.publish(s.engine.keyspace.Clock().Now())
	if s.tx.Await(s.life.Done()) != nil {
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

// A deferredReply is a part of the output that is written after unlocking.
type deferredReply struct {
	offset int // where in the buffer it belongs
	// The size of the views of the parts before it, and of those with its own.
	earlierBytes, totalBytes int64
	resp3                    bool
	write                    func(w *resp.Writer)
}

// viewBytes returns the size of the views that the unwritten parts hold.
func (s *Session) viewBytes() int64 {
	if len(s.deferred) == 0 {
		return 0
	}
	return s.deferred[len(s.deferred)-1].totalBytes - s.deferred[0].earlierBytes
}

// stream has write produce the next part of the reply once the locks are released,
// no faster than the client reads it. write must use only views (Value.Clone) and
// the command's arguments, must change nothing, and should stop when w is
// Abandoned. viewBytes is the size of those views. In a script it runs at once.
func (s *Session) stream(viewBytes int64, write func(w *resp.Writer)) {
	held, limit := s.viewBytes(), s.tx.Settings().NormalOutput.HardBytes
	switch {
	case s.inScript:
		write(&s.out)
	case s.depth > 0 && limit > 0 && held >= limit:
		// A transaction's own writes can turn each view into a whole copy. So from
		// here on it keeps replies instead, which the output limit bounds.
		s.out.Drain = s.shedOutput
		write(&s.out)
		s.out.Drain = nil
	default:
		s.deferred = append(s.deferred, deferredReply{len(s.out.Buf), held, held + viewBytes, s.out.RESP3, write})
	}
}

// shedOutput drops the client if what has been written is past its limit, and
// reports whether it is still connected. If not, the output is thrown away.
func (s *Session) shedOutput() (connected bool) {
	if connected = s.checkOutput(len(s.out.Buf)); !connected {
		s.out.Buf, s.deferred = s.out.Buf[:0], nil
	}
	return connected
}

// writeDeferred finishes the reply to args, and counts the time that takes, less
// any spent waiting for the client.
func (s *Session) writeDeferred(args [][]byte) {
	s.tx.Unlock()
	c, resp3, base := s.command, s.out.RESP3, s.deferred[0].offset
	rest := bytes.Clone(s.out.Buf[base:])
	s.out.Buf = s.out.Buf[:base]
	s.out.Drain = func() bool {
		s.send()
		pace.Yield()
		stopped := cpu.Elapsed()
		if !s.transport.AwaitRoom() {
			s.Kill()
		}
		s.lap += cpu.Elapsed() - stopped
		return !s.isKilled()
	}
	for written := base; len(s.deferred) > 0; s.deferred = s.deferred[1:] {
		reply := &s.deferred[0]
		s.out.Buf = append(s.out.Buf, rest[written-base:reply.offset-base]...)
		if written, s.out.RESP3 = reply.offset, reply.resp3; !s.out.Abandoned() {
			reply.write(&s.out)
		}
		if *reply = (deferredReply{}); len(s.deferred) == 1 {
			s.out.Buf = append(s.out.Buf, rest[written-base:]...)
		}
	}
	s.out.Drain, s.out.RESP3, s.deferred = nil, resp3, nil
	began := s.lap
	s.lap = cpu.Elapsed()
	s.engine.Stats.of(c).nanoseconds.Add(int64(s.lap - began))
	s.noteDuration(c, args, s.took+s.lap-began)
}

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
	s.tx.Follow(mail.mark)
	s.out.Buf = append(s.out.Buf, mail.frames...)
	s.replyStart = len(s.out.Buf) // CLIENT REPLY never silences messages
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
