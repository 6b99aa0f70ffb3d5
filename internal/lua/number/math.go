package number

import "math"

// Go's Pow, Exp and Log10 can be a few units off in the last place, so that
// floor(log10(1000)) is 2, while a C library rounds them almost exactly. The
// functions here correct Go's answer with a logarithm of twice the precision.

// Mod is Lua's % operator: the result takes the sign of b.
func Mod(a, b float64) float64 {
	return a - float64(math.Floor(a/b)*b) // the conversion forbids a fused multiply
}

// Pow returns x to the power y.
func Pow(x, y float64) float64 {
	r := math.Pow(x, y)
	switch {
	case math.IsNaN(r) && !math.IsNaN(x) && !math.IsNaN(y):
		return math.Sqrt(x) // the processor's own NaN, whose sign tostring shows
	case !normal(r) || !normal(x) || y == 2 || y == 0.5 || !Finite(y):
		return r
	case y == math.Trunc(y) && (x == 2 || x == math.Trunc(x) && y >= 0 && math.Abs(r) <= 1<<53):
		return r // exact
	}
	return refine(r, wideLog(math.Abs(x)).mul(wide{hi: y}))
}

// Exp returns e to the power x.
func Exp(x float64) float64 {
	r := math.Exp(x)
	if !normal(r) {
		return r
	}
	return refine(r, wide{hi: x})
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if x <= 0 || !Finite(x) {
		return math.Log(x)
	}
	return wideLog(x).hi
}

// Log10 returns the decimal logarithm of x.
func Log10(x float64) float64 {
	if x <= 0 || !Finite(x) {
		return math.Log10(x)
	}
	return wideLog(x).mul(wide{math.Log10E, math.Log10E - 0x1.bcb7b1526e50ep-2}).hi
}

func normal(f float64) bool { return Finite(f) && math.Abs(f) >= 0x1p-1022 }

// refine takes one Newton step from r toward the number whose magnitude has the
// given logarithm.
func refine(r float64, log wide) float64 {
	have := wideLog(math.Abs(r))
	return math.FMA(r, log.add(wide{-have.hi, -have.lo}).hi, r)
}

// A wide number is the exact sum of its two parts.
type wide struct{ hi, lo float64 }

func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a wide) add(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) mul(b wide) wide {
	product := float64(a.hi * b.hi)
	return exactSum(product, math.FMA(a.hi, b.hi, -product)+a.hi*b.lo+a.lo*b.hi)
}

func quotient(a float64, b wide) wide {
	q := a / b.hi
	return exactSum(q, (math.FMA(-q, b.hi, a)-q*b.lo)/b.hi)
}

// wideLog sums the series log m = 2(z + z³/3 + z⁵/5 + ...), z = (m-1)/(m+1),
// for the mantissa m of x, scaled to lie near 1.
func wideLog(x float64) wide {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = 2*m, exponent-1
	}
	z := quotient(m-1, exactSum(m, 1))
	square := z.mul(z)
	var sum wide
	for k := 29.0; k > 7; k -= 2 { // terms too small to need the low part
		sum.hi = sum.hi*square.hi + 2/k
	}
	for k := 7.0; k > 0; k -= 2 {
		sum = sum.mul(square).add(quotient(2, wide{hi: k}))
	}
	ln2 := wide{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	return sum.mul(z).add(ln2.mul(wide{hi: float64(exponent)}))
}
