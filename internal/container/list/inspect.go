package list

import (
	"errors"
	"fmt"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Layout tells how the list is held.
func (l List) Layout() []value.Fact {
	g := l.large()
	if g == nil {
		facts := []value.Fact{{Name: "representation", Value: "packed"}}
		if b := l.packed(); len(b) > 0 {
			facts = append(facts, value.Fact{Name: "shared-prefix-bytes", Value: int64(len(b.prefix()))})
			if b.stride() == slotted {
				facts = append(facts, value.Fact{Name: "slot-bytes", Value: int64(b.form().SlotBytes())})
			}
		}
		return facts
	}
	chunks, compressed := g.middle.Leaves(), int64(0)
	for _, e := range g.ends {
		chunks += int64(min(e.count(), 1))
	}
	var pacer pace.Pacer
	for c := g.middle.First(); c.Valid(); c.Next() {
		if pacer.Step(1); c.Leaf().compressed {
			compressed++
		}
	}
	leased, scheduled := l.Pending()
	return []value.Fact{
		{Name: "representation", Value: "chunks"},
		{Name: "chunks", Value: chunks},
		{Name: "compressed-chunks", Value: compressed},
		{Name: "tree-height", Value: int64(g.middle.Height())},
		{Name: "leased", Value: leased},
		{Name: "scheduled", Value: scheduled},
	}
}

// Check verifies the list's invariants.
func (l List) Check() error {
	if g := l.large(); g != nil {
		return errors.Join(g.check(), g.pending.check())
	}
	if b := l.packed(); len(b) > maxBlockBytes {
		return fmt.Errorf("a packed list has %d bytes", len(b))
	}
	return l.packed().check()
}

func (b block) check() error {
	if len(b) == 0 {
		return nil
	}
	stride, entries, data := b.stride(), b.field(entriesAt), b.field(dataAt)
	switch {
	case stride != slotted && stride != narrow && stride != wide && stride != counted:
		return fmt.Errorf("a block has entries of %d bytes", stride)
	case entries < headerBytes+len(b.prefix()) || data < entries+b.count()*stride || len(b)-b.field(lastGapSizeAt) < data:
		return errors.New("a block's parts overlap")
	case len(b) > maxBlockBytes:
		if b.count() != 1 || b.usedBytes() != len(b) {
			return errors.New("an oversized block holds more than its one element")
		}
	case stride == slotted:
		if !b.checkSlots() {
			return errors.New("a block's slots do not add up")
		}
	case sumLengths(b.entries(), stride) != len(b.data()):
		return errors.New("a block's lengths do not add up")
	}
	return nil
}

func (d *deque) check() error {
	var count, textBytes int64
	tally := func(b block) error {
		count, textBytes = count+int64(b.count()), textBytes+int64(b.textBytes())
		return b.check()
	}
	err := d.middle.Check(func(item chunkItem) (err error) {
		item.Leaf.read(func(b block) {
			if err = tally(b); item.Count == 0 || item.Count != int64(b.count()) || item.Leaf.textBytes != int64(b.textBytes()) {
				err = errors.New("a chunk is empty or miscounted")
			}
		})
		return err
	})
	if err := errors.Join(err, tally(d.ends[Left].block), tally(d.ends[Right].block)); err != nil {
		return err
	}
	if count != d.count || textBytes != d.textBytes {
		return fmt.Errorf("a list counts %d elements and %d bytes, but holds %d and %d", d.count, d.textBytes, count, textBytes)
	}
	return nil
}

func (p *pending) check() error {
	if p == nil {
		return nil
	}
	if err := errors.Join(p.bySerial.check(), p.leased.check(), p.lastTries.check(), p.fresh.check(), p.delayed.check(), p.byDelivery.check()); err != nil {
		return err
	}
	var elementBytes int64
	for _, h := range p.bySerial.all() {
		x, key := p.placeOf(h)
		if serial := x.get(key); serial == nil || *serial != h.Receipt.Serial || *serial > p.lastSerial {
			return fmt.Errorf("receipt %x is missing from an index", h.Receipt.Serial)
		}
		elementBytes += h.sizeBytes()
	}
	if p.leased.Len()+p.lastTries.Len()+p.fresh.Len()+p.delayed.Len() != p.bySerial.Len() ||
		p.byDelivery.Len() != p.delayed.Len() || p.elementBytes != elementBytes {
		return errors.New("leases and schedules are miscounted")
	}
	return nil
}
