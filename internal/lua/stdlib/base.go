// Package stdlib is the part of Lua 5.1's library that is safe in a server (base,
// coroutine, string, table, math and os.clock), with bit and struct.
//
// Nothing here reaches files or the process, loads compiled code, or keeps a
// setting past State.Reset.
package stdlib

import (
	"errors"
	"math"
	"math/bits"
	"strings"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/number"
	"github.com/sheafdb/sheaf/internal/lua/syntax"
)

// Open adds the libraries to the globals of s.
func Open(s *lua.State) {
	openBase(s)
	openCoroutine(s)
	openString(s)
	openTable(s)
	openMath(s)
	openBit(s)
	openStruct(s)
	openOS(s)
}

func openBase(s *lua.State) {
	s.Register(s.Globals, lua.Members{
		"assert": assert, "collectgarbage": collectGarbage, "error": raise, "gcinfo": gcInfo,
		"getmetatable": getMetatable, "ipairs": ipairs, "load": load, "loadstring": loadString,
		"pairs": pairs, "pcall": Pcall, "rawequal": rawEqual, "rawget": rawGet, "rawset": rawSet,
		"select": selectArgs, "setmetatable": setMetatable, "tonumber": toNumber, "tostring": toString,
		"type": typeOf, "unpack": unpack, "xpcall": xpcall,
	})
	s.SetField(s.Globals, "next", lua.NextIterator)
	s.SetField(s.Globals, "_G", s.Globals.Value())
	s.SetField(s.Globals, "_VERSION", lua.String("Lua 5.1"))
}

// beforeZero cuts text where a C function would take it to end.
func beforeZero(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

func assert(s *lua.State) int {
	if !s.CheckAny(1).Truthy() {
		s.Errorf("%s", beforeZero(s.OptString(2, "assertion failed!")))
	}
	return s.ArgCount()
}

func raise(s *lua.State) int {
	v, level := s.Arg(1), s.OptInt(2, 1)
	if text, ok := v.ToString(); ok && level > 0 {
		v = s.NewString(s.Where(level) + text)
	}
	s.Raise(v)
	return 0
}

// Pcall is Lua's pcall.
func Pcall(s *lua.State) int {
	s.CheckAny(1)
	count, failure := s.Protect(s.ArgCount() - 1)
	if failure != nil {
		return s.Return(lua.False, failure.Value)
	}
	return succeed(s, count)
}

// succeed puts true before the values at the top of the stack, and returns them all.
func succeed(s *lua.State, count int) int {
	s.Push(lua.Nil)
	results := s.Top(count + 1)
	copy(results[1:], results)
	results[0] = lua.True
	return count + 1
}

func xpcall(s *lua.State) int {
	handler := s.CheckAny(2)
	s.Push(s.Arg(1))
	count, failure := s.Protect(0)
	if failure == nil {
		return succeed(s, count)
	}
	// An error in the handler goes to the handler too.
	for tries := 0; tries < lua.MaxGoDepth && handler.Function() != nil; tries++ {
		s.Return(handler, failure.Value)
		if count, failure = s.Protect(1); failure == nil {
			s.Push(lua.Nil)
			return s.Return(lua.False, s.Top(count + 1)[0])
		}
	}
	return s.Return(lua.False, lua.String("error in error handling"))
}

func getMetatable(s *lua.State) int {
	meta := s.Metatable(s.CheckAny(1))
	if meta == nil {
		return s.Return(lua.Nil)
	}
	if shown := meta.Field("__metatable"); !shown.IsNil() {
		return s.Return(shown)
	}
	return s.Return(meta.Value())
}

func setMetatable(s *lua.State) int {
	t, meta := s.CheckTable(1), s.Arg(2)
	if s.ArgCount() < 2 || !meta.IsNil() && meta.Table() == nil {
		s.ArgError(2, "nil or table expected")
	}
	if !s.Metafield(t.Value(), "__metatable").IsNil() {
		s.Errorf("cannot change a protected metatable")
	}
	s.SetMetatable(t, meta.Table())
	return s.Return(t.Value())
}

func pairs(s *lua.State) int { return s.Return(lua.NextIterator, s.CheckTable(1).Value(), lua.Nil) }

func ipairs(s *lua.State) int {
	return s.Return(lua.ArrayIterator, s.CheckTable(1).Value(), lua.Int(0))
}

func rawEqual(s *lua.State) int {
	return s.Return(lua.Bool(lua.RawEqual(s.CheckAny(1), s.CheckAny(2))))
}

func rawGet(s *lua.State) int { return s.Return(s.CheckTable(1).Get(s.CheckAny(2))) }

func rawSet(s *lua.State) int {
	s.RawSet(s.CheckTable(1), s.CheckAny(2), s.CheckAny(3))
	return s.Return(s.Arg(1))
}

func selectArgs(s *lua.State) int {
	count := s.ArgCount()
	if strings.HasPrefix(s.Arg(1).Text(), "#") {
		return s.Return(lua.Int(count - 1))
	}
	first := s.CheckInt(1)
	if first < 0 {
		first += count
	}
	if first < 1 {
		s.ArgError(1, "index out of range")
	}
	return max(0, count-first)
}

func unpack(s *lua.State) int {
	t := s.CheckTable(1)
	first, last := s.OptInt(2, 1), s.OptInt(3, t.Len())
	count := max(0, last-first+1)
	if !s.Fits(count) {
		s.Errorf("too many results to unpack")
	}
	for i := first; i <= last; i++ {
		s.Push(t.At(i))
	}
	return count
}

func typeOf(s *lua.State) int { return s.Return(lua.String(s.CheckAny(1).Type().String())) }

func toString(s *lua.State) int {
	v := s.CheckAny(1)
	if handler := s.Metafield(v, "__tostring"); !handler.IsNil() {
		return s.Return(s.Call(handler, v))
	}
	if v.IsString() {
		return s.Return(v)
	}
	text := v.String()
	s.Charge(len(text))
	return s.Return(lua.String(text))
}

func toNumber(s *lua.State) int {
	var f float64
	var ok bool
	if base := s.OptInt(2, 10); base == 10 {
		f, ok = s.CheckAny(1).ToNumber()
	} else {
		text := s.CheckString(1)
		if base < 2 || base > 36 {
			s.ArgError(2, "base out of range")
		}
		f, ok = parseInBase(text, base)
	}
	if !ok {
		return s.Return(lua.Nil)
	}
	return s.Return(lua.Number(f))
}

// parseInBase reads as C's strtoul does: it saturates, and a minus sign wraps.
func parseInBase(text string, base int) (float64, bool) {
	text, negative := strings.CutPrefix(strings.Trim(beforeZero(text), number.Spaces), "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	if base == 16 && len(text) > 2 && strings.EqualFold(text[:2], "0x") {
		text = text[2:]
	}
	var n, overflow uint64
	for i := range len(text) {
		digit := number.DigitValue(text[i])
		if digit >= base {
			return 0, false
		}
		high, low := bits.Mul64(n, uint64(base))
		sum, carry := bits.Add64(low, uint64(digit), 0)
		n, overflow = sum, overflow|high|carry
	}
	switch {
	case overflow != 0:
		n = math.MaxUint64
	case negative:
		n = -n
	}
	return float64(n), text != ""
}

func gcInfo(s *lua.State) int { return s.Return(lua.Int(s.UsedBytes() / 1024)) }

// collectGarbage can only report: Go's collector is not a script's to steer.
func collectGarbage(s *lua.State) int {
	switch option := s.OptString(1, "collect"); option {
	case "count":
		return s.Return(lua.Number(float64(s.UsedBytes()) / 1024))
	case "step":
		return s.Return(lua.True)
	case "setpause", "setstepmul":
		return s.Return(lua.Int(200))
	case "collect", "stop", "restart":
	default:
		s.ArgError(1, "invalid option '"+option+"'")
	}
	return s.Return(lua.Int(0))
}

func loadString(s *lua.State) int {
	source := s.CheckString(1)
	return compile(s, source, s.OptString(2, source))
}

func load(s *lua.State) int {
	name, reader := s.OptString(2, "=(load)"), s.CheckType(1, lua.TypeFunction)
	s.Push(s.NewFunction(readPieces))
	s.Push(reader)
	if _, failure := s.Protect(1); failure != nil {
		return s.Return(lua.Nil, failure.Value)
	}
	return compile(s, s.Pop().Text(), name)
}

// readPieces joins what its argument returns, up to nil or an empty string.
func readPieces(s *lua.State) int {
	source := s.NewBuffer()
	for {
		piece := s.Call(s.Arg(1))
		if piece.IsNil() || lua.RawEqual(piece, lua.String("")) {
			return s.Return(source.Finish())
		}
		if !source.AddValue(piece) {
			s.Raise(lua.String(s.Where(2) + "reader function must return a string"))
		}
	}
}

func compile(s *lua.State, source, name string) int {
	const runtimeNameBytes, syntaxNameBytes = 59, 79
	program, err := lua.Compile(chunkName(name, runtimeNameBytes), source)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		fault.Chunk = chunkName(name, syntaxNameBytes)
		return s.Return(lua.Nil, s.NewString(fault.Error()))
	}
	s.Charge(program.SizeBytes() + len(source)) // for the names that it keeps
	return s.Return(program.Function())
}

// chunkName shortens the name given to loadstring for use in messages.
func chunkName(name string, nameBytes int) string {
	excerptBytes := nameBytes - len(` [string "..."] `)
	name = beforeZero(name)
	if strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@") {
		return strings.Clone(name[1:min(len(name), 1+nameBytes)])
	}
	excerpt := name[:min(len(name), excerptBytes)]
	if end := strings.IndexAny(excerpt, "\r\n"); end >= 0 {
		excerpt = excerpt[:end]
	}
	if len(excerpt) < len(name) {
		excerpt += "..."
	}
	return `[string "` + excerpt + `"]`
}
