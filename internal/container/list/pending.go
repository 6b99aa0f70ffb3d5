package list

import (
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
	// dead is set on a last try, to the key that takes the element if it fails.
	dead *[]byte
	// delivery is the serial of the lease that took it out of the list, or 0 if it
	// was never in.
	delivery uint64
}

// DeadKey returns where the element goes if this try fails, if it is the last.
func (h *Held) DeadKey() (key []byte, isLastTry bool) {
	if h.dead == nil {
		return nil, false
	}
	return *h.dead, true
}

func (h *Held) sizeBytes() int64 {
	key, _ := h.DeadKey()
	return int64(cap(h.Element) + cap(key))
}

// pending holds a list's leased and scheduled elements. Each is in bySerial, and
// by its deadline in either leased or scheduled; last tries are in lastTries too.
type pending struct {
	bySerial                     index[Held]
	leased, scheduled, lastTries index[struct{}]
	lastSerial                   uint64
	elementBytes                 int64
}

const pendingHeaderBytes = 176

func (p *pending) clone() *pending {
	if p == nil {
		return nil
	}
	return &pending{p.bySerial.clone(), p.leased.clone(), p.scheduled.clone(), p.lastTries.clone(), p.lastSerial, p.elementBytes}
}

func (p *pending) sizeBytes() int64 {
	if p == nil {
		return 0
	}
	return pendingHeaderBytes + p.elementBytes +
		p.bySerial.SizeBytes() + p.leased.SizeBytes() + p.scheduled.SizeBytes() + p.lastTries.SizeBytes()
}

func (p *pending) byDeadline(leased bool) *index[struct{}] {
	if leased {
		return &p.leased
	}
	return &p.scheduled
}

func (p *pending) add(h *Held) {
	key := indexKey{h.DueMS, h.Receipt.Serial}
	p.bySerial.add(indexKey{serial: key.serial}, *h)
	p.byDeadline(h.Leased).add(key, struct{}{})
	if h.dead != nil {
		p.lastTries.add(key, struct{}{})
	}
	p.lastSerial = max(p.lastSerial, key.serial)
	p.elementBytes += h.sizeBytes()
}

func (p *pending) remove(h *Held) {
	key := indexKey{h.DueMS, h.Receipt.Serial}
	p.bySerial.remove(indexKey{serial: key.serial})
	p.byDeadline(h.Leased).remove(key)
	if h.dead != nil {
		p.lastTries.remove(key)
	}
	p.elementBytes -= h.sizeBytes()
}

// soonestFirst yields the leased elements, or the scheduled ones, for reading.
func (p *pending) soonestFirst(leased bool) iter.Seq[*Held] {
	return func(yield func(*Held) bool) {
		if p == nil {
			return
		}
		for key := range p.byDeadline(leased).all() {
			if !yield(p.bySerial.get(indexKey{serial: key.serial})) {
				return
			}
		}
	}
}

// leasedDownFrom yields the leased elements that are due by dueMS, for reading, in
// the opposite order to soonestFirst.
func (p *pending) leasedDownFrom(dueMS int64) iter.Seq[*Held] {
	return func(yield func(*Held) bool) {
		c := p.leased.Search(indexKey{dueMS, math.MaxUint64}.countAtMost)
		for more := c.Valid(); more; more = c.Prev() {
			for _, r := range slices.Backward(*c.Leaf()) {
				if r.key.dueMS <= dueMS && !yield(p.bySerial.get(indexKey{serial: r.key.serial})) {
					return
				}
			}
		}
	}
}

// NextDue implements value.Timed.
func (g *large) NextDue() (soonest, crossKey int64) {
	p := g.pending
	if p == nil {
		return 0, 0
	}
	soonest = p.leased.firstDueMS()
	if scheduled := p.scheduled.firstDueMS(); soonest == 0 || scheduled != 0 && scheduled < soonest {
		soonest = scheduled
	}
	return soonest, p.lastTries.firstDueMS()
}
