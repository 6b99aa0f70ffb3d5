package session

import (
	"errors"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

// maxLockTime bounds how long a run of pipelined commands keeps its locks. The
// run saves relocking, and shares one log record.
const maxLockTime = 100 * time.Microsecond

// Start begins a batch of commands, for which sizeBytes were read.
func (s *Session) Start(sizeBytes int) {
	s.shared.running.Store(true)
	if s.shared.hasMail.Load() { // what was posted before a command was sent comes before its reply
		s.takeMail()
	}
	s.meter.lap = cpu.Elapsed()
	s.meter.lockedAt = s.meter.lap
	s.meter.totals.inputBytes += int64(sizeBytes)
	s.Engine.Stats.InputBytes.Add(int64(sizeBytes))
}

// Run runs one command, and returns when its reply is complete. args must stay
// unchanged until then. It may leave locks held: Flush releases them.
func (s *Session) Run(args [][]byte) {
	s.replyStart = len(s.Out.Buf)
	c, err := s.Engine.Table.Resolve(args)
	if s.Command = c; err == nil {
		err = s.permit(c, args)
	}
	switch {
	case err != nil:
		s.reject(c, err)
	case s.multi.open && c.Flags&Immediate == 0:
		s.enqueue(c, args)
	default:
		s.execute(c, args)
	}
	if s.cache.marked && !s.multi.open && (c == nil || c.Flags&KeepsMark == 0) {
		s.cache.marked = false
	}
	if s.replies != repliesOn {
		s.silence()
	}
	if s.waiting != nil {
		s.sleep(args)
	}
	if len(s.deferred) > 0 {
		s.writeDeferred(args)
	}
	if len(s.Out.Buf) >= flushBytes || s.shared.hasMail.Load() {
		s.deliver()
	} else if s.meter.lap-s.meter.lockedAt > maxLockTime {
		s.runner.Unlock()
		s.meter.lockedAt = s.meter.lap
	}
}

// reject replies with the reason that a command was not run.
func (s *Session) reject(c *Command, err error) {
	if s.leaves() {
		return
	}
	if c != nil {
		s.Engine.Stats.of(c).rejected.Add(1)
	}
	s.multi.spoiled = s.multi.open
	if c != nil && c.Flags&RunsQueue != 0 && s.multi.open {
		if s.discard(); !isRouting(err) {
			err = s.execAborted(err)
		}
	}
	s.fail(err)
}

func (s *Session) execute(c *Command, args [][]byte) {
	if err := s.begin(c, args, 0); err != nil {
		s.reject(c, err)
		return
	}
	if s.deserted(c) {
		s.runner.Finish()
		return
	}
	if s.call(c, args); s.waiting != nil {
		s.waiting.recheck = recheck{command: c, args: args, user: s.rights.checked}
	}
	s.runner.Finish()
}

// shardsOf returns the shards that a command locks. Begin must follow at once.
func (s *Session) shardsOf(c *Command, args [][]byte) keyspace.Shards {
	if c.firstKeyOnly && c.Unnamed == nil && c.Flags&(LockAll|Script|RunsQueue|NoLock) == 0 {
		return s.runner.Route(args[1])
	}
	return s.shardsOfAny(c, args)
}

//go:noinline
func (s *Session) shardsOfAny(c *Command, args [][]byte) (shards keyspace.Shards) {
	switch {
	case c.Flags&(LockAll|Script) != 0, c.Unnamed != nil && c.Unnamed(args):
		return keyspace.All
	case c.Flags&RunsQueue != 0:
		return s.shardsOfQueue()
	case c.Flags&NoLock != 0:
		return 0
	}
	c.Keys.Each(args, func(key []byte) { shards |= s.runner.Route(key) })
	return shards
}

// call runs a handler whose locks are held, and replies with its error if it has
// one. Every command passes through here, those of transactions and scripts too.
func (s *Session) call(c *Command, args [][]byte) {
	began := s.meter.lap
	s.Command = c
	monitored := s.Engine.monitors.Load() != nil
	if monitored && c.Flags&RunsQueue == 0 {
		s.showToMonitors(c, args)
	}
	if err := c.Run(&s.Call, args); err != nil {
		s.Engine.Stats.of(c).failed.Add(1)
		s.fail(err)
	}
	if monitored && c.Flags&RunsQueue != 0 { // it is shown after its commands
		s.showToMonitors(c, args)
	}
	if s.cache.tracking != nil {
		s.rememberReads(c, args)
	}
	s.meter.lap = cpu.Elapsed()
	s.meter.took = max(s.meter.lap-began, 0)
	s.meter.totals.commandCount++
	if s.waiting == nil {
		s.meter.tally.add(&s.Engine.Stats, c, s.meter.took)
	}
	settings := s.Tx.Settings()
	if (int64(s.meter.took) >= settings.SlowLogThresholdUS*1000 || settings.LatencyThresholdMS > 0) && s.waiting == nil && (len(s.deferred) == 0 || s.depth > 0) {
		s.noteDuration(c, args, s.meter.took)
	}
}

// fail replies with an error.
func (s *Session) fail(err error) {
	text := s.errorText(err)
	s.Engine.Stats.countError(text)
	s.Out.Error(text)
}

// errorText returns an error as a reply: one without a code gets ERR.
func (s *Session) errorText(err error) string {
	if errors.Is(err, keyspace.ErrBusy) {
		return s.Engine.Scripts.BusyError().Error()
	}
	var reply resp.Error
	if text := err.Error(); errors.As(err, &reply) || strings.HasPrefix(text, "MISCONF ") {
		return text
	}
	return "ERR " + err.Error()
}
