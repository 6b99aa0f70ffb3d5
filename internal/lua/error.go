package lua

import "fmt"

// An Error is a raised Lua value, with the place that raised it.
type Error struct {
	Value Value
	// Chunk and Line locate the innermost Lua code that was running, if any.
	Chunk string
	Line  int
	// Interrupted is set for the error of an Interrupt.
	Interrupted bool
}

func (e *Error) Error() string { return e.Value.String() }

func (s *State) throw(failure *Error) {
	for i := len(s.frames) - 1; i >= 0 && failure.Chunk == ""; i-- {
		failure.Chunk, failure.Line = s.frames[i].position()
	}
	s.thrown = failure
	panic(failure)
}

// Raise raises any value as an error.
func (s *State) Raise(v Value) { s.throw(&Error{Value: v}) }

// Errorf raises a message that starts with the position of the running Go
// function's caller.
func (s *State) Errorf(format string, args ...any) {
	s.Raise(s.NewString(s.Where(1) + fmt.Sprintf(format, args...)))
}

// raiseHere raises a message that starts with the running function's position.
func (s *State) raiseHere(format string, args ...any) {
	s.Raise(s.NewString(s.Where(0) + fmt.Sprintf(format, args...)))
}

// position returns no chunk for a Go function.
func (f *frame) position() (chunk string, line int) {
	p := f.function.program
	if p == nil {
		return "", 0
	}
	return p.chunk, int(p.lines[max(f.pc-1, 0)])
}

// Where returns "chunk:line: " for the call that is so many levels up from the
// running one, or "" if that is not Lua code.
func (s *State) Where(level int) string {
	i := len(s.frames) - 1
	for ; i >= 0 && level > 0; i-- {
		level -= 1 + s.frames[i].tailCalls
	}
	if i < 0 || level < 0 {
		return ""
	}
	chunk, line := s.frames[i].position()
	if chunk == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", chunk, line)
}

// noRegister stands for a value that came from somewhere without a name.
const noRegister = window - 1

// typeError says that an action does not apply to v, which the running
// instruction found in the given register.
func (s *State) typeError(action string, v Value, register uint8) {
	if len(s.frames) > 0 && s.frame().function.program != nil {
		if l, ok := s.frame().function.program.label(s.frame().pc-1, register); ok {
			s.raiseHere("attempt to %s %v (a %v value)", action, l, v.Type())
		}
	}
	s.raiseHere("attempt to %s a %v value", action, v.Type())
}

// ArgError blames the running Go function's argument n, counted from 1.
func (s *State) ArgError(n int, problem string) {
	callee := s.calleeLabel()
	if callee.role == "method" {
		if n--; n == 0 {
			s.Errorf("calling '%s' on bad self (%s)", callee.name, problem)
		}
	}
	s.Errorf("bad argument #%d to '%s' (%s)", n, callee.name, problem)
}

// calleeLabel returns what the caller of the running function called it.
func (s *State) calleeLabel() label {
	if n := len(s.frames); n >= 2 && s.frames[n-2].function.program != nil {
		p, pc := s.frames[n-2].function.program, s.frames[n-2].pc-1
		switch in := p.code[pc]; in.op {
		case opIterate:
			return label{name: "(for generator)"}
		case opCall, opTailCall:
			if l, ok := p.label(pc, in.a); ok {
				return l
			}
		}
	}
	return label{name: "?"}
}

// ArgTypeError says that argument n is not of the expected type.
func (s *State) ArgTypeError(n int, expected Type) {
	got := "no value"
	if n <= s.argCount {
		got = s.Arg(n).Type().String()
	}
	s.ArgError(n, expected.String()+" expected, got "+got)
}

// Protect calls the function that lies below argCount arguments at the top of the
// stack. It replaces them all with the results, or with nothing if the call raises
// an error. Only a Native may use it.
func (s *State) Protect(argCount int) (results int, failure *Error) {
	slot, depth, goDepth, scratch := s.top-argCount-1, len(s.frames), s.goDepth, len(s.scratch)
	args, ownCount := s.args, s.argCount
	defer func() {
		if s.thrown != nil && !s.thrown.Interrupted {
			failure, s.thrown = recover().(*Error), nil
			clear(s.stack[slot:min(max(s.top, s.frame().base+window), len(s.stack))]) // let go of what the failed calls held
			s.top, s.frames, s.goDepth, s.scratch = slot, s.frames[:depth], goDepth, s.scratch[:scratch]
			s.args, s.argCount = args, ownCount
			s.memory.anchor()
		}
	}()
	s.callAt(slot, all)
	return s.top - slot, nil
}
