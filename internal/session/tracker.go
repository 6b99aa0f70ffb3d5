package session

import (
	"maps"
	"sync"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A tracker knows which clients may have cached which keys. It observes the
// keyspace only while some client tracks. As in Redis, a name stands for that key
// in every database.
type tracker struct {
	mu           sync.Mutex
	clients      map[int64]*Tracking
	broadcasters map[int64]*Tracking
	// readers may name clients that have gone; they are dropped with the key.
	readers map[string]map[int64]struct{}
	items   int // the sum of their sizes
	pending map[*keyspace.Tx]*broadcast
}

// startTracker has a lower tracking-table-max-keys take effect at once.
func (e *Engine) startTracker() {
	e.settings.Watch(func(old, next *config.Settings) {
		if next.TrackingMaxKeys != old.TrackingMaxKeys {
			e.tracker.shrink(e.keyspace.NewRunner().Tx(), next.TrackingMaxKeys)
		}
	})
}

func (tr *tracker) set(s *Session, t *Tracking) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.clients == nil {
		tr.clients, tr.broadcasters, tr.pending = map[int64]*Tracking{}, map[int64]*Tracking{}, map[*keyspace.Tx]*broadcast{}
	}
	delete(tr.clients, s.ID)
	delete(tr.broadcasters, s.ID)
	if t != nil {
		if tr.clients[s.ID] = t; t.Broadcast {
			tr.broadcasters[s.ID] = t
		}
	}
	if s.Engine.keyspace.Observe(tr, len(tr.clients) > 0); len(tr.clients) == 0 {
		tr.readers, tr.items = nil, 0
	}
}

// Tracked is the size of what the server knows of clients' caches.
type Tracked struct {
	Clients, Keys, Prefixes int
	// Items counts each key once for each client that has read it.
	Items int
}

// Tracked returns that size now.
func (e *Engine) Tracked() Tracked {
	tr := &e.tracker
	tr.mu.Lock()
	defer tr.mu.Unlock()
	prefixes := map[string]bool{}
	for _, t := range tr.broadcasters {
		for _, prefix := range t.Prefixes {
			prefixes[prefix] = true
		}
	}
	return Tracked{Clients: len(tr.clients), Keys: len(tr.readers), Prefixes: len(prefixes), Items: tr.items}
}

// remember has a client told when key next changes.
func (tr *tracker) remember(tx *keyspace.Tx, client int64, key []byte) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	readers := tr.readers[string(key)]
	if readers == nil {
		if limit := tx.Settings().TrackingMaxKeys; limit > 0 && int64(len(tr.readers)) >= limit {
			tr.forgetSome(tx, 1)
		}
		if tr.readers == nil {
			tr.readers = map[string]map[int64]struct{}{}
		}
		readers = map[int64]struct{}{}
		tr.readers[string(key)] = readers
	}
	before := len(readers)
	if before > 2*len(tr.clients) {
		maps.DeleteFunc(readers, func(id int64, _ struct{}) bool { return tr.clients[id] == nil })
	}
	readers[client] = struct{}{}
	tr.items += len(readers) - before
}

// shrink forgets keys until limit are left, and lets writers by meanwhile.
func (tr *tracker) shrink(tx *keyspace.Tx, limit int64) {
	const keysPerStep = 256
	for excess := limit; excess > 0; {
		tr.mu.Lock()
		excess = int64(len(tr.readers)) - limit
		tr.forgetSome(tx, min(excess, keysPerStep))
		tr.mu.Unlock()
		pace.Yield()
	}
}

func (tr *tracker) forgetSome(tx *keyspace.Tx, count int64) {
	for key := range tr.readers { // in random order
		if count--; count < 0 {
			return
		}
		tr.forget(tx, key, 0)
	}
}

// forget tells a key's readers to drop it. writer is who changed it, or 0.
func (tr *tracker) forget(tx *keyspace.Tx, key string, writer int64) {
	for id := range tr.readers[key] {
		if t := tr.clients[id]; t != nil && !t.Broadcast && t.hearsOf(writer) {
			t.invalidate(tx, key)
		}
	}
	tr.items -= len(tr.readers[key])
	delete(tr.readers, key)
}

func (t *Tracking) hearsOf(writer int64) bool { return !t.NoLoop || t.session.ID != writer }

// KeyChanged implements keyspace.Observer.
func (tr *tracker) KeyChanged(tx *keyspace.Tx, _ int, key []byte, _ value.Kind, event string) {
	writer := tx.Client
	switch event {
	case "new": // the change itself follows
		return
	case "expired", "evicted":
		writer = 0
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.readers[string(key)] != nil {
		tr.forget(tx, string(key), writer)
	}
	if len(tr.broadcasters) > 0 {
		tr.gather(tx, key, writer)
	}
}

// KeyRead implements keyspace.Observer. Reads are noted by command instead, since
// the reads within a write do not count.
func (*tracker) KeyRead(*keyspace.Tx, []byte, bool) {}

// Flushed implements keyspace.Observer.
func (tr *tracker) Flushed(tx *keyspace.Tx) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, t := range tr.clients {
		t.invalidate(tx)
	}
	tr.readers, tr.items = nil, 0
}

// invalidate tells the client, or its stand-in, to drop keys, or all if none is named.
func (t *Tracking) invalidate(tx *keyspace.Tx, keys ...string) {
	target := t.session
	if t.Redirect != 0 {
		if target = target.Engine.Client(t.Redirect); target == nil {
			t.reportBrokenRedirect(tx)
			return
		}
	}
	info := target.snapshot()
	w := resp.Writer{RESP3: info.resp3}
	switch {
	case info.resp3:
		w.Push(2)
		w.String("invalidate")
	case info.listening && t.Redirect != 0:
		w.Array(3)
		w.String("message")
		w.String("__redis__:invalidate")
	default: // RESP2 has no way to interrupt replies
		return
	}
	if keys == nil {
		w.Null()
	} else {
		w.Strings(keys...)
	}
	target.post(w.Buf, tx)
}

func (t *Tracking) reportBrokenRedirect(tx *keyspace.Tx) {
	if t.session.snapshot().resp3 {
		w := resp.Writer{RESP3: true}
		w.Push(2)
		w.String("tracking-redir-broken")
		w.Int(t.Redirect)
		t.session.post(w.Buf, tx)
	}
}
