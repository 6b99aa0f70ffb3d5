package list

import "github.com/sheafdb/sheaf/internal/sys/pace"

// Flatten makes every element of a private clone ready, in the order in which they would
// have been served: the leased ones where they were taken from, and the scheduled ones
// behind all others, soonest first. Which end that is shows in any delivery. If there has
// been none, they go to the end that they were scheduled for.
func (l List) Flatten(limits Limits) {
	p := l.pending()
	if p == nil {
		return
	}
	l.large().pending = nil
	var pacer pace.Pacer
	var delivered *Held
	var leased []Held
	for _, h := range p.bySerial.all() {
		if pacer.Step(1); h.delivery != 0 {
			delivered = h
		}
		if h.Leased {
			leased = append(leased, *h)
		}
	}
	l.Return(leased, limits)
	for h := range p.soonestFirst(false) {
		end := h.End
		if delivered != nil {
			end = delivered.End.Opposite()
		}
		l.pushTried(end, h.Element, h.Tries, limits)
		pacer.Step(4)
	}
}
