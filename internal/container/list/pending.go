package list

import (
	"bytes"
	"iter"
	"math"
	"slices"
)

// A Held is an element that is out on lease, or scheduled.
type Held struct {
	Receipt Receipt
	Element []byte // never changed, so it stays readable without a lock
	DueMS   int64
	Tries   uint32 // deliveries so far
	End     End    // where it comes back
	Leased  bool
	// LastTry says that the element goes to Dead if this lease fails.
	LastTry bool
	// Dead is nil unless the lease has a key for dead letters.
	Dead *DeadKey
	// delivery is the serial of the lease that took it out of the list, or 0 if it
	// was never in.
	delivery uint64
}

// A DeadKey is where a lease's dead letters go. Leases share one, so it never changes.
type DeadKey struct {
	Name []byte
	// IsLog says that the key is a stream, and not a list.
	IsLog bool
}

func (d *DeadKey) equal(other *DeadKey) bool {
	return d.IsLog == other.IsLog && bytes.Equal(d.Name, other.Name)
}

func (h *Held) sizeBytes() int64 {
	if h.Dead != nil {
		return int64(cap(h.Element) + len(h.Dead.Name))
	}
	return int64(cap(h.Element))
}

// pending holds a list's leased and scheduled elements. Each is in bySerial, and in one
// of four indexes by deadline and serial. Delayed ones come back in the order of their
// deliveries, so they are in a fifth: the first few that are due are found without seeing the rest.
type pending struct {
	bySerial index[Held]

	leased, lastTries index[uint64]
	fresh             index[uint64] // scheduled, and never delivered
	delayed           index[uint64] // scheduled after a delivery
	byDelivery        index[uint64] // the delayed, by deadline and delivery

	lastSerial   uint64
	elementBytes int64
	lastDead     *DeadKey
}

const pendingHeaderBytes = 256

func (p *pending) clone() *pending {
	if p == nil {
		return nil
	}
	return &pending{
		p.bySerial.clone(), p.leased.clone(), p.lastTries.clone(), p.fresh.clone(), p.delayed.clone(), p.byDelivery.clone(),
		p.lastSerial, p.elementBytes, p.lastDead,
	}
}

func (p *pending) sizeBytes() int64 {
	if p == nil {
		return 0
	}
	return pendingHeaderBytes + p.elementBytes + p.bySerial.SizeBytes() +
		p.leased.SizeBytes() + p.lastTries.SizeBytes() + p.fresh.SizeBytes() + p.delayed.SizeBytes() + p.byDelivery.SizeBytes()
}

// keep returns a copy of d for a lease to hold, which is usually the last lease's.
func (p *pending) keep(d DeadKey) *DeadKey {
	if p.lastDead == nil || !p.lastDead.equal(&d) {
		p.lastDead = &DeadKey{bytes.Clone(d.Name), d.IsLog}
	}
	return p.lastDead
}

// placeOf returns the index by deadline that h belongs in, and its key there.
func (p *pending) placeOf(h *Held) (*index[uint64], indexKey) {
	key := indexKey{h.DueMS, h.Receipt.Serial}
	switch {
	case h.LastTry:
		return &p.lastTries, key
	case h.Leased:
		return &p.leased, key
	case h.delivery == 0:
		return &p.fresh, key
	}
	return &p.delayed, key
}

func (p *pending) get(serial uint64) *Held { return p.bySerial.get(indexKey{serial: serial}) }

func (p *pending) add(h *Held) {
	x, key := p.placeOf(h)
	if x.add(key, h.Receipt.Serial); x == &p.delayed {
		p.byDelivery.add(indexKey{h.DueMS, h.delivery}, h.Receipt.Serial)
	}
	p.bySerial.add(indexKey{serial: h.Receipt.Serial}, *h)
	p.lastSerial = max(p.lastSerial, h.Receipt.Serial)
	p.elementBytes += h.sizeBytes()
}

func (p *pending) remove(h *Held) {
	x, key := p.placeOf(h)
	if x.remove(key); x == &p.delayed {
		p.byDelivery.remove(indexKey{h.DueMS, h.delivery})
	}
	p.bySerial.remove(indexKey{serial: h.Receipt.Serial})
	p.elementBytes -= h.sizeBytes()
}

// soonestFirst yields the leased elements, or the scheduled ones, for reading.
func (p *pending) soonestFirst(leased bool) iter.Seq[*Held] {
	return func(yield func(*Held) bool) {
		if p == nil {
			return
		}
		a, b := &p.fresh, &p.delayed
		if leased {
			a, b = &p.leased, &p.lastTries
		}
		next, stop := iter.Pull2(b.all())
		defer stop()
		otherKey, other, more := next()
		for key, serial := range a.all() {
			for ; more && otherKey.less(key); otherKey, other, more = next() {
				if !yield(p.get(*other)) {
					return
				}
			}
			if !yield(p.get(*serial)) {
				return
			}
		}
		for more && yield(p.get(*other)) {
			_, other, more = next()
		}
	}
}

// appendLatest appends the last limit elements of an index, or fewer, among those that
// are due by dueMS.
func (p *pending) appendLatest(batch []Held, x *index[uint64], dueMS int64, limit int) []Held {
	c := x.Search(indexKey{dueMS, math.MaxUint64}.countAtMost)
	for more := c.Valid(); more && limit > 0; more = c.Prev() {
		for _, r := range slices.Backward(*c.Leaf()) {
			if r.key.dueMS <= dueMS && limit > 0 {
				batch, limit = append(batch, *p.get(r.value)), limit-1
			}
		}
	}
	return batch
}

// sooner returns the earlier of two times, where 0 is never.
func sooner(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// NextDue implements value.Timed.
func (g *large) NextDue() (soonest, crossKey int64) {
	p := g.pending
	if p == nil {
		return 0, 0
	}
	return sooner(p.leased.firstDueMS(), sooner(p.fresh.firstDueMS(), p.delayed.firstDueMS())), p.lastTries.firstDueMS()
}

// CrossKeys implements value.Sender.
func (g *large) CrossKeys(yield func(name []byte) bool) {
	for _, serial := range g.pending.lastTries.all() {
		if !yield(g.pending.get(*serial).Dead.Name) {
			return
		}
	}
}
