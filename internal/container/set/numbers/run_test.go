package numbers

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// spreads draw the i-th number of a test run. Together they reach every width,
// bitmaps, and the borders between them.
var spreads = []struct {
	name string
	draw func(random *rand.Rand, i int) uint64
}{
	{"dense", func(r *rand.Rand, _ int) uint64 { return r.Uint64N(20_000) }},
	{"borderline", func(r *rand.Rand, _ int) uint64 { return r.Uint64N(90_000) }},
	{"sparse", func(r *rand.Rand, _ int) uint64 { return r.Uint64N(50_000) * 977 }},
	{"ascending", func(_ *rand.Rand, i int) uint64 { return uint64(4000 + 3*i) }},
	{"descending", func(_ *rand.Rand, i int) uint64 { return uint64(1_000_000 - 41*i) }},
	{"clusters", func(r *rand.Rand, _ int) uint64 { return r.Uint64N(6)*30_000 + r.Uint64N(1<<r.IntN(15)) }},
	{"widths", func(r *rand.Rand, _ int) uint64 { return r.Uint64N(200) << r.IntN(57) }},
	{"sign", func(r *rand.Rand, _ int) uint64 { return 1<<63 - 500_000 + r.Uint64N(10_000)*101 }},
	{"top", func(r *rand.Rand, _ int) uint64 { return Limit - 1 - r.Uint64N(1<<r.IntN(18)) }},
}

type model map[uint64]bool

func expect(t *testing.T, r *Run, want model) {
	t.Helper()
	if err := r.Check(); err != nil {
		t.Fatal(err)
	}
	sorted := slices.Sorted(maps.Keys(want))
	if got := slices.Collect(r.All); !slices.Equal(got, sorted) || r.Len() != int64(len(sorted)) {
		t.Fatalf("the run has %d numbers, and they differ from the model's %d", len(got), len(sorted))
	}
	for rank := 0; rank < len(sorted); rank += 37 {
		n := sorted[rank]
		if r.At(int64(rank)) != n || !r.Contains(n) || r.Contains(n+1) != want[n+1] {
			t.Fatalf("lookups disagree about %d, of rank %d", n, rank)
		}
		for next := range r.DownFrom(max(n, 1) - 1) {
			if n > 0 && next != sorted[rank-1] {
				t.Fatalf("below %d comes %d, want %d", n, next, sorted[rank-1])
			}
			break
		}
	}
}

func TestEditsMatchModel(t *testing.T) {
	for _, spread := range spreads {
		t.Run(spread.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			var r, view Run
			want, viewed := model{}, model{}
			var added []uint64
			for i := range 24_000 {
				if growing := i < 12_000; growing == (random.IntN(8) > 0) {
					n := spread.draw(random, i)
					if r.Add(n) == want[n] {
						t.Fatalf("Add(%d) is wrong about what was there", n)
					}
					want[n], added = true, append(added, n)
				} else if len(added) > 0 {
					at := random.IntN(len(added))
					n := added[at]
					if r.Remove(n) != want[n] {
						t.Fatalf("Remove(%d) is wrong about what was there", n)
					}
					delete(want, n)
					added[at], added = added[len(added)-1], added[:len(added)-1]
				}
				if i%2000 == 1999 {
					expect(t, &r, want)
					expect(t, &view, viewed)
					view, viewed = r.Clone(), maps.Clone(want)
				}
			}
		})
	}
}

func TestAlgebraMatchesModel(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	draw := func() (*Run, model) {
		r, m := new(Run), model{}
		for range 1 + random.IntN(2) {
			spread := spreads[random.IntN(len(spreads))]
			for i := range []int{0, 5, 60, 700, 6000, 6000}[random.IntN(6)] {
				n := spread.draw(random, i)
				r.Add(n)
				m[n] = true
			}
		}
		return r, m
	}
	var pacer pace.Pacer
	for range 150 {
		a, inA := draw()
		b, inB := draw()
		both, either, onlyA := model{}, maps.Clone(inB), model{}
		for n := range inA {
			if either[n] = true; inB[n] {
				both[n] = true
			} else {
				onlyA[n] = true
			}
		}
		for _, limit := range []int64{1, 300, math.MaxInt64} {
			if got, want := CountShared(a, b, limit, &pacer), min(limit, int64(len(both))); got != want {
				t.Fatalf("CountShared up to %d is %d, want %d", limit, got, want)
			}
		}
		results := []Run{Intersect(a, b, &pacer), Union(a, b, &pacer), Difference(a, b, &pacer)}
		for i, want := range []model{both, either, onlyA} {
			expect(t, &results[i], want)
			for results[i].Len() > int64(len(want))*9/10 {
				results[i].Remove(results[i].At(random.Int64N(results[i].Len())))
			}
		}
		expect(t, a, inA)
		expect(t, b, inB)
	}
}

func TestMemoryFollowsCount(t *testing.T) {
	r := scattered(0, 200_000, 4_500_000)
	if each := float64(r.SizeBytes()) / float64(r.Len()); each > 1.8 {
		t.Errorf("a number takes %.2f bytes", each)
	}
	random := rand.New(rand.NewPCG(5, 6))
	for r.Len() > 2000 {
		r.Remove(r.At(random.Int64N(r.Len())))
	}
	if each := float64(r.SizeBytes()) / float64(r.Len()); each > 6 {
		t.Errorf("after deletes a number takes %.2f bytes", each)
	}
}

func encoded(r Run) []byte {
	var w codec.Writer
	r.Encode(&w, new(pace.Pacer))
	return w.Buffered()
}

func FuzzDecode(f *testing.F) {
	for _, span := range []uint64{5000, 1 << 20, 1 << 62} {
		f.Add(encoded(*scattered(0, 700, span)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		in := codec.NewReader(data)
		r := Decode(in, new(pace.Pacer))
		if err := r.Check(); err != nil {
			t.Fatal(err)
		}
		if stored := encoded(r); !bytes.Equal(encoded(Decode(codec.NewReader(stored), new(pace.Pacer))), stored) {
			t.Fatal("a run changed on its way through the codec")
		}
	})
}

// scatter maps an index to a number below span, at random but always the same.
func scatter(i int, span uint64) uint64 {
	return rand.NewPCG(uint64(i), uint64(i)*0x9e3779b97f4a7c15).Uint64() % span
}

func scattered(from, count int, span uint64) *Run {
	r := new(Run)
	for i := range count {
		r.Add(scatter(from+i, span))
	}
	return r
}

func BenchmarkContains(b *testing.B) {
	r := scattered(0, 1<<20, 90_000_000)
	for i := 0; b.Loop(); i++ {
		r.Contains(scatter(i%(1<<20), 90_000_000))
	}
}

func BenchmarkAlgebra(b *testing.B) {
	operations := []struct {
		name string
		run  func(a, b *Run, pacer *pace.Pacer) Run
	}{{"intersect", Intersect}, {"union", Union}, {"difference", Difference}}
	for _, span := range []uint64{200_000, 90_000_000, 1 << 59} {
		x, y := scattered(0, 100_000, span), scattered(50_000, 100_000, span)
		for _, op := range operations {
			b.Run(fmt.Sprintf("%s/span=%.0e", op.name, float64(span)), func(b *testing.B) {
				for b.Loop() {
					op.run(x, y, new(pace.Pacer))
				}
			})
		}
	}
}
