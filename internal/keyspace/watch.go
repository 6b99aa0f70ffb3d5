package keyspace

import "sync/atomic"

// A Watch is the set of keys that one client's next transaction depends on. The
// zero Watch has none.
type Watch struct {
	keys   []watchedKey
	stale  int // how many at the start are forgotten, but still known to their shards
	shards Shards
	wire   *tripwire // of the others; nil if there are none
}

type tripwire struct {
	tripped atomic.Bool
	turn    turn // set if the watcher has stepped aside
}

type watchedKey struct {
	db    int
	name  string
	wire  *tripwire
	found bool
}

// Len returns the number of keys watched.
func (w *Watch) Len() int { return len(w.keys) - w.stale }

// Shards returns the shards that Tripped and Unwatch need.
func (w *Watch) Shards() Shards { return w.shards }

func trip(wires map[*tripwire]struct{}) {
	for wire := range wires {
		wire.tripped.Store(true)
	}
}

// Add adds a key of the selected database to w.
func (w *Watch) Add(tx *Tx, name []byte) {
	k := tx.Peek(name) // what was due before now is no change
	tx.Release(k)
	at := tx.locate(name)
	db := &tx.ks.shards[at.shard].dbs[tx.DB]
	if w.wire == nil {
		w.wire = new(tripwire)
	}
	if _, already := db.watches[string(name)][w.wire]; already {
		return
	}
	key := watchedKey{tx.DB, string(name), w.wire, k != nil}
	if db.watches == nil {
		db.watches = map[string]map[*tripwire]struct{}{}
	}
	if db.watches[key.name] == nil {
		db.watches[key.name] = map[*tripwire]struct{}{}
	}
	db.watches[key.name][w.wire] = struct{}{}
	w.keys = append(w.keys, key)
	w.shards |= 1 << at.shard
}

// Tripped reports whether a watched key has changed, or is due to.
func (w *Watch) Tripped(tx *Tx) bool {
	selected := tx.DB
	for _, key := range w.keys[w.stale:] {
		tx.DB = key.db
		k := tx.Peek([]byte(key.name))
		if tx.Release(k); k == nil && key.found { // a passive keyspace only hides it
			w.wire.tripped.Store(true)
		}
	}
	tx.DB = selected
	return w.wire != nil && w.wire.tripped.Load()
}

// Unwatch empties w. If its shards are not locked, it unlocks, and takes them for
// a moment. An impatient Runner does not wait for a busy script, and leaves the
// tidying to its next Unwatch.
func (r *Runner) Unwatch(w *Watch) {
	w.stale, w.wire = len(w.keys), nil
	if r.tx.held&w.shards != w.shards {
		if r.Unlock(); !r.acquire(w.shards, r.Impatient) {
			return
		}
		defer r.Unlock()
	}
	for _, key := range w.keys {
		db := &r.tx.ks.shards[r.tx.locate([]byte(key.name)).shard].dbs[key.db]
		if delete(db.watches[key.name], key.wire); len(db.watches[key.name]) == 0 {
			if delete(db.watches, key.name); len(db.watches) == 0 {
				db.watches = nil // a map never shrinks
			}
		}
	}
	*w = Watch{}
}
