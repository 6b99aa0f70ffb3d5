// Package cmsgpack is the MessagePack library of Redis scripts. Like
// lua-cmsgpack 0.4.0 it knows nil, booleans, numbers, strings, arrays and maps,
// and neither binary nor extension types.
package cmsgpack

import (
	"math"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/number"
)

// Limits on nesting.
const (
	// MaxPackDepth is the depth past which a table packs as nil, which is what
	// makes a cyclic one finite.
	MaxPackDepth = 16
	// MaxUnpackDepth is the depth past which unpacking is an error.
	MaxUnpackDepth = 8000
)

// First bytes. The wider forms of a type follow the narrowest.
const (
	fixMap      = 0x80
	fixArray    = 0x90
	fixString   = 0xA0
	nilCode     = 0xC0
	falseCode   = 0xC2
	trueCode    = 0xC3
	float32Code = 0xCA
	float64Code = 0xCB
	uint8Code   = 0xCC
	int8Code    = 0xD0
	string8     = 0xD9
	array16     = 0xDC
	map16       = 0xDE
	fixNegative = 0xE0
)

// Open adds the global cmsgpack to s.
func Open(s *lua.State) {
	t := s.NewLibrary("cmsgpack", lua.Members{
		"pack": pack, "unpack": unpackAll, "unpack_one": unpackOne, "unpack_limit": unpackLimit,
	})
	s.SetField(t, "_NAME", lua.String("cmsgpack"))
	s.SetField(t, "_VERSION", lua.String("lua-cmsgpack 0.4.0"))
}

type packer struct {
	s   *lua.State
	out lua.Buffer
}

func pack(s *lua.State) int {
	if s.ArgCount() == 0 {
		s.ArgError(0, "MessagePack pack needs input.")
	}
	p := packer{s, s.NewBuffer()}
	for n := 1; n <= s.ArgCount(); n++ {
		p.value(s.Arg(n), 0)
	}
	return s.Return(p.out.Finish())
}

func (p packer) value(v lua.Value, depth int) {
	switch {
	case v.IsString():
		p.header(fixString, nilCode, string8, 1, len(v.Text()))
		p.out.Add(v.Text())
	case v.IsNumber():
		p.number(v.Float())
	case v.Table() != nil && depth < MaxPackDepth:
		p.table(v.Table(), depth+1)
	case v.Type() != lua.TypeBoolean:
		p.out.AddBytes(nilCode)
	case v.Truthy():
		p.out.AddBytes(trueCode)
	default:
		p.out.AddBytes(falseCode)
	}
}

// fixed writes a code and the low bytes of bits.
func (p packer) fixed(code byte, size int, bits uint64) {
	p.out.AddBytes(code)
	for size--; size >= 0; size-- {
		p.out.AddBytes(byte(bits >> (8 * size)))
	}
}

// narrowest writes bits in the first form from code on that has room for need.
func (p packer) narrowest(code byte, size int, need, bits uint64) {
	for ; need>>(8*size) != 0; size *= 2 {
		code++
	}
	p.fixed(code, size, bits)
}

// header writes a length within the first byte if it fits there, below fixEnd.
func (p packer) header(fix, fixEnd, code byte, size, length int) {
	if length < int(fixEnd-fix) {
		p.out.AddBytes(fix + byte(length))
	} else {
		p.narrowest(code, size, uint64(length), uint64(length))
	}
}

func (p packer) number(f float64) {
	switch n := number.Int(f); {
	case float64(n) != f && float64(float32(f)) == f:
		p.fixed(float32Code, 4, uint64(math.Float32bits(float32(f))))
	case float64(n) != f:
		p.fixed(float64Code, 8, math.Float64bits(f))
	case n >= -32 && n < fixMap:
		p.out.AddBytes(byte(n))
	case n > 0:
		p.narrowest(uint8Code, 1, uint64(n), uint64(n))
	default:
		p.narrowest(int8Code, 1, uint64(^n)<<1, uint64(n))
	}
}

func (p packer) table(t *lua.Table, depth int) {
	p.s.Poll()
	count, largest, isArray := 0, 0.0, true
	for key := range t.All() {
		f := key.Float()
		isArray = isArray && key.IsNumber() && f >= 1 && f == math.Floor(f)
		count, largest = count+1, max(largest, f)
	}
	if isArray && largest == float64(count) {
		p.header(fixArray, fixString, array16, 2, count)
		for i := range count {
			p.value(t.At(i+1), depth)
		}
		return
	}
	p.header(fixMap, fixArray, map16, 2, count)
	for key, value := range t.All() {
		p.value(key, depth)
		p.value(value, depth)
	}
}
