package set_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/testkit/settest"
)

func add(s set.Set, member string) bool { return s.Add(set.DefaultLimits, []byte(member)) == 1 }

func members(s set.Set) (all []string) {
	for member := range s.All {
		all = append(all, string(member))
	}
	return all
}

func fact(s set.Set, name string) any {
	for _, f := range s.Layout() {
		if f.Name == name {
			return f.Value
		}
	}
	return nil
}

func TestEditsMatchModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 120 {
		limits := []set.Limits{set.DefaultLimits, {}, {4, 8, 10}, {5000, 5000, 500}}[random.IntN(4)]
		v := value.Of(bytes.Repeat([]byte{0xa5}, 64)[:0])
		s, want := set.Of(&v), settest.Model{}
		view, viewed := set.New(), settest.Model{}
		for range 6 {
			shape, span := settest.Shapes[random.IntN(len(settest.Shapes))], 2<<random.IntN(11)
			removals := random.IntN(3)
			for range span {
				member := shape(random.IntN(span))
				if random.IntN(3) < removals {
					if s.Remove([]byte(member)) != want[member] {
						t.Fatalf("Remove is wrong about %q", member)
					}
					delete(want, member)
					continue
				}
				other, before := shape(random.IntN(span)), len(want)
				want[member], want[other] = true, true
				if added := s.Add(limits, []byte(member), []byte(other)); added != int64(len(want)-before) {
					t.Fatalf("adding %q and %q gave %d", member, other, added)
				}
			}
			settest.Expect(t, s, want)
			settest.Expect(t, view, viewed)
			view, viewed = s.Plain(), maps.Clone(want)
		}
		for member := range want {
			s.Remove([]byte(member))
		}
		settest.Expect(t, s, nil)
	}
}

func TestSmallSetsKeepRedisOrder(t *testing.T) {
	s := settest.SetOf("70000", "-1", "5", "-9223372036854775808", "128")
	if got := strings.Join(members(s), " "); got != "-9223372036854775808 -1 5 128 70000" {
		t.Errorf("integers came as %s", got)
	}
	s = settest.SetOf("2", "1", "pear", "apple", "0")
	if got := strings.Join(members(s), " "); got != "1 2 pear apple 0" {
		t.Errorf("strings came as %s", got)
	}
}

func TestSizeClasses(t *testing.T) {
	limits := set.Limits{IntsetEntries: 4, ListpackEntries: 3, ListpackValueBytes: 5}
	for calls, want := range map[string]string{
		"1, 2, 3, 4, 4": "intset",
		"1, 2, 3, 4, 5": "hashtable",
		"1 1 1 1 1":     "hashtable",
		"01":            "listpack",
		"1, 2, a, a":    "listpack",
		"1, 2, 3, a":    "hashtable",
		"123456, a":     "hashtable",
		"a, b, c, d":    "hashtable",
		"a, a a a a":    "hashtable",
		"a abcdef":      "hashtable",
	} {
		s := set.New()
		for call := range strings.SplitSeq(calls, ",") {
			var batch [][]byte
			for member := range strings.FieldsSeq(call) {
				batch = append(batch, []byte(member))
			}
			s.Add(limits, batch...)
		}
		if got := s.Encoding(); got != want {
			t.Errorf("%s gave %s, want %s", calls, got, want)
		}
	}
}

func TestFiveTagsTakeEightBytesOver(t *testing.T) {
	var v value.Value
	set.Of(&v).Add(set.DefaultLimits, []byte("go"), []byte("db"), []byte("io"), []byte("os"), []byte("ui"))
	if got := len(v.Packed()); got != 10+8 {
		t.Errorf("they take %d bytes", got)
	}
}

func TestIdsTakeHalfTheirDigitsAndKeepTheirOrder(t *testing.T) {
	for _, c := range []struct {
		member    func(i int) string
		slotBytes int
	}{{settest.Shapes[1], 3}, {settest.Shapes[7], 16}, {settest.Shapes[11], 8}} {
		var v value.Value
		var want []string
		for i := range 100 {
			want = append(want, c.member(i))
			add(set.Of(&v), want[i])
		}
		if size := len(v.Packed()); size > 100*c.slotBytes+16 || !slices.Equal(members(set.Of(&v)), want) {
			t.Errorf("100 like %s take %d bytes, as %q", want[1], size, members(set.Of(&v)))
		}
		if add(set.Of(&v), "stray"); !slices.Equal(members(set.Of(&v)), append(want, "stray")) {
			t.Errorf("a stray left %q", members(set.Of(&v)))
		}
	}
	s := set.New()
	for i := range 50_000 {
		add(s, settest.Shapes[7](i))
	}
	if each := s.SizeBytes() / s.Len(); each > 25 {
		t.Errorf("a UUID takes %d bytes in a large set", each)
	}
}

func TestANewSetIsOneAllocationAndALookupIsNone(t *testing.T) {
	v := new(value.Value)
	one := testing.AllocsPerRun(10, func() { *v = value.Value{}; v.Resize(200) }) // the race detector makes it two
	for _, shape := range settest.Shapes[6:9] {
		var batch [][]byte
		large := set.New()
		for i := range 300 {
			batch = append(batch, []byte(shape(i*70)))
		}
		large.Add(set.DefaultLimits, batch...)
		if allocs := testing.AllocsPerRun(10, func() {
			*v = value.Value{}
			set.Of(v).Add(set.DefaultLimits, batch[:5]...)
			set.Of(v).Contains(batch[0])
			large.Contains(batch[0])
		}); allocs > one {
			t.Errorf("members like %s take %v allocations", batch[0], allocs)
		}
	}
}

func TestIdsGetRunsWhateverComesWithThem(t *testing.T) {
	id, uuid, tenant := settest.Shapes[1], settest.Shapes[7], settest.Shapes[6]
	const count = 20_000
	for name, member := range map[string]func(i int) string{
		"one in twenty among UUIDs": func(i int) string { return map[bool]func(int) string{true: id, false: uuid}[i%20 == 0](i) },
		"after UUIDs":               func(i int) string { return map[bool]func(int) string{true: uuid, false: id}[i < count/2](i) },
		"after many small groups":   func(i int) string { return map[bool]func(int) string{true: tenant, false: id}[i < 5000](i) },
	} {
		s, ids := set.New(), int64(0)
		for i := range count {
			if add(s, member(i)); strings.HasPrefix(member(i), "user:") {
				ids++
			}
			if i%500 == 20 {
				if err := s.Check(); err != nil || add(s, member(i-1)) || add(s, member(i/2)) {
					t.Fatalf("%s: a member was added twice, or %v", name, err)
				}
			}
		}
		if inRuns := fact(s, "members-in-runs").(int64); inRuns < ids {
			t.Errorf("%s: %d of %d ids are in runs", name, inRuns, ids)
		}
	}

	s := set.New()
	for i := range count {
		add(s, uuid(i))
	}
	if runs := fact(s, "runs"); runs != int64(0) {
		t.Errorf("UUIDs earned %v runs", runs)
	}
}

func TestAlgebraMatchesModel(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		a, inA := settest.Mixed(random)
		b, inB := settest.Mixed(random)
		both, either, onlyA := settest.Model{}, maps.Clone(inB), settest.Model{}
		for member := range inA {
			if either[member] = true; inB[member] {
				both[member] = true
			} else {
				onlyA[member] = true
			}
		}
		for _, limit := range []int64{1, 50, math.MaxInt64} {
			if got, want := set.CountShared(a, b, limit), min(limit, int64(len(both))); got != want {
				t.Fatalf("CountShared up to %d is %d, want %d", limit, got, want)
			}
		}
		results := []set.Set{set.Intersect(a, b), set.Union(a, b), set.Difference(a, b)}
		for i, want := range []settest.Model{both, either, onlyA} {
			stored := set.New()
			stored.Adopt(results[i], set.DefaultLimits)
			settest.Expect(t, stored, want)
			// Added in this order, members take the smallest class that suits them.
			sorted := slices.Sorted(maps.Keys(want))
			if len(sorted) <= 600 && stored.Encoding() != settest.SetOf(sorted...).Encoding() {
				t.Fatalf("%d members were stored as a %s", len(sorted), stored.Encoding())
			}
			for _, member := range sorted[:len(sorted)/10] {
				stored.Remove([]byte(member))
			}
		}
		settest.Expect(t, a, inA)
		settest.Expect(t, b, inB)
	}
}

func TestCloneIsReadWhileOriginalChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	s := set.New()
	var readers sync.WaitGroup
	for range 10 {
		for range 2000 {
			add(s, settest.AnyMember(random))
			s.Remove([]byte(settest.AnyMember(random)))
		}
		view, want := s.Plain(), members(s)
		readers.Go(func() {
			if !slices.Equal(members(view), want) || set.Union(view, view).Len() != int64(len(want)) {
				t.Error("a clone changed")
			}
		})
	}
	readers.Wait()
}

func TestSamplingIsUniform(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	lopsided := set.New()
	for i := range 300 { // a bitmap, two small runs and a table
		add(lopsided, fmt.Sprint(i))
		add(lopsided, settest.Shapes[1](i%20))
		add(lopsided, settest.Shapes[3](i%40))
		add(lopsided, settest.Shapes[8](i%30))
	}
	for name, s := range map[string]set.Set{
		"integers": settest.SetOf("1", "-7", "300", "42", "9"),
		"strings":  settest.SetOf("a", "", "bcd", "12", "efghij"),
		"large":    lopsided,
	} {
		size := int(s.Len())
		t.Run(name+"/one", func(t *testing.T) {
			counts := map[string]int{}
			for range 60_000 {
				counts[string(s.AppendRandom(nil, random))]++
			}
			settest.ExpectUniform(t, counts, size)
		})
		for _, count := range []int{3, size / 2} {
			t.Run(fmt.Sprint(name, "/", count), func(t *testing.T) {
				counts := map[string]int{}
				for range 60_000 / count {
					picked := map[string]bool{}
					s.Sample(int64(count), random, func(member []byte) bool {
						picked[string(member)] = true
						counts[string(member)]++
						return true
					})
					if len(picked) != count {
						t.Fatalf("%d distinct members were picked", len(picked))
					}
				}
				settest.ExpectUniform(t, counts, size)
			})
		}
	}
}

func TestWarmingChangesNothing(t *testing.T) {
	s := set.New()
	var batch [][]byte
	for i := range 30_000 {
		for _, shape := range []int{0, 3, 7} { // a bitmap, arrays and the table
			if batch = append(batch, []byte(settest.Shapes[shape](i))); i%3 == 0 {
				batch = append(batch, []byte(settest.Shapes[shape](i/2)))
			}
		}
	}
	if added := s.Add(set.DefaultLimits, batch...); added != 90_000 {
		t.Fatalf("%d members were added", added)
	}
	for i := 0; i < len(batch); i += 1000 {
		s.Remove(batch[i+i/1000%set.WarmCount])
		members := batch[i : i+set.WarmCount]
		held := s.ContainsEach(members)
		for j, member := range members {
			if got := held>>j&1 != 0; got != s.Contains(member) {
				t.Fatalf("ContainsEach says %v of %q", got, member)
			}
		}
	}
	for member := range s.Warming(batch) {
		s.Remove(member)
	}
	settest.Expect(t, s, nil)
}
