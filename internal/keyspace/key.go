package keyspace

import "github.com/sheafdb/sheaf/internal/container/value"

// A Key is a handle on one key, good until the command ends. A change made
// through it makes any other handle on the same key stale, so finish with one
// before looking the key up again.
type Key struct {
	// Value is the key's content. After changing it, call Changed or Emptied.
	Value value.Value

	name     []byte
	entry    *entry // nil until a created key is stored
	shard    *shard
	database *database
	deadline int64
	at       address
	db       int32
	access   uint32 // as it was looked up
	kind     value.Kind
}

// Name returns the key's name, which is good as long as the Key.
func (k *Key) Name() []byte { return k.name }

// Kind returns the type of its value.
func (k *Key) Kind() value.Kind { return k.kind }

// Deadline returns when the key expires, in Unix milliseconds, or 0 for never.
func (k *Key) Deadline() int64 { return k.deadline }

// IsNew reports that Create made the key, and it has not been stored yet.
func (k *Key) IsNew() bool { return k.entry == nil }

// slotBytes is a key's share of its table.
const slotBytes = 17

// SizeBytes returns the memory that a stored key takes.
func (k *Key) SizeBytes() int64 { return k.entry.sizeBytes() + slotBytes }

// Version returns a number that is greater after every change to a key, and after
// some changes to others. Flushing or swapping its database does not count.
func (tx *Tx) Version(k *Key) int64 { return k.shard.changes.Load() }

// Peek looks a key up without counting as use. It returns nil if there is none.
func (tx *Tx) Peek(name []byte) *Key { return tx.lookup(name, tx.locate(name)) }

// Read looks a key up for reading. It returns nil if there is none, and
// ErrWrongType if it is not of the given kind; value.None accepts any.
func (tx *Tx) Read(name []byte, kind value.Kind) (*Key, error) {
	at := tx.locate(name)
	k := tx.lookup(name, at)
	if !tx.applying {
		if tx.ks.observers.Load() != nil {
			tx.tellOfRead(name, k != nil)
		}
		tx.ks.shards[at.shard].countRead(k != nil)
	}
	if k == nil {
		return nil, nil
	}
	return tx.use(k, kind)
}

func (tx *Tx) tellOfRead(name []byte, found bool) {
	for _, o := range tx.observers() {
		o.KeyRead(tx, name, found)
	}
}

func (s *shard) countRead(found bool) {
	if found {
		s.hits.Add(1)
	} else {
		s.misses.Add(1)
	}
}

// Write is Read for a key that may be changed.
func (tx *Tx) Write(name []byte, kind value.Kind) (*Key, error) {
	k := tx.Peek(name)
	if k == nil {
		return nil, nil
	}
	tx.preserve(k)
	return tx.use(k, kind)
}

// Create is Write, but returns a new key with an empty value if there is none.
// That key exists only once Changed is called.
func (tx *Tx) Create(name []byte, kind value.Kind) (*Key, error) {
	at := tx.locate(name)
	if k := tx.lookup(name, at); k != nil {
		tx.preserve(k)
		return tx.use(k, kind)
	}
	k := tx.newHandle(name, at)
	if k.kind = kind; !tx.drafting {
		tx.drafting = true
		startDraft(&k.Value, &tx.draft, name)
	}
	return k, nil
}

// Replace returns a handle that will put v in place of whatever the key holds,
// with no deadline, when Changed is called. The key may keep v's very bytes, so v must
// not be another key's own Value: give a Clone, or the result of Take.
func (tx *Tx) Replace(name []byte, kind value.Kind, v value.Value) *Key {
	at := tx.locate(name)
	k := tx.lookup(name, at)
	if k == nil {
		k = tx.newHandle(name, at)
	} else {
		tx.preserve(k)
		tx.touch(k)
		if k.deadline != 0 {
			tx.SetDeadline(k, 0)
		}
	}
	k.kind, k.Value = kind, v
	tx.restartQueue(k)
	return k
}

// Release gives back the handle that was returned last, in a loop over many keys.
func (tx *Tx) Release(k *Key) {
	if n := tx.handlesInUse; k != nil && n > 0 && tx.handles[n-1] == k {
		*k = Key{}
		if tx.handlesInUse--; n == 1 {
			tx.drafting = false
		}
	}
}

func (tx *Tx) use(k *Key, kind value.Kind) (*Key, error) {
	if k.kind != kind && kind != value.None {
		return nil, ErrWrongType
	}
	tx.touch(k)
	return k, nil
}

// lookup finds a key, after doing whatever is due to it.
func (tx *Tx) lookup(name []byte, at address) *Key {
	home := &tx.ks.shards[at.shard%shardCount]
	db := &home.dbs[tx.DB]
	t := db.table
	if t == nil || t.hiddenCount != 0 && !tx.replaying && tx.ks.hidden.Has(at.slot) {
		return nil
	}
	s := t.segment(at.hash)
	slot, e := s.find(at.hash, name)
	if e == nil {
		return nil
	}
	k := tx.handleIn(home, db, name, at)
	k.entry, k.kind, k.access = e, e.kind(), s.slots[slot].access
	e.load(&k.Value)
	if e.timed() {
		k.deadline = s.deadline(slot)
		if !tx.replaying && s.due[slot] <= tx.Now() {
			if tx.passive {
				return tx.conceal(k, whole)
			}
			return tx.catchUp(k, whole)
		}
	}
	return k
}

func (tx *Tx) newHandle(name []byte, at address) *Key {
	home := &tx.ks.shards[at.shard%shardCount]
	return tx.handleIn(home, &home.dbs[tx.DB], name, at)
}

func (tx *Tx) handleIn(s *shard, db *database, name []byte, at address) *Key {
	if tx.handlesInUse == len(tx.handles) {
		tx.handles = append(tx.handles, new(Key))
	}
	k := tx.handles[tx.handlesInUse]
	tx.handlesInUse++
	k.name, k.at, k.db, k.shard, k.database = name, at, int32(tx.DB), s, db
	return k
}
