package table

import (
	"bytes"
	"slices"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const (
	// directEntries is the size up to which a table fits the processor's cache,
	// so that a Loader does best to add to it directly.
	directEntries = 1 << 13
	pileBits      = 8

	// repeatsDepth is a depth at which only a repeated key can overfill a segment.
	repeatsDepth = 32
)

// A Loader builds a table faster than Put does. It piles records up by the top
// of their hash, and then builds each segment once, from a pile that fits the
// cache. Its memory follows the bytes added. The zero Loader is ready.
type Loader struct {
	direct Table
	piles  *[1 << pileBits]pile
}

type pile struct {
	page []byte
	full [][]byte
	long []item
}

// Add copies in an entry. If a key comes twice, one of its values is kept.
func (l *Loader) Add(key, value []byte) {
	if l.piles != nil {
		l.pileUp(key, value)
		return
	}
	if l.direct.Put(key, value); l.direct.Len() == directEntries {
		l.piles = new([1 << pileBits]pile)
		for key, value := range l.direct.Drain {
			l.pileUp(key, value)
		}
	}
}

func (l *Loader) pileUp(key, value []byte) {
	hash, size := hashOf(key), recordBytes(key, value)
	p := &l.piles[hash>>(64-pileBits)]
	if size > maxShortBytes {
		record := slices.Grow([]byte(nil), size)[:size]
		putRecord(record, key, value)
		p.long = append(p.long, item{hash, record})
		return
	}
	if len(p.page)+size > cap(p.page) {
		p.full = append(p.full, p.page)
		p.page = make([]byte, 0, pageBytes)
	}
	start := len(p.page)
	p.page = p.page[:start+size]
	putRecord(p.page[start:], key, value)
}

// Table returns what was added, and leaves the Loader empty.
func (l *Loader) Table() *Table {
	t, piles := l.direct, l.piles
	*l = Loader{}
	if piles == nil {
		return &t
	}
	b := builder{table: &t, loading: true, pacer: new(pace.Pacer)}
	for i := range piles {
		p, start := &piles[i], len(b.items)
		b.items = append(b.items, p.long...)
		for _, page := range append(p.full, p.page) {
			for len(page) > 0 {
				key, _, size := parseRecord(page)
				b.items = append(b.items, item{hashOf(key), page[:size]})
				page = page[size:]
			}
		}
		*p = pile{}
		b.endRegion(region{uint64(i) << (64 - pileBits), pileBits}, start)
	}
	return &t
}

// dropRepeats keeps one item for each key. It suits items with few distinct keys.
func dropRepeats(items []item) []item {
	kept := items[:0]
	for _, it := range items {
		if !slices.ContainsFunc(kept, func(k item) bool { return bytes.Equal(keyOf(k.record), keyOf(it.record)) }) {
			kept = append(kept, it)
		}
	}
	return kept
}
