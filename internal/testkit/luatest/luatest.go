// Package luatest runs Lua source for the tests of the interpreter and its libraries.
package luatest

import (
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/stdlib"
)

// BudgetBytes is the memory budget of a State from New.
const BudgetBytes = 16 << 20

// New returns a State with the standard libraries and any others.
func New(t testing.TB, libraries ...func(*lua.State)) *lua.State {
	s := lua.New(BudgetBytes)
	for _, open := range append(libraries, stdlib.Open) {
		if failure := s.Run(open); failure != nil {
			t.Fatal(failure)
		}
	}
	return s
}

// Compile returns the function of source that must compile.
func Compile(t testing.TB, source string) lua.Value {
	t.Helper()
	program, err := lua.Compile("test", source)
	if err != nil {
		t.Fatal(err)
	}
	return program.Function()
}

// Call returns the first result of a function, and resets the State.
func Call(s *lua.State, f lua.Value, args ...lua.Value) (result lua.Value, failure *lua.Error) {
	defer s.Reset()
	failure = s.Run(func(s *lua.State) { result = s.Call(f, args...) })
	return result, failure
}

// CallBriefly is Call for a function that may never end.
func CallBriefly(s *lua.State, f lua.Value, args ...lua.Value) (result lua.Value, failure *lua.Error) {
	rung := make(chan struct{})
	timer := time.AfterFunc(50*time.Millisecond, func() {
		s.Interrupt("out of time")
		close(rung)
	})
	result, failure = Call(s, f, args...)
	if !timer.Stop() {
		<-rung
		s.Reset()
	}
	return result, failure
}
