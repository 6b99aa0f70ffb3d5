package table

import (
	"slices"
	"sync"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A join looks up whole segments in another table.
type join struct {
	slots, others []slot
	probes        []probe
	pacer         pace.Pacer

	// firstWithTag leads from a tag to its first place in others. It is never
	// cleared: an entry left from before leads to some other tag.
	firstWithTag [1 << tagBits]uint16
}

// A probe is an entry that has met its own tag in the other table.
type probe struct {
	entry uint16 // its place in join.slots
	other uint16 // the first place with that tag
}

var joins = sync.Pool{New: func() any { return new(join) }}

func newJoin() *join { return joins.Get().(*join) }

func (j *join) close() {
	j.pacer = pace.Pacer{}
	joins.Put(j)
}

// sift returns the slots of s whose keys are in other, or those that are not.
// The result is good until the next call.
func (j *join) sift(s *segment, other *Table, present bool) []slot {
	j.pacer.Step(s.count)
	j.slots = s.occupied(j.slots)
	j.probes = slices.Grow(j.probes[:0], s.count)[:s.count]
	var found []probe
	switch cover := other.segmentAt(s.prefix); {
	case cover == nil || s.count == 0:
	case cover.depth == s.depth && cover.count < lopsided*s.count:
		found = j.findInTwin(s, cover)
	default:
		found = j.findAnywhere(s, other, cover)
	}
	slots, kept := j.slots, 0
	if present {
		for i, p := range found {
			slots[i] = slots[p.entry]
		}
		return slots[:len(found)]
	}
	for _, p := range found {
		slots[p.entry] = vacant
	}
	for _, of := range slots {
		slots[kept] = of
		kept += below(of, vacant)
	}
	return slots[:kept]
}

// findInTwin finds the entries of s in a segment of the same region. It compares
// tags with no hashing and no branch, and then the keys still in question.
func (j *join) findInTwin(s, twin *segment) []probe {
	j.others = append(twin.occupied(j.others), vacant)
	others, probes, n := j.others, j.probes, 0
	for i := len(others) - 2; i >= 0; i-- {
		j.firstWithTag[others[i]>>tagBits] = uint16(i)
	}
	for entry, of := range j.slots {
		i := min(int(j.firstWithTag[of>>tagBits]), len(others)-1)
		probes[n] = probe{uint16(entry), uint16(i)}
		n += below(others[i]^of, 1<<tagBits)
	}
	if n > s.count/lopsided {
		s.warm()
		twin.warm()
	}
	found := probes[:0]
	for _, p := range probes[:n] {
		of := j.slots[p.entry]
		if _, ok := twin.match(others, int(p.other), of&tagMask, keyOf(s.from(address(of)))); ok {
			found = append(found, p)
		}
	}
	return found
}

// findAnywhere finds the entries of s in a table that is divided differently;
// cover is its segment at the start of s. It goes in batches, a step at a time,
// so that the cache misses of a step overlap.
func (j *join) findAnywhere(s *segment, other *Table, cover *segment) []probe {
	var batch [32]lookup
	s.warm()
	found := j.probes[:0]
	for start := 0; start < len(j.slots); start += len(batch) {
		slots := j.slots[start:min(start+len(batch), len(j.slots))]
		for i, of := range slots {
			key, seg, hash := keyOf(s.from(address(of))), cover, s.position(of)
			if cover.depth > s.depth { // the tag has too few bits
				hash = hashOf(key)
				seg = other.segmentAt(hash)
			}
			batch[i] = lookup{key: key, seg: seg, tag: seg.tag(hash)}
		}
		approach(batch[:len(slots)])
		for i := range slots {
			l := &batch[i]
			if _, ok := l.seg.match(l.seg.slots, l.slot, l.tag, l.key); ok {
				found = append(found, probe{entry: uint16(start + i)})
			}
		}
	}
	return found
}

// A lookup is a search for a key, under way.
type lookup struct {
	key  []byte
	seg  *segment
	tag  slot
	slot int
}

// approach finds the first slot to try for each lookup, and brings its record
// into the cache. The result only keeps the reads from being optimised away.
//
//go:noinline
func approach(batch []lookup) (sum byte) {
	for i := range batch {
		l := &batch[i]
		sum += byte(l.seg.slots[l.seg.home(l.tag)])
	}
	for i := range batch {
		l := &batch[i]
		l.slot = l.seg.seek(l.tag)
	}
	for i := range batch {
		l := &batch[i]
		if of := l.seg.slots[l.slot]; of&tagMask == l.tag && of != vacant {
			sum += l.seg.from(address(of))[0]
		}
	}
	return sum
}

// Prefetch brings what lookups of keys will read into the processor's cache. Its
// cache misses overlap, where those of one lookup after another would not.
func (t *Table) Prefetch(keys [][]byte) {
	if t.Len() == 0 {
		return
	}
	var batch [32]lookup
	for len(keys) > 0 {
		n := min(len(keys), len(batch))
		for i, key := range keys[:n] {
			hash := hashOf(key)
			seg := t.segmentAt(hash)
			batch[i].seg, batch[i].tag = seg, seg.tag(hash)
		}
		approach(batch[:n])
		keys = keys[n:]
	}
}
