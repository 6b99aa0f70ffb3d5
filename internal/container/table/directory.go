package table

import "iter"

const (
	levelBits      = 4
	fanout         = 1 << levelBits
	directoryBytes = 416
)

// A region is the part of hash space whose first depth bits are those of prefix.
// The other bits of prefix are zero.
type region struct {
	prefix uint64
	depth  uint
}

// everywhere is the whole hash space.
var everywhere region

// lastBit is the bit that tells a region from its buddy.
func (r region) lastBit() uint64 { return 1 << (64 - r.depth) }

// buddy returns the prefix of the other half of r's parent.
func (r region) buddy() uint64 { return r.prefix ^ r.lastBit() }

// end returns the first hash after r, which is 0 after the last region.
func (r region) end() uint64 { return r.prefix + r.lastBit() }

func (r region) parent() region { return region{r.prefix &^ r.lastBit(), r.depth - 1} }

func (r region) halves() (low, high region) {
	low = region{r.prefix, r.depth + 1}
	return low, region{low.buddy(), low.depth}
}

// A link leads to a directory or to a segment. A segment whose depth falls
// between two levels takes several adjacent links, and the first has its count.
type link struct {
	dir   *directory
	seg   *segment
	count int64
}

// A directory divides its region by the next levelBits of the hash.
type directory struct {
	links [fanout]link
	owner uint64
}

// segmentAt returns the segment that covers hash, or nil if t is empty.
func (t *Table) segmentAt(hash uint64) *segment {
	l := &t.root
	for l.dir != nil {
		l = &l.dir.links[hash>>(64-levelBits)]
		hash <<= levelBits
	}
	return l.seg
}

// segmentsIn yields, in hash order, the segments that make up r.
func (t *Table) segmentsIn(r region) iter.Seq[*segment] {
	return func(yield func(*segment) bool) {
		for s := t.segmentAt(r.prefix); s != nil && yield(s) && s.end() != r.end(); {
			s = t.segmentAt(s.end())
		}
	}
}

// segmentByRank returns the segment that holds the entry of the given rank, and
// the entry's rank within it.
func (t *Table) segmentByRank(rank int64) (*segment, int) {
	l := &t.root
	for l.dir != nil {
		links, i := &l.dir.links, 0
		for ; rank >= links[i].count; i++ {
			rank -= links[i].count
		}
		l = &links[i]
	}
	return l.seg, int(rank)
}

// recount adds delta to the counts above s, which t owns.
func (t *Table) recount(s *segment, delta int64) {
	l := &t.root
	for path := s.prefix; l.dir != nil; path <<= levelBits {
		l.count += delta
		l = &l.dir.links[path>>(64-levelBits)]
	}
	l.count += delta
}

// place makes s the segment of its region. A caller that divides a region must
// place every part of it.
func (t *Table) place(s *segment) { t.placeUnder(&t.root, 0, s) }

func (t *Table) placeUnder(l *link, depth uint, s *segment) {
	if depth >= s.depth {
		if l.dir != nil {
			t.heapBytes -= directoryBytes
		}
		*l = link{seg: s, count: int64(s.count)}
		return
	}
	switch {
	case l.dir == nil:
		*l = link{dir: &directory{owner: t.owner}}
		t.heapBytes += directoryBytes
	case l.dir.owner != t.owner:
		l.dir = &directory{links: l.dir.links, owner: t.owner}
	}
	links, first := &l.dir.links, int(s.prefix<<depth>>(64-levelBits))
	t.placeUnder(&links[first], depth+levelBits, s)
	for i := 1; i < fanout>>(s.depth-depth); i++ {
		links[first+i] = link{seg: s}
	}
	l.count = 0
	for i := range links {
		l.count += links[i].count
	}
}
