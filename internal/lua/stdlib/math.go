package stdlib

import (
	"math"
	"math/rand/v2"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/number"
)

const radiansPerDegree = math.Pi / 180

func openMath(s *lua.State) {
	g := &generator{state: rand.Uint64()}
	library := s.NewLibrary("math", lua.Members{
		"abs": unary(math.Abs), "ceil": unary(math.Ceil), "floor": unary(math.Floor), "sqrt": unary(math.Sqrt),
		"sin": unary(math.Sin), "cos": unary(math.Cos), "tan": unary(math.Tan),
		"asin": unary(math.Asin), "acos": unary(math.Acos), "atan": unary(math.Atan), "atan2": binary(math.Atan2),
		"sinh": unary(math.Sinh), "cosh": unary(math.Cosh), "tanh": unary(math.Tanh),
		"exp": unary(number.Exp), "log": unary(number.Log), "log10": unary(number.Log10), "pow": binary(number.Pow),
		"deg":  unary(func(x float64) float64 { return x / radiansPerDegree }),
		"rad":  unary(func(x float64) float64 { return x * radiansPerDegree }),
		"fmod": binary(math.Mod), "mod": binary(math.Mod), "modf": modf, "frexp": frexp, "ldexp": ldexp,
		"min":    extreme(func(x, best float64) bool { return x < best }),
		"max":    extreme(func(x, best float64) bool { return x > best }),
		"random": g.random, "randomseed": g.seed,
	})
	s.SetField(library, "huge", lua.Number(math.Inf(1)))
	s.SetField(library, "pi", lua.Number(math.Pi))
}

func unary(f func(float64) float64) lua.Native {
	return func(s *lua.State) int { return s.Return(lua.Number(f(s.CheckNumber(1)))) }
}

func binary(f func(x, y float64) float64) lua.Native {
	return func(s *lua.State) int { return s.Return(lua.Number(f(s.CheckNumber(1), s.CheckNumber(2)))) }
}

func extreme(beats func(x, best float64) bool) lua.Native {
	return func(s *lua.State) int {
		best := s.CheckNumber(1)
		for n := 2; n <= s.ArgCount(); n++ {
			if x := s.CheckNumber(n); beats(x, best) {
				best = x
			}
		}
		return s.Return(lua.Number(best))
	}
}

func modf(s *lua.State) int {
	whole, fraction := math.Modf(s.CheckNumber(1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return s.Return(lua.Number(whole), lua.Number(fraction))
}

func frexp(s *lua.State) int {
	fraction, exponent := math.Frexp(s.CheckNumber(1))
	return s.Return(lua.Number(fraction), lua.Int(exponent))
}

func ldexp(s *lua.State) int {
	return s.Return(lua.Number(math.Ldexp(s.CheckNumber(1), s.CheckInt(2))))
}

// A generator is POSIX's rand48, so that a seed gives the numbers that it gives
// in Redis. A seed holds only until the State is reset.
type generator struct {
	state  uint64
	seeded bool
}

func (g *generator) seed(s *lua.State) int {
	g.state = uint64(s.CheckInt(1))<<16 | 0x330E
	if !g.seeded {
		g.seeded = true
		s.AtReset(func() { *g = generator{state: rand.Uint64()} })
	}
	return 0
}

func (g *generator) random(s *lua.State) int {
	g.state = (g.state*0x5DEECE66D + 0xB) & (1<<48 - 1)
	fraction := float64(g.state>>17%math.MaxInt32) / math.MaxInt32
	low := 1
	switch s.ArgCount() {
	case 0:
		return s.Return(lua.Number(fraction))
	case 1:
	case 2:
		low = s.CheckInt(1)
	default:
		s.Errorf("wrong number of arguments")
	}
	high := s.CheckInt(s.ArgCount())
	if low > high {
		s.ArgError(s.ArgCount(), "interval is empty")
	}
	return s.Return(lua.Int(low + int(fraction*float64(high-low+1))))
}
