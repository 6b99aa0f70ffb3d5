// Package cjson is the JSON library of Redis scripts, with the settings, the
// leniency and the error texts of lua-cjson 2.1.0.
//
// A setting that a script changes goes back to its default at State.Reset.
package cjson

import (
	"fmt"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/lua"
)

// MaxDepth bounds nesting, whatever a script sets the depth limits to.
const MaxDepth = 10_000

// arrayMark is the metatable field that makes a table encode as an array even
// when it is empty.
const arrayMark = "__is_cjson_array"

type settings struct {
	convertSparse            int // 0 or 1, like every switch here
	sparseRatio, sparseSafe  int
	encodeDepth, decodeDepth int
	precision                int
	keepBuffer               int
	encodeInvalid            int // or invalidAsNull
	decodeInvalid            int
	markArrays               int
}

const invalidAsNull = 2

var defaults = settings{
	sparseRatio: 2, sparseSafe: 10, encodeDepth: 1000, decodeDepth: 1000, precision: 14, keepBuffer: 1, decodeInvalid: 1,
}

// A module is one instance of the library.
type module struct {
	settings
	shared  bool // between scripts
	changed bool
}

// Open adds the global cjson to s.
func Open(s *lua.State) {
	s.SetField(s.Globals, "cjson", newModule(s, true))
}

func newModule(s *lua.State, shared bool) lua.Value {
	m := &module{settings: defaults, shared: shared}
	t := s.Register(s.NewTable(0, 16), lua.Members{
		"encode": m.encode,
		"decode": m.decode,
		"new":    func(s *lua.State) int { return s.Return(newModule(s, false)) },

		"encode_sparse_array":        m.setter(toggle(&m.convertSparse), count(&m.sparseRatio, 0, math.MaxInt32), count(&m.sparseSafe, 0, math.MaxInt32)),
		"encode_max_depth":           m.setter(count(&m.encodeDepth, 1, math.MaxInt32)),
		"decode_max_depth":           m.setter(count(&m.decodeDepth, 1, math.MaxInt32)),
		"encode_number_precision":    m.setter(count(&m.precision, 1, 14)),
		"encode_keep_buffer":         m.setter(toggle(&m.keepBuffer)),
		"encode_invalid_numbers":     m.setter(toggle(&m.encodeInvalid, "null")),
		"decode_invalid_numbers":     m.setter(toggle(&m.decodeInvalid)),
		"decode_array_with_array_mt": m.setter(toggle(&m.markArrays)),
	})
	s.SetField(t, "null", lua.Null)
	s.SetField(t, "_NAME", lua.String("cjson"))
	s.SetField(t, "_VERSION", lua.String("2.1.0"))
	return t.Value()
}

// An option sets itself from argument n, unless that is nil, and returns its value.
type option func(s *lua.State, n int) lua.Value

func (m *module) setter(options ...option) lua.Native {
	return func(s *lua.State) int {
		if s.ArgCount() > len(options) {
			s.ArgError(len(options)+1, "found too many arguments")
		}
		if m.shared && !m.changed {
			m.changed = true
			s.AtReset(func() { m.settings, m.changed = defaults, false })
		}
		for i, set := range options {
			s.Push(set(s, i+1))
		}
		return len(options)
	}
}

func count(setting *int, low, high int) option {
	return func(s *lua.State, n int) lua.Value {
		value := s.OptInt(n, *setting)
		if value < low || value > high {
			s.ArgError(1, fmt.Sprintf("expected integer between %d and %d", low, high))
		}
		*setting = value
		return lua.Int(value)
	}
}

// toggle takes a boolean, "off", "on", or the name of a further choice.
func toggle(setting *int, further ...string) option {
	choices := append([]string{"off", "on"}, further...)
	return func(s *lua.State, n int) lua.Value {
		switch arg := s.Arg(n); {
		case arg.IsNil():
		case lua.RawEqual(arg, lua.False):
			*setting = 0
		case lua.RawEqual(arg, lua.True):
			*setting = 1
		default:
			choice := slices.Index(choices, s.CheckString(n))
			if choice < 0 {
				s.ArgError(n, "invalid option '"+s.CheckString(n)+"'")
			}
			*setting = choice
		}
		if *setting > 1 {
			return lua.String(choices[*setting])
		}
		return lua.Bool(*setting == 1)
	}
}

func checkOneArgument(s *lua.State) {
	if s.ArgCount() != 1 {
		s.ArgError(1, "expected 1 argument")
	}
}
