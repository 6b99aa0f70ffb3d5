package list

import (
	"bytes"
	"math"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// The stored form, in codec's fields:
//
//	list   Bool quicklist, run..., Uint 0, Uint count, that many held
//	run    Uint count, Bool tried, count × (Bytes element, Uint tries if tried)
//	held   Uint serial, Uint salt, Uint delivery, Int due, Uint tries, Byte flags,
//	       Bytes element, Bytes dead key if on its last try or an earlier try
//
// Runs give the ready elements from the left; where they break means nothing.
// Held elements come in the order of their serials.
const (
	heldRight = 1 << iota
	heldLeased
	heldLastTry
	heldEarlierTry // of a lease with a dead key
	heldDeadLog
)

// Encode writes a private clone of the list, and leaves it of no use.
func (l List) Encode(w *codec.Writer) {
	w.Bool(l.isQuicklist())
	var element []byte
	writeRun := func(b block, _, count int) bool {
		tried, prefix := b.stride() == counted, b.prefix()
		w.Uint(uint64(count)).Bool(tried)
		b.each(func(rest []byte, tries uint32) bool {
			if len(prefix) > 0 {
				element = append(append(element[:0], prefix...), rest...)
				rest = element
			}
			if w.Bytes(rest); tried {
				w.Uint(uint64(tries))
			}
			return true
		})
		return w.Err() == nil
	}
	l.drainBlocks(writeRun)
	w.Uint(0)
	l.pending().encode(w)
}

func (p *pending) encode(w *codec.Writer) {
	if p == nil {
		w.Uint(0)
		return
	}
	w.Uint(uint64(p.bySerial.Len()))
	var pacer pace.Pacer
	for leaf := range p.bySerial.Drain() {
		for i := range leaf.Leaf {
			leaf.Leaf[i].value.encode(w)
		}
		pacer.Step(len(leaf.Leaf))
	}
}

func (h *Held) encode(w *codec.Writer) {
	flags := byte(h.End) * heldRight
	if h.Leased {
		flags |= heldLeased
	}
	if h.LastTry {
		flags |= heldLastTry
	} else if h.Dead != nil {
		flags |= heldEarlierTry
	}
	if h.Dead != nil && h.Dead.IsLog {
		flags |= heldDeadLog
	}
	w.Uint(h.Receipt.Serial).Uint(h.Receipt.Salt).Uint(h.delivery).Int(h.DueMS).Uint(uint64(h.Tries))
	if w.Byte(flags).Bytes(h.Element); h.Dead != nil {
		w.Bytes(h.Dead.Name)
	}
}

// decodeBatch is how many elements Decode pushes at once: enough that a small
// list gets its block in one allocation.
const decodeBatch = 256

// Decode reads what Encode wrote into the empty value v. A fault is left in r.Err.
func Decode(r *codec.Reader, v *value.Value, limits Limits) {
	l, quicklist := Of(v), r.Bool()
	var batch [decodeBatch][]byte
	var pacer pace.Pacer
	for count := r.Uint(); count > 0; count = r.Uint() {
		for tried := r.Bool(); count > 0 && r.Err() == nil; {
			n := min(count, decodeBatch)
			if tried {
				n = 1
				l.pushTried(Right, r.Bytes(), decodeTries(r), limits)
			} else {
				r.Fill(batch[:n])
				l.Push(Right, batch[:n], limits)
			}
			count -= n
			pacer.Step(int(n))
		}
	}
	for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
		l.ensurePending().decodeHeld(r)
		pacer.Step(8)
	}
	if l.setQuicklist(quicklist); l.Total() == 0 {
		r.Failf("a list has no elements")
	}
}

func decodeTries(r *codec.Reader) uint32 {
	tries := r.Uint()
	if tries > math.MaxUint32 {
		r.Failf("a try count of %d is out of range", tries)
	}
	return uint32(tries)
}

func (p *pending) decodeHeld(r *codec.Reader) {
	h := Held{Receipt: Receipt{r.Uint(), r.Uint()}, delivery: r.Uint(), DueMS: r.Int(), Tries: decodeTries(r)}
	flags := r.Byte()
	h.End, h.Leased, h.Element = End(flags&heldRight), flags&heldLeased != 0, bytes.Clone(r.Bytes())
	if h.LastTry = flags&heldLastTry != 0; h.LastTry || flags&heldEarlierTry != 0 {
		h.Dead = p.keep(DeadKey{r.Bytes(), flags&heldDeadLog != 0})
	}
	switch {
	case h.Receipt.Serial <= p.lastSerial || h.Receipt.Serial > maxStoredSerial:
		r.Failf("a list's receipts are out of order")
	case flags >= 2*heldDeadLog || h.DueMS <= 0 || h.Leased && h.Tries == 0 || !h.Leased && h.Dead != nil,
		h.delivery > h.Receipt.Serial || h.Leased && h.delivery != h.Receipt.Serial,
		p.get(h.delivery) != nil || p.byDelivery.get(indexKey{h.DueMS, h.delivery}) != nil:
		r.Failf("a list has an impossible lease or schedule")
	default:
		p.add(&h)
	}
}
