package zset

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A Source is an operand of Union, Intersect or Difference: a sorted set, or
// anything else whose members can be given scores.
type Source interface {
	Len() int64
	All(yield func(member []byte, score float64) bool)
	Score(member []byte) (score float64, found bool)
}

// An Input is a Source whose scores are multiplied by a weight.
type Input struct {
	Source
	Weight float64
}

// An Aggregate is how the scores of one member in several inputs become one.
type Aggregate uint8

// The aggregates. Count adds up the weights alone.
const (
	Sum Aggregate = iota
	Min
	Max
	Count
)

// weigh returns what a score counts for. Infinity times zero is NaN.
func (a Aggregate) weigh(score, weight float64) float64 {
	if a == Count {
		return weight
	}
	return score * weight
}

// fold takes score into total. As in Redis, a sum that is NaN becomes 0, and Min
// and Max pass over a score that is NaN.
func (a Aggregate) fold(total, score float64) float64 {
	switch {
	case a == Sum || a == Count:
		return zeroIfNaN(total + score)
	case a == Min && score < total, a == Max && score > total:
		return score
	}
	return total
}

func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

// lookupSteps is the work of a lookup, in steps of a walk.
const lookupSteps = 8

// smallestFirst also fixes the order in which scores are added, to be Redis's.
func smallestFirst(inputs []Input) {
	slices.SortStableFunc(inputs, func(a, b Input) int { return cmp.Compare(a.Len(), b.Len()) })
}

// Union returns the members of any input. It reorders inputs.
func Union(inputs []Input, aggregate Aggregate) Result {
	smallestFirst(inputs)
	var (
		totals table.Table
		word   [8]byte
		pacer  pace.Pacer
	)
	for _, in := range inputs {
		for member, score := range in.All {
			score = zeroIfNaN(aggregate.weigh(score, in.Weight))
			if total, found := totals.Get(member); found {
				score = aggregate.fold(noteScore(total), score)
			}
			binary.LittleEndian.PutUint64(word[:], math.Float64bits(score))
			totals.Put(member, word[:])
			pacer.Step(lookupSteps)
		}
	}
	members := make([]scored, 0, totals.Len())
	for member, total := range totals.All {
		members = append(members, scored{member, noteScore(total)})
		pacer.Step(1)
	}
	return inOrder(members)
}

// Intersect returns the members of every input. It reorders inputs.
func Intersect(inputs []Input, aggregate Aggregate) Result {
	var kept gathering
	intersect(inputs, aggregate, kept.add)
	return inOrder(kept.members)
}

// IntersectCount returns how many members are in every input, but at most limit
// if that is positive. It reorders inputs.
func IntersectCount(inputs []Input, limit int64) (count int64) {
	intersect(inputs, Sum, func([]byte, float64) bool {
		count++
		return count != limit
	})
	return count
}

func intersect(inputs []Input, aggregate Aggregate, yield func(member []byte, total float64) bool) {
	smallestFirst(inputs)
	var pacer pace.Pacer
members:
	for member, score := range inputs[0].All {
		total := zeroIfNaN(aggregate.weigh(score, inputs[0].Weight))
		for _, in := range inputs[1:] {
			pacer.Step(lookupSteps)
			score, found := in.Score(member)
			if !found {
				continue members
			}
			total = aggregate.fold(total, aggregate.weigh(score, in.Weight))
		}
		if !yield(member, total) {
			return
		}
	}
}

// Difference returns the members of the first input that are in no other, with
// their scores. Weights play no part.
func Difference(inputs []Input) Result {
	first, others := inputs[0], inputs[1:]
	var (
		pacer    pace.Pacer
		excluded table.Table // the members of others too small to be worth asking one by one
		asked    []Input
	)
	for _, in := range others {
		if len(others) == 1 || in.Len() >= first.Len() {
			asked = append(asked, in)
			continue
		}
		for member := range in.All {
			excluded.Add(member)
			pacer.Step(lookupSteps)
		}
	}
	var kept gathering
	for member, score := range first.All {
		pacer.Step(lookupSteps * (1 + len(asked)))
		if !excluded.Contains(member) && !slices.ContainsFunc(asked, func(in Input) bool {
			_, found := in.Score(member)
			return found
		}) {
			kept.add(member, score)
		}
	}
	return inOrder(kept.members)
}

// A gathering keeps copies of members, since a source may reuse what it yields.
type gathering struct {
	members []scored
	text    []byte
}

func (g *gathering) add(member []byte, score float64) bool {
	if len(member) > cap(g.text)-len(g.text) {
		g.text = make([]byte, 0, max(len(member), min(2*cap(g.text)+256, 64<<10)))
	}
	g.text = append(g.text, member...)
	g.members = append(g.members, scored{g.text[len(g.text)-len(member):], score})
	return true
}

// A Result is the members that Union, Intersect or Difference came to, in order.
// It shares no memory with their inputs.
type Result struct{ members []scored }

func inOrder(members []scored) Result {
	var pacer pace.Pacer
	slices.SortFunc(members, func(a, b scored) int {
		pacer.Step(1)
		return a.compare(b)
	})
	return Result{members}
}

// Len returns the number of members.
func (r Result) Len() int64 { return int64(len(r.members)) }

// All yields every member in order.
func (r Result) All(yield func(member []byte, score float64) bool) {
	var pacer pace.Pacer
	for _, s := range r.members {
		if pacer.Step(1); !yield(s.member, s.score) {
			return
		}
	}
}

// Build returns the members as a sorted set.
func (r Result) Build(limits Limits) (v value.Value) {
	b := NewBuilder(&v, limits)
	smallClass := !slices.ContainsFunc(r.members, func(s scored) bool { return limits.exceededBy(r.Len(), s.member) })
	for member, score := range r.All {
		if smallClass && score == 0 {
			score = 0 // without its sign, as in newEntry
		}
		b.Append(member, score)
	}
	b.Finish()
	return v
}
