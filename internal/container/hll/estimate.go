package hll

import "math"

// A histogram counts the registers of each rank.
type histogram [registerMask + 1]int

func (h *histogram) addDense(registers []byte) {
	for ; len(registers) >= quadBytes; registers = registers[quadBytes:] {
		quad := loadQuad(registers)
		h[quad&registerMask]++
		h[quad>>6&registerMask]++
		h[quad>>12&registerMask]++
		h[quad>>18&registerMask]++
	}
}

// estimate is Otmar Ertl's improved estimator, which needs no table of biases.
// Here and below, a conversion around a product stops the compiler from fusing
// it with an addition, which would round differently on some processors.
func (h *histogram) estimate() int64 {
	const m, alpha = registerCount, 1 / (2 * math.Ln2)
	z := float64(m * tau(float64(m-h[rankBits+1])/m))
	for rank := rankBits; rank >= 1; rank-- {
		z = float64((z + float64(h[rank])) / 2)
	}
	z += float64(m * sigma(float64(h[0])/m))
	if count := math.Round(alpha * m * m / z); count < math.MaxInt64 {
		return int64(count)
	}
	return math.MaxInt64 // only forged registers are this high
}

// sigma corrects for the share x of registers that are still zero.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x *= x
		next := sum + float64(x*weight)
		if next == sum {
			return sum
		}
		sum = next
	}
}

// tau corrects for the share 1-x of registers that are full.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - float64((1-x)*(1-x)*weight)
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}
