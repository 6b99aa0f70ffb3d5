package table

import (
	"github.com/sheafdb/sheaf/internal/sys/pace"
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
	j, count := newJoin(), int64(0)
	defer j.close()
	for s := range a.segmentsIn(everywhere) {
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
// of either. It may Clone the larger.
func Union(a, b *Table) *Table {
	if a.Len() < b.Len() {
		a, b = b, a
	}
	if b.Len() <= a.Len()/lopsided {
		var pacer pace.Pacer
		result := a.Clone()
		for key, value := range b.All {
			if !a.Contains(key) {
				result.Put(key, value)
			}
			pacer.Step(editSteps)
		}
		return result
	}
	result := new(Table)
	out, j := newBuilder(result), newJoin()
	defer out.close()
	defer j.close()
	out.pacer = &j.pacer
	for hash := uint64(0); ; {
		r, start := region{hash, min(a.segmentAt(hash).depth, b.segmentAt(hash).depth)}, len(out.items)
		for s := range a.segmentsIn(r) {
			j.pacer.Step(s.count)
			out.gatherAll(s)
		}
		for s := range b.segmentsIn(r) {
			out.gather(s, j.sift(s, a, false))
		}
		out.endRegion(r, start)
		if hash = r.end(); hash == 0 {
			return result
		}
	}
}

// filter returns the entries of a that are in b, or those that are not.
func filter(a, b *Table, present bool) *Table {
	result := new(Table)
	out := newBuilder(result)
	defer out.close()
	j := newJoin()
	defer j.close()
	for s := range a.segmentsIn(everywhere) {
		start := len(out.items)
		out.gather(s, j.sift(s, b, present))
		out.endRegion(s.region, start)
	}
	if result.Len() == 0 {
		*result = Table{}
	}
	return result
}
