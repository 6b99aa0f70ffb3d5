package keyspace

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/value"
)

// A DueFunc does all that is due at tx.Now() within a value.Timed, logs it, and
// calls Changed or Emptied. It is called before anyone sees the key. If the
// value's cross-key time has come, every shard is locked; it must be done
// with k before it looks up the other key, whose own turn may lead back here.
type DueFunc func(tx *Tx, k *Key)

// schedule notes when a stored key next needs attention.
func (tx *Tx) schedule(k *Key) {
	s, db := tx.database(k)
	t, e, due := db.table, k.entry, k.deadline
	if e.boxed() {
		b := e.box()
		var soonest, crossKey int64
		if timed, ok := b.value.Large().(value.Timed); ok {
			soonest, crossKey = timed.NextDue()
		}
		if soonest != 0 && (due == 0 || soonest < due) {
			due = soonest
		}
		if b.deadline = k.deadline; b.crossKeyDue != crossKey {
			tx.scheduleCrossKey(t, b, crossKey)
		}
	}
	if due == 0 && e.flags&flagTimed == 0 {
		return
	}
	t.setDue(k.at.hash, e, due)
	if due != 0 && lower(&s.soonest, due) {
		tx.ks.timer.wakeBy(due)
	}
}

func (tx *Tx) scheduleCrossKey(t *table, b *box, at int64) {
	if b.crossKeyDue = at; at == 0 {
		delete(t.crossKey, b)
		return
	}
	if t.crossKey == nil {
		t.crossKey = map[*box]struct{}{}
	}
	t.crossKey[b] = struct{}{}
	lower(&tx.ks.crossKeyDue, at)
}

// settle does what is due to a key, and returns it if it is still there. A key
// lives through the millisecond before its deadline.
func (tx *Tx) settle(k *Key) *Key {
	asked := len(tx.effects.Buffered()) - tx.dueBytes
	k = tx.doDue(k)
	tx.dueBytes = len(tx.effects.Buffered()) - asked
	return k
}

func (tx *Tx) doDue(k *Key) *Key {
	tx.preserve(k)
	if k.deadline != 0 && k.deadline <= tx.Now() {
		if b := k.entry; b.boxed() && b.box().crossKeyDue != 0 && b.box().crossKeyDue < k.deadline {
			// What the value owed another key came due while it was alive.
			now := tx.now
			tx.now = k.deadline - 1
			tx.ks.onDue(tx, k)
			if tx.now = now; tx.reload(k) == nil {
				return nil
			}
			if k.deadline == 0 { // it ran empty, and what it sent away has made the key anew
				return k
			}
		}
		tx.ks.shards[k.at.shard].expired.Add(1)
		tx.Remove(k, "expired")
		tx.Log(EffectDelete, k.name)
		return nil
	}
	tx.ks.onDue(tx, k)
	return tx.reload(k)
}

// reload brings a handle up to date, and returns nil if its key is gone.
func (tx *Tx) reload(k *Key) *Key {
	_, db := tx.database(k)
	s := db.table.segment(k.at.hash)
	slot, e := s.find(k.at.hash, k.name)
	if e == nil {
		return nil
	}
	k.entry, k.kind, k.Value, k.deadline = e, e.kind, e.value(), s.deadline(slot)
	return k
}

// settleCrossKey settles every value that is due to change another key, soonest
// first, and finds when the next one is.
func (tx *Tx) settleCrossKey() {
	type dueKey struct {
		db   int
		name []byte
		at   int64
	}
	var due []dueKey
	tx.eachTable(func(db int, t *table) {
		for b := range t.crossKey {
			if b.crossKeyDue <= tx.Now() {
				due = append(due, dueKey{db, b.name, b.crossKeyDue})
			}
		}
	})
	slices.SortFunc(due, func(a, b dueKey) int { return int(a.at - b.at) })
	selected := tx.DB
	for _, key := range due {
		tx.DB = key.db
		tx.Peek(key.name)
		tx.Next()
	}
	tx.DB = selected
	next := int64(never)
	tx.eachTable(func(_ int, t *table) {
		for b := range t.crossKey {
			next = min(next, b.crossKeyDue)
		}
	})
	tx.ks.crossKeyDue.Store(next)
	tx.serveWaiters()
}

func (tx *Tx) eachTable(visit func(db int, t *table)) {
	tx.mustHoldAll()
	for i := range tx.ks.shards {
		for db := range tx.ks.shards[i].dbs {
			if t := tx.ks.shards[i].dbs[db].table; t != nil {
				visit(db, t)
			}
		}
	}
}

// settleSegment settles the due keys of the first segment at or after cursor
// that has any, in the selected database. It returns the cursor to go on from,
// and how many keys it settled.
func (tx *Tx) settleSegment(shardIndex int, cursor uint64) (next uint64, settled int) {
	t, now := tx.ks.shards[shardIndex].dbs[tx.DB].table, tx.Now()
	if t == nil || t.soonest > now {
		return hashSpace, 0
	}
	for cursor < hashSpace {
		s := t.segment(uint32(cursor))
		if _, cursor = s.span(uint32(cursor)); s.soonest > now {
			continue
		}
		var names [][]byte
		s.soonest = never
		for slot, due := range s.due {
			if due > now {
				s.soonest = min(s.soonest, due)
			} else if due != 0 {
				names = append(names, s.entries[slot].name())
			}
		}
		for _, name := range names {
			tx.Peek(name)
			tx.Next()
		}
		settled = len(names)
		break
	}
	if cursor == hashSpace {
		t.soonest = never
		for _, s := range t.directory {
			t.soonest = min(t.soonest, s.soonest)
		}
	}
	return cursor, settled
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
