package stdlib

import (
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/number"
)

func openStruct(s *lua.State) {
	s.NewLibrary("struct", lua.Members{"pack": structPack, "size": structSize, "unpack": structUnpack})
}

// A field is one item of a struct's layout.
type field struct {
	code      byte
	size      int // 0 for "s" and "c0", whose size depends on the data
	align     int
	bigEndian bool
}

var fixedSizes = [256]int{'b': 1, 'B': 1, 'h': 2, 'H': 2, 'l': 8, 'L': 8, 'T': 8, 'f': 4, 'd': 8, 'x': 1}

// fields yields the layout that argument 1 describes.
func fields(s *lua.State) iter.Seq[field] {
	const maxIntegerBytes = 32
	return func(yield func(field) bool) {
		layout, maxAlign, bigEndian := beforeZero(s.CheckString(1)), 1, false
		for layout != "" {
			f := field{code: layout[0], size: fixedSizes[layout[0]], align: 1, bigEndian: bigEndian}
			switch layout = layout[1:]; f.code {
			case ' ':
				continue
			case '<', '>':
				bigEndian = f.code == '>'
				continue
			case '!':
				if maxAlign, layout = optionalSize(s, layout, 8); maxAlign&(maxAlign-1) != 0 || maxAlign == 0 {
					s.Errorf("alignment %d is not a power of 2", maxAlign)
				}
				continue
			case 'i', 'I':
				if f.size, layout = optionalSize(s, layout, 4); f.size > maxIntegerBytes {
					s.Errorf("integral size %d is larger than limit of %d", f.size, maxIntegerBytes)
				}
			case 'c':
				f.size, layout = optionalSize(s, layout, 1)
			case 's':
			default:
				if f.size == 0 {
					s.ArgError(1, "invalid format option '"+string([]byte{f.code})+"'")
				}
			}
			if f.code != 'c' {
				f.align = max(1, min(f.size, maxAlign))
			}
			if !yield(f) {
				return
			}
		}
	}
}

func optionalSize(s *lua.State, layout string, otherwise int) (size int, rest string) {
	for rest = layout; rest != "" && rest[0]-'0' < 10; rest = rest[1:] {
		if size = size*10 + int(rest[0]-'0'); size > math.MaxInt32 {
			s.Errorf("integral size overflow")
		}
	}
	if len(rest) == len(layout) {
		return otherwise, rest
	}
	return size, rest
}

func (f field) padding(offset int) int { return (f.align - offset&(f.align-1)) & (f.align - 1) }

// shift returns how many bits up in the value the field's byte i belongs.
func (f field) shift(i int) int {
	if f.bigEndian {
		i = f.size - 1 - i
	}
	return 8 * i
}

func structSize(s *lua.State) int {
	size := 0
	for f := range fields(s) {
		if f.code == 's' {
			s.ArgError(1, "option 's' has no fixed size")
		} else if f.code == 'c' && f.size == 0 {
			s.ArgError(1, "option 'c0' has no fixed size")
		}
		size += f.padding(size) + f.size
	}
	return s.Return(lua.Int(size))
}

func structPack(s *lua.State) int {
	out, arg := s.NewBuffer(), 2
	for f := range fields(s) {
		fill(out, 0, f.padding(len(out.Bytes())))
		if f.code == 'x' {
			out.AddBytes(0)
			continue
		}
		if arg > s.ArgCount() {
			s.ArgError(arg, fmt.Sprintf("%v expected, got nil", f.takes()))
		}
		f.pack(s, out, arg)
		arg++
	}
	return s.Return(out.Finish())
}

func (f field) takes() lua.Type {
	if f.code == 'c' || f.code == 's' {
		return lua.TypeString
	}
	return lua.TypeNumber
}

func (f field) pack(s *lua.State, out lua.Buffer, arg int) {
	var bits uint64
	switch f.code {
	case 'c', 's':
		text := s.CheckString(arg)
		if len(text) < f.size {
			s.ArgError(arg+1, "string too short")
		} else if f.size > 0 {
			text = text[:f.size]
		}
		if out.Add(text); f.code == 's' {
			out.AddBytes(0)
		}
		return
	case 'f':
		bits = uint64(math.Float32bits(float32(s.CheckNumber(arg))))
	case 'd':
		bits = math.Float64bits(s.CheckNumber(arg))
	default:
		bits = number.Uint(s.CheckNumber(arg))
	}
	for i := range f.size {
		out.AddBytes(byte(bits >> f.shift(i)))
	}
}

func structUnpack(s *lua.State) int {
	s.CheckString(1)
	data, at, count := s.CheckString(2), 0, 0
	if !s.Arg(3).IsNil() {
		if s.CheckInt64(3) < 1 {
			s.ArgError(3, "offset must be 1 or greater")
		}
		at = int(min(s.CheckInt64(3)-1, math.MaxInt64/2))
	}
	for f := range fields(s) {
		at += f.padding(at)
		if f.code == 'c' && f.size == 0 {
			f.size = popSize(s, count)
			count--
		}
		if f.size > len(data)-at {
			s.ArgError(2, "data string too short")
		}
		if !s.Fits(count + 2) {
			s.Errorf("stack overflow (too many results)")
		}
		if f.code == 's' {
			if f.size = strings.IndexByte(data[at:], 0) + 1; f.size == 0 {
				s.Errorf("unfinished string in data")
			}
		}
		if f.code != 'x' {
			count += s.Return(f.unpack(s, data[at:at+f.size]))
		}
		at += f.size
	}
	return count + s.Return(lua.Int(at+1))
}

// popSize takes back the last of count results, which is the size of a "c0".
func popSize(s *lua.State, count int) int {
	size, ok := 0.0, false
	if count > 0 {
		size, ok = s.Pop().ToNumber()
	}
	if !ok {
		s.Errorf("format 'c0' needs a previous size")
	}
	return int(min(number.Uint(size), math.MaxInt64))
}

func (f field) unpack(s *lua.State, data string) lua.Value {
	switch f.code {
	case 'c':
		return s.NewString(data)
	case 's':
		return s.NewString(data[:len(data)-1])
	}
	var bits uint64
	for i := range f.size {
		bits |= uint64(data[i]) << f.shift(i)
	}
	switch unused := 64 - 8*min(f.size, 8); {
	case f.code == 'f':
		return lua.Number(float64(math.Float32frombits(uint32(bits))))
	case f.code == 'd':
		return lua.Number(math.Float64frombits(bits))
	case f.code >= 'a': // signed
		return lua.Number(float64(int64(bits) << unused >> unused))
	}
	return lua.Number(float64(bits))
}
