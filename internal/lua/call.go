package lua

// A Function is a Lua closure or a Go function.
type Function struct {
	program  *Program
	native   Native
	upvalues []Value
	mark     uint32
}

// A cell holds a variable that closures share.
type cell struct {
	value Value
	mark  uint32
}

// Value returns f as a Value.
func (f *Function) Value() Value { return Value{tagFunction, objectReference(f)} }

// IsNative reports whether f is written in Go.
func (f *Function) IsNative() bool { return f.program == nil }

// Function returns the function that runs a compiled chunk.
func (p *Program) Function() Value { return (&Function{program: p}).Value() }

// Call calls f and returns its first result.
func (s *State) Call(f Value, args ...Value) Value {
	slot := s.top
	s.ensure(slot + 1 + len(args))
	s.stack[slot] = f
	for i, arg := range args {
		s.stack[slot+1+i] = arg
	}
	s.top += 1 + len(args)
	return s.CallTop(len(args))
}

// CallTop is Call for a function and arguments that it pops off the stack.
func (s *State) CallTop(argCount int) Value {
	slot := s.top - argCount - 1
	s.callAt(slot, 1)
	s.top = slot
	return s.stack[slot]
}

// callAt calls the function in a slot with the arguments between it and top. It
// is the only way from Go into the machine, besides Resume.
func (s *State) callAt(slot, want int) {
	s.descend()
	args, argCount := s.args, s.argCount
	if s.enter(slot, s.top-slot-1, want, noRegister) == enteredLua {
		s.execute(len(s.frames) - 1)
	}
	s.args, s.argCount = args, argCount
	s.goDepth--
	s.memory.anchor()
}

func (s *State) descend() {
	if s.goDepth >= MaxGoDepth {
		s.raiseHere("C stack overflow")
	}
	s.goDepth++
}

type outcome uint8

const (
	enteredLua outcome = iota // a frame is ready to execute
	returned                  // a Go function has delivered its results
	yielded                   // a Go function's frame waits to be resumed
)

// enter starts a call of the value in a slot, which came from a register.
func (s *State) enter(slot, argCount, want int, register uint8) outcome {
	s.Poll()
	f := s.stack[slot].Function()
	if f == nil {
		f = s.insertCallHandler(slot, argCount, register)
		argCount++
	}
	if f.program != nil {
		s.enterLua(f, slot, argCount, want)
		return enteredLua
	}
	s.pushFrame(f, slot, slot+1, want)
	s.args, s.argCount, s.top = slot+1, argCount, slot+1+argCount
	s.memory.anchor()
	count := f.native(s)
	if count == yielding {
		return yielded
	}
	s.leave(s.top-count, count)
	return returned
}

// insertCallHandler makes an object the first argument of its __call.
func (s *State) insertCallHandler(slot, argCount int, register uint8) *Function {
	handler := s.Metafield(s.stack[slot], "__call")
	if handler.Function() == nil {
		s.typeError("call", s.stack[slot], register)
	}
	s.ensure(slot + argCount + 2)
	copy(s.stack[slot+1:], s.stack[slot:slot+argCount+1])
	s.stack[slot] = handler
	return handler.Function()
}

func (s *State) enterLua(f *Function, slot, argCount, want int) {
	p, base := f.program, slot+1
	if p.variadic {
		base += argCount
	}
	s.ensure(base + window)
	if p.variadic {
		copy(s.stack[base:], s.stack[slot+1:slot+1+min(argCount, p.params)])
	}
	for i := argCount; i < p.params; i++ {
		s.stack[base+i] = Value{}
	}
	s.pushFrame(f, slot, base, want)
}

func (s *State) pushFrame(f *Function, slot, base, want int) {
	n := len(s.frames)
	if n == cap(s.frames) {
		s.growFrames()
	}
	s.frames = s.frames[:n+1]
	s.frames[n] = frame{function: f, slot: slot, base: base, want: want}
}

func (s *State) growFrames() {
	if len(s.frames) == MaxCallDepth {
		s.raiseHere("stack overflow")
	}
	size := min(max(8, 2*len(s.frames)), MaxCallDepth)
	s.Charge((size - len(s.frames)) * frameBytes)
	s.frames = append(make([]frame, 0, size), s.frames...)
}

// leave pops a frame and hands its caller the results that start at first.
func (s *State) leave(first, count int) {
	f := s.frame()
	s.frames = s.frames[:len(s.frames)-1]
	s.deliver(f.slot, f.want, s.stack[first:first+count])
}

// deliver stores values from a slot on, cut or padded to want, and sets top.
func (s *State) deliver(slot, want int, values []Value) {
	if want == all {
		want = len(values)
	}
	s.top = slot + want
	to := s.stack[slot:s.top]
	for i := range to {
		if i < len(values) {
			to[i] = values[i]
		} else {
			to[i] = Value{}
		}
	}
}

// tailCall replaces the running function with a Lua one, and calls any other in
// the ordinary way.
func (s *State) tailCall(slot, argCount int, register uint8) outcome {
	s.Poll()
	f := s.stack[slot].Function()
	if f == nil {
		f = s.insertCallHandler(slot, argCount, register)
		argCount++
	}
	if f.program == nil {
		return s.enter(slot, argCount, all, register)
	}
	caller := *s.frame()
	s.frames = s.frames[:len(s.frames)-1]
	copy(s.stack[caller.slot:], s.stack[slot:slot+1+argCount])
	s.enterLua(f, caller.slot, argCount, caller.want)
	s.frame().tailCalls = caller.tailCalls + 1
	return enteredLua
}

// dots returns the running function's extra arguments.
func (s *State) dots() []Value {
	f := s.frame()
	return s.stack[min(f.slot+1+f.function.program.params, f.base):f.base]
}

// newClosure stores the closure before it captures, so that a local function can
// capture itself.
func (s *State) newClosure(p *Program, parent *Function, registers *[window]Value, to uint8) {
	s.Charge(functionBytes + len(p.captures)*valueBytes)
	f := &Function{program: p, upvalues: make([]Value, len(p.captures))}
	registers[to] = f.Value()
	for i, c := range p.captures {
		if c.inRegister {
			f.upvalues[i] = registers[c.index]
		} else {
			f.upvalues[i] = parent.upvalues[c.index]
		}
	}
}
