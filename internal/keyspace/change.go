package keyspace

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// An Observer hears of what happens to keys. It is called under shard locks, in
// the middle of a command, and must not use tx to reach keys, nor keep a name.
type Observer interface {
	// KeyChanged is told the name that Redis's keyspace notifications give to the
	// change, such as "lpush", "del", "expired" or "new". The key is in database
	// db, and is or was of the given kind. An empty event is a change that Redis
	// does not announce.
	KeyChanged(tx *Tx, db int, name []byte, kind value.Kind, event string)
	// KeyRead is told of each Read, in database tx.DB.
	KeyRead(tx *Tx, name []byte, found bool)
	// Flushed is told that a whole database was emptied or swapped.
	Flushed(tx *Tx)
}

// Observe adds an observer, or removes it. Keys cost nothing extra while there
// is none.
func (ks *Keyspace) Observe(o Observer, on bool) {
	for {
		old := ks.observers.Load()
		var others []Observer
		if old != nil {
			others = slices.DeleteFunc(slices.Clone(*old), func(other Observer) bool { return other == o })
		}
		if on {
			others = append(others, o)
		}
		next := &others
		if len(others) == 0 {
			next = nil
		}
		if ks.observers.CompareAndSwap(old, next) {
			return
		}
	}
}

// BeforeUnlock has f called once, when tx is about to log its record and unlock. It
// lets an Observer act on several changes together, and binds f as it does an Observer.
func (tx *Tx) BeforeUnlock(f func()) { tx.beforeUnlock = append(tx.beforeUnlock, f) }

// Changed stores k.Value, and tells waiters, watchers and observers. Call it only
// if something did change. It may move a packed value, so write through no earlier slice of that.
func (tx *Tx) Changed(k *Key, event string) {
	tx.ChangedQuietly(k)
	tx.announce(k, event)
}

// Emptied is Changed for a change that left nothing, and deletes the key.
func (tx *Tx) Emptied(k *Key, event string) {
	tx.Notify(k, event)
	tx.Remove(k, "del")
}

// Remove deletes a key that came from Write. It logs nothing.
func (tx *Tx) Remove(k *Key, event string) {
	e := k.entry
	if e == nil {
		return
	}
	tx.mustBeActive()
	s, db := k.shard, k.database
	s.changes.Add(1)
	t := db.table
	before := t.sizeBytes
	t.countDeadline(k.deadline, -1)
	t.sizeBytes -= e.sizeBytes()
	t.dropMask(e)
	tx.noteCount(db)
	if tx.vacate(t, e, t.remove(k.at.hash, e)); t.slots != nil {
		tx.countKey(t, k, -1)
	}
	tx.ks.account(s, t.sizeBytes-before)
	k.entry, k.deadline, k.Value = nil, 0, value.Value{}
	tx.restartQueue(k)
	tx.announce(k, event)
}

// Take is Remove, but returns the value, for Replace to put under another name.
func (tx *Tx) Take(k *Key, event string) value.Value {
	v := k.Value
	if v.Large() == nil {
		v = v.Clone()
	}
	tx.Remove(k, event)
	return v
}

// Notify tells observers of one more event in a change, and does nothing else.
func (tx *Tx) Notify(k *Key, event string) {
	if tx.manifestMode == writeManifest || tx.ks.observers.Load() != nil {
		tx.notify(k, event)
	}
}

func (tx *Tx) notify(k *Key, event string) {
	if tx.manifestMode == writeManifest {
		tx.manifest.event(k, event)
	}
	for _, o := range tx.observers() {
		o.KeyChanged(tx, int(k.db), k.name, k.kind, event)
	}
}

// observers returns those who are to hear of what tx does.
func (tx *Tx) observers() []Observer {
	if observers := tx.ks.observers.Load(); observers != nil && tx.manifestMode != obeyManifest {
		return *observers
	}
	return nil
}

func (tx *Tx) announce(k *Key, event string) {
	db := k.database
	tx.changed |= k.at.bit()
	if len(db.watches) > 0 {
		trip(db.watches[string(k.name)])
	}
	if len(db.waiters) > 0 {
		tx.signal(db.waiters[string(k.name)])
	}
	tx.Notify(k, event)
}

// ChangedQuietly is Changed for bookkeeping that no client is to hear of, such as a
// consumer group's.
func (tx *Tx) ChangedQuietly(k *Key) {
	if tx.Rearranged(k); tx.policy.onlyChanges {
		k.place().access = tx.ks.age.Load()
	}
}

// Rearranged stores a k.Value that holds what it did, but perhaps in another form.
func (tx *Tx) Rearranged(k *Key) {
	tx.mustBeActive()
	s, db := k.shard, k.database
	s.changes.Add(1)
	tx.changed |= k.at.bit()
	if db.table == nil {
		if db.table = newTable(); tx.ks.clustered {
			db.table.slots = new(tableSlots)
		}
		tx.ks.account(s, db.table.sizeBytes)
	}
	t, old := db.table, k.entry
	before := t.sizeBytes
	if old != nil {
		t.sizeBytes -= old.sizeBytes()
		t.dropMask(old)
	}
	e, at := old, ref(0)
	if old == nil || !old.update(k.name, &k.Value) {
		e, at = t.arena.add(k.name, &k.Value, old != nil)
	}
	t.sizeBytes += e.sizeBytes()
	e.setKind(k.kind)
	switch k.entry = e; {
	case old == nil:
		t.noteCreation(k)
		tx.noteCount(db)
		if t.insert(place{k.at.hash, at, tx.firstAccess()}); t.slots != nil {
			tx.countKey(t, k, +1)
		}
		tx.Notify(k, "new")
	case e != old:
		e.setTimed(old.timed())
		tx.vacate(t, old, t.replace(k.at.hash, old, at))
	}
	if e.boxed() || e != old && e.timed() {
		tx.schedule(k)
	}
	tx.ks.account(s, t.sizeBytes-before)
}

// SetDeadline sets when a stored key expires; 0 is never. It tells nobody and
// logs nothing.
func (tx *Tx) SetDeadline(k *Key, deadline int64) {
	s, db := k.shard, k.database
	t := db.table
	before := t.sizeBytes
	t.countDeadline(k.deadline, -1)
	t.countDeadline(deadline, +1)
	k.deadline = deadline
	tx.schedule(k)
	tx.ks.account(s, t.sizeBytes-before)
}

func (t *table) countDeadline(deadline, sign int64) {
	if deadline != 0 {
		t.deadlineSum += float64(sign * deadline)
		if t.volatile += sign; t.volatile == 0 {
			t.deadlineSum = 0 // shed rounding errors
		}
	}
}

// accountingGrainBytes is how far a shard's memory may drift before the total
// hears of it. Updating the total on every change would make cores contend.
const accountingGrainBytes = 1 << 10

func (ks *Keyspace) account(s *shard, deltaBytes int64) {
	if s.pendingBytes += deltaBytes; max(s.pendingBytes, -s.pendingBytes) >= accountingGrainBytes {
		ks.usedBytes.Add(s.pendingBytes)
		s.pendingBytes = 0
	}
}

// UsedBytes returns the memory allocated to keys, values and their tables.
func (ks *Keyspace) UsedBytes() int64 { return ks.usedBytes.Load() }
