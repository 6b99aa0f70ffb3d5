package table

import (
	"slices"
	"sync"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A builder makes segments out of items. Splits, merges, compaction, joins and
// bulk loads all go through it.
type builder struct {
	table   *Table
	items   []item
	waiting []batch // lower halves that may yet be merged with their buddies
	slots   []slot  // scratch
	used    int     // how many items have been written to
	loading bool    // hashes are exact, and keys may repeat
	pacer   *pace.Pacer
}

// A batch is the items of one region: those from start up to the next batch.
type batch struct {
	region
	start  int
	weight int
}

var builders = sync.Pool{New: func() any { return new(builder) }}

func newBuilder(t *Table) *builder {
	b := builders.Get().(*builder)
	b.table = t
	return b
}

func (b *builder) close() {
	clear(b.items[:max(b.used, len(b.items))])
	*b = builder{items: b.items[:0], waiting: b.waiting[:0], slots: b.slots}
	builders.Put(b)
}

// rebuild replaces the old segments, which make up r, with as few as will do.
func (t *Table) rebuild(r region, old ...*segment) {
	b := newBuilder(t)
	defer b.close()
	for _, s := range old {
		t.heapBytes -= s.sizeBytes()
		b.gatherAll(s)
	}
	b.build(r, b.items, false)
}

func (b *builder) gatherAll(s *segment) {
	s.warm()
	b.slots = s.occupied(b.slots)
	b.gather(s, b.slots)
}

// gather adds the items in the given slots of s.
func (b *builder) gather(s *segment, slots []slot) {
	start := len(b.items)
	b.items = slices.Grow(b.items, len(slots))[:start+len(slots)]
	items := b.items[start:]
	for i, of := range slots {
		items[i].hash = s.position(of)
		record := s.from(address(of))
		if head := int(record[0]); head&0x81 == 0 { // a short key and no value
			items[i].record = record[:1+head>>1]
		} else {
			items[i] = s.item(of)
		}
	}
}

// endRegion says that the items from start on are all that r holds. Regions
// must come in hash order and tile the hash space.
func (b *builder) endRegion(r region, start int) {
	last := batch{r, start, weigh(b.items[start:])}
	for n := len(b.waiting); n > 0; n-- {
		low := b.waiting[n-1]
		if low.depth != last.depth || !fits(len(b.items)-low.start, low.weight+last.weight) {
			break
		}
		last = batch{low.parent(), low.start, low.weight + last.weight}
		b.waiting = b.waiting[:n-1]
	}
	b.waiting = append(b.waiting, last)
	if last.depth > 0 && last.prefix < last.buddy() && fits(len(b.items)-last.start, last.weight) {
		return
	}
	end := len(b.items)
	for i := len(b.waiting) - 1; i >= 0; i-- {
		b.build(b.waiting[i].region, b.items[b.waiting[i].start:end], b.loading)
		end = b.waiting[i].start
	}
	b.used = max(b.used, len(b.items))
	b.items, b.waiting = b.items[:0], b.waiting[:0]
}

func weigh(items []item) (total int) {
	for i := range items {
		total += weight(len(items[i].record))
	}
	return total
}

// build places the segments that hold items, halving r until they fit.
func (b *builder) build(r region, items []item, exactHashes bool) {
	if b.pacer != nil {
		b.pacer.Step(len(items))
	}
	if len(items) < maxEntries {
		if liveBytes := weigh(items); fits(len(items), liveBytes) {
			b.fill(r, items, liveBytes)
			return
		}
	}
	if !exactHashes {
		for i := range items {
			items[i].hash = items[i].exactHash()
		}
	}
	if b.loading && r.depth == repeatsDepth {
		items = dropRepeats(items)
	}
	low, high := r.halves()
	n := 0
	for i, it := range items {
		items[i], items[n] = items[n], it
		n += int(^it.hash << r.depth >> 63)
	}
	b.build(low, items[:n], true)
	b.build(high, items[n:], true)
}

// fill places one segment that holds items.
func (b *builder) fill(r region, items []item, liveBytes int) {
	s := b.table.newSegment(r, len(items))
	s.pages = make([][]byte, 0, liveBytes/pageBytes+2)
	if liveBytes > pageBytes && len(items[0].record) <= maxShortBytes {
		s.extend(pageBytes)
	}
	// While tags ascend, which they do in all but splits and loads, each entry
	// goes after the one before with no search.
	ascending, next, lastTag := true, 0, slot(0)
	for _, it := range items {
		tag := s.tag(it.hash)
		if b.loading {
			if _, repeat := s.match(s.slots, s.seek(tag), tag, keyOf(it.record)); repeat {
				continue
			}
		}
		of := tag | slot(s.store(it))
		next = max(next, s.home(tag))
		if ascending = ascending && tag >= lastTag && next < len(s.slots)-1; !ascending {
			s.insert(of)
			continue
		}
		s.slots[next] = of
		s.count++
		next, lastTag = next+1, tag
	}
	b.table.heapBytes += s.sizeBytes()
	b.table.place(s)
}
