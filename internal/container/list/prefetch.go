package list

import (
	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

// An Element is the two parts of one, borrowed until the list next changes. Rest is
// nil if it is not known.
type Element struct{ Prefix, Rest []byte }

// Prefetch loads at most so much of a chunk's entries, and of its data.
const prefetchedEntryBytes, prefetchedDataBytes = 512, 2 << 10

// Prefetch starts to load about n elements from each index on, so that several reads
// of a long list wait for memory together. An index may be negative or out of range.
// Unless found is nil, it gets the element at each index that a plain inner chunk has as text.
func (l List) Prefetch(indexes []int64, n int64, found []Element) {
	g := l.large()
	if g == nil {
		return
	}
	searches, owners := make([]tree.Search[struct{}, chunk], 0, 16), make([]int, 0, 16)
	head := int64(g.ends[Left].count())
	for i, index := range indexes {
		if index < 0 {
			index += g.count
		}
		if index >= head && index-head < g.middle.Len() {
			searches, owners = append(searches, g.middle.SearchAt(index-head)), append(owners, i)
		}
	}
	tree.AtAll(searches)
	for i := range searches {
		if c := searches[i].Leaf; c.plain() {
			cpu.PrefetchAt(&c.data[0])
			cpu.Prefetch(c.data[c.entriesAt:][:min(c.entriesBytes, prefetchedEntryBytes)])
		}
	}
	for i := range searches {
		if s := &searches[i]; s.Leaf.plain() {
			b := block(s.Leaf.data)
			size, _ := b.entry(int(s.Rank))
			data := b.data()[b.offset(int(s.Rank)):]
			if found != nil && b.stride() != slotted {
				found[owners[i]] = Element{b.prefix(), data[:size]}
			}
			wanted := size * int(min(max(n, 1), prefetchedDataBytes))
			cpu.Prefetch(data[:min(wanted, prefetchedDataBytes, len(data))])
		}
	}
}

// plain reports that the chunk is neither compressed nor one huge element.
func (c *chunk) plain() bool { return !c.compressed && len(c.data) <= maxBlockBytes }
