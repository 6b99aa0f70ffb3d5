package numbers

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func ascending(random *rand.Rand, count int, from, maxGap uint64) []uint64 {
	sorted := make([]uint64, count)
	for i := range sorted {
		from += 1 + random.Uint64N(maxGap)
		sorted[i] = from
	}
	return sorted
}

func TestPackingKernelsMatchTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	const base = 5 * blockSpan
	for width := 1; width <= 8; width++ {
		for count := range 70 {
			sorted := ascending(random, count, base, maskOf(width)/71)
			used := count * width
			got, want := make([]byte, used+slackBytes), make([]byte, used+slackBytes)
			pack(got, sorted, base, width)
			packScalar(want, sorted, base, width)
			back := make([]uint64, count)
			unpack(back, got, base, width)
			if !bytes.Equal(got[:used], want[:used]) || !slices.Equal(back, sorted) {
				t.Fatalf("width %d: %v came back as %v", width, sorted, back)
			}
			for rank, n := range sorted {
				for above := range 2 {
					target := n - base + uint64(above)
					if less := countLess(got, count, target, width); less != rank+above || less != countLessScalar(got, count, target, width) {
						t.Fatalf("width %d: %d of %v are less than %d", width, less, sorted, base+target)
					}
				}
			}
		}
	}
}

func TestMergingKernelsMatchTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 20_000 {
		from := []uint64{0, 1<<63 - 100, 1 << 63}[random.IntN(3)]
		a := ascending(random, random.IntN(70), from, 1<<random.IntN(5))
		b := ascending(random, random.IntN(70), from, 1<<random.IntN(5))
		got, want := make([]uint64, len(a)+len(b)+overrunCount), make([]uint64, len(a)+len(b))
		for _, held := range []bool{true, false} {
			if got, want := got[:filter(got, a, b, held)], want[:filterScalar(want, a, b, held)]; !slices.Equal(got, want) {
				t.Fatalf("filter(%v, %v, %v) = %v, want %v", a, b, held, got, want)
			}
		}
		if got, want := got[:unite(got, a, b)], want[:uniteScalar(want, a, b)]; !slices.Equal(got, want) {
			t.Fatalf("unite(%v, %v) = %v, want %v", a, b, got, want)
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	random := rand.New(rand.NewPCG(11, 12))
	x, y := ascending(random, batchCount, 0, 4), ascending(random, batchCount, 0, 4)
	out, data := make([]uint64, 2*batchCount+overrunCount), make([]byte, 3*batchCount+slackBytes)
	search := func(kernel func([]byte, int, uint64, int) int) func() {
		rank := 0 // each search waits for the last, as a lookup waits for its search
		return func() { rank = kernel(data, 2*reachCount, x[(rank+7)%(2*reachCount)], 3) }
	}
	for _, kernel := range []struct {
		name           string
		chosen, scalar func()
	}{
		{"pack", func() { pack(data, x, 0, 3) }, func() { packScalar(data, x, 0, 3) }},
		{"unpack", func() { unpack(out[:batchCount], data, 0, 3) }, func() { unpackScalar(out[:batchCount], data, 0, 3) }},
		{"search", search(countLess), search(countLessScalar)},
		{"filter", func() { filter(out, x, y, true) }, func() { filterScalar(out, x, y, true) }},
		{"unite", func() { unite(out, x, y) }, func() { uniteScalar(out, x, y) }},
	} {
		repeat := func(run func()) func(*testing.B) {
			return func(b *testing.B) {
				for b.Loop() {
					run()
				}
			}
		}
		b.Run(kernel.name+"/chosen", repeat(kernel.chosen))
		b.Run(kernel.name+"/scalar", repeat(kernel.scalar))
	}
}
