// Package backlog tells how long a list's elements have waited, with no time on each.
//
// It mirrors the list as a row of runs, each of the neighbours that came within one
// second. The list's owner reports what comes and goes at each end. Where it cannot say
// which elements went, the oldest are taken to have, so an age errs on the low side.
package backlog

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/list"
)

// maxRuns bounds a Backlog. Past it, neighbouring runs merge until a quarter is free.
const maxRuns = 4096

// grainMS is the span of a run that has not been merged.
const grainMS = 1000

type run struct {
	count   int64
	sinceMS int64 // when the first of them came
}

// A Backlog mirrors one list's ready elements. Times are Unix milliseconds.
type Backlog struct {
	ring        []run // its length is 0 or a power of two
	first, runs int
	length      int64
	resetMS     int64
}

// Reset forgets every element. Any that the next Fit finds came at nowMS.
func (b *Backlog) Reset(nowMS int64) {
	if b.runs, b.length, b.resetMS = 0, 0, nowMS; len(b.ring) > maxRuns/64 {
		b.ring, b.first = nil, 0
	}
}

// Fit accounts for the changes that were not reported, given the list's length.
func (b *Backlog) Fit(length int64) {
	if length > b.length {
		b.Add(b.Newer(), length-b.length, b.resetMS)
	}
	for length < b.length {
		older := b.Newer().Opposite()
		b.Remove(older, min(b.length-length, b.at(older).count))
	}
}

// Newer returns the end whose element came later.
func (b *Backlog) Newer() list.End {
	if b.runs > 0 && b.at(list.Left).sinceMS > b.at(list.Right).sinceMS {
		return list.Left
	}
	return list.Right
}

// Add notes that n elements came at an end.
func (b *Backlog) Add(end list.End, n, nowMS int64) {
	if n == 0 {
		return
	}
	if b.runs == 0 || b.at(end).sinceMS/grainMS != nowMS/grainMS {
		b.makeRoom()
		if b.runs++; end == list.Left {
			b.first--
		}
		*b.at(end) = run{sinceMS: nowMS}
	}
	b.at(end).count += n
	b.length += n
}

// Remove notes that n elements, which the Backlog must know of, went from an end.
func (b *Backlog) Remove(end list.End, n int64) {
	for b.length -= n; n > 0; {
		r := b.at(end)
		gone := min(n, r.count)
		if n, r.count = n-gone, r.count-gone; r.count > 0 {
			break
		}
		if b.runs--; end == list.Left {
			b.first++
		}
	}
}

// AgeMS returns how long the oldest element has waited, or 0 if there is none.
func (b *Backlog) AgeMS(nowMS int64) (ageMS int64) {
	for i := range b.runs {
		ageMS = max(ageMS, nowMS-b.run(i).sinceMS)
	}
	return ageMS
}

func (b *Backlog) run(i int) *run { return &b.ring[(b.first+i)&(len(b.ring)-1)] }

func (b *Backlog) at(end list.End) *run { return b.run(int(end) * (b.runs - 1)) }

func (b *Backlog) makeRoom() {
	if b.runs < len(b.ring) {
		return
	}
	if b.runs < maxRuns {
		wrap := b.first & max(len(b.ring)-1, 0)
		b.ring, b.first = slices.Concat(b.ring[wrap:], b.ring[:wrap], make([]run, max(len(b.ring), 2))), 0
	}
	for spanMS := int64(2 * grainMS); b.runs == maxRuns || spanMS > 2*grainMS && b.runs > maxRuns*3/4; spanMS *= 2 {
		b.merge(spanMS)
	}
}

// merge joins the neighbours that came in the same period of a given length.
func (b *Backlog) merge(spanMS int64) {
	kept := 0
	for i := 1; i < b.runs; i++ {
		if last, next := b.run(kept), b.run(i); last.sinceMS/spanMS == next.sinceMS/spanMS {
			*last = run{last.count + next.count, min(last.sinceMS, next.sinceMS)}
		} else {
			kept++
			*b.run(kept) = *next
		}
	}
	b.runs = kept + 1
}
