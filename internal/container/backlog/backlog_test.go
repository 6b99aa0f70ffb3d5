package backlog

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/list"
)

func TestAgesAgainstATimeOnEachElement(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var b Backlog
	var model []int64
	for step, now := 0, int64(1e12); step < 20_000; step++ {
		now += r.Int64N(700)
		end, n := list.End(r.IntN(2)), r.IntN(5)
		if r.IntN(2) == 0 {
			b.Add(end, int64(n), now)
			model = slices.Insert(model, int(end)*len(model), slices.Repeat([]int64{now}, n)...)
		} else {
			n = min(n, len(model))
			b.Remove(end, int64(n))
			first := int(end) * (len(model) - n)
			model = slices.Delete(model, first, first+n)
		}
		want := now - slices.Min(append(model, now))
		if got := b.AgeMS(now); got < want || got >= want+grainMS {
			t.Fatalf("step %d: the age is %d ms, want %d", step, got, want)
		}
	}
}

func TestALongBacklogStaysSmallAndClose(t *testing.T) {
	const seconds, start = 86_400, 1e12
	var b Backlog
	for i := range int64(seconds) {
		b.Add(list.Left, 1, start+i*1000)
	}
	for left := int64(seconds); left > 0; left -= 100 {
		if off := b.AgeMS(start+seconds*1000) - left*1000; off < 0 || off > seconds || len(b.ring) > maxRuns {
			t.Fatalf("with %d left, the age is off by %d ms, and there is room for %d runs", left, off, len(b.ring))
		}
		b.Remove(list.Right, 100)
	}
}

func TestFit(t *testing.T) {
	var b Backlog
	b.Reset(1000)
	b.Fit(2)
	b.Add(list.Left, 1, 5000)
	b.Add(list.Left, 1, 7000)
	for length, want := range slices.Backward([]int64{0, 2000, 4000, 8000, 8000}) {
		if b.Fit(int64(length)); b.AgeMS(9000) != want {
			t.Errorf("with %d left the age is %d, want %d", length, b.AgeMS(9000), want)
		}
	}
}
