package list

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Terms are the conditions of a lease. Times here are positive Unix milliseconds.
type Terms struct {
	End   End
	Count int64
	DueMS int64
	// MaxTries, unless 0, is the delivery from which a failed element goes to Dead.
	MaxTries int64
	Dead     DeadKey
}

// pending returns nil if the list has never held anything.
func (l List) pending() *pending {
	if g := l.large(); g != nil {
		return g.pending
	}
	return nil
}

func (l List) ensurePending() *pending {
	g := l.expand()
	if g.pending == nil {
		g.pending = &pending{}
	}
	return g.pending
}

// Pending returns the numbers of leased and of scheduled elements.
func (l List) Pending() (leased, scheduled int64) {
	if p := l.pending(); p != nil {
		return p.leased.Len() + p.lastTries.Len(), p.fresh.Len() + p.delayed.Len()
	}
	return 0, 0
}

// Total returns the number of elements, ready or not. A key lives while it is positive.
func (l List) Total() int64 {
	leased, scheduled := l.Pending()
	return l.Len() + leased + scheduled
}

// NextDueMS returns the soonest deadline, or 0 if there is none.
func (l List) NextDueMS() int64 {
	if g := l.large(); g != nil {
		return sooner(g.NextDue())
	}
	return 0
}

// NextReturnMS is NextDueMS without the last tries.
func (l List) NextReturnMS() (soonest int64) {
	if g := l.large(); g != nil {
		soonest, _ = g.NextDue()
	}
	return soonest
}

// Leased yields the leased elements, for reading: soonest first, then oldest first.
func (l List) Leased() iter.Seq[*Held] { return l.pending().soonestFirst(true) }

// Scheduled is like Leased for the scheduled elements.
func (l List) Scheduled() iter.Seq[*Held] { return l.pending().soonestFirst(false) }

// Lease takes up to terms.Count ready elements, under receipts from first on, and
// appends them to out. An element on its last try goes alone.
func (l List) Lease(out []Held, terms Terms, first Receipt, limits Limits) []Held {
	p, g := l.ensurePending(), l.large()
	var dead *DeadKey
	if terms.MaxTries > 0 {
		dead = p.keep(terms.Dead)
	}
	var pacer pace.Pacer
	for n := 0; int64(n) < terms.Count && g.count > 0; n++ {
		b := g.front(terms.End).block
		_, tries := b.entry(int(terms.End.index(0, int64(b.count()))))
		h := Held{Receipt: first.Plus(n), DueMS: terms.DueMS, End: terms.End, Leased: true, Dead: dead}
		h.Tries, h.delivery = min(tries, math.MaxUint32-1)+1, h.Receipt.Serial
		if terms.MaxTries > 0 && int64(h.Tries) >= terms.MaxTries {
			if n > 0 {
				break
			}
			h.LastTry, terms.Count = true, 1
		}
		var room digits.Room
		prefix, rest, _ := g.pop(terms.End, &room)
		h.Element = append(append(make([]byte, 0, len(prefix)+len(rest)), prefix...), rest...)
		p.add(&h)
		out = append(out, h)
		pacer.Step(8)
	}
	l.shrink(limits)
	return out
}

// Schedule holds elements until dueMS, under receipts from first on.
func (l List) Schedule(end End, elements [][]byte, dueMS int64, first Receipt) {
	p := l.ensurePending()
	var pacer pace.Pacer
	for i, element := range elements {
		p.add(&Held{Receipt: first.Plus(i), Element: bytes.Clone(element), DueMS: dueMS, End: end})
		pacer.Step(8)
	}
}

// Held returns the element under a receipt, for reading, or nil.
func (l List) Held(receipt Receipt) *Held {
	if p := l.pending(); p != nil {
		if h := p.get(receipt.Serial); h != nil && h.Receipt == receipt {
			return h
		}
	}
	return nil
}

// Take removes the element under a receipt and returns it. With leasedOnly it
// leaves a scheduled one alone.
func (l List) Take(receipt Receipt, leasedOnly bool) (h Held, ok bool) {
	found := l.Held(receipt)
	if found == nil || leasedOnly && !found.Leased {
		return h, false
	}
	h = *found
	l.pending().remove(&h)
	return h, true
}

// Renew gives a lease a new deadline, and reports whether there is such a lease.
func (l List) Renew(receipt Receipt, dueMS int64) bool {
	h, ok := l.Take(receipt, true)
	if ok {
		h.DueMS = dueMS
		l.pending().add(&h)
	}
	return ok
}

// TakeSoonest removes the first limit elements, or fewer, that Return would push among
// those that are due at NextReturnMS. It appends them to the empty batch.
func (l List) TakeSoonest(batch []Held, limit int) []Held {
	p, dueMS := l.pending(), l.NextReturnMS()
	for key, serial := range p.fresh.all() {
		if key.dueMS != dueMS || len(batch) == limit {
			break
		}
		batch = append(batch, *p.get(*serial))
	}
	if len(batch) == 0 {
		batch = p.appendLatest(p.appendLatest(batch, &p.leased, dueMS, limit), &p.byDelivery, dueMS, limit)
		SortByDelivery(batch)
		batch = slices.Delete(batch, 0, max(len(batch)-limit, 0))
	}
	for i := range batch {
		p.remove(&batch[i])
	}
	return batch
}

// TakeLastTries removes the soonest leases on their last try, up to limit, that are due
// by untilMS and have the same DeadKey.
func (l List) TakeLastTries(untilMS int64, limit int) (batch []Held) {
	p := l.pending()
	for key, serial := range p.lastTries.all() {
		h := p.get(*serial)
		if key.dueMS > untilMS || len(batch) == limit || len(batch) > 0 && !h.Dead.equal(batch[0].Dead) {
			break
		}
		batch = append(batch, *h)
	}
	for i := range batch {
		p.remove(&batch[i])
	}
	return batch
}

// NextDeadKey returns where the soonest lease on its last try goes. There must be one.
func (l List) NextDeadKey() *DeadKey {
	rows, _ := l.pending().lastTries.At(0)
	return l.pending().get((*rows)[0].value).Dead
}

// SortByDelivery sorts taken elements: those never delivered by their receipts,
// then the others in the order in which they were leased.
func SortByDelivery(batch []Held) {
	slices.SortFunc(batch, func(a, b Held) int {
		return cmp.Or(cmp.Compare(a.delivery, b.delivery), cmp.Compare(a.Receipt.Serial, b.Receipt.Serial))
	})
}

// Return makes taken elements ready, and reorders batch. New ones are pushed in
// the order in which they were scheduled. Then the others go back, the last to
// be leased first, which restores their order and has them served next.
func (l List) Return(batch []Held, limits Limits) {
	SortByDelivery(batch)
	if i := slices.IndexFunc(batch, func(h Held) bool { return h.delivery != 0 }); i >= 0 {
		slices.Reverse(batch[i:])
	}
	var pacer pace.Pacer
	for i := range batch {
		l.pushTried(batch[i].End, batch[i].Element, batch[i].Tries, limits)
		pacer.Step(2)
	}
}

// Delay schedules taken elements to return at dueMS, under receipts from first on.
func (l List) Delay(batch []Held, dueMS int64, first Receipt) {
	p := l.ensurePending()
	var pacer pace.Pacer
	for i, h := range batch {
		h.Receipt, h.DueMS, h.Leased, h.LastTry, h.Dead = first.Plus(i), dueMS, false, false, nil
		p.add(&h)
		pacer.Step(8)
	}
}

// Reissue turns a clone into a list in its own right, as COPY and RESTORE need:
// its leases run out, without dead letters, and its schedules get receipts with
// the given salt.
func (l List) Reissue(salt uint64, limits Limits) {
	old := l.pending()
	if old == nil {
		return
	}
	l.large().pending = nil
	var batch []Held
	var pacer pace.Pacer
	for h := range old.soonestFirst(true) {
		if len(batch) > 0 && batch[0].DueMS != h.DueMS {
			l.Return(batch, limits)
			batch = batch[:0]
		}
		batch = append(batch, *h)
		pacer.Step(4)
	}
	l.Return(batch, limits)
	for h := range old.soonestFirst(false) {
		fresh := *h
		fresh.Receipt.Salt = salt
		l.ensurePending().add(&fresh)
		pacer.Step(8)
	}
}
