package session

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

func scriptBudget(settings *config.Settings) int {
	return int(min(settings.ScriptMemoryBytes, script.MaxBudgetBytes))
}

// A scriptHost runs the commands of one session's scripts.
type scriptHost struct {
	*Session
	request   script.Request
	readOnly  bool
	allowOOM  bool
	firstTime time.Time // that TIME gave
}

// RunScript runs a script or a function for EVAL and its kin, and writes its reply.
func (s *Session) RunScript(compiled *script.Script, args [][]byte, keyCount int) error {
	self, settings, flags := s.Command, s.Tx.Settings(), compiled.Flags
	h := &s.scriptHost
	h.Session, h.firstTime = s, time.Time{}
	h.readOnly = self.Flags&ReadOnly != 0 || flags&script.NoWrites != 0
	h.allowOOM = flags&script.AllowOOM != 0
	if flags&script.NoCluster != 0 && s.Engine.Cluster != nil {
		return resp.Error("ERR Can not run script on cluster, 'no-cluster' flag is set.")
	}
	if access := declaredAccess(flags); access != 0 {
		if h.readOnly {
			return resp.Error("ERR Can not execute a script with write flag using *_ro command.")
		} else if err := s.pass.Allows(access); err != nil {
			return err
		}
	}
	h.request = script.Request{
		Script: compiled, Host: h, Command: args, Keys: args[3 : 3+keyCount], Args: args[3+keyCount:],
		StartMS: s.Tx.Now(), BusyAfterMS: settings.BusyThresholdMS, BudgetBytes: scriptBudget(settings),
	}

	db, listening, start := s.Tx.DB, s.topics.listening, len(s.Out.Buf)
	s.depth, s.inScript, s.topics.listening = s.depth+1, true, false // a script is no subscriber, whoever runs it
	outcome := s.Engine.Scripts.Run(&h.request, &s.Out)
	s.depth, s.inScript, s.topics.listening = s.depth-1, false, listening
	s.Tx.DB, s.Command, h.request = db, self, script.Request{}

	if outcome == script.Torn {
		s.Engine.Log.Warn("discarding the writes of a script that was cut short by the shutdown", "script", compiled.Name)
		h.pass.Script.Abandon()
		s.Kill()
	} else if reply := s.Out.Buf[start:]; reply[0] == '-' {
		if s.Engine.Stats.of(self).failed.Add(1); outcome != script.HostError {
			s.Engine.Stats.countError(string(bytes.TrimSpace(reply[1:])))
		}
	}
	return nil
}

// resolve is Table.Resolve, with the errors that a script gets.
func (h *scriptHost) resolve(args [][]byte) (*Command, error) {
	c, err := h.Engine.Table.Resolve(args)
	switch {
	case c == nil:
		return nil, script.ErrUnknownCommand
	case err != nil:
		return c, script.ErrArity
	}
	return c, nil
}

// admit says why the script may not run a command now, if it may not.
func (h *scriptHost) admit(c *Command, args [][]byte) error {
	err := h.authorize(c, args, fromScript)
	if err == nil && h.Engine.Cluster != nil {
		err = h.route(c, args)
	}
	switch {
	case c.Flags&NoScript != 0:
		return resp.Error("ERR This Redis command is not allowed from script")
	case err != nil:
		return err
	case h.readOnly && c.Flags&(Write|Spreads) != 0:
		return resp.Error("ERR Write commands are not allowed from read-only scripts.")
	case c.Flags&Write == 0:
		return nil
	}
	// Once it has written it must be able to finish. So only the first write can be refused
	// for want of room, and asks for as much as the script's arguments could come to.
	access, sizeBytes, first := c.access, SizeOf(args), !h.Engine.Scripts.Wrote()
	if first {
		sizeBytes += SizeOf(h.request.Command[3:])
	}
	if !first || h.allowOOM {
		access &^= gate.Grows
	}
	if err := h.pass.Admit(access, sizeBytes); err != nil {
		return err
	}
	return h.Engine.Scripts.BeginWrite()
}

// Call implements script.Host.
func (h *scriptHost) Call(args [][]byte) {
	c, err := h.resolve(args)
	if err == nil {
		err = h.admit(c, args)
	}
	if err == nil {
		h.meter.lap = cpu.Elapsed() // what the script did since its last call is not this one's time
		if h.call(c, args); c.Flags&Write != 0 {
			h.runner.Insist()
		}
		h.runner.Next()
	} else if h.fail(err); c != nil {
		h.Engine.Stats.of(c).rejected.Add(1)
	}
}

// freeze makes TIME stand still for a script. As in Redis, it moves again once the
// script is busy, so that one which waits for it can end.
func (h *scriptHost) freeze(now time.Time) time.Time {
	if h.firstTime.IsZero() || h.Engine.keyspace.Busy() {
		h.firstTime = now
	}
	return h.firstTime
}

// Allowed implements script.Host.
func (h *scriptHost) Allowed(args [][]byte) (bool, error) {
	c, err := h.resolve(args)
	return err == nil && h.authorize(c, args, fromQuestion) == nil, err
}

// SetBusy implements script.Host.
func (h *scriptHost) SetBusy(busy bool) {
	if h.pass.Script.SetBusy(busy); busy {
		h.Engine.Log.Warn("a script is past busy-reply-threshold; other clients get BUSY until it ends or is killed", "script", h.request.Script.Name)
	}
}

// logForScript records a message of redis.log.
func (e *Engine) logForScript(level int, message string) {
	levels := [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}
	e.Log.Log(context.Background(), levels[level], "script", "message", message)
}

// Time returns the time for TIME to give.
func (s *Session) Time() time.Time {
	now := s.Engine.keyspace.Clock().Now()
	if s.inScript {
		return s.scriptHost.freeze(now)
	}
	return now
}

// KillScript ends a busy script or function that has not written.
func (s *Session) KillScript(function bool) error {
	if s.depth == 0 && s.Tx.Settings().BusyThresholdMS > 0 {
		// A script gets its time: wait until it either ends or turns busy.
		_ = s.runner.Begin(keyspace.All) // Kill tells the two apart
	}
	return s.Engine.Scripts.Kill(function)
}
