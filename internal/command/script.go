package command

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
)

// A command that runs a script has these flags and arguments.
const (
	runsScript   = Script | NoScript
	scriptSyntax = " numkeys [key ...] [arg ...]"
)

var scriptKeys = Keys{CountAt: 2}

func init() {
	register("scripting", []Command{
		{Name: "eval", Arity: -3, Flags: runsScript, Keys: scriptKeys, run: eval, Syntax: "script" + scriptSyntax, Summary: "Runs a Lua script atomically."},
		{Name: "eval_ro", Arity: -3, Flags: runsScript | ReadOnly, Keys: scriptKeys, run: eval, Syntax: "script" + scriptSyntax, Summary: "Runs a Lua script that may not write."},
		{Name: "evalsha", Arity: -3, Flags: runsScript, Keys: scriptKeys, run: evalSHA, Syntax: "sha1" + scriptSyntax, Summary: "Runs a cached script."},
		{Name: "evalsha_ro", Arity: -3, Flags: runsScript | ReadOnly, Keys: scriptKeys, run: evalSHA, Syntax: "sha1" + scriptSyntax, Summary: "Runs a cached script that may not write."},
		{Name: "script|load", Arity: 3, Flags: NoScript, run: scriptLoad, Syntax: "script", Summary: "Caches a script and returns its SHA-1."},
		{Name: "script|exists", Arity: -3, Flags: NoScript, run: scriptExists, Syntax: "sha1 [sha1 ...]", Summary: "Says which scripts are cached."},
		{Name: "script|flush", Arity: -2, Flags: NoScript, run: scriptFlush, Syntax: "[ASYNC|SYNC]", Summary: "Empties the script cache."},
		{Name: "script|kill", Arity: 2, Flags: NoScript | AllowBusy | NoLock, run: scriptKill, Summary: "Ends a busy script that has not written."},
		{Name: "script|debug", Arity: 3, Flags: NoScript, run: scriptDebug, Syntax: "NO", Summary: "Accepts only NO: there is no debugger."},
	})
	engineSetUps = append(engineSetUps, func(e *Engine) {
		e.scripts = script.NewEngine(e.keyspace.Clock(), RedisVersion, e.logForScript)
		e.syncLibraries()
	})
	addInfo("Memory", func(s *Session, r *report) {
		stats := s.engine.scripts.CacheStats()
		r.add("number_of_cached_scripts", stats.Scripts)
		r.addSize("used_memory_scripts", int64(stats.Bytes))
	})
	addInfo("Stats", func(s *Session, r *report) { r.add("evicted_scripts", s.engine.scripts.CacheStats().Evictions) })
}

// keyCountArg reads the number of keys that follow it.
func keyCountArg(args [][]byte, notInteger error) (int, error) {
	switch count, ok := resp.ParseInt(args[2]); {
	case !ok:
		return 0, notInteger
	case count > int64(len(args)-3):
		return 0, resp.Error("ERR Number of keys can't be greater than number of args")
	case count < 0:
		return 0, resp.Error("ERR Number of keys can't be negative")
	default:
		return int(count), nil
	}
}

func eval(s *Session, args [][]byte) error {
	keyCount, err := keyCountArg(args, ops.ErrNotInteger)
	if err != nil {
		return err
	}
	compiled, err := s.engine.scripts.Compile(args[1], false)
	if err != nil {
		return err
	}
	return s.runScript(compiled, args, keyCount)
}

func evalSHA(s *Session, args [][]byte) error {
	const digestBytes = 40
	keyCount, err := keyCountArg(args, ops.ErrNotInteger)
	if err != nil && len(args[1]) == digestBytes {
		return err
	}
	compiled := s.engine.scripts.Find(args[1])
	if compiled == nil {
		return resp.Error("NOSCRIPT No matching script. Please use EVAL.")
	}
	return s.runScript(compiled, args, keyCount)
}

func scriptLoad(s *Session, args [][]byte) error {
	compiled, err := s.engine.scripts.Compile(args[2], true)
	if err == nil {
		s.out.String(compiled.Name)
	}
	return err
}

func scriptExists(s *Session, args [][]byte) error {
	s.out.Array(int64(len(args) - 2))
	for _, sha := range args[2:] {
		s.out.Flag(s.engine.scripts.Find(sha) != nil)
	}
	return nil
}

// isFlushMode reports whether args are nothing, SYNC or ASYNC. The two modes are
// the same, since the collector frees memory in the background.
func isFlushMode(args [][]byte) bool {
	return len(args) == 0 || len(args) == 1 && (is(args[0], "sync") || is(args[0], "async"))
}

func scriptFlush(s *Session, args [][]byte) error {
	if !isFlushMode(args[2:]) {
		return resp.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	s.engine.scripts.FlushScripts()
	return s.replyOK(nil)
}

// scriptKill serves FUNCTION KILL too.
func scriptKill(s *Session, args [][]byte) error {
	if s.depth == 0 && s.tx.Settings().BusyThresholdMS > 0 {
		// A script gets its time: wait until it either ends or turns busy.
		_ = s.runner.Begin(keyspace.All) // Kill tells the two apart
	}
	return s.replyOK(s.engine.scripts.Kill(is(args[0], "function")))
}

func scriptDebug(s *Session, args [][]byte) error {
	switch {
	case is(args[2], "no"):
		return s.replyOK(nil)
	case is(args[2], "yes"), is(args[2], "sync"):
		return resp.Error("ERR Sheaf has no Lua debugger; use redis.log to trace a script")
	}
	return resp.Error("ERR Use SCRIPT DEBUG YES/SYNC/NO")
}

func scriptBudget(settings *config.Settings) int {
	return int(min(settings.ScriptMemoryBytes, script.MaxBudgetBytes))
}

// A scriptHost runs the commands of one session's scripts.
type scriptHost struct {
	*Session
	request  script.Request
	readOnly bool
	// outOfMemory refuses commands that need memory, until the script first writes:
	// from then on it must be able to finish.
	outOfMemory bool
	firstTime   time.Time // that TIME gave
}

func (s *Session) runScript(compiled *script.Script, args [][]byte, keyCount int) error {
	self, settings, flags := s.command, s.tx.Settings(), compiled.Flags
	h := &s.scriptHost
	h.Session, h.firstTime = s, time.Time{}
	h.readOnly = self.Flags&ReadOnly != 0 || flags&script.NoWrites != 0
	h.outOfMemory = flags&script.AllowOOM == 0 && s.engine.keyspace.OverLimit()
	if flags&(script.Declared|script.NoWrites) == script.Declared {
		if h.readOnly {
			return resp.Error("ERR Can not execute a script with write flag using *_ro command.")
		} else if h.outOfMemory {
			return keyspace.ErrOutOfMemory
		}
	}
	h.request = script.Request{
		Script: compiled, Host: h, Command: args, Keys: args[3 : 3+keyCount], Args: args[3+keyCount:],
		StartMS: s.tx.Now(), BusyAfterMS: settings.BusyThresholdMS, BudgetBytes: scriptBudget(settings),
	}

	db, listening, start := s.tx.DB, s.listening, len(s.out.Buf)
	s.depth, s.inScript, s.listening = s.depth+1, true, false // a script is no subscriber, whoever runs it
	outcome := s.engine.scripts.Run(&h.request, &s.out)
	s.depth, s.inScript, s.listening = s.depth-1, false, listening
	s.tx.DB, s.command, h.request = db, self, script.Request{}

	if outcome == script.Torn {
		s.engine.log.Warn("discarding the writes of a script that was cut short by the shutdown", "script", compiled.Name)
		s.lockedScript.Abandon()
		s.Kill()
	} else if reply := s.out.Buf[start:]; reply[0] == '-' {
		if s.engine.Stats.of(self).failed.Add(1); outcome != script.HostError {
			s.engine.Stats.countError(string(bytes.TrimSpace(reply[1:])))
		}
	}
	return nil
}

// resolveForScript is resolve, with the errors that a script gets.
func resolveForScript(args [][]byte) (*Command, error) {
	c, err := resolve(args)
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
	switch scripts := h.engine.scripts; {
	case c.Flags&NoScript != 0, c.Name == "cluster" && len(args) > 1 && is(args[1], "reset"): // it has no row of its own
		return resp.Error("ERR This Redis command is not allowed from script")
	case h.readOnly && (c.Flags&Write != 0 || c.Name == "publish" || c.Name == "spublish" || c.Name == "pfcount"): // as Redis counts them
		return resp.Error("ERR Write commands are not allowed from read-only scripts.")
	case c.Flags&Write == 0:
		return nil
	case h.outOfMemory && c.Flags&DenyOOM != 0 && !scripts.Wrote():
		return keyspace.ErrOutOfMemory
	}
	// Only the first write can be refused for want of room, so it asks for as much as
	// the script's arguments could come to.
	sizeBytes := sizeOf(args)
	if !h.engine.scripts.Wrote() {
		sizeBytes += sizeOf(h.request.Command[3:])
	}
	if err := h.tx.Admit(sizeBytes); err != nil {
		return err
	}
	return h.engine.scripts.BeginWrite()
}

// Call implements script.Host.
func (h *scriptHost) Call(args [][]byte) {
	c, err := resolveForScript(args)
	if err == nil {
		err = h.admit(c, args)
	}
	if err == nil {
		if h.call(c, args); c.Flags&Write != 0 {
			h.runner.Insist()
		}
		h.runner.Next()
	} else if h.fail(err); c != nil {
		h.engine.Stats.of(c).rejected.Add(1)
	}
}

// freeze makes TIME stand still for a script. As in Redis, it moves again once the
// script is busy, so that one which waits for it can end.
func (h *scriptHost) freeze(now time.Time) time.Time {
	if h.firstTime.IsZero() || h.engine.keyspace.Busy() {
		h.firstTime = now
	}
	return h.firstTime
}

// Allowed implements script.Host. The only user may run everything.
func (h *scriptHost) Allowed(args [][]byte) (bool, error) {
	_, err := resolveForScript(args)
	return err == nil, err
}

// SetBusy implements script.Host.
func (h *scriptHost) SetBusy(busy bool) {
	if h.lockedScript.SetBusy(busy); busy {
		h.engine.log.Warn("a script is past busy-reply-threshold; other clients get BUSY until it ends or is killed", "script", h.request.Script.Name)
	}
}

// logForScript records a message of redis.log.
func (e *Engine) logForScript(level int, message string) {
	levels := [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}
	e.log.Log(context.Background(), levels[level], "script", "message", message)
}
