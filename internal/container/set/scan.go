package set

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/table"
)

// A scan walks one or more sets side by side, in an order that they share, so that a
// member which moves from one to another keeps its place:
//
//  1. the tables, in hash order;
//  2. each shape that has a run in any of the sets. A member that is swept into a run
//     thus moves ahead of the scan. Numbers go downwards: ids are mostly handed out in
//     ascending order, and a scan that went the same way could chase new ones for ever;
//  3. strays: members of those shapes that are in the table of a set without such a
//     run, and may have come from another set's run since the first stage.
//
// The members of a packed set fall in wherever a large set would hold them.
type stage uint8

const (
	inTables stage = iota
	inRuns
	inStrays
	finished
)

// A place is where a scan goes on.
type place struct {
	stage    stage
	shape    shape  // in the runs
	position uint64 // the least hash, or the greatest number, that is still to come
}

// Scan visits about count members from cursor on, and returns the cursor to go on
// from, which is below 2^53. A scan starts and ends at 0. It visits every member that
// is present throughout, some perhaps more than once, even if each page is asked of
// another set. A packed set is visited whole. It needs exclusive access to the set.
func (s Set) Scan(cursor uint64, count int64, visit func(member []byte)) uint64 {
	return ScanCover([]Set{s}, []int{0}, cursor, count, visit)
}

// ScanCover is Scan over the union of the sets that cover lists by index. A later page
// may keep to an earlier page's cover, so each must hold all that the caller is after.
func ScanCover(sets []Set, cover []int, cursor uint64, count int64, visit func(member []byte)) uint64 {
	w, at := resume(sets, cover, cursor)
	if len(w.large) == 0 && len(w.packed) == 1 {
		for member := range w.packed[0].all {
			visit(member)
		}
		return 0
	}
	w.visit, w.left = visit, int(min(max(count, 1), math.MaxInt32))
	if len(w.large) == 0 {
		w.left = math.MaxInt
	}
	for w.left > 0 && at.stage != finished {
		if at.stage == inRuns {
			at = w.stepRuns(at)
		} else {
			at = w.stepTables(at)
		}
	}
	return w.cursorAt(at)
}

// A walk is one page of a scan.
type walk struct {
	cover  []int
	large  []*large
	packed []packed
	shapes []shape // of all the runs, in order
	// The members of the packed sets: by shape where that is among shapes, or else loose.
	numbers map[shape][]uint64
	loose   []hashed

	bookmarked bool // see cursor.go
	visit      func(member []byte)
	left       int    // how many more members the page has room for
	lastNumber uint64 // the last that was visited
}

func newWalk(sets []Set, cover []int) *walk {
	w := &walk{cover: cover}
	for _, i := range cover {
		if l, p := sets[i].form(); l != nil {
			w.large = append(w.large, l)
			for i := range l.runs {
				w.shapes = append(w.shapes, l.runs[i].shape)
			}
		} else if p.len() > 0 {
			w.packed = append(w.packed, p)
		}
	}
	slices.SortFunc(w.shapes, shape.compare)
	w.shapes = slices.Compact(w.shapes)
	if len(w.large)+len(w.packed) > 1 {
		w.placePacked()
	}
	return w
}

func (w *walk) placePacked() {
	w.numbers = map[shape][]uint64{}
	for _, p := range w.packed {
		for member := range p.all {
			if s, n, ok := w.shapeOf(member); ok {
				w.numbers[s] = append(w.numbers[s], n)
			} else {
				w.loose = append(w.loose, hashedOf(bytes.Clone(keyOf(new(keyRoom), member))))
			}
		}
	}
}

// shapeOf splits a member, if its shape is among the walk's.
func (w *walk) shapeOf(member []byte) (s shape, n uint64, ok bool) {
	m, ok := split(member)
	if !ok {
		return s, 0, false
	}
	i, ok := slices.BinarySearchFunc(w.shapes, shape{string(m.prefix), m.pad}, shape.compare)
	if !ok {
		return s, 0, false
	}
	return w.shapes[i], m.number, true
}

// mayHoldStrays reports whether a set's table can take members of the walk's shapes.
func (w *walk) mayHoldStrays(l *large) bool { return l.others.Len() > 0 && len(l.runs) < len(w.shapes) }

// share is how many members one step asks of each large set.
func (w *walk) share() int { return (w.left-1)/max(len(w.large), 1) + 1 }

// stepTables takes a share from each table, and visits what lies before the nearest
// point at which one of them stopped.
func (w *walk) stepTables(at place) place {
	const pastAll = 1 << table.CursorBits
	var found []hashed
	end := uint64(pastAll)
	for _, l := range w.large {
		if at.stage == inStrays && !w.mayHoldStrays(l) {
			continue
		}
		next := l.others.Scan(at.position, w.share(), func(key, _ []byte) { found = append(found, hashedOf(key)) })
		end = min(end, cmp.Or(next, pastAll))
	}
	if at.stage == inTables {
		found = append(found, w.loose...)
	}
	found = slices.DeleteFunc(found, func(h hashed) bool { return h.position < at.position || h.position >= end })
	if len(w.cover) > 1 {
		slices.SortFunc(found, func(a, b hashed) int { return bytes.Compare(a.key, b.key) })
		found = slices.CompactFunc(found, func(a, b hashed) bool { return bytes.Equal(a.key, b.key) })
	}
	var spell speller
	for _, h := range found {
		if member := spell.member(h.key); at.stage == inTables {
			w.visit(member)
		} else if _, _, isStray := w.shapeOf(member); isStray {
			w.visit(member)
		}
	}
	switch w.left -= len(found); {
	case end < pastAll:
		return place{stage: at.stage, position: end}
	case at.stage == inTables:
		return w.startOfShape(0)
	}
	return place{stage: finished}
}

// stepRuns is stepTables for the runs of one shape.
func (w *walk) stepRuns(at place) place {
	i, exists := slices.BinarySearchFunc(w.shapes, at.shape, shape.compare)
	if !exists {
		return w.startOfShape(i)
	}
	found := slices.Clone(w.numbers[at.shape])
	next, more := uint64(0), false
	for _, l := range w.large {
		room := w.share()
		for n := range l.numbersOf(at.shape).DownFrom(at.position) {
			if room--; room < 0 {
				next, more = max(next, n), true
				break
			}
			found = append(found, n)
		}
	}
	found = slices.DeleteFunc(found, func(n uint64) bool { return n > at.position || more && n <= next })
	if len(w.cover) > 1 {
		slices.SortFunc(found, func(a, b uint64) int { return cmp.Compare(b, a) })
		found = slices.Compact(found)
	}
	var member []byte
	for _, w.lastNumber = range found {
		member = at.shape.appendMember(member[:0], w.lastNumber)
		w.visit(member)
	}
	if w.left -= len(found); more {
		return place{inRuns, at.shape, next}
	}
	return w.startOfShape(i + 1)
}

// startOfShape returns the place at which the walk's i-th shape begins, or what follows the last.
func (w *walk) startOfShape(i int) place {
	switch {
	case i < len(w.shapes):
		return place{inRuns, w.shapes[i], math.MaxUint64}
	case slices.ContainsFunc(w.large, w.mayHoldStrays):
		return place{stage: inStrays}
	}
	return place{stage: finished}
}
