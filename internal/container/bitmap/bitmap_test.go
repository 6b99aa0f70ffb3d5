package bitmap

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// randomBitmap has long runs of zeros and ones, so that searches go far.
func randomBitmap(r *rand.Rand, maxBytes int) []byte {
	b := make([]byte, r.IntN(maxBytes+1))
	fill, noise := byte(r.IntN(2)*0xff), 1+r.IntN(2)*100
	for i := range b {
		if b[i] = fill; r.IntN(noise) == 0 {
			b[i] = byte(r.Uint32())
		}
	}
	return b
}

func TestCountAndFindMatchABitByBitWalk(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		b := randomBitmap(r, 150)
		if len(b) == 0 {
			continue
		}
		span, length, unit := Range{InBits: r.IntN(2) == 0}, int64(len(b)), int64(8)
		if span.InBits {
			length, unit = length*8, 1
		}
		start, end := r.Int64N(length), r.Int64N(length)
		span.Start, span.End = start-r.Int64N(2)*length, end-r.Int64N(2)*length
		count, found := int64(0), map[bool]int64{false: -1, true: -1}
		for offset := (end+1)*unit - 1; offset >= start*unit; offset-- {
			if found[Get(b, offset)] = offset; Get(b, offset) {
				count++
			}
		}
		if got := Count(b, span); got != count {
			t.Fatalf("Count(%x, %+v) = %d, want %d", b, span, got, count)
		}
		for bit, want := range found {
			if got := Find(b, bit, span, false); got != want {
				t.Fatalf("Find(%x, %v, %+v) = %d, want %d", b, bit, span, got, want)
			}
		}
	}
}

func TestRangesPastTheEnds(t *testing.T) {
	ones := []byte{0xff, 0xff}
	for _, c := range []struct {
		b           []byte
		span        Range
		count, zero int64
	}{
		{ones, Whole, 16, 16},
		{nil, Whole, 0, -1},
		{ones, Range{math.MinInt64, math.MaxInt64, false}, 16, 16},
		{ones, Range{math.MinInt64, math.MaxInt64, true}, 16, 16},
		{ones, Range{math.MaxInt64, math.MaxInt64, false}, 0, -1},
		{ones, Range{-9, -8, false}, 8, 8},
		{ones, Range{-8, -9, false}, 0, 8},
	} {
		if count, zero := Count(c.b, c.span), Find(c.b, false, c.span, true); count != c.count || zero != c.zero {
			t.Errorf("%+v: count %d, first zero %d", c, count, zero)
		}
	}
}

func TestCombineFollowsEachOperatorsRule(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for round := range 160 {
		operator, sources, length := Operator(round%8), make([][]byte, 1+r.IntN(4)), 0
		if operator == Not {
			sources = sources[:1]
		}
		maxBytes := []int{30, 30, 3 * blockBytes}[r.IntN(3)]
		for i := range sources {
			sources[i] = randomBitmap(r, maxBytes)
			length = max(length, len(sources[i]))
		}
		result := make([]byte, length)
		Combine(result, operator, sources)
		for offset := range int64(length) * 8 {
			first, n := Get(sources[0], offset), 0
			for _, source := range sources {
				if Get(source, offset) {
					n++
				}
			}
			want := [...]bool{
				And: n == len(sources), Or: n > 0, Xor: n%2 == 1, Not: !first,
				Diff: first && n == 1, Diff1: !first && n > 0, AndOr: first && n > 1, One: n == 1,
			}[operator]
			if Get(result, offset) != want {
				t.Fatalf("operator %d, bit %d: want %v", operator, offset, want)
			}
		}
	}
}

func TestFieldsMatchExactArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 10000 {
		f := Field{Offset: r.Int64N(40), Bits: uint8(1 + r.IntN(64))}
		f.Signed = f.Bits == 64 || r.IntN(2) == 0
		size, lowest := new(big.Int).Lsh(big.NewInt(1), uint(f.Bits)), new(big.Int)
		if f.Signed {
			lowest.Rsh(size, 1).Neg(lowest)
		}
		highest := new(big.Int).Add(lowest, size)
		highest.Sub(highest, big.NewInt(1))

		b := append(randomBitmap(r, 16), make([]byte, 16)...)
		old, delta, overflow := f.Get(b), int64(r.Uint64())>>r.IntN(64), Overflow(r.IntN(3))
		want := new(big.Int).Add(big.NewInt(old), big.NewInt(delta))
		fits := want.Cmp(lowest) >= 0 && want.Cmp(highest) <= 0
		switch {
		case fits || overflow != Saturate:
			want.Sub(want, lowest).Mod(want, size).Add(want, lowest)
		case delta > 0:
			want = highest
		default:
			want = lowest
		}
		got, ok := f.Add(old, delta, overflow)
		if got != want.Int64() || ok != (fits || overflow != Fail) {
			t.Fatalf("%+v: %d + %d with overflow %d = %d, %v; want %v", f, old, delta, overflow, got, ok, want)
		}

		before := append([]byte(nil), b...)
		f.Set(b, got)
		for offset := range int64(len(b)) * 8 {
			bit := Get(before, offset)
			if place := f.Offset + int64(f.Bits) - 1 - offset; place >= 0 && offset >= f.Offset {
				bit = got>>place&1 == 1
			}
			if Get(b, offset) != bit {
				t.Fatalf("%+v set to %d: %x became %x", f, got, before, b)
			}
		}
		if f.Get(b) != got {
			t.Fatalf("%+v set to %d reads %d", f, got, f.Get(b))
		}
	}
}
