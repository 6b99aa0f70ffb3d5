package command

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
	"github.com/sheafdb/sheaf/internal/session"
)

// A command that runs a script has these flags and arguments.
const (
	runsScript   = Script | NoScript
	scriptSyntax = " numkeys [key ...] [arg ...]"
)

func scriptCommands() Family {
	return Family{Group: "scripting", Categories: category.Scripting, Rows: []Command{
		{Name: "eval", Arity: -3, Flags: runsScript, Keys: countedKeys(2, Reads|Updates), Manage: eval, Script: scriptInArgs, Syntax: "script" + scriptSyntax, Summary: "Runs a Lua script atomically."},
		{Name: "eval_ro", Arity: -3, Flags: runsScript | ReadOnly, Keys: countedKeys(2, Reads), Manage: eval, Script: scriptInArgs, Syntax: "script" + scriptSyntax, Summary: "Runs a Lua script that may not write."},
		{Name: "evalsha", Arity: -3, Flags: runsScript, Keys: countedKeys(2, Reads|Updates), Manage: evalSHA, Script: cachedScript, Syntax: "sha1" + scriptSyntax, Summary: "Runs a cached script."},
		{Name: "evalsha_ro", Arity: -3, Flags: runsScript | ReadOnly, Keys: countedKeys(2, Reads), Manage: evalSHA, Script: cachedScript, Syntax: "sha1" + scriptSyntax, Summary: "Runs a cached script that may not write."},
		{Name: "script|load", Arity: 3, Flags: NoScript | Followed, Manage: scriptLoad, Syntax: "script", Summary: "Caches a script and returns its SHA-1."},
		{Name: "script|exists", Arity: -3, Flags: NoScript, Manage: scriptExists, Syntax: "sha1 [sha1 ...]", Summary: "Says which scripts are cached."},
		{Name: "script|flush", Arity: -2, Flags: NoScript | Followed, Manage: scriptFlush, Syntax: "[ASYNC|SYNC]", Summary: "Empties the script cache."},
		{Name: "script|kill", Arity: 2, Flags: NoScript | AllowBusy | NoLock, Manage: scriptKill, Summary: "Ends a busy script that has not written."},
		{Name: "script|debug", Arity: 3, Flags: NoScript, Manage: scriptDebug, Syntax: "NO", Summary: "Accepts only NO: there is no debugger."},
	}}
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

func scriptInArgs(e *session.Engine, args [][]byte) *script.Script {
	if !bytes.HasPrefix(args[1], []byte("#!")) { // it declares nothing, so need not be compiled yet
		return nil
	}
	compiled, _ := e.Scripts.Compile(args[1], false) // the handler reports the error
	return compiled
}

func cachedScript(e *session.Engine, args [][]byte) *script.Script { return e.Scripts.Find(args[1]) }

func eval(s *Session, args [][]byte) error {
	keyCount, err := keyCountArg(args, ops.ErrNotInteger)
	if err != nil {
		return err
	}
	compiled, err := s.Engine.Scripts.Compile(args[1], false)
	if err != nil {
		return err
	}
	return s.RunScript(compiled, args, keyCount)
}

func evalSHA(s *Session, args [][]byte) error {
	const digestBytes = 40
	keyCount, err := keyCountArg(args, ops.ErrNotInteger)
	if err != nil && len(args[1]) == digestBytes {
		return err
	}
	compiled := s.Engine.Scripts.Find(args[1])
	if compiled == nil {
		return resp.Error("NOSCRIPT No matching script. Please use EVAL.")
	}
	return s.RunScript(compiled, args, keyCount)
}

func scriptLoad(s *Session, args [][]byte) error {
	compiled, err := s.Engine.Scripts.Compile(args[2], true)
	if err == nil {
		s.Out.String(compiled.Name)
	}
	return err
}

func scriptExists(s *Session, args [][]byte) error {
	s.Out.Array(int64(len(args) - 2))
	for _, sha := range args[2:] {
		s.Out.Flag(s.Engine.Scripts.Find(sha) != nil)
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
	s.Engine.Scripts.FlushScripts()
	return s.ReplyOK(nil)
}

// scriptKill serves FUNCTION KILL too.
func scriptKill(s *Session, args [][]byte) error {
	return s.ReplyOK(s.KillScript(is(args[0], "function")))
}

func scriptDebug(s *Session, args [][]byte) error {
	switch {
	case is(args[2], "no"):
		return s.ReplyOK(nil)
	case is(args[2], "yes"), is(args[2], "sync"):
		return resp.Error("ERR Sheaf has no Lua debugger; use redis.log to trace a script")
	}
	return resp.Error("ERR Use SCRIPT DEBUG YES/SYNC/NO")
}

func scriptMemoryInfo(s *Session, r *report) {
	stats := s.Engine.Scripts.CacheStats()
	r.add("number_of_cached_scripts", stats.Scripts)
	r.add("used_memory_scripts_eval", stats.Bytes)
	r.addSize("used_memory_scripts", int64(stats.Bytes))
}

func scriptStatsInfo(s *Session, r *report) {
	r.add("evicted_scripts", s.Engine.Scripts.CacheStats().Evictions)
}
