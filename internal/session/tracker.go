package session

import (
	"slices"
	"sync"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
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
}

func (tr *tracker) set(s *Session, t *Tracking) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.clients == nil {
		tr.clients, tr.broadcasters, tr.readers = map[int64]*Tracking{}, map[int64]*Tracking{}, map[string]map[int64]struct{}{}
	}
	delete(tr.clients, s.ID)
	delete(tr.broadcasters, s.ID)
	if t != nil {
		if tr.clients[s.ID] = t; t.Broadcast {
			tr.broadcasters[s.ID] = t
		}
	}
	if s.Engine.keyspace.Observe(tr, len(tr.clients) > 0); len(tr.clients) == 0 {
		tr.clients, tr.broadcasters, tr.readers = nil, nil, nil
	}
}

func (tr *tracker) counts() (clients, keys int) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return len(tr.clients), len(tr.readers)
}

func (tr *tracker) remember(s *Session, key []byte) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	readers := tr.readers[string(key)]
	if readers == nil {
		limit := s.Tx.Settings().TrackingMaxKeys
		for other := range tr.readers { // in random order
			if limit == 0 || int64(len(tr.readers)) < limit {
				break
			}
			tr.forget(s.Tx, []byte(other), 0)
		}
		readers = map[int64]struct{}{}
		tr.readers[string(key)] = readers
	}
	if len(readers) > 2*len(tr.clients) {
		for id := range readers {
			if tr.clients[id] == nil {
				delete(readers, id)
			}
		}
	}
	readers[s.ID] = struct{}{}
}

// forget tells a key's readers to drop it. writer is who changed it, or 0.
func (tr *tracker) forget(tx *keyspace.Tx, key []byte, writer int64) {
	for id := range tr.readers[string(key)] {
		if t := tr.clients[id]; t != nil && !t.Broadcast && (!t.NoLoop || id != writer) {
			t.invalidate(tx, [][]byte{key})
		}
	}
	delete(tr.readers, string(key))
}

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
	tr.forget(tx, key, writer)
	covers := func(prefix string) bool { return string(resp.Clip(key, len(prefix))) == prefix }
	for id, t := range tr.broadcasters {
		if (!t.NoLoop || id != writer) && slices.ContainsFunc(t.Prefixes, covers) {
			t.invalidate(tx, [][]byte{key})
		}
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
		t.invalidate(tx, nil)
	}
	if tr.readers != nil {
		tr.readers = map[string]map[int64]struct{}{}
	}
}

// invalidate tells the client, or its stand-in, to drop keys; nil is all of them.
func (t *Tracking) invalidate(tx *keyspace.Tx, keys [][]byte) {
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
		w.Bulks(keys)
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
