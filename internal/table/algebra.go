package table

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/pace"
)

// lopsided is the ratio of sizes from which editing a clone of the larger table
// beats building the result afresh.
const lopsided = 8

// Intersect returns the entries whose keys are in both tables, with the values
// of either. It takes time in proportion to the smaller.
func Intersect(a, b *Table) *Table {
	if a.Len() > b.Len() {
		a, b = b, a
	}
	return filter(a, b, true)
}

// IntersectCount returns how many keys are in both tables, but at most limit if
// that is positive.
func IntersectCount(a, b *Table, limit int64) int64 {
	if a.Len() > b.Len() {
		a, b = b, a
	}
	var (
		j     join
		count int64
	)
	for s := range a.segments {
		if count += int64(len(j.sift(s, b, true))); limit > 0 && count >= limit {
			return limit
		}
	}
	return count
}

// Difference returns the entries of a whose keys are not in b. It may Clone a.
func Difference(a, b *Table) *Table {
	if b.Len() > a.Len()/lopsided {
		return filter(a, b, false)
	}
	var pacer pace.Pacer
	result := a.Clone()
	for key := range b.All {
		result.Delete(key)
		pacer.Step(editSteps)
	}
	return result
}

// editSteps is the work of a write, which may copy or rebuild a segment.
const editSteps = 32

// Union returns the entries of both tables; a key that is in both has the value
// of either. It Clones the larger, and takes time in proportion to the smaller.
func Union(a, b *Table) *Table {
	if a.Len() < b.Len() {
		a, b = b, a
	}
	result := a.Clone()
	if a.Len() == 0 {
		return result
	}
	var j join
	for s := range b.segments {
		for _, of := range j.sift(s, a, false) {
			key, value := s.entry(of)
			hash := hashOf(key)
			result.insert(result.segmentAt(hash), hash, key, value)
			j.pacer.Step(editSteps)
		}
	}
	return result
}

// filter returns the entries of a that are in b, or those that are not.
func filter(a, b *Table, present bool) *Table {
	result := new(Table)
	out := newBuilder(result)
	defer out.close()
	var j join
	for s := range a.segments {
		start := len(out.items)
		for _, of := range j.sift(s, b, present) {
			out.items = append(out.items, s.item(of))
		}
		out.endRegion(s.region, start)
	}
	if result.Len() == 0 {
		*result = Table{}
	}
	return result
}

// A join looks up whole segments in another table.
type join struct {
	slots  []slot
	probes []probe
	pacer  pace.Pacer
}

// A probe is an entry that has met its own tag in the other table.
type probe struct {
	seg   *segment
	entry int32 // in join.slots
	slot  int32 // in seg
}

// sift returns the slots of s whose keys are in other, or those that are not.
// The result is good until the next call.
//
// It compares all the tags and then the keys that are still in question. Neither
// pass waits for one entry before it starts on the next, so cache misses overlap.
func (j *join) sift(s *segment, other *Table, present bool) []slot {
	j.pacer.Step(s.count)
	j.slots = s.occupied(j.slots)
	slots, kept, next := j.slots, 0, 0
	s.warm()
	for _, p := range j.matchTags(s, other) {
		of := slots[p.entry]
		if _, found := p.seg.match(int(p.slot), p.seg.slots[p.slot]&tagMask, keyOf(s.from(address(of)))); !found {
			continue
		}
		if present {
			slots[kept] = of
			kept++
		} else {
			kept += copy(slots[kept:], slots[next:p.entry])
			next = int(p.entry) + 1
		}
	}
	if !present {
		kept += copy(slots[kept:], slots[next:])
	}
	return slots[:kept]
}

// matchTags returns a probe for each of j.slots whose tag occurs in other. It
// hashes a key again only where other is divided more finely than s.
func (j *join) matchTags(s *segment, other *Table) []probe {
	cover := other.segmentAt(s.prefix)
	if cover == nil {
		return nil
	}
	j.probes = slices.Grow(j.probes[:0], len(j.slots))
	probes, n := j.probes[:len(j.slots)], 0
	finer := cover.depth > s.depth
	if cover.depth == s.depth && cover.count < lopsided*s.count {
		cover.warm()
	}
	for entry, of := range j.slots {
		seg, hash := cover, s.position(of)
		if finer {
			hash = hashOf(keyOf(s.from(address(of))))
			seg = other.segmentAt(hash)
		}
		tag := seg.tag(hash)
		i := seg.seek(tag)
		probes[n] = probe{seg, int32(entry), int32(i)}
		n += below(seg.slots[i]^tag, 1<<tagBits)
	}
	return probes[:n]
}
