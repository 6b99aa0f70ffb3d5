package set

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/set/numbers"
	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Two large sets are combined part by part: run with run, and table with table.
// Any other pair is combined a member at a time, driven by the smaller.
//
// Results are new sets without deadlines, whose class means nothing until Adopt
// decides it. Operands keep their members but may be cloned, so the caller needs
// exclusive access to them.

const (
	// sweepRatio is how much larger than the other operand a table may be, and still
	// be worth sweeping to line the two up.
	sweepRatio = 4
	// memberSteps is the work of looking a member up and perhaps storing it.
	memberSteps = 8
)

// Intersect returns the members that both sets hold.
func Intersect(a, b Set) Set {
	if a.Len() > b.Len() {
		a, b = b, a
	}
	if p, ok := pairUp(a, b); ok {
		return p.combine(numbers.Intersect, table.Intersect)
	}
	return filter(a, b, true)
}

// Union returns the members that either set holds.
func Union(a, b Set) Set {
	if p, ok := pairUp(a, b); ok {
		return p.combine(numbers.Union, table.Union)
	}
	if l, _ := b.form(); l != nil && a.Len() < b.Len() {
		a, b = b, a
	}
	var pacer pace.Pacer
	result := a.Plain()
	for member := range b.All {
		result.Add(DefaultLimits, member)
		pacer.Step(memberSteps)
	}
	return result
}

// Difference returns the members of a that b lacks.
func Difference(a, b Set) Set {
	if p, ok := pairUp(a, b); ok {
		return p.combine(numbers.Difference, table.Difference)
	}
	if a.Len() <= b.Len() {
		return filter(a, b, false)
	}
	var pacer pace.Pacer
	result := a.Plain()
	for member := range b.All {
		result.Remove(member)
		pacer.Step(memberSteps)
	}
	return result
}

// CountShared returns how many members both sets hold, or limit if that is fewer.
func CountShared(a, b Set, limit int64) (count int64) {
	if a.Len() > b.Len() {
		a, b = b, a
	}
	var pacer pace.Pacer
	if p, ok := pairUp(a, b); ok {
		for _, s := range p.shapes {
			count += numbers.CountShared(p.a.numbersOf(s), p.b.numbersOf(s), limit-count, &pacer)
		}
		if count < limit {
			count += table.IntersectCount(&p.a.others, &p.b.others, limit-count)
		}
		return count
	}
	for member := range a.All {
		if count == limit {
			break
		}
		if b.Contains(member) {
			count++
		}
		pacer.Step(memberSteps)
	}
	return count
}

// New returns an empty set with a Value of its own.
func New() Set { return Of(new(value.Value)) }

// Plain returns a copy of the members, without their deadlines, in about constant time.
func (s Set) Plain() Set {
	clone := s.content().v.Clone()
	return Of(&clone)
}

// filter returns the members of a that b holds, or those that it lacks.
func filter(a, b Set, held bool) Set {
	var pacer pace.Pacer
	result := New()
	for member := range a.All {
		if b.Contains(member) == held {
			result.Add(DefaultLimits, member)
		}
		pacer.Step(memberSteps)
	}
	return result
}

// A pair is two large sets whose tables hold no member of the listed shapes, which
// are those of all their runs.
type pair struct {
	a, b   *large
	shapes []shape
}

// pairUp lines up two sets, unless going a member at a time is cheaper.
func pairUp(a, b Set) (p pair, ok bool) {
	p.a, _ = a.form()
	p.b, _ = b.form()
	if p.a == nil || p.b == nil {
		return p, false
	}
	for _, r := range slices.Concat(p.a.runs, p.b.runs) {
		if !slices.Contains(p.shapes, r.shape) {
			p.shapes = append(p.shapes, r.shape)
		}
	}
	if len(p.shapes) > maxRuns ||
		p.a.entriesToSweep(p.shapes) > sweepRatio*b.Len() || p.b.entriesToSweep(p.shapes) > sweepRatio*a.Len() {
		return p, false
	}
	p.a, p.b = p.a.sweptOf(p.shapes), p.b.sweptOf(p.shapes)
	return p, true
}

// entriesToSweep returns how much of the table may hold members of the shapes,
// which include the set's own.
func (l *large) entriesToSweep(shapes []shape) int64 {
	if l.sweeping || len(l.runs) < len(shapes) {
		return l.others.Len()
	}
	return 0
}

// sweptOf returns l, or a clone, with all the members of the shapes in runs. Those
// of a clone may be empty.
func (l *large) sweptOf(shapes []shape) *large {
	if l.entriesToSweep(shapes) == 0 {
		return l
	}
	l = l.clone()
	for _, s := range shapes {
		if l.runOf(s) == nil {
			l.addRun(s, numbers.Run{})
		}
	}
	var pacer pace.Pacer
	for l.startSweep(); l.sweeping; pacer.Step(firstSweepCount) {
		l.sweep(firstSweepCount)
	}
	return l
}

func (l *large) numbersOf(s shape) *numbers.Run {
	if r := l.runOf(s); r != nil {
		return &r.numbers
	}
	return new(numbers.Run)
}

func (p pair) combine(runs func(a, b *numbers.Run, pacer *pace.Pacer) numbers.Run, tables func(a, b *table.Table) *table.Table) Set {
	var pacer pace.Pacer
	l := &large{class: hashtable, others: *tables(&p.a.others, &p.b.others)}
	for _, s := range p.shapes {
		if held := runs(p.a.numbersOf(s), p.b.numbersOf(s), &pacer); held.Len() > 0 {
			l.addRun(s, held)
		}
	}
	result := New()
	if l.len() > 0 {
		result.v.SetLarge(l)
	}
	return result
}

// maxPackedCount is more members than are worth trying to pack.
const maxPackedCount = value.MaxPackedBytes / 8

// Adopt moves the members of result, a set without deadlines, to the empty set s,
// and gives it the smallest class that suits them.
func (s Set) Adopt(result Set, limits Limits) {
	c, count := result.smallestClass(limits), result.Len()
	if l, _ := result.form(); l != nil && (count > maxPackedCount || c == hashtable && count > packedTableCount) {
		l.class = c
		s.v.SetLarge(l)
		return
	}
	for member := range result.All {
		s.promote(c)
		s.insert(member)
	}
}

func (s Set) smallestClass(limits Limits) class {
	count := s.Len()
	if count <= limits.IntsetEntries && s.allIntegers() {
		return intset
	}
	if count <= limits.ListpackEntries && s.fits(limits.ListpackValueBytes) {
		return listpack
	}
	return hashtable
}

func (s Set) allIntegers() bool {
	for member := range s.All {
		if _, ok := parseInteger(member); !ok {
			return false
		}
	}
	return true
}
