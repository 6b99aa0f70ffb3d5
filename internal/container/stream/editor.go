package stream

import "github.com/sheafdb/sheaf/internal/sys/pace"

// An Editor changes one group. It is valid until the stream is cloned, as are
// the consumers that it returns, whose times the caller may set.
type Editor struct {
	*Group
	stream *Stream
}

// Edit returns the editor of a group, or false if there is no such group.
func (s *Stream) Edit(name []byte) (Editor, bool) {
	if g := s.groups.edit(byName(name)); g != nil {
		return Editor{*g, s}, true
	}
	return Editor{}, false
}

func (e Editor) grow(bytes int64) { e.stream.groupBytes += bytes }

// Join returns a consumer, which is created, as seen now, if it is new.
func (e Editor) Join(name []byte, nowMS int64) (c *Consumer, created bool) {
	if c := e.consumers.edit(byName(name)); c != nil {
		return *c, false
	}
	c = &Consumer{Name: string(name), SeenMS: nowMS, ActiveMS: Never}
	before := e.consumers.sizeBytes()
	e.consumers.insert(byName(name), c.Name, c)
	e.grow(e.consumers.sizeBytes() - before + c.sizeBytes())
	return c, true
}

// Dismiss removes a consumer with its pending entries, and returns how many
// those were, or false if there is no such consumer.
func (e Editor) Dismiss(name []byte) (pending int64, found bool) {
	before := e.consumers.sizeBytes() + e.pending.sizeBytes()
	c, found := e.consumers.remove(byName(name))
	if !found {
		return 0, false
	}
	for id := range c.owned.all() {
		d, _ := e.pending.remove(byID(id))
		e.unfileIdle(id, d)
	}
	e.grow(e.consumers.sizeBytes() + e.pending.sizeBytes() - before - c.sizeBytes())
	return c.owned.len(), true
}

// Assign makes an ID pending for a consumer, taking it from any other.
func (e Editor) Assign(id ID, c *Consumer, timeMS, count int64) {
	before := e.pending.sizeBytes() + c.owned.sizeBytes()
	delivery := Delivery{c.Name, max(timeMS, 0), count}
	old := e.pending.edit(byID(id))
	if e.idle != nil {
		if old != nil {
			e.unfileIdle(id, *old)
		}
		e.fileIdle(id, delivery)
	}
	switch {
	case old == nil:
		e.pending.insert(byID(id), id, delivery)
	case old.Released():
		*old = delivery
	case old.Consumer == c.Name:
		*old = delivery
		return
	default:
		e.disown(id, old.Consumer)
		*old = delivery
	}
	c.owned.insert(byID(id), id, struct{}{})
	e.grow(e.pending.sizeBytes() + c.owned.sizeBytes() - before)
}

func (e Editor) disown(id ID, consumer string) {
	c := *e.consumers.edit(byName(consumer))
	before := c.owned.sizeBytes()
	c.owned.remove(byID(id))
	e.grow(c.owned.sizeBytes() - before)
}

// Ack ends an entry's wait for acknowledgement, and reports whether it was pending.
func (e Editor) Ack(id ID) bool {
	before := e.pending.sizeBytes()
	d, found := e.pending.remove(byID(id))
	if found {
		e.grow(e.pending.sizeBytes() - before)
		if e.unfileIdle(id, d); !d.Released() {
			e.disown(id, d.Consumer)
		}
	}
	return found
}

// Deliver gives a consumer up to limit entries that the group has not had yet.
// They become pending, unless noAck.
func (e Editor) Deliver(c *Consumer, limit int64, noAck bool, nowMS int64) Range {
	s := e.stream
	r := s.After(e.LastID, limit)
	if r.Len == 0 {
		return r
	}
	first := s.FirstID()
	for entry := range s.Entries(r) {
		if e.EntriesRead != Unknown && !e.LastID.Less(first) && !s.hasGapFrom(e.LastID) {
			e.EntriesRead = increment(e.EntriesRead)
		} else {
			e.EntriesRead = s.addedUpTo(entry.ID, first)
		}
		if e.LastID = entry.ID; !noAck {
			e.Assign(entry.ID, c, nowMS, 1)
			c.ActiveMS = nowMS
		}
	}
	return r
}

// Redeliver returns up to limit of a consumer's pending IDs above after, and
// counts a delivery for each whose entry still exists.
func (e Editor) Redeliver(c *Consumer, after ID, limit, nowMS int64) (ids []ID) {
	c.owned.from(byID(after), func(id ID, _ struct{}) bool {
		if id == after {
			return true
		}
		if _, exists := e.stream.Get(id); exists {
			d := e.pending.edit(byID(id))
			e.unfileIdle(id, *d)
			d.TimeMS, d.Count = max(nowMS, 0), increment(d.Count)
			e.fileIdle(id, *d)
		}
		ids = append(ids, id)
		return int64(len(ids)) < limit
	})
	return ids
}

// A Claim holds the terms on which a consumer takes over pending entries.
type Claim struct {
	NowMS     int64
	MinIdleMS int64 // leave entries that were delivered more recently
	TimeMS    int64 // the delivery time to record
	Count     int64 // the delivery count to record; if negative, one more than before
	Uncounted bool  // with a negative Count, the same as before
	Force     bool  // also take entries that aren't pending
}

// Claim takes over one entry if the terms allow. A pending ID whose entry is gone
// is dropped from the group instead.
func (e Editor) Claim(id ID, c *Consumer, terms Claim) (claimed, dropped bool) {
	d, pending := e.pending.get(byID(id))
	if !pending && !terms.Force {
		return false, false
	}
	if _, exists := e.stream.Get(id); !exists {
		return false, e.Ack(id)
	}
	if !pending {
		d.Count = 1
	} else if terms.MinIdleMS > 0 && !d.Released() && terms.NowMS-d.TimeMS < terms.MinIdleMS {
		return false, false
	}
	if terms.Count >= 0 {
		d.Count = terms.Count
	} else if !terms.Uncounted {
		d.Count = increment(d.Count)
	}
	e.Assign(id, c, terms.TimeMS, d.Count)
	c.ActiveMS = terms.NowMS
	return true, false
}

// SweepFactor is how many pending entries Sweep may look at for each it may return.
const SweepFactor = 10

// Sweep claims pending entries from an ID on, until limit of them were claimed or
// dropped. It returns the ID to go on from, which is zero at the end of the list.
func (e Editor) Sweep(from ID, c *Consumer, limit int64, terms Claim) (claimed, dropped []ID, next ID) {
	const lookSteps = 16
	var pacer pace.Pacer
	for looks := limit * SweepFactor; ; looks-- {
		pacer.Step(lookSteps)
		found := false
		e.pending.from(byID(from), func(id ID, _ Delivery) bool {
			next, found = id, true
			return false
		})
		if !found {
			return claimed, dropped, ID{}
		}
		if looks == 0 || int64(len(claimed)+len(dropped)) == limit {
			return claimed, dropped, next
		}
		if took, gone := e.Claim(next, c, terms); took {
			claimed = append(claimed, next)
		} else if gone {
			dropped = append(dropped, next)
		}
		if from, found = next.Next(); !found {
			return claimed, dropped, ID{}
		}
	}
}
