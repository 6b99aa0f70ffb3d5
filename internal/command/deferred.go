package command

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A reply with more than streamElements, or from a value larger than streamBytes, is
// worth streaming.
const streamElements, streamBytes = 1024, 64 << 10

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
	s.runner.Unlock()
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
