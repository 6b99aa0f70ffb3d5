package hll

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func sketchOf(t testing.TB, from, to int, maxSparseBytes int64) []byte {
	sketch := New()
	for n := from; n < to; n++ {
		var err error
		if sketch, _, err = Add(sketch, [][]byte{strconv.AppendInt(nil, int64(n), 10)}, maxSparseBytes); err != nil {
			t.Fatal(err)
		}
	}
	return sketch
}

func TestEstimatesStayWithinThreeStandardErrors(t *testing.T) {
	for _, n := range []int{0, 1, 10, 1000, 40_000, 500_000} {
		count, cached, err := Count(sketchOf(t, 0, n, 3000))
		if err != nil || cached || math.Abs(float64(count)-float64(n)) > 3*0.0081*float64(n) {
			t.Errorf("%d elements: Count = %d, %v, %v", n, count, cached, err)
		}
	}
}

func TestSparseAndDenseHoldTheSameRegisters(t *testing.T) {
	sparse, dense := sketchOf(t, 0, 9000, math.MaxInt64), sketchOf(t, 0, 9000, 0)
	if isDense(sparse) || len(dense) != denseBytes {
		t.Fatalf("sizes %d and %d", len(sparse), len(dense))
	}
	if converted, err := toDense(sparse); err != nil || !bytes.Equal(converted, dense) {
		t.Fatalf("the registers differ (%v)", err)
	}
}

func TestUnionEqualsAddingEverything(t *testing.T) {
	for _, n := range []int{50, 1200, 20_000} {
		a, b, all := sketchOf(t, 0, n, 3000), sketchOf(t, n/2, 2*n, 3000), sketchOf(t, 0, 2*n, 3000)
		var union Union
		if err := errors.Join(union.Add(a), union.Add(b)); err != nil {
			t.Fatal(err)
		}
		merged := union.Merged(a, 3000)
		want, _, _ := Count(all)
		if got, _, _ := Count(merged); got != want || union.Count() != want || isDense(merged) != isDense(all) {
			t.Errorf("n=%d: merged counts %d, the union %d, want %d", n, got, union.Count(), want)
		}
	}
}

func TestCacheLastsUntilARegisterRises(t *testing.T) {
	sketch := sketchOf(t, 0, 3, 3000)
	Cache(sketch, 3)
	for _, element := range []string{"2", "3"} {
		sketch, changed, _ := Add(sketch, [][]byte{[]byte(element)}, 3000)
		if _, cached, _ := Count(sketch); changed != (element == "3") || cached == changed {
			t.Errorf("adding %s: changed %v, cached %v", element, changed, cached)
		}
	}
}

func TestDamageIsAnError(t *testing.T) {
	good := string(sketchOf(t, 0, 3, 3000))
	for sketch, want := range map[string]error{
		"":                           ErrNotSketch,
		"hyll" + good[4:]:            ErrNotSketch,
		good[:4] + "\x00" + good[5:]: ErrNotSketch,
		good[:4] + "\x02" + good[5:]: ErrNotSketch,
		good[:headerBytes]:           ErrCorrupt,
		good[:len(good)-1]:           ErrCorrupt,
		good + "\x80":                ErrCorrupt,
	} {
		_, _, err := Count([]byte(sketch))
		if !errors.Is(err, want) || !errors.Is(new(Union).Add([]byte(sketch)), want) {
			t.Errorf("%q: got %v, want %v", sketch, err, want)
		}
	}
}

func FuzzAnyBytes(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 1))
	for n := range 60 {
		sketch := sketchOf(f, 0, n*n, 3000)
		sketch[headerBytes+r.IntN(len(sketch)-headerBytes)] = byte(r.Uint32())
		f.Add(sketch, []byte{byte(n)})
	}
	f.Add(append(sketchOf(f, 0, 1, 0)[:headerBytes], bytes.Repeat([]byte{0xff}, denseBytes-headerBytes)...), []byte{})
	f.Fuzz(func(t *testing.T, sketch, element []byte) {
		var union Union
		valid := union.Add(sketch) == nil
		sketch, _, addErr := Add(bytes.Clone(sketch), [][]byte{element}, 3000)
		count, _, countErr := Count(sketch)
		if valid && (addErr != nil || countErr != nil || count < 0 || union.Add(union.Merged(sketch, 3000)) != nil) {
			t.Fatalf("a valid sketch gave %d, %v, %v", count, addErr, countErr)
		}
	})
}
