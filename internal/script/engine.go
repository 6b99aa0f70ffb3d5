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

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

// A Host runs the commands of one script.
type Host interface {
	// Call runs a command and writes its reply to the Writer that was given to
	// Engine.Run. Before a command that writes, it must ask Engine.BeginWrite.
	Call(args [][]byte)
	// Allowed reports whether the client may run a command. The error is
	// ErrUnknownCommand or ErrArity.
	Allowed(args [][]byte) (bool, error)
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

// MaxBudgetBytes is the largest memory budget.
const MaxBudgetBytes = 1 << 39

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
	logger           Logger
	evals, functions *interpreter // made on first use
}

// A Logger records a message at a level from 0, debug, to 3, warning.
type Logger func(level int, message string)

// NewEngine returns an Engine that tells scripts the given Redis version.
func NewEngine(clock clock.Clock, version string, logger Logger) *Engine {
	return &Engine{watchdog: watchdog{clock: clock}, version: version, logger: logger}
}

// An Outcome is what a script's reply does not tell.
type Outcome uint8

// The outcomes.
const (
	Replied   Outcome = iota
	HostError         // the reply is an error that the Host gave, passed on
	Torn              // Stop ended the script after it had written
)

// Run runs a script and writes its reply, which may be an error. The Writer must
// not drain, because it also holds the reply of each command for a moment.
func (e *Engine) Run(r *Request, out *resp.Writer) Outcome {
	in, start := e.interpreter(r.Script.isFunction), len(out.Buf)
	in.request, in.out, in.hostError, in.resp3, in.BudgetBytes = r, out, false, false, r.BudgetBytes
	e.watch(r, in.State)
	defer func() {
		e.unwatch()
		in.release()
	}()
	if failure := in.Run(in.runRequest); failure != nil {
		out.Buf = out.Buf[:start]
		text := in.errorText(failure)
		if failure.Chunk != "" {
			text += fmt.Sprintf(" script: %s, on %s:%d.", r.Script.Name, sourceName(failure.Chunk), failure.Line)
		}
		if out.Error(text); failure.Interrupted && e.torn() {
			return Torn
		}
	}
	if in.hostError {
		return HostError
	}
	return Replied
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
		*slot = newInterpreter(e.version, e.logger, forFunctions)
	}
	return *slot
}

// run is the part of Engine.Run that may raise a Lua error.
func (in *interpreter) run(s *lua.State) {
	r := in.request
	keys, args := in.argumentTables()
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

// argumentTables makes KEYS and ARGV, and leaves them on the stack. Short
// arguments share one allocation.
func (in *interpreter) argumentTables() (keys, args lua.Value) {
	const sharedBytes = 512
	r, joined := in.request, make([]byte, 0, sharedBytes)
	lists := [...][][]byte{r.Keys, r.Args}
	for _, items := range lists {
		for _, item := range items {
			if len(joined)+len(item) <= sharedBytes {
				joined = append(joined, item...)
			}
		}
	}
	shared := in.NewBytes(joined).Text()
	for _, items := range lists {
		t := in.NewTable(len(items), 0)
		in.Push(t.Value())
		for i, item := range items {
			if len(item) <= len(shared) {
				in.SetAt(t, i+1, lua.String(shared[:len(item)]))
				shared = shared[len(item):]
			} else {
				in.SetAt(t, i+1, in.NewBytes(item))
			}
		}
	}
	return in.Top(2)[0], in.Top(2)[1]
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
