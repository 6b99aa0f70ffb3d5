package query

import (
	"math/rand/v2"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A few members of a result can be found without building it: take candidates from
// sets that cover it, and probe the others. That is slow if the result is a small
// part of the cover, so it is given only as long as building would take.

// probeCost is how many members can be merged in the time of one probe.
const probeCost = 32

// budget returns how many candidates are worth trying.
func (p *Plan) budget() int64 { return min(p.work/probeCost/p.sets, p.bound) }

// appendCover appends sets that hold every member of the result between them. Their
// sizes add up to the plan's bound.
func (p *Plan) appendCover(cover []*Plan) []*Plan {
	switch p.operator {
	case keyed:
		return append(cover, p)
	case Either:
		for i := range p.operands {
			cover = p.operands[i].appendCover(cover)
		}
		return cover
	}
	return p.operands[0].appendCover(cover)
}

// Some returns a set, which nothing else holds, with at least count members of the
// result, or with all of them if there are fewer.
func (p *Plan) Some(count int64) set.Set {
	if found, ok := p.probeFor(count); ok {
		return found
	}
	return p.All()
}

// probeFor returns exactly count members of the result, if it finds them quickly.
func (p *Plan) probeFor(count int64) (found set.Set, ok bool) {
	budget := p.budget()
	if p.operator == keyed || count > budget {
		return found, false
	}
	var pacer pace.Pacer
	found = set.New()
	for _, q := range p.appendCover(nil) {
		for member := range q.set.All {
			if budget--; budget < 0 || found.Len() == count {
				break
			}
			if p.Has(member) {
				found.Add(set.DefaultLimits, member)
			}
			pacer.Step(int(4 * p.sets))
		}
	}
	return found, found.Len() == count
}

// Pool returns a set, which nothing else holds, from which to Sample count members.
// They will be a uniform sample of the result.
func (p *Plan) Pool(count int64, random *rand.Rand) set.Set {
	budget := p.budget()
	if p.operator == keyed || count > budget/2 {
		return p.All()
	}
	var (
		pacer  pace.Pacer
		member []byte
	)
	cover, found := p.appendCover(nil), set.New()
	holds := func(q *Plan) bool { return q.set.Contains(member) }
	for ; found.Len() < count; budget-- {
		if budget == 0 {
			return p.All()
		}
		from := 0
		for rank := random.Int64N(p.bound); rank >= cover[from].bound; from++ {
			rank -= cover[from].bound
		}
		// A member of several sets counts only in the first, or it would have more chances.
		member = cover[from].set.AppendRandom(member[:0], random)
		if !slices.ContainsFunc(cover[:from], holds) && p.Has(member) {
			found.Add(set.DefaultLimits, member)
		}
		pacer.Step(int(4 * p.sets))
	}
	return found
}
