package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A Plan is an expression over particular sets, with its operands in the cheapest
// order. Its methods leave the sets' members alone, but may clone them, so they need
// exclusive access.
type Plan struct {
	operator Operator
	set      set.Set // if operator is keyed
	key      int     // and its index
	operands []Plan
	bound    int64 // the most members that the result can have
	work     int64 // the members of all its sets
	sets     int64
}

// Plan binds the expression to the sets of its keys.
func (e Expr) Plan(sets []set.Set) Plan {
	if e.operator == keyed {
		count := sets[e.key].Len()
		return Plan{operator: keyed, set: sets[e.key], key: e.key, bound: count, work: count, sets: 1}
	}
	p := Plan{operator: e.operator, operands: make([]Plan, len(e.operands))}
	for i, operand := range e.operands {
		q := operand.Plan(sets)
		p.operands[i], p.bound, p.work, p.sets = q, p.bound+q.bound, p.work+q.work, p.sets+q.sets
	}
	if p.operator != Except {
		slices.SortStableFunc(p.operands, func(a, b Plan) int { return cmp.Compare(a.bound, b.bound) })
	}
	if p.operator != Either {
		p.bound = p.operands[0].bound
	}
	return p
}

// Bound returns the most members that the result can have.
func (p *Plan) Bound() int64 { return p.bound }

// Has reports whether member is in the result, by probing alone.
func (p *Plan) Has(member []byte) bool {
	if p.operator == keyed {
		return p.set.Contains(member)
	}
	for i := range p.operands {
		wanted := p.operator == Both || p.operator == Except && i == 0
		if p.operands[i].Has(member) != wanted {
			return p.operator == Either
		}
	}
	return p.operator != Either
}

// All returns the result, as a set that nothing else holds.
func (p *Plan) All() set.Set { return p.build(new(pace.Pacer)).Plain() }

// callSteps paces a long chain of small operations, none of which would by itself.
const callSteps = 256

// build returns the result, which may be one of the plan's own sets.
func (p *Plan) build(pacer *pace.Pacer) set.Set {
	switch p.operator {
	case keyed:
		return p.set
	case Either:
		return unite(p.operands, pacer, func(q *Plan) set.Set { return q.build(pacer) })
	}
	return p.narrow(p.operands[0].build(pacer), pacer)
}

// unite joins what part makes of each plan. It goes by halves, so that no member is
// copied more than a logarithmic number of times.
func unite(plans []Plan, pacer *pace.Pacer, part func(*Plan) set.Set) set.Set {
	if len(plans) == 1 {
		return part(&plans[0])
	}
	half := (len(plans) + 1) / 2
	pacer.Step(callSteps)
	return set.Union(unite(plans[:half], pacer, part), unite(plans[half:], pacer, part))
}

// narrow applies all operands but the first, of Both or Except, to s.
func (p *Plan) narrow(s set.Set, pacer *pace.Pacer) set.Set {
	for i := 1; i < len(p.operands); i++ {
		if p.operator == Both {
			s = p.operands[i].keep(s, pacer)
		} else {
			s = p.operands[i].drop(s, pacer)
		}
	}
	return s
}

// keep returns the members of s that are in the result. Like drop, it works s down
// into the operands, and so builds nothing larger than s.
func (p *Plan) keep(s set.Set, pacer *pace.Pacer) set.Set {
	switch pacer.Step(callSteps); {
	case s.Len() == 0:
		return s
	case p.operator == keyed:
		return set.Intersect(s, p.set)
	case p.operator == Either:
		return unite(p.operands, pacer, func(q *Plan) set.Set { return q.keep(s, pacer) })
	}
	return p.narrow(p.operands[0].keep(s, pacer), pacer)
}

// drop returns the members of s that are not in the result.
func (p *Plan) drop(s set.Set, pacer *pace.Pacer) set.Set {
	switch pacer.Step(callSteps); {
	case s.Len() == 0 || p.bound == 0:
		return s
	case p.operator == keyed:
		return set.Difference(s, p.set)
	case p.operator == Either:
		for i := range p.operands {
			s = p.operands[i].drop(s, pacer)
		}
		return s
	}
	return set.Difference(s, p.keep(s, pacer))
}

// NoLimit is the limit that never stops anything.
const NoLimit = math.MaxInt64

// Count returns the size of the result, or limit if that is less. Where the last
// operand is a plain set, the last step only counts.
func (p *Plan) Count(limit int64) int64 {
	if p.operator == keyed {
		return min(p.bound, limit)
	}
	if found, ok := p.probeFor(limit); ok {
		return found.Len()
	}
	var pacer pace.Pacer
	rest, last := *p, &p.operands[len(p.operands)-1]
	if last.operator != keyed {
		return min(p.build(&pacer).Len(), limit)
	}
	rest.operands = p.operands[:len(p.operands)-1]
	s := rest.build(&pacer)
	if p.operator == Both {
		return set.CountShared(s, last.set, limit)
	}
	count := s.Len() - set.CountShared(s, last.set, NoLimit)
	if p.operator == Either {
		count += last.bound
	}
	return min(count, limit)
}
