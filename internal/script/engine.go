// Package script runs Lua as Redis does: the sandbox, the redis table, the
// conversions between Lua values and replies, the cache of scripts, and function
// libraries. It reaches commands only through a Host.
//
// The caller lets one script run at a time, and loads and changes libraries only
// between scripts. The cache, Kill and the methods that report may be used at any
// time.
//
// EVAL scripts share one interpreter whose globals and libraries are read-only, so
// nothing that one of them makes outlives it. Functions have a second, where the
// local variables of a library last as long as the library does.
package script

import (
	"fmt"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/clock"
	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A Host runs the commands of one script.
type Host interface {
	// Call runs a command and writes its reply to out. Before a command that
	// writes, it must ask Engine.BeginWrite.
	Call(args [][]byte, out *resp.Writer)
	// Allowed reports whether the client may run a command. The error is
	// ErrUnknownCommand or ErrArity.
	Allowed(args [][]byte) (bool, error)
	// Log records a message at a level from 0, debug, to 3, warning.
	Log(level int, message string)
	// SetBusy says that the script has become, or is no longer, slow enough for
	// other clients to be turned away. It may come from another goroutine.
	SetBusy(busy bool)
}

// Why a Host cannot run a command.
const (
	ErrUnknownCommand = resp.Error("ERR Unknown Redis command called from script")
	ErrArity          = resp.Error("ERR Wrong number of args calling Redis command from script")
)

// A Script is a compiled EVAL script or a function of a library.
type Script struct {
	Name        string // the SHA-1 of an EVAL script
	Flags       Flags
	Description *string
	isFunction  bool
	code        lua.Value
}

// A Request is one run of a script.
type Request struct {
	Script     *Script
	Host       Host
	Command    [][]byte // as the client sent it
	Keys, Args [][]byte
	StartMS    int64 // by the Engine's clock
	// BusyAfterMS is how long the script runs before it is busy; 0 for never.
	BusyAfterMS int64
	// BudgetBytes bounds the memory of the interpreter, and also each reply.
	BudgetBytes int
}

// An Engine holds all the scripting state of one store.
type Engine struct {
	Cache
	watchdog
	registry

	version          string
	evals, functions *interpreter // made on first use
}

// NewEngine returns an Engine that tells scripts the given Redis version.
func NewEngine(clock clock.Clock, version string) *Engine {
	return &Engine{watchdog: watchdog{clock: clock}, version: version}
}

// Run runs a script and writes its reply, which may be an error. It reports
// whether that error is one that the Host gave, passed on.
func (e *Engine) Run(r *Request, out *resp.Writer) (hostError bool) {
	in := e.interpreter(r.Script.isFunction)
	in.BudgetBytes = r.BudgetBytes
	in.request, in.host, in.out, in.hostError, in.replies.RESP3 = r, r.Host, out, false, false
	start, drain := len(out.Buf), out.Drain
	out.Drain = nil // a reply that turns out too large is taken back
	e.watch(r, in.State)
	defer func() {
		e.unwatch()
		out.Drain = drain
		in.release()
	}()
	if failure := in.Run(in.runRequest); failure != nil {
		out.Buf = out.Buf[:start]
		text := in.errorText(failure)
		if failure.Chunk != "" {
			text += fmt.Sprintf(" script: %s, on %s:%d.", r.Script.Name, sourceName(failure.Chunk), failure.Line)
		}
		out.Error(text)
	}
	return in.hostError
}

// The names of chunks, which start their error messages.
const (
	scriptChunk   = "user_script"
	functionChunk = "user_function"
)

func sourceName(chunk string) string {
	if chunk == scriptChunk || chunk == functionChunk {
		return "@" + chunk
	}
	return chunk
}

func (e *Engine) interpreter(forFunctions bool) *interpreter {
	slot := &e.evals
	if forFunctions {
		slot = &e.functions
	}
	if *slot == nil {
		*slot = newInterpreter(e.version, forFunctions)
	}
	return *slot
}

// run is the part of Engine.Run that may raise a Lua error.
func (in *interpreter) run(s *lua.State) {
	r := in.request
	keys, args := in.stringTable(r.Keys), in.stringTable(r.Args)
	var result lua.Value
	if r.Script.isFunction {
		result = s.Call(r.Script.code, keys, args)
	} else {
		*in.keys, *in.argv = keys, args
		result = s.Call(r.Script.code)
	}
	reply := replier{interpreter: in, limitBytes: len(in.out.Buf) + r.BudgetBytes}
	reply.value(result, 0)
}

// stringTable makes KEYS or ARGV, and leaves it on the stack.
func (in *interpreter) stringTable(items [][]byte) lua.Value {
	t := in.NewTable(len(items), 0)
	in.Push(t.Value())
	for i, item := range items {
		in.SetAt(t, i+1, in.NewBytes(item))
	}
	return t.Value()
}

// errorText words a failure as an error reply.
func (in *interpreter) errorText(failure *lua.Error) string {
	t := failure.Value.Table()
	if t == nil {
		return "ERR " + beforeZero(failure.Value.String())
	}
	in.hostError = t.Field(fromHostField).Truthy()
	if text, ok := t.Field("err").ToString(); ok {
		return beforeZero(text)
	}
	return "ERR unknown error"
}

// beforeZero cuts text where Redis, which treats it as a C string, does.
func beforeZero(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

func milliseconds(ms int64) time.Duration {
	const longest = int64(time.Hour / time.Millisecond) // a watchdog that wakes early sleeps again
	return time.Duration(min(ms, longest)) * time.Millisecond
}
