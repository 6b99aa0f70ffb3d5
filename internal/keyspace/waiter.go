package keyspace

import (
	"sync"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// A Waiter is a client blocked on keys. Whoever changes one of them serves its
// waiters, oldest first, before unlocking, so nobody can overtake them and an
// element is never in two places.
type Waiter struct {
	// Kind is the type of key that it waits for.
	Kind value.Kind
	// Serve tries to do the blocked command on one key, with tx.DB selected, and
	// reports whether that ended its wait. It runs on the changer's goroutine.
	Serve func(tx *Tx, key []byte) bool
	// Reach is the shards of any other keys that Serve may use.
	Reach Shards
	// Wants, if set, makes it picky: others may want what it turns down, and it is also
	// offered the key when that is deleted or changes its type. Wants reports whether
	// Serve would end its wait, and changes nothing.
	Wants func(tx *Tx, key []byte) bool
	// NeedsKeys says, for the census, that Serve gives up when a key is deleted.
	NeedsKeys bool
	// Alive, if set, is asked just before Serve, under the locks, so that a client that has
	// left takes nothing with it. It may make one system call that does not wait. A change
	// asks it of the waiters that it serves or finds gone, and of at most one more.
	Alive func() bool
	// Wake is called, with no lock held, once the waiter has been served. It must
	// not block.
	Wake func()

	client int64
	links  []link

	mu       sync.Mutex // two shards may try to serve it at once
	state    waitState
	position uint64 // the log position that covers its result
}

type waitState uint8

const (
	waiting waitState = iota
	served
	withdrawn
)

// A link is a waiter's place in one key's queue.
type link struct {
	waiter     *Waiter
	queue      *waitQueue // nil once it has left
	prev, next *link
	shard      uint16
}

type waitQueue struct {
	name       []byte
	db         int
	shard      uint16
	head, tail *link
	length     int64
	picky      int
	needy      int
	ready      bool // it is in the ready list of the Tx that holds its shard
}

// Enqueue queues w on keys of the selected database, which must be locked. After
// it, the caller unlocks, sleeps until w.Wake or until it gives up, and then
// calls EndWait.
func (w *Waiter) Enqueue(tx *Tx, names [][]byte) {
	w.client, w.links = tx.Client, make([]link, 0, len(names))
	for _, name := range names {
		if w.Kind == value.List {
			tx.NoteQueue(name)
		}
		at := tx.locate(name)
		s := &tx.ks.shards[at.shard]
		db := &s.dbs[tx.DB]
		q := db.waiters[string(name)]
		if q == nil {
			if db.waiters == nil {
				db.waiters = map[string]*waitQueue{}
			}
			q = &waitQueue{name: []byte(string(name)), db: tx.DB, shard: at.shard}
			db.waiters[string(name)] = q
		} else if q.tail.waiter == w {
			continue // a key named twice
		}
		w.links = append(w.links, link{waiter: w, queue: q, prev: q.tail, shard: at.shard})
		l := &w.links[len(w.links)-1]
		if q.tail == nil {
			q.head = l
		} else {
			q.tail.next = l
		}
		q.tail = l
		s.countWaiter(q, w, +1)
	}
}

func (s *shard) countWaiter(q *waitQueue, w *Waiter, sign int) {
	q.length += int64(sign)
	if w.Wants != nil {
		q.picky += sign
	}
	if w.NeedsKeys {
		before := q.needy
		if q.needy += sign; before == 0 || q.needy == 0 {
			s.dbs[q.db].needed += int64(sign)
		}
	}
	for reach := w.Reach; reach != 0; reach &= reach - 1 {
		if s.reachCounts == nil {
			s.reachCounts = new([shardCount]int32)
		}
		i := reach.first()
		s.reachCounts[i] += int32(sign)
		if s.reach &^= 1 << i; s.reachCounts[i] > 0 {
			s.reach |= 1 << i
		}
	}
}

// Withdraw stops w from being served, unless it has been, and reports whether it
// did. Anyone may call it.
func (w *Waiter) Withdraw() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.state != waiting {
		return false
	}
	w.state = withdrawn
	return true
}

// EndWait takes w off its queues, and reports whether it was served. If so, its
// result is complete, and r.Await covers it.
func (r *Runner) EndWait(w *Waiter) (wasServed bool) {
	w.Withdraw()
	w.mu.Lock()
	wasServed, position := w.state == served, w.position
	w.mu.Unlock()
	if position != 0 && len(w.links) == 1 {
		// The server took it off its only queue and has unlocked since.
		r.tx.seen = max(r.tx.seen, position-1)
		return true
	}
	var shards Shards
	for i := range w.links {
		shards |= 1 << w.links[i].shard
	}
	r.lock(shards)
	for i := range w.links {
		r.tx.unlink(&w.links[i])
	}
	r.Unlock()
	return wasServed
}

func (tx *Tx) unlink(l *link) {
	q := l.queue
	if q == nil {
		return
	}
	if l.prev == nil {
		q.head = l.next
	} else {
		l.prev.next = l.next
	}
	if l.next == nil {
		q.tail = l.prev
	} else {
		l.next.prev = l.prev
	}
	l.queue, l.prev, l.next = nil, nil, nil
	s := &tx.ks.shards[q.shard]
	s.countWaiter(q, l.waiter, -1)
	if db := &s.dbs[q.db]; q.head == nil {
		if delete(db.waiters, string(q.name)); len(db.waiters) == 0 {
			db.waiters = nil // a map never shrinks
		}
	}
}

// Waiting returns how many clients are queued on a key.
func (tx *Tx) Waiting(name []byte) int64 {
	if q := tx.ks.shards[tx.locate(name).shard].dbs[tx.DB].waiters[string(name)]; q != nil {
		return q.length
	}
	return 0
}

// WaitedKeys returns up to limit names in the selected database whose oldest waiter
// wants the given kind.
func (g Global) WaitedKeys(kind value.Kind, limit int) (names [][]byte) {
	for i := range g.tx.ks.shards {
		for _, q := range g.tx.ks.shards[i].dbs[g.tx.DB].waiters {
			if len(names) == limit {
				return names
			}
			if q.head.waiter.Kind == kind {
				names = append(names, q.name)
			}
		}
	}
	return names
}

// Signal has a key's waiters tried when the command ends. Changed does this by
// itself; Signal is for a change made with ChangedQuietly.
func (tx *Tx) Signal(k *Key) {
	db := k.database
	tx.signal(db.waiters[string(k.name)])
}

func (tx *Tx) signal(q *waitQueue) {
	if q != nil && !q.ready {
		q.ready = true
		tx.ready = append(tx.ready, q)
	}
}

// serveWaiters works through the ready keys, and those that serving makes ready.
func (tx *Tx) serveWaiters() {
	selected, client := tx.DB, tx.Client
	for i := 0; i < len(tx.ready); i++ {
		q := tx.ready[i]
		tx.ready[i], tx.DB, q.ready = nil, q.db, false
		if !tx.Hides(q.name) {
			tx.serveQueue(q)
		}
	}
	tx.ready, tx.DB, tx.Client = tx.ready[:0], selected, client
}

func (tx *Tx) serveQueue(q *waitQueue) {
	drained, kind := false, tx.kindOf(q.name)
	for l := q.head; l != nil && (!drained && kind != value.None || q.picky > 0); {
		w, next := l.waiter, l.next
		if picky := w.Wants != nil; picky && w.Wants(tx, q.name) || !picky && w.Kind == kind && !drained {
			drained = !tx.offer(l) && !picky || drained
			kind = tx.kindOf(q.name)
		}
		tx.releaseKeys()
		l = next
	}
	tx.releaseKeys()
}

func (tx *Tx) kindOf(name []byte) value.Kind {
	if k := tx.Peek(name); k != nil {
		return k.kind
	}
	return value.None
}

// offer tries to serve a waiter, and returns false if it turned the key down.
func (tx *Tx) offer(l *link) bool {
	w := l.waiter
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.state == waiting && w.Alive != nil && !w.Alive() {
		w.state = withdrawn
	}
	if w.state != waiting {
		tx.unlink(l)
		return true
	}
	tx.Client = w.client
	// One transaction may fill several of its keys. It gets the one it named
	// first, unless someone older is queued there.
	for i := range w.links {
		other := &w.links[i]
		if other != l && (tx.held&(1<<other.shard) == 0 || !tx.firstInReadyQueue(other)) {
			continue
		}
		if w.Serve(tx, other.queue.name) {
			w.state = served
			tx.unlink(l)
			tx.woken = append(tx.woken, w)
			return true
		}
		if other == l {
			break
		}
	}
	return false
}

func (tx *Tx) firstInReadyQueue(l *link) bool {
	if l.queue == nil || !l.queue.ready || l.queue.head != l {
		return false
	}
	k := tx.Peek(l.queue.name)
	return k != nil && k.kind == l.waiter.Kind
}

func (tx *Tx) wakeWaiters() {
	for i, w := range tx.woken {
		w.mu.Lock()
		w.position = tx.seen + 1 // never 0, so that it also says "unlocked"
		w.mu.Unlock()
		w.Wake()
		tx.woken[i] = nil
	}
	tx.woken = tx.woken[:0]
}
