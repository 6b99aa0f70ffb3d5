package table

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"testing"
)

type model map[string]string

func setMaxEntries(t *testing.T, n int) {
	old := maxEntries
	maxEntries = n
	t.Cleanup(func() { maxEntries = old })
}

func token(i int) []byte { return fmt.Appendf(nil, "%024d", i) }

func tokens(from, to int) *Table {
	var t Table
	for i := from; i < to; i++ {
		t.Add(token(i))
	}
	return &t
}

func randomKey(rng *rand.Rand, keys int) []byte {
	n := rng.IntN(keys)
	if n%50 == 1 {
		return fmt.Appendf(nil, "%0*d", 60+n%400, n)
	}
	return bytes.TrimLeft(strconv.AppendInt(nil, int64(n), 10), "0")
}

func randomValue(rng *rand.Rand) []byte {
	lengths := [...]int{0, 0, 3, 3, 3, 8, 127, 128, 240, 300, 3000}
	return bytes.Repeat([]byte{byte(rng.Uint32())}, lengths[rng.IntN(len(lengths))])
}

func verify(t *testing.T, table *Table, want model) {
	t.Helper()
	if err := table.Check(); err != nil {
		t.Fatal(err)
	}
	got, rank := model{}, int64(0)
	for key, value := range table.All {
		got[string(key)] = string(value)
		if rank%7 == 0 {
			if at, _ := table.At(rank); !bytes.Equal(at, key) {
				t.Fatalf("At(%d) = %q, want %q", rank, at, key)
			}
		}
		rank++
	}
	if table.Len() != int64(len(want)) || rank != table.Len() || !maps.Equal(got, want) {
		t.Fatalf("table counts %d entries and yields %d; they differ from the model's %d", table.Len(), rank, len(want))
	}
}

func mutate(t *testing.T, rng *rand.Rand, table *Table, m model, keys, addPercent int) {
	key := randomKey(rng, keys)
	old, had := m[string(key)]
	if got, found := table.Get(key); found != had || string(got) != old || table.Contains(key) != had {
		t.Fatalf("Get(%q) = %q, %v; want %q, %v", key, got, found, old, had)
	}
	var right bool
	switch roll := rng.IntN(100); {
	case roll >= addPercent:
		value, found := table.Take(key)
		right = found == had && string(value) == old
		delete(m, string(key))
	case roll%4 == 0:
		right = table.Add(key) != had
		m[string(key)] = old
	default:
		value := randomValue(rng)
		right = table.Put(key, value) != had
		m[string(key)] = string(value)
	}
	if !right {
		t.Fatalf("wrong result from a write to %q", key)
	}
}

func TestTablesAndTheirClonesFollowAMap(t *testing.T) {
	for _, limit := range []int{5, 40, maxEntries} {
		setMaxEntries(t, limit)
		rng := rand.New(rand.NewPCG(1, uint64(limit)))
		tables, models := []*Table{{}, {}, {}}, []model{{}, {}, {}}
		for round := range 40 {
			i, j := rng.IntN(3), rng.IntN(3)
			for range 5000 {
				mutate(t, rng, tables[i], models[i], 3000, []int{95, 50, 0, 0}[round/3%4])
			}
			for k := range tables {
				verify(t, tables[k], models[k])
			}
			tables[j], models[j] = tables[i].Clone(), maps.Clone(models[i])
		}
	}
}

func TestCloneIsReadWhileTheOriginalIsWritten(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	var (
		table   Table
		readers sync.WaitGroup
	)
	m := model{}
	for range 10 {
		clone, want := table.Clone(), maps.Clone(m)
		readers.Go(func() {
			got := model{}
			for key, value := range clone.Drain {
				got[string(key)] = string(value)
			}
			if !maps.Equal(got, want) || clone.Len() != 0 {
				t.Error("the clone changed, or was not drained")
			}
		})
		for range 3000 {
			mutate(t, rng, &table, m, 5000, 70)
		}
	}
	readers.Wait()
}

func TestScanSurvivesGrowthAndShrinking(t *testing.T) {
	setMaxEntries(t, 16)
	rng := rand.New(rand.NewPCG(3, 3))
	table, extra := tokens(0, 300), 0
	seen := map[string]bool{}
	for cursor := uint64(0); ; {
		visited := 0
		next := table.Scan(cursor, 5, func(key, _ []byte) { seen[string(key)] = true; visited++ })
		if next == 0 {
			break
		}
		if next <= cursor || next >= 1<<CursorBits || visited > 10 {
			t.Fatalf("cursor went from %d to %d over %d entries", cursor, next, visited)
		}
		cursor = next
		target := rng.IntN(2) * rng.IntN(2000)
		for ; extra < target; extra++ {
			table.Add(token(1000 + extra))
		}
		for ; extra > target; extra-- {
			table.Delete(token(999 + extra))
		}
	}
	for i := range 300 {
		if !seen[string(token(i))] {
			t.Fatalf("the scan missed %s", token(i))
		}
	}
}

func TestKeysInHashOrder(t *testing.T) {
	source := tokens(0, 30_000)
	var forward, backward Table
	var keys [][]byte
	for key := range source.All {
		forward.Add(key)
		keys = append(keys, key)
	}
	for i := range keys {
		backward.Add(keys[len(keys)-1-i])
	}
	for _, key := range keys[:29_990] {
		source.Delete(key)
	}
	for table, want := range map[*Table]int64{&forward: 30_000, &backward: 30_000, source: 10} {
		if err := table.Check(); err != nil || table.Len() != want || table.SizeBytes() > 40*want+8000 {
			t.Errorf("%d of %d entries in %d bytes: %v", table.Len(), want, table.SizeBytes(), err)
		}
	}
}

func TestRandomIsUniform(t *testing.T) {
	setMaxEntries(t, 16)
	const size, draws = 200, 200_000
	table, hits := tokens(0, size), map[string]float64{}
	for range draws {
		key, _ := table.Random()
		hits[string(key)]++
	}
	chiSquare := 0.0
	for i := range size {
		chiSquare += math.Pow(hits[string(token(i))]-draws/size, 2) / (draws / size)
	}
	if chiSquare > 2*size { // ten standard deviations
		t.Errorf("chi-square is %.0f for %d degrees of freedom", chiSquare, size-1)
	}
}

func TestMemoryFollowsTheEntries(t *testing.T) {
	var table Table
	within := func(phase string, limit float64) {
		if each := float64(table.SizeBytes()) / float64(table.Len()); each > limit {
			t.Fatalf("%s: %.1f bytes for each of %d members", phase, each, table.Len())
		}
	}
	const size = 70_000
	for i := range size {
		if table.Add(token(i)); i > 30_000 {
			within("growing", 33)
		}
	}
	for i := range 2 * size {
		table.Delete(token(i))
		table.Add(token(size + i))
		within("churning", 37)
	}
	for i := 2 * size; i < 3*size; i++ {
		if table.Delete(token(i)); table.Len() > 1000 {
			within("shrinking", 46)
		}
	}
	if table.SizeBytes() != 0 {
		t.Errorf("an empty table takes %d bytes", table.SizeBytes())
	}
}

func TestWritesAfterACloneCopyLittle(t *testing.T) {
	const size = 100_000
	table, key := series(0, size), new([24]byte)
	table.Clone()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range size / 100 { // enough to reach every segment
		table.Delete(numbered(key, i))
		table.Add(numbered(key, size+i))
	}
	runtime.ReadMemStats(&after)
	if copied := int64(after.TotalAlloc - before.TotalAlloc); copied > table.SizeBytes()*2/5 {
		t.Errorf("the writes allocated %d bytes beside a table of %d", copied, table.SizeBytes())
	}
}

func TestHugeNeighbourIsNeverCopied(t *testing.T) {
	var table Table
	table.Put([]byte("huge"), make([]byte, 1<<20))
	before, _ := table.Get([]byte("huge"))
	for i := range 10_000 {
		if table.Add(token(i)); i%1000 == 0 {
			table.Clone()
		}
	}
	if after, _ := table.Get([]byte("huge")); &after[0] != &before[0] {
		t.Error("the value moved")
	}
}

func TestLoader(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, limit := range []int{maxEntries, 20} {
		setMaxEntries(t, limit)
		for _, size := range []int{0, 100, 30_000} {
			var loader Loader
			want := model{}
			for i := range size {
				key := randomKey(rng, 2*size)
				if i%10 == 0 {
					key = []byte("the same again")
				}
				value := key[:len(key)/2]
				loader.Add(key, value)
				want[string(key)] = string(value)
			}
			verify(t, loader.Table(), want)
		}
	}
}

func TestAlgebraFollowsMaps(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	random := func(size int) (*Table, model) {
		table, m := new(Table), model{}
		for range size {
			key := randomKey(rng, 8000)
			table.Add(key)
			m[string(key)] = ""
		}
		return table, m
	}
	sizes := []int{0, 3, 400, 2500, 6000}
	for _, limit := range []int{maxEntries, 12} {
		setMaxEntries(t, limit)
		for i := range len(sizes) * len(sizes) {
			a, inA := random(sizes[i/len(sizes)])
			b, inB := random(sizes[i%len(sizes)])
			both, onlyA, either := model{}, model{}, maps.Clone(inB)
			for key := range inA {
				if _, ok := inB[key]; ok {
					both[key] = ""
				} else {
					onlyA[key], either[key] = "", ""
				}
			}
			verify(t, Intersect(a, b), both)
			verify(t, Difference(a, b), onlyA)
			verify(t, Union(a, b), either)
			verify(t, a, inA)
			verify(t, b, inB)
			if all, few := IntersectCount(a, b, 0), IntersectCount(a, b, 7); all != int64(len(both)) || few != min(all, 7) {
				t.Fatalf("counted %d, and %d with a limit of 7; want %d", all, few, len(both))
			}
		}
	}
}
