package session

import (
	"errors"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

const errNoAuth = resp.Error("NOAUTH Authentication required.")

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
	if s.cache.marked && !s.multi.open && (c == nil || c.Flags&Prefixes == 0) {
		s.cache.marked = false
	}
	if s.replies != repliesOn {
		s.silence()
	}
	if s.waiting != nil {
		s.sleep()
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

// permit says why a well-formed command may not run or queue now, if it may not.
func (s *Session) permit(c *Command, args [][]byte) error {
	ks := s.Engine.keyspace
	switch {
	case c.Flags&NoAuth == 0 && s.Guest():
		return errNoAuth
	case c.Flags&NoMulti != 0 && s.multi.open:
		return resp.Error("ERR Command not allowed inside a transaction")
	case s.Subscribed() && c.Flags&Subscribed == 0:
		return resp.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", c.Name)
	case ks.Busy() && c.Flags&AllowBusy == 0:
		return keyspace.ErrBusy
	case ks.OverLimit():
		return s.makeRoom(c, args)
	}
	return nil
}

// makeRoom evicts, and refuses a command that needs memory if that is not enough.
func (s *Session) makeRoom(c *Command, args [][]byte) error {
	flags := c.Flags
	if s.multi.open && c.Flags&RunsQueue != 0 {
		flags = s.multi.flags
	} else if s.multi.open && flags&Immediate == 0 {
		flags |= DenyOOM // the queue itself takes memory
	}
	if flags&(DenyOOM|Script|Write) == 0 {
		return nil
	}
	if err := s.runner.MakeRoom(SizeOf(args)); err != nil && flags&DenyOOM != 0 {
		return err
	}
	return nil
}

// reject replies with the reason that a command was not run.
func (s *Session) reject(c *Command, err error) {
	if c != nil {
		s.Engine.Stats.of(c).rejected.Add(1)
	}
	s.multi.spoiled = s.multi.open
	if c != nil && c.Flags&RunsQueue != 0 && s.multi.open {
		s.discard()
		err = s.execAborted(err)
	}
	s.fail(err)
}

func (s *Session) execute(c *Command, args [][]byte) {
	if err := s.begin(c.Flags, s.shardsOf(c, args), args); err != nil {
		s.reject(c, err)
		return
	}
	s.call(c, args)
	s.runner.Finish()
}

func (s *Session) shardsOf(c *Command, args [][]byte) (shards keyspace.Shards) {
	switch {
	case c.Flags&(LockAll|Script) != 0, c.Unnamed != nil && c.Unnamed(args):
		return keyspace.All
	case c.Flags&NoLock != 0:
		return 0
	case c.firstKeyOnly:
		return s.runner.Route(args[1])
	}
	c.Keys.Each(args, func(key []byte) { shards |= s.Engine.keyspace.ShardsOf(key) })
	return shards
}

// begin takes a command's locks, and asks the log whether it has room.
func (s *Session) begin(flags Flags, shards keyspace.Shards, args [][]byte) (err error) {
	if flags&Script != 0 {
		s.scriptHost.locked, err = s.runner.BeginScript()
	} else {
		if shards == 0 {
			s.runner.Unlock() // nothing bounds what a command without keys may wait for
		}
		err = s.runner.Begin(shards)
	}
	if p := s.Engine.pause.Load(); p != nil && err == nil {
		if waited, err := s.sitOut(p, flags); err != nil {
			return err
		} else if waited {
			return s.begin(flags, shards, args)
		}
	}
	if err == nil && s.runner.Crowded() && shards != 0 {
		err = s.giveWay(flags, shards, args)
	}
	if err == nil && flags&Write != 0 && shards != 0 && s.Tx.Logging() {
		if err = s.Tx.Admit(SizeOf(args) + s.multi.writeBytes); err != nil {
			s.runner.Finish()
		}
	}
	return err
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
	s.meter.tally.add(&s.Engine.Stats, c, s.meter.took)
	settings := s.Tx.Settings()
	if (int64(s.meter.took) >= settings.SlowLogThresholdUS*1000 || settings.LatencyThresholdMS > 0) && (len(s.deferred) == 0 || s.depth > 0) {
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
