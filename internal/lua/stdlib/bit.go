package stdlib

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/sheafdb/sheaf/internal/lua"
)

func openBit(s *lua.State) {
	s.NewLibrary("bit", lua.Members{
		"tobit":   bitUnary(func(x uint32) uint32 { return x }),
		"bnot":    bitUnary(func(x uint32) uint32 { return ^x }),
		"bswap":   bitUnary(bits.ReverseBytes32),
		"band":    bitFold(func(x, y uint32) uint32 { return x & y }),
		"bor":     bitFold(func(x, y uint32) uint32 { return x | y }),
		"bxor":    bitFold(func(x, y uint32) uint32 { return x ^ y }),
		"lshift":  bitShift(func(x uint32, n int) uint32 { return x << n }),
		"rshift":  bitShift(func(x uint32, n int) uint32 { return x >> n }),
		"arshift": bitShift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
		"rol":     bitShift(bits.RotateLeft32),
		"ror":     bitShift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
		"tohex":   toHex,
	})
}

// checkBits rounds argument n to a whole number modulo 2^32: adding 1.5 × 2^52
// leaves just that in the low bits of the mantissa.
func checkBits(s *lua.State, n int) uint32 {
	return uint32(math.Float64bits(s.CheckNumber(n) + 0x1.8p52))
}

func returnBits(s *lua.State, x uint32) int { return s.Return(lua.Int(int(int32(x)))) }

func bitUnary(f func(uint32) uint32) lua.Native {
	return func(s *lua.State) int { return returnBits(s, f(checkBits(s, 1))) }
}

func bitFold(f func(x, y uint32) uint32) lua.Native {
	return func(s *lua.State) int {
		x := checkBits(s, 1)
		for n := s.ArgCount(); n > 1; n-- {
			x = f(x, checkBits(s, n))
		}
		return returnBits(s, x)
	}
}

func bitShift(f func(x uint32, n int) uint32) lua.Native {
	return func(s *lua.State) int { return returnBits(s, f(checkBits(s, 1), int(checkBits(s, 2)&31))) }
}

func toHex(s *lua.State) int {
	x, digits, layout := checkBits(s, 1), 8, "%08x"
	if s.ArgCount() > 1 {
		digits = int(int32(checkBits(s, 2)))
	}
	if digits < 0 {
		digits, layout = -digits, "%08X"
	}
	return s.Return(s.NewString(fmt.Sprintf(layout, x)[8-min(digits, 8):]))
}
