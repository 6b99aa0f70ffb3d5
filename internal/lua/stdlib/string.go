package stdlib

import (
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/lua"
)

func openString(s *lua.State) {
	p := &patterns{}
	library := s.NewLibrary("string", lua.Members{
		"byte": stringByte, "char": stringChar, "dump": dump, "format": format, "len": stringLen,
		"lower": changeCase('A'), "upper": changeCase('a'), "rep": repeat, "reverse": reverse, "sub": substring,
		"find": p.find, "match": p.match, "gmatch": p.gmatch, "gfind": p.gmatch, "gsub": p.gsub,
	})
	s.StringMetatable = s.NewTable(0, 1)
	s.SetField(s.StringMetatable, "__index", library.Value())
}

// position reads argument n as a place in a string of the given length, counted
// from the end if it is negative. The result is between 0 and length+1.
func position(s *lua.State, n, length, otherwise int) int {
	if s.Arg(n).IsNil() {
		return otherwise
	}
	i := s.CheckInt64(n)
	if i < 0 {
		i += int64(length) + 1
	}
	return int(min(max(i, 0), int64(length)+1))
}

// slice returns text from first to last, counted from 1, as far as it reaches.
func slice(text string, first, last int) string {
	first, last = max(first, 1), min(last, len(text))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

func stringLen(s *lua.State) int { return s.Return(lua.Int(len(s.CheckString(1)))) }

func substring(s *lua.State) int {
	text := s.CheckString(1)
	s.CheckNumber(2)
	return s.Return(s.NewString(slice(text, position(s, 2, len(text), 1), position(s, 3, len(text), len(text)))))
}

func stringByte(s *lua.State) int {
	text := s.CheckString(1)
	first := position(s, 2, len(text), 1)
	text = slice(text, first, position(s, 3, len(text), first))
	if !s.Fits(len(text)) {
		s.Errorf("stack overflow (string slice too long)")
	}
	for i := range len(text) {
		s.Push(lua.Int(int(text[i])))
	}
	return len(text)
}

func stringChar(s *lua.State) int {
	out := s.NewBuffer()
	for n := 1; n <= s.ArgCount(); n++ {
		code := s.CheckInt(n)
		if code < 0 || code > 255 {
			s.ArgError(n, "invalid value")
		}
		out.AddBytes(byte(code))
	}
	return s.Return(out.Finish())
}

// changeCase flips the case of the 26 letters from first on.
func changeCase(first byte) lua.Native {
	return func(s *lua.State) int {
		out := s.NewBuffer()
		out.Add(s.CheckString(1))
		letters := out.Bytes()
		for i, c := range letters {
			if c-first < 26 {
				letters[i] ^= 'a' ^ 'A'
			}
		}
		return s.Return(out.Finish())
	}
}

func reverse(s *lua.State) int {
	out := s.NewBuffer()
	out.Add(s.CheckString(1))
	slices.Reverse(out.Bytes())
	return s.Return(out.Finish())
}

func repeat(s *lua.State) int {
	text, count := s.CheckString(1), max(0, s.CheckInt(2))
	s.Charge(int(min(float64(len(text))*float64(count), 1<<61)))
	return s.Return(lua.String(strings.Repeat(text, count)))
}

// dump returns what loadstring would take for compiled code, and so refuses: the
// signature of a binary chunk and nothing of the function.
func dump(s *lua.State) int {
	if s.CheckType(1, lua.TypeFunction).Function().IsNative() {
		s.Errorf("unable to dump given function")
	}
	return s.Return(lua.String("\x1bLuaQ"))
}
