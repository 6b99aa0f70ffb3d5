package keyspace

import "sync/atomic"

// A Watch is the set of keys that one client's next transaction depends on. The
// zero Watch has none.
type Watch struct {
	keys    []watchedKey
	shards  Shards
	tripped atomic.Bool
}

type watchedKey struct {
	db   int
	name string
}

// Len returns the number of keys watched.
func (w *Watch) Len() int { return len(w.keys) }

// Shards returns the shards that Tripped and Unwatch need.
func (w *Watch) Shards() Shards { return w.shards }

func trip(watches map[*Watch]struct{}) {
	for w := range watches {
		w.tripped.Store(true)
	}
}

// Watch adds a key of the selected database to w.
func (tx *Tx) Watch(w *Watch, name []byte) {
	tx.Release(tx.Peek(name)) // what was due before now is no change
	at := tx.locate(name)
	db := &tx.ks.shards[at.shard].dbs[tx.DB]
	if _, already := db.watches[string(name)][w]; already {
		return
	}
	key := watchedKey{tx.DB, string(name)}
	if db.watches == nil {
		db.watches = map[string]map[*Watch]struct{}{}
	}
	if db.watches[key.name] == nil {
		db.watches[key.name] = map[*Watch]struct{}{}
	}
	db.watches[key.name][w] = struct{}{}
	w.keys = append(w.keys, key)
	w.shards |= 1 << at.shard
}

// Tripped reports whether a watched key has changed, or is due to.
func (tx *Tx) Tripped(w *Watch) bool {
	selected := tx.DB
	for _, key := range w.keys {
		tx.DB = key.db
		tx.Release(tx.Peek([]byte(key.name)))
	}
	tx.DB = selected
	return w.tripped.Load()
}

// Unwatch empties w. If its shards are not locked, it unlocks, and takes them for
// a moment.
func (tx *Tx) Unwatch(w *Watch) {
	if tx.held&w.shards != w.shards {
		tx.lock(w.shards)
		defer tx.Unlock()
	}
	for _, key := range w.keys {
		db := &tx.ks.shards[tx.locate([]byte(key.name)).shard].dbs[key.db]
		if delete(db.watches[key.name], w); len(db.watches[key.name]) == 0 {
			if delete(db.watches, key.name); len(db.watches) == 0 {
				db.watches = nil // a map never shrinks
			}
		}
	}
	w.keys, w.shards = nil, 0
	w.tripped.Store(false)
}
