package zset

import (
	"iter"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A Loader makes a sorted set from members that should be distinct. They may come
// in any order, and cost no search if they rise throughout or, as Redis writes a
// large set, fall throughout. It holds a copy of them until Finish.
type Loader struct {
	batches    []batch
	count      int64
	last       scored
	rose, fell bool
}

// A batch holds members end to end, so that the collector has little to scan.
type batch struct {
	text    []byte
	members []batchMember
}

type batchMember struct {
	end   int
	score float64
}

func (b *batch) at(i int) (member []byte, score float64) {
	start := 0
	if i > 0 {
		start = b.members[i-1].end
	}
	return b.text[start:b.members[i].end], b.members[i].score
}

// Add copies in members with their scores, none of which is NaN.
func (l *Loader) Add(members [][]byte, scores []float64) {
	b := batch{slices.Concat(members...), make([]batchMember, len(members))}
	end := 0
	for i, member := range members {
		end += len(member)
		b.members[i] = batchMember{end, scores[i]}
		next := scored{b.text[end-len(member) : end], scores[i]}
		if l.count++; l.count > 1 {
			order := l.last.compare(next)
			l.rose, l.fell = l.rose || order <= 0, l.fell || order >= 0
		}
		l.last = next
	}
	l.batches = append(l.batches, b)
}

// drain yields the members, last first if they fell, and lets go of each batch.
func (l *Loader) drain() iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		if l.fell {
			slices.Reverse(l.batches)
		}
		var pacer pace.Pacer
		for n, b := range l.batches {
			l.batches[n] = batch{}
			for i := range b.members {
				if l.fell {
					i = len(b.members) - 1 - i
				}
				if !yield(b.at(i)) {
					return
				}
			}
			pacer.Step(len(b.members))
		}
	}
}

// Finish fills v, which must be empty, and reports whether no member came twice.
// If one did, v is of no use.
func (l *Loader) Finish(v *value.Value, limits Limits) (distinct bool) {
	z := Of(v)
	switch {
	case l.rose && l.fell:
		for member, score := range l.drain() {
			z.Add(member, score, limits)
		}
		return z.Len() == l.count
	case !l.fell && len(l.batches) == 1 && z.fill(int(l.count), l.batches[0].at, limits):
	default:
		b := NewBuilder(v, limits)
		for member, score := range l.drain() {
			b.Append(member, score)
		}
		b.Finish()
	}
	return !z.repeatsMember()
}

// fill packs an empty set in one allocation, if the members, which are in order,
// make one of the small class.
func (z ZSet) fill(n int, at func(i int) (member []byte, score float64), limits Limits) bool {
	count, size := int64(n), 0
	for i := range n {
		member, score := at(i)
		if limits.exceededBy(count, member) {
			return false
		}
		size += newEntry(member, score, true).sizeBytes()
	}
	if count == 0 || !staysPacked(count, headerBytes+size, false) {
		return false
	}
	room := z.splice(0, 0, size, count, false)
	for i := range n {
		member, score := at(i)
		e := newEntry(member, score, true)
		e.put(room[:e.sizeBytes()])
		room = room[e.sizeBytes():]
	}
	return true
}
