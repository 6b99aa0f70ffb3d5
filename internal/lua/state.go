package lua

import "sync/atomic"

// Limits on a running program.
const (
	MaxCallDepth = 20_000 // frames in one coroutine
	MaxGoDepth   = 200    // calls through Go inside one another: pcall, metamethods, resume
	MaxResults   = 8000   // values that a library function may take and return
)

const (
	// window is how many slots the stack always has from a Lua frame's base on,
	// so that a one-byte register number needs no bounds check.
	window       = 256
	initialStack = window + 64
)

// A State is an interpreter.
type State struct {
	thread // the one that is running

	// Globals holds the global variables.
	Globals *Table
	// StringMetatable is the metatable of all strings, or nil.
	StringMetatable *Table
	// Kept holds what the host keeps between runs, so that the budget counts it.
	Kept []Value
	// BudgetBytes bounds the memory that the State can reach.
	BudgetBytes int

	running   *Coroutine // nil on the main thread
	goDepth   int
	interrupt atomic.Pointer[Error]
	thrown    *Error // what the panic under way carries
	scratch   []byte // the Buffers that are being built, innermost last
	memory    ledger
	tables    tablePool
	undo      []func()
}

// A thread is a stack of calls.
type thread struct {
	stack  []Value
	frames []frame
	// top is the first unused slot, while a Go function runs and after an
	// instruction that yields any number of values.
	top int
	// args and argCount locate the arguments of the running Go function.
	args, argCount int
}

// A frame is one call. The stack holds its function at slot, then the arguments.
// A variadic function's registers start after those, with a copy of the named ones.
type frame struct {
	function  *Function
	slot      int // also where the results go
	base      int // of its registers or arguments
	pc        int // of the next instruction
	want      int // how many results, or all
	tailCalls int // how many callers it has replaced
}

// New returns a State with no libraries.
func New(budgetBytes int) *State {
	return &State{
		thread:      thread{stack: make([]Value, initialStack)},
		Globals:     new(Table),
		BudgetBytes: budgetBytes,
	}
}

// Run calls host, which may use the State as a Native may, and returns the error
// that ended it, if any.
func (s *State) Run(host func(*State)) (failure *Error) {
	s.goDepth, s.top = 0, 0
	defer func() {
		if s.thrown != nil {
			failure, s.thrown = recover().(*Error), nil
			s.frames, s.scratch = s.frames[:0], s.scratch[:0]
		}
	}()
	s.memory.anchor()
	host(s)
	return nil
}

// Isolate promises that from now on no table that a Run makes is used after the
// next Reset, which can therefore recycle them.
func (s *State) Isolate() { s.tables.enabled = true }

// AtReset has the next Reset call undo. A library uses it to put back a setting
// that one program changed, so that the next does not see it.
func (s *State) AtReset(undo func()) { s.undo = append(s.undo, undo) }

// Reset lets go of what the last Run left behind, and withdraws any Interrupt.
func (s *State) Reset() {
	if s.interrupt.Load() != nil {
		s.interrupt.Store(nil)
	}
	for _, undo := range s.undo {
		undo()
	}
	s.undo = nil
	s.tables.reclaim()
	// Stale slots are never read, so they are only worth clearing when they could
	// be holding a good deal of garbage.
	const tolerableBytes = 64 << 10
	if s.memory.allocated-s.memory.atSweep > tolerableBytes {
		s.memory.atSweep = s.memory.allocated
		if len(s.stack) > 4*initialStack {
			s.thread = thread{stack: make([]Value, initialStack)}
		}
		clear(s.stack)
		clear(s.frames[:cap(s.frames)])
		if cap(s.scratch) > tolerableBytes {
			s.scratch = nil
		}
	}
}

// Interrupt ends the Run under way with an error that no pcall or coroutine can
// catch. It is safe to call from any goroutine.
func (s *State) Interrupt(message string) {
	s.interrupt.Store(&Error{Value: String(message), Interrupted: true})
}

// Poll ends the Run if it has been interrupted. The machine polls at every loop
// and call; a Go function must do so in any loop that can take long.
func (s *State) Poll() {
	if s.interrupt.Load() != nil {
		s.stop()
	}
}

func (s *State) stop() {
	failure := *s.interrupt.Load()
	s.throw(&failure)
}

func (s *State) frame() *frame { return &s.frames[len(s.frames)-1] }

// ensure makes the stack at least size slots long.
func (s *State) ensure(size int) {
	if size > len(s.stack) {
		s.growStack(size)
	}
}

func (s *State) growStack(size int) {
	size = max(size, 2*len(s.stack))
	s.Charge((size - len(s.stack)) * valueBytes)
	stack := make([]Value, size)
	copy(stack, s.stack)
	s.stack = stack
}
