package lua

// A Coroutine is a thread that is not always running. Lua 5.1 cannot yield across
// a Go function, so a suspended one is nothing but its stack, and the collector
// frees it like any other value.
type Coroutine struct {
	// parked is its own thread, or its resumer's while it runs.
	parked  thread
	resumer *Coroutine
	status  Status
	goDepth int // at which it runs, and so may yield
	mark    uint32
}

// A Status is the state of a coroutine, by Lua's name for it.
type Status string

// The states.
const (
	Suspended Status = "suspended"
	Running   Status = "running"
	Normal    Status = "normal" // it has resumed another
	Dead      Status = "dead"
)

// yielding is what a Native returns to suspend its coroutine.
const yielding = -1

// NewCoroutine makes a coroutine that will run a Lua function.
func (s *State) NewCoroutine(body *Function) *Coroutine {
	s.Charge(coroutineBytes + initialStack*valueBytes)
	co := &Coroutine{parked: thread{stack: make([]Value, initialStack), top: 1}, status: Suspended}
	co.parked.stack[0] = body.Value()
	return co
}

// Value returns co as a Value.
func (co *Coroutine) Value() Value { return Value{tagCoroutine, objectReference(co)} }

// Status returns co's state.
func (co *Coroutine) Status() Status { return co.status }

// Running returns the running coroutine, or nil on the main thread.
func (s *State) Running() *Coroutine { return s.running }

// Yield is the Native that suspends the running coroutine.
func Yield(s *State) int {
	if s.running == nil || s.goDepth != s.running.goDepth {
		s.raiseHere("attempt to yield across metamethod/C-call boundary")
	}
	return yielding
}

// Resume runs a coroutine with the given values. It pushes those that the
// coroutine yields or returns, and says how many they are.
func (s *State) Resume(co *Coroutine, args []Value) (count int, failure *Error) {
	switch {
	case co.status != Suspended:
		return 0, &Error{Value: String("cannot resume " + string(co.status) + " coroutine")}
	case s.goDepth >= MaxGoDepth:
		return 0, &Error{Value: String("C stack overflow")}
	}
	results, failure := s.runCoroutine(co, args)
	if co.status == Dead {
		co.parked = thread{}
	}
	s.memory.anchor()
	return s.Return(results...), failure
}

func (s *State) runCoroutine(co *Coroutine, args []Value) (results []Value, failure *Error) {
	goDepth, scratch := s.goDepth, len(s.scratch)
	if co.resumer = s.running; co.resumer != nil {
		co.resumer.status = Normal
	}
	s.goDepth++
	co.status, co.goDepth = Running, s.goDepth
	s.running, s.thread, co.parked = co, co.parked, s.thread
	defer func() {
		if co.status == Running {
			co.status = Dead
		}
		if co.resumer != nil {
			co.resumer.status = Running
		}
		s.running, s.thread, co.parked, co.resumer = co.resumer, co.parked, s.thread, nil
		s.goDepth, s.scratch = goDepth, s.scratch[:scratch]
		if s.thrown != nil && !s.thrown.Interrupted {
			failure, s.thrown = recover().(*Error), nil
		}
	}()

	s.Return(args...)
	if len(s.frames) == 0 {
		s.enter(0, len(args), all, noRegister)
	} else {
		s.leave(s.top-len(args), len(args)) // as the results of Yield
	}
	if s.execute(0) {
		return s.stack[:s.top], nil
	}
	co.status = Suspended
	return s.Args(), nil
}
