package stream

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A moment orders things by a time, and then by an ID.
type moment struct {
	timeMS int64
	id     ID
}

func (m moment) compare(other moment) int {
	return cmp.Or(cmp.Compare(m.timeMS, other.timeMS), cmp.Compare(m.id.MS, other.id.MS), cmp.Compare(m.id.Seq, other.id.Seq))
}

func byMoment(m moment) probe[moment] {
	return func(keys []moment) (int, bool) { return slices.BinarySearchFunc(keys, m, moment.compare) }
}

// An idleOrder has a group's pending entries by the time of their last delivery.
// A group gets one when it first needs it, so that others pay nothing.
//
// An entry that was released is pending for no consumer. In place of a time it has
// a negative number that rises with each release, and so comes before all others.
type idleOrder struct {
	moments  index[moment, struct{}]
	released int64 // how many are now
	releases int64 // how many have been
}

func (o *idleOrder) sizeBytes() int64 {
	if o == nil {
		return 0
	}
	return sizeOf[idleOrder]() + o.moments.sizeBytes()
}

// Released reports whether the entry waits for any consumer to claim it.
func (d Delivery) Released() bool { return d.TimeMS < 0 }

// ReleasedCount returns how many of the pending entries have no consumer.
func (g *Group) ReleasedCount() int64 {
	if g.idle == nil {
		return 0
	}
	return g.idle.released
}

// Released yields the pending entries that have no consumer, in order of release.
func (g *Group) Released() iter.Seq2[ID, Delivery] {
	return func(yield func(ID, Delivery) bool) {
		if g.idle == nil {
			return
		}
		for m := range g.idle.moments.all() {
			if d, _ := g.pending.get(byID(m.id)); !d.Released() || !yield(m.id, d) {
				return
			}
		}
	}
}

func (e Editor) needIdleOrder() {
	if e.idle == nil {
		e.idle = new(idleOrder)
		e.grow(e.idle.sizeBytes())
		for id, d := range e.pending.all() {
			e.fileIdle(id, d)
		}
	}
}

// fileIdle notes a delivery in the idle order, if there is one. unfileIdle undoes it.
func (e Editor) fileIdle(id ID, d Delivery) {
	if o := e.idle; o != nil {
		m, before := moment{d.TimeMS, id}, o.sizeBytes()
		if o.moments.insert(byMoment(m), m, struct{}{}); d.Released() {
			o.released++
		}
		e.grow(o.sizeBytes() - before)
	}
}

func (e Editor) unfileIdle(id ID, d Delivery) {
	if o := e.idle; o != nil {
		before := o.sizeBytes()
		if o.moments.remove(byMoment(moment{d.TimeMS, id})); d.Released() {
			o.released--
		}
		e.grow(o.sizeBytes() - before)
	}
}

// Release makes an ID pending for no consumer, with a count of deliveries.
func (e Editor) Release(id ID, count int64) {
	e.needIdleOrder()
	e.Ack(id)
	d, before := Delivery{TimeMS: math.MinInt64 + e.idle.releases, Count: count}, e.pending.sizeBytes()
	e.idle.releases++
	e.pending.insert(byID(id), id, d)
	e.grow(e.pending.sizeBytes() - before)
	e.fileIdle(id, d)
}

// An IdleEntry is a pending entry as it was before it was claimed.
type IdleEntry struct {
	ID     ID
	IdleMS int64 // for a released one, as if it had been delivered in 1970
	Count  int64
}

// Idle returns up to limit pending entries that still exist, and were released or have
// waited minIdleMS, longest first. If there are fewer, it also returns how long the
// next has yet to wait; that is minIdleMS if there is none.
func (e Editor) Idle(nowMS, minIdleMS, limit int64) (entries []IdleEntry, waitMS int64) {
	const lookSteps = 16
	var pacer pace.Pacer
	e.needIdleOrder()
	for m := range e.idle.moments.all() {
		idleMS := max(nowMS-max(m.timeMS, 0), 0)
		if int64(len(entries)) == limit || m.timeMS >= 0 && idleMS < minIdleMS {
			return entries, minIdleMS - idleMS
		}
		if _, exists := e.stream.Get(m.id); exists {
			d, _ := e.pending.get(byID(m.id))
			entries = append(entries, IdleEntry{m.id, idleMS, d.Count})
		}
		pacer.Step(lookSteps)
	}
	return entries, minIdleMS
}

func (g *Group) checkIdleOrder() error {
	if g.idle == nil {
		return nil
	}
	var released int64
	for m := range g.idle.moments.all() {
		if d, found := g.pending.get(byID(m.id)); !found || d.TimeMS != m.timeMS {
			return errors.New("the idle order has an entry that is not pending since then")
		} else if d.Released() {
			released++
		}
	}
	if released != g.idle.released || g.idle.moments.len() != g.pending.len() {
		return errors.New("the idle order is miscounted")
	}
	return g.idle.moments.check(byMoment)
}
