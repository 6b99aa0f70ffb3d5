package session

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A reply with more than StreamElements, or from a value larger than StreamBytes, is
// worth streaming.
const StreamElements, StreamBytes = 1024, 64 << 10

// A deferredReply is a part of the output that is written after unlocking.
type deferredReply struct {
	offset int // where in the buffer it belongs
	// The size of the views of the parts before it, and of those with its own.
	earlierBytes, totalBytes int64
	resp3                    bool
	write                    func(w *resp.Writer)
}

// viewBytes returns the size of the views that the unwritten parts hold.
func (c *Call) viewBytes() int64 {
	if len(c.deferred) == 0 {
		return 0
	}
	return c.deferred[len(c.deferred)-1].totalBytes - c.deferred[0].earlierBytes
}

// Stream has write produce the next part of the reply once the locks are released,
// no faster than the client reads it. write must use only views (Value.Clone) and
// the command's arguments, must change nothing, and should stop when w is
// Abandoned. viewBytes is the size of those views. In a script it runs at once.
func (c *Call) Stream(viewBytes int64, write func(w *resp.Writer)) {
	held, limit := c.viewBytes(), c.Tx.Settings().NormalOutput.HardBytes
	switch {
	case c.inScript:
		write(&c.Out)
	case c.depth > 0 && limit > 0 && held >= limit:
		// A transaction's own writes can turn each view into a whole copy. So from
		// here on it keeps replies instead, which the output limit bounds.
		c.Out.Drain = c.session.shedOutput
		write(&c.Out)
		c.Out.Drain = nil
	default:
		c.deferred = append(c.deferred, deferredReply{len(c.Out.Buf), held, held + viewBytes, c.Out.RESP3, write})
	}
}

// shedOutput drops the client if what has been written is past its limit, and
// reports whether it is still connected. If not, the output is thrown away.
func (s *Session) shedOutput() (connected bool) {
	if connected = s.checkOutput(len(s.Out.Buf)); !connected {
		s.Out.Buf, s.deferred = s.Out.Buf[:0], nil
	}
	return connected
}

// writeDeferred finishes the reply to args, and counts the time that takes, less
// any spent waiting for the client.
func (s *Session) writeDeferred(args [][]byte) {
	s.runner.Unlock()
	c, resp3, base := s.Command, s.Out.RESP3, s.deferred[0].offset
	rest := bytes.Clone(s.Out.Buf[base:])
	s.Out.Buf = s.Out.Buf[:base]
	s.Out.Drain = func() bool {
		s.Send()
		pace.Yield()
		stopped := cpu.Elapsed()
		if !s.transport.Drain() {
			s.Kill()
		}
		s.meter.lap += cpu.Elapsed() - stopped
		return !s.isKilled()
	}
	for written := base; len(s.deferred) > 0; s.deferred = s.deferred[1:] {
		reply := &s.deferred[0]
		s.Out.Buf = append(s.Out.Buf, rest[written-base:reply.offset-base]...)
		if written, s.Out.RESP3 = reply.offset, reply.resp3; !s.Out.Abandoned() {
			reply.write(&s.Out)
		}
		if *reply = (deferredReply{}); len(s.deferred) == 1 {
			s.Out.Buf = append(s.Out.Buf, rest[written-base:]...)
		}
	}
	s.Out.Drain, s.Out.RESP3, s.deferred = nil, resp3, nil
	began := s.meter.lap
	s.meter.lap = cpu.Elapsed()
	s.Engine.Stats.of(c).nanoseconds.Add(int64(s.meter.lap - began))
	s.noteDuration(c, args, s.meter.took+s.meter.lap-began)
}
