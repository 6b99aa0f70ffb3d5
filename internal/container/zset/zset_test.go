package zset

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
)

var defaults = Limits{MaxEntries: 128, MaxValueBytes: 64}

type model map[string]float64

func (m model) sorted() []scored {
	var all []scored
	for member, score := range m {
		all = append(all, scored{[]byte(member), score})
	}
	slices.SortFunc(all, scored.compare)
	return all
}

func collect(z ZSet, from, to int64, reverse bool) (all []scored) {
	z.Walk(from, to, reverse, func(member []byte, score float64) bool {
		all = append(all, scored{member, score})
		return true
	})
	return all
}

func same(a, b []scored) bool { return slices.CompareFunc(a, b, scored.compare) == 0 }

var oddScores = []float64{math.Inf(-1), math.Inf(1), 0, 0.5, -1 << 53, 1<<53 + 2, 1 << 63, -1 << 63, 5e-324, math.MaxFloat64}

// A shape says what members and scores a test draws.
type shape struct {
	*rand.Rand
	members, longest, scores int
}

func (s shape) member() []byte {
	n := s.IntN(s.members)
	return []byte(strings.Repeat("m", n*n%s.longest) + strings.TrimLeft(strconv.Itoa(n), "0"))
}

func (s shape) score() float64 {
	if n := s.IntN(s.scores); n >= len(oddScores) {
		return float64((n - 500) * n * n)
	} else if s.scores > 1 {
		return oddScores[n]
	}
	return 7
}

func verify(t *testing.T, z ZSet, m model, draw shape) {
	t.Helper()
	want := m.sorted()
	if err := z.Check(); err != nil || !same(collect(z, 0, z.Len(), false), want) {
		t.Fatalf("%d members differ from the model's %d: %v", z.Len(), len(want), err)
	}
	scanned := model{}
	note := func(member []byte, score float64) { scanned[string(member)] = score }
	for cursor := z.Scan(0, 9, note); cursor != 0; {
		cursor = z.Scan(cursor, 9, note)
	}
	if !maps.Equal(scanned, m) {
		t.Fatal("a scan differs from the model")
	}
	for range 10 {
		from := draw.IntN(len(want) + 1)
		to := from + draw.IntN(len(want)+1-from)
		backward := collect(z, int64(from), int64(to), true)
		if slices.Reverse(backward); !same(backward, want[from:to]) || !same(collect(z, int64(from), int64(to), false), want[from:to]) {
			t.Fatalf("ranks %d to %d are wrong", from, to)
		}
		score, member, orEqual := draw.score(), draw.member(), draw.IntN(2) == 0
		var byScore, byMember int64
		for _, s := range want {
			if s.score < score || orEqual && s.score == score {
				byScore++
			}
			if order := bytes.Compare(s.member, member); order < 0 || orEqual && order == 0 {
				byMember++
			}
		}
		if z.CountBelowScore(score, orEqual) != byScore || draw.scores == 1 && z.CountBelowMember(member, orEqual) != byMember {
			t.Fatalf("wrong count below %v or %q", score, member)
		}
	}
}

func mutate(t *testing.T, z ZSet, m model, draw shape, limits Limits) {
	member := draw.member()
	old, had := m[string(member)]
	if score, found := z.Score(member); found != had || score != old {
		t.Fatalf("Score(%q) = %v, %v", member, score, found)
	}
	switch roll := draw.IntN(300); {
	case roll == 0:
		from := draw.IntN(len(m) + 1)
		to := from + draw.IntN(len(m)+1-from)
		for _, s := range m.sorted()[from:to] {
			delete(m, string(s.member))
		}
		z.RemoveRange(int64(from), int64(to))
	case roll < 90:
		if delete(m, string(member)); z.Remove(member) != had {
			t.Fatalf("Remove(%q) is wrong", member)
		}
	default:
		if m[string(member)] = draw.score(); z.Add(member, m[string(member)], limits) == had {
			t.Fatalf("Add(%q) is wrong", member)
		}
	}
}

func roundTrip(v value.Value, limits Limits) (ZSet, error) {
	var w codec.Writer
	Of(&v).Encode(&w)
	r, decoded := codec.NewReader(w.Buffered()), new(value.Value)
	Decode(r, decoded, limits)
	return Of(decoded), r.Err()
}

func TestSortedSetFollowsAModel(t *testing.T) {
	defer func(old int) { maxLeafBytes = old }(maxLeafBytes)
	for seed := range 81 {
		maxLeafBytes = []int{40, 768}[seed%2]
		limits := []Limits{defaults, {0, 0}, {math.MaxInt64, math.MaxInt64}}[seed%3]
		draw := shape{rand.New(rand.NewPCG(uint64(seed), 0)), []int{8, 150, 2000}[seed/3%3], []int{1, 60, 500}[seed/9%3], []int{1, 12, 9000}[seed/27]}
		v := value.Of(bytes.Repeat([]byte{0xa5}, 64)[:0])
		z, m := Of(&v), model{}
		for range 4 {
			// The clone is read while the original is written.
			clone, before := v.Clone(), maps.Clone(m)
			var (
				reader  sync.WaitGroup
				decoded ZSet
				err     error
			)
			reader.Go(func() { decoded, err = roundTrip(clone, limits) })
			for range 500 {
				mutate(t, z, m, draw, limits)
			}
			if reader.Wait(); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			verify(t, decoded, before, draw)
			verify(t, z, m, draw)
		}
	}
}

func TestLongMembersThatShareAFingerprint(t *testing.T) {
	long := func(i int32) []byte {
		return strconv.AppendInt([]byte("a member that is too long to be kept twice, "), int64(i), 10)
	}
	var a, b []byte
	for seen, i := map[table.Fingerprint]int32{}, int32(0); a == nil; i++ {
		f := table.FingerprintOf(long(i))
		if other, taken := seen[f]; taken {
			a, b = long(other), long(i)
		}
		seen[f] = i
	}
	z, m := Of(new(value.Value)), model{}
	z.unpack()
	draw := shape{rand.New(rand.NewPCG(1, 1)), 10, 1, 3}
	for range 200 {
		if member := [][]byte{a, b}[draw.IntN(2)]; draw.IntN(3) == 0 {
			z.Remove(member)
			delete(m, string(member))
		} else {
			m[string(member)] = draw.score()
			z.Add(member, m[string(member)], defaults)
		}
		verify(t, z, m, draw)
	}
}

func TestQueueStaysSmall(t *testing.T) {
	const size = 20_000
	for length, limit := range map[int]int64{16: 62, 200: 290} {
		v := new(value.Value)
		for i := range 4 * size {
			Of(v).Add(fmt.Appendf(nil, "%0*d", length, i), float64(i), defaults)
			if i >= size {
				Of(v).RemoveRange(0, 1)
				if each := v.SizeBytes() / size; each > limit {
					t.Fatalf("%d bytes for each member of %d", each, length)
				}
			}
		}
	}
}

func TestCombinationsFollowModels(t *testing.T) {
	for seed := range uint64(30) {
		draw := shape{rand.New(rand.NewPCG(seed, 1)), 300, 60, 1000}
		var inputs []Input
		union, holders, onlyFirst := model{}, map[string]int{}, model{}
		for i := range 1 + draw.IntN(4) {
			z, weight := Of(new(value.Value)), float64(draw.IntN(5)-2)
			for range draw.IntN(3) * draw.IntN(400) {
				z.Add(draw.member(), float64(draw.IntN(100)), defaults)
			}
			for member, score := range z.All {
				union[string(member)] += score * weight
				holders[string(member)]++
				if delete(onlyFirst, string(member)); i == 0 {
					onlyFirst[string(member)] = score
				}
			}
			inputs = append(inputs, Input{z, weight})
		}
		common := maps.Clone(union)
		maps.DeleteFunc(common, func(member string, _ float64) bool { return holders[member] < len(inputs) })
		results := []Result{Difference(inputs), Union(inputs, Sum), Intersect(inputs, Sum)}
		for i, want := range []model{onlyFirst, union, common} {
			built := results[i].Build(defaults)
			verify(t, Of(&built), want, draw)
		}
		if got := IntersectCount(inputs, 20); got != int64(min(len(common), 20)) {
			t.Fatalf("seed %d: counted %d of %d", seed, got, len(common))
		}
	}
}

func TestStoredForm(t *testing.T) {
	z := Of(new(value.Value))
	z.Add([]byte("a"), 2, defaults)
	var w codec.Writer
	if z.Encode(&w); string(w.Buffered()) != "\x01\x01a\x00\x00\x00\x00\x00\x00\x00\x40" {
		t.Errorf("encoded as %q", w.Buffered())
	}
}

func FuzzDecode(f *testing.F) {
	long := bytes.Repeat([]byte("m"), 5000)
	f.Add(new(codec.Writer).Uint(2).Bytes([]byte("a")).Float(1).Bytes([]byte("a")).Float(2).Buffered())
	f.Add(new(codec.Writer).Uint(2).Bytes(long).Float(1).Bytes(long).Float(2).Buffered())
	f.Add(new(codec.Writer).Uint(1).Bytes(nil).Float(math.NaN()).Buffered())
	f.Add(new(codec.Writer).Uint(math.MaxUint64).Buffered())
	f.Fuzz(func(t *testing.T, data []byte) {
		r, v := codec.NewReader(data), new(value.Value)
		if Decode(r, v, defaults); r.Err() == nil {
			if err := Of(v).Check(); err != nil {
				t.Error(err)
			}
		}
	})
}
