package keyspace

import (
	"math"
	"math/rand/v2"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// A DueFunc does what is due at tx.Now() within a value.Timed, logs it, and calls
// Changed or Emptied. It is called before anyone sees the key.
type DueFunc func(tx *Tx, k *Key, due Due)

// Due says what a DueFunc is to do.
type Due struct {
	// If more than Limit parts are due, it may do about that many, log them and call
	// ChangedQuietly. The key is then still due, so nobody sees it half done.
	Limit int
	// CrossKeyUntil, unless 0, asks instead for what a value.Sender owes the first of
	// its CrossKeys by this time. That key is locked, and what is due within it waits.
	CrossKeyUntil int64
}

// whole is the limit that leaves nothing undone.
const whole = math.MaxInt

// schedule notes when a stored key next needs attention.
func (tx *Tx) schedule(k *Key) {
	s, db := k.shard, k.database
	t, e, due := db.table, k.entry, k.deadline
	if e.boxed() {
		b := e.box()
		var soonest, crossKey int64
		if timed, ok := b.value.Large().(value.Timed); ok {
			soonest, crossKey = timed.NextDue()
			if !t.hasBulk && soonest != 0 && e.bulky() {
				t.hasBulk = true
				tx.ks.bulkShards.Or(uint64(k.at.bit()))
			}
		}
		if b.deadline = k.deadline; b.crossKeyDue != crossKey {
			tx.scheduleCrossKey(s, t, b, crossKey)
		}
		if e.owes(k.deadline) {
			due = never // it is scheduled again once it has sent
		}
		if soonest != 0 && (due == 0 || soonest < due) {
			due = soonest
		}
	}
	if due == 0 && !e.timed() {
		return
	}
	t.setDue(k.at.hash, e, due)
	if due != 0 && lower(&s.soonest, due) {
		tx.ks.timer.wakeBy(due)
	}
}

// catchUp does what is due to a key, and returns it if it is still there. A key
// lives through the millisecond before its deadline.
func (tx *Tx) catchUp(k *Key, limit int) *Key {
	asked := len(tx.effects.Buffered()) - tx.dueBytes
	k = tx.doDue(k, limit)
	tx.dueBytes = len(tx.effects.Buffered()) - asked
	return k
}

func (tx *Tx) doDue(k *Key, limit int) *Key {
	tx.preserve(k)
	if k.deadline != 0 && k.deadline <= tx.Now() && !k.entry.owes(k.deadline) {
		k.shard.expired.Add(1)
		tx.Remove(k, "expired")
		tx.Log(EffectDelete, k.name)
		return nil
	}
	if _, isSender := k.Value.Large().(value.Sender); isSender && tx.sending {
		return k
	}
	tx.ks.onDue(tx, k, Due{Limit: limit})
	return tx.reload(k)
}

// reload brings a handle up to date, and returns nil if its key is gone.
func (tx *Tx) reload(k *Key) *Key {
	db := k.database
	s := db.table.segment(k.at.hash)
	slot, e := s.find(k.at.hash, k.name)
	if e == nil {
		return nil
	}
	k.entry, k.kind, k.deadline, k.access = e, e.kind(), s.deadline(slot), s.slots[slot].access
	e.load(&k.Value)
	return k
}

// The timer does about sweepParts of what is due within a segment's values before
// it unlocks, but at least minSweepParts for each.
const sweepParts, minSweepParts = 512, 8

// catchUpSome does some or all of what is due to a key, and reports whether more is.
func (tx *Tx) catchUpSome(name []byte, limit int) (more bool) {
	k := tx.catchUp(tx.reload(tx.newHandle(name, tx.locate(name))), limit)
	if more = k != nil && tx.hasPartsDue(k); more {
		db := k.database
		trip(db.watches[string(name)]) // ChangedQuietly did not
	}
	return more
}

func (tx *Tx) hasPartsDue(k *Key) bool {
	timed, ok := k.Value.Large().(value.Timed)
	if !ok {
		return false
	}
	soonest, _ := timed.NextDue()
	return soonest != 0 && soonest <= tx.Now()
}

// catchUpSegment catches up the due keys of the first segment at or after cursor
// that has any, in the selected database, or makes a start on them. It returns the
// cursor to go on from.
func (tx *Tx) catchUpSegment(shardIndex int, cursor uint64) (next uint64) {
	t, now := tx.ks.shards[shardIndex].dbs[tx.DB].table, tx.Now()
	if t == nil || t.soonest > now {
		return hashSpace
	}
	for cursor < hashSpace {
		s := t.segment(uint32(cursor))
		if _, cursor = s.span(uint32(cursor)); s.soonest > now {
			continue
		}
		names := tx.names[:0]
		s.soonest = never
		for slot, due := range s.due {
			if due > now {
				s.soonest = min(s.soonest, due)
			} else if due != 0 && t.hiddenCount != 0 && tx.Hides(s.entry(slot).name()) {
				s.soonest = min(s.soonest, now+tick.Milliseconds())
			} else if due != 0 {
				names = append(names, s.entry(slot).name())
			}
		}
		// In hash order, those that are left would crowd into one end of each smaller segment.
		rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for _, name := range names {
			tx.catchUpSome(name, max(sweepParts/len(names), minSweepParts))
			tx.releaseKeys()
		}
		clear(names)
		tx.names = names
		break
	}
	if cursor == hashSpace {
		t.soonest = never
		for _, s := range t.directory {
			t.soonest = min(t.soonest, s.soonest)
		}
		t.hasBulk = t.hasBulk && t.soonest != never
	}
	return cursor
}

// soonestDue returns the first time at which a table of the shard may have
// something due, and that table's database.
func (s *shard) soonestDue() (at int64, db int) {
	at = never
	for i := range s.dbs {
		if t := s.dbs[i].table; t != nil && t.soonest < at {
			at, db = t.soonest, i
		}
	}
	return at, db
}
