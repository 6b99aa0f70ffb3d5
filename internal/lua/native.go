package lua

import (
	"maps"
	"slices"

	"github.com/sheafdb/sheaf/internal/lua/number"
)

// A Native is a function written in Go. It reads its arguments from the State,
// and returns how many values at the top of the stack are its results.
type Native func(s *State) int

// NewFunction makes a function of a Native. Any Values that it must keep go in
// upvalues, where the budget counts them, rather than in a Go closure.
func (s *State) NewFunction(native Native, upvalues ...Value) Value {
	s.Charge(functionBytes + len(upvalues)*valueBytes)
	return (&Function{native: native, upvalues: upvalues}).Value()
}

// Upvalues returns those of the running Native, which may change them.
func (s *State) Upvalues() []Value { return s.frame().function.upvalues }

// Members are the functions of a library, by name.
type Members map[string]Native

// Register puts functions in a table, and returns the table.
func (s *State) Register(t *Table, members Members) *Table {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		s.SetField(t, name, s.NewFunction(members[name]))
	}
	return t
}

// NewLibrary makes a table of functions, and gives it a global name.
func (s *State) NewLibrary(name string, members Members) *Table {
	t := s.Register(s.NewTable(0, len(members)), members)
	s.SetField(s.Globals, name, t.Value())
	return t
}

// Push puts a value on the stack.
func (s *State) Push(v Value) {
	s.ensure(s.top + 1)
	s.stack[s.top] = v
	s.top++
}

// Pop takes the last value off the stack.
func (s *State) Pop() Value {
	s.top--
	return s.stack[s.top]
}

// Return pushes values and returns their number.
func (s *State) Return(values ...Value) int {
	for _, v := range values {
		s.Push(v)
	}
	return len(values)
}

// Top returns the n values at the top of the stack, which may be changed in place
// until the next push or call.
func (s *State) Top(n int) []Value { return s.stack[s.top-n : s.top] }

// Fits reports whether the running Native may return n values.
func (s *State) Fits(n int) bool { return n <= MaxResults-s.argCount }

// ArgCount returns how many arguments the running Native has.
func (s *State) ArgCount() int { return s.argCount }

// Args returns the arguments, which are valid until the next push or call.
func (s *State) Args() []Value { return s.stack[s.args : s.args+s.argCount] }

// Arg returns argument n, counted from 1, or nil if there is none.
func (s *State) Arg(n int) Value {
	if n > s.argCount {
		return Value{}
	}
	return s.stack[s.args+n-1]
}

// CheckAny returns argument n, which must be given but may be nil.
func (s *State) CheckAny(n int) Value {
	if n > s.argCount {
		s.ArgError(n, "value expected")
	}
	return s.Arg(n)
}

// CheckType returns argument n, which must be of the given type.
func (s *State) CheckType(n int, t Type) Value {
	if s.Arg(n).Type() != t {
		s.ArgTypeError(n, t)
	}
	return s.Arg(n)
}

// CheckTable returns argument n, which must be a table.
func (s *State) CheckTable(n int) *Table {
	t := s.Arg(n).Table()
	if t == nil {
		s.ArgTypeError(n, TypeTable)
	}
	return t
}

// CheckNumber returns argument n, which must be a number or a numeric string.
func (s *State) CheckNumber(n int) float64 {
	f, ok := s.Arg(n).ToNumber()
	if !ok {
		s.ArgTypeError(n, TypeNumber)
	}
	return f
}

// CheckInt64 is CheckNumber, truncated.
func (s *State) CheckInt64(n int) int64 { return number.Int(s.CheckNumber(n)) }

// CheckInt is CheckInt64 cut to 32 bits, as Lua reads most counts and indexes.
func (s *State) CheckInt(n int) int { return int(int32(s.CheckInt64(n))) }

// OptInt is CheckInt with a default for nil.
func (s *State) OptInt(n, otherwise int) int {
	if s.Arg(n).IsNil() {
		return otherwise
	}
	return s.CheckInt(n)
}

// CheckString returns argument n, which must be a string or a number.
func (s *State) CheckString(n int) string {
	text, ok := s.Arg(n).ToString()
	if !ok {
		s.ArgTypeError(n, TypeString)
	}
	return text
}

// OptString is CheckString with a default for nil.
func (s *State) OptString(n int, otherwise string) string {
	if s.Arg(n).IsNil() {
		return otherwise
	}
	return s.CheckString(n)
}
