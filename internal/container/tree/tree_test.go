package tree

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

// A test leaf points to its own count, so a write to a shared leaf shows.
type (
	testTree = Tree[float64, *int64]
	testItem = Item[float64, *int64]
)

type entry struct {
	key   float64
	count int64
}

func (e entry) item() testItem {
	return testItem{Key: e.key, Leaf: &e.count, Count: e.count, Bytes: 3 * e.count}
}

type modelled struct {
	tree    testTree
	entries []entry
}

func (m *modelled) cursor(index int) Cursor[float64, *int64] {
	return SearchOrdered(&m.tree, m.entries[index].key)
}

// keyBefore returns a key that sorts just before entry i.
func (m *modelled) keyBefore(i int) float64 {
	switch {
	case len(m.entries) == 0:
		return 0
	case i == 0:
		return m.entries[0].key - 1
	case i == len(m.entries):
		return m.entries[i-1].key + 1
	}
	return (m.entries[i-1].key + m.entries[i].key) / 2
}

func (m *modelled) change(rng *rand.Rand) {
	n, count := len(m.entries), rng.Int64N(5)
	i, choice := rng.IntN(max(n, 1)), rng.IntN(200)
	add := func(at int, insert func(testItem)) {
		e := entry{m.keyBefore(at), count}
		insert(e.item())
		m.entries = slices.Insert(m.entries, at, e)
	}
	if n == 0 || choice < 30 {
		add(n, m.tree.Append)
		return
	}
	switch c := m.cursor(i); {
	case choice < 60:
		add(0, m.tree.Prepend)
	case choice < 90:
		add(i, c.InsertBefore)
	case choice < 120:
		add(i+1, c.InsertAfter)
	case choice < 140:
		leaf, shared := c.Edit()
		if shared {
			*leaf = new(int64)
		}
		**leaf, m.entries[i].count = count, count
		c.Resize(count, 3*count)
	case choice < 150:
		m.entries[i] = entry{m.keyBefore(i), count}
		c.Replace(m.entries[i].item())
	case choice < 199:
		c.Remove()
		m.entries = slices.Delete(m.entries, i, i+1)
	default:
		i *= rng.IntN(2)
		j := i + rng.IntN(n-i+1)
		m.tree.Cut(int64(i), int64(j))
		m.entries = slices.Delete(m.entries, i, j)
	}
}

func (m *modelled) verify() error {
	var got []entry
	err := m.tree.Check(func(item testItem) error {
		if got = append(got, entry{item.Key, item.Count}); *item.Leaf != item.Count || item.Bytes != 3*item.Count {
			return fmt.Errorf("item %+v holds %d", item, *item.Leaf)
		}
		return nil
	})
	if err != nil || !slices.Equal(got, m.entries) {
		return fmt.Errorf("got %v, want %v: %w", got, m.entries, err)
	}
	rank, back := m.tree.Len(), m.tree.Last()
	for i, e := range slices.Backward(m.entries) {
		rank -= e.count
		if back.Key() != e.key || back.Rank() != rank || back.Index() != int64(i) {
			return fmt.Errorf("walking back, leaf %d is wrong", i)
		}
		_, found := FindOrdered(&m.tree, e.key)
		_, searched := m.tree.Find(func(keys []float64) int { return countAtMost(keys, e.key) })
		byKey := []Search[float64, *int64]{m.tree.SearchFor(e.key)}
		if FindAll(byKey); found != back.Leaf() || searched != found || byKey[0].Leaf != found {
			return fmt.Errorf("leaf %d is not found by key", i)
		}
		for want := range e.count {
			leaf, offset := m.tree.At(rank + want)
			if c, sought := m.tree.SeekRank(rank + want); leaf != found || c.Leaf() != found || offset != want || sought != want {
				return fmt.Errorf("rank %d is not in leaf %d", rank+want, i)
			}
			byRank := []Search[float64, *int64]{m.tree.SearchAt(0), m.tree.SearchAt(rank + want)}
			if AtAll(byRank); byRank[1].Leaf != found || byRank[1].Rank != want {
				return fmt.Errorf("in a batch, rank %d is not in leaf %d", rank+want, i)
			}
		}
		back.Prev()
	}
	if past, _ := m.tree.SeekRank(m.tree.Len()); back.Valid() || past.Valid() || rank != 0 {
		return fmt.Errorf("the tree is longer than %d leaves", len(m.entries))
	}
	return nil
}

func TestAgainstModel(t *testing.T) {
	defer func(usual int) { fanout = usual }(fanout)
	for seed := range uint64(12) {
		fanout = []int{5, 7, 63}[seed%3]
		rng := rand.New(rand.NewPCG(seed, 0))
		all := []*modelled{{}, {}, {}}
		for step := range 4000 {
			m := all[rng.IntN(len(all))]
			if m.change(rng); rng.IntN(100) == 0 {
				all[rng.IntN(len(all))] = &modelled{m.tree.Clone(), slices.Clone(m.entries)}
			}
			if step%20 == 0 {
				if err := m.verify(); err != nil {
					t.Fatalf("seed %d, step %d: %v", seed, step, err)
				}
			}
		}
	}
}

func build(leaves int) *modelled {
	m := &modelled{}
	for i := range leaves {
		m.entries = append(m.entries, entry{float64(i), 2})
		m.tree.Append(m.entries[i].item())
	}
	return m
}

func TestDrainingACloneWhileTheOriginalChanges(t *testing.T) {
	m := build(5000)
	clone, want := m.tree.Clone(), slices.Clone(m.entries)
	var got []entry
	var reader sync.WaitGroup
	reader.Go(func() {
		for item := range clone.Drain() {
			got = append(got, entry{item.Key, *item.Leaf})
		}
	})
	rng := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		m.change(rng)
	}
	reader.Wait()
	if !slices.Equal(got, want) || clone.SizeBytes() != 0 {
		t.Errorf("drained %d leaves of %d, leaving %d bytes", len(got), len(want), clone.SizeBytes())
	}
	if err := m.verify(); err != nil {
		t.Error(err)
	}
}

func TestHeightFollowsSize(t *testing.T) {
	m := build(fanout * fanout)
	if m.tree.Height() != 2 {
		t.Errorf("appending made %d levels, want 2 full ones", m.tree.Height())
	}
	for i := range int64(fanout / 3) {
		m.tree.Cut(i+1, i+int64(3*fanout))
	}
	if m.tree.Height() != 1 {
		t.Errorf("%d leaves are left under %d levels", m.tree.Leaves(), m.tree.Height())
	}
}

func TestCursorsAllocateNothing(t *testing.T) {
	m := build(5000)
	if allocs := testing.AllocsPerRun(10, func() {
		c := SearchOrdered(&m.tree, 77)
		c.Next()
		c.Edit()
		c.Resize(2, 6)
	}); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}
