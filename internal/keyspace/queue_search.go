package keyspace

import (
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A list gets its Queue when it is first used. But a stuck one may never be, so a search
// goes over the keys whenever there may be lists that nobody has seen come: after the
// setting changes, or whole tables do. While there are too many it also makes room.

// queueIdleTime is how long a Queue with no list and no waiter is sure to keep its place.
const queueIdleTime = time.Minute

// searchKeys are looked at under one hold of a shard.
const searchKeys = 512

func (ks *Keyspace) initQueues() {
	ks.queues.search = make(chan struct{}, 1)
	ks.queues.sinceMS.Store(ks.Now())
}

func (ks *Keyspace) startQueueSearch() {
	ks.settings.Veto(func(old, next *config.Settings) error { // before any command sees the new patterns
		if !slices.Equal(old.QueueMetrics, next.QueueMetrics) {
			ks.queues.sinceMS.Store(ks.Now())
		}
		return nil
	})
	ks.settings.Watch(func(old, next *config.Settings) {
		if !slices.Equal(old.QueueMetrics, next.QueueMetrics) {
			poke(ks.queues.search)
		}
	})
	ks.timer.running.Go(func() {
		for r := ks.NewRunner(); ks.awaitQueueSearch(); {
			r.searchQueues()
		}
	})
}

// awaitQueueSearch waits until a search is wanted, and returns false if the keyspace closes.
func (ks *Keyspace) awaitQueueSearch() bool {
	if ks.QueuesOverflow() {
		defer ks.clock.AfterFunc(queueIdleTime, func() { poke(ks.queues.search) }).Stop()
	}
	select {
	case <-ks.queues.search:
		return true
	case <-ks.timer.life.Done():
		return false
	}
}

func (r *Runner) searchQueues() {
	ks := r.tx.ks
	refusals := ks.queues.refusals.Load()
	for i := range ks.shards {
		r.visitShard(i, func(s *shard) { r.tx.dropQueues(s, refusals > 0) })
	}
	var pacer pace.Pacer
	for i, more := 0, len(r.tx.settings.QueueMetrics) > 0; more && i < shardCount*ks.Databases(); i++ {
		for cursor := uint64(0); more && cursor < hashSpace; pacer.Step(searchKeys) {
			more = false
			r.visitShard(i%shardCount, func(s *shard) { cursor, more = r.tx.findQueues(&s.dbs[i/shardCount], cursor) })
		}
	}
	ks.queues.refusals.CompareAndSwap(refusals, 0)
}

// visitShard calls f with one shard locked, unless the keyspace is closing.
func (r *Runner) visitShard(i int, f func(s *shard)) {
	if r.tx.ks.timer.life.Err() == nil {
		_ = r.Look(1<<i, func(tx *Tx) error { f(&tx.ks.shards[i]); return nil }) // one that is closed has no queues
	}
}

// dropQueues forgets those that no longer match and, if room is wanted, the idle.
func (tx *Tx) dropQueues(s *shard, wantRoom bool) {
	for number, db := range s.dbs {
		for text, q := range db.queues {
			name := []byte(text)
			tx.DB = number
			idle := tx.Now()-q.usedMS >= queueIdleTime.Milliseconds() && tx.StoredKind(name) != value.List && tx.Waiting(name) == 0
			if idle && wantRoom || !tx.measures(name) {
				delete(db.queues, text)
				tx.ks.queues.count.Add(-1)
			}
		}
	}
}

// findQueues gives Queues to some lists of a table, from a cursor, and first to the names
// that are waited on. It returns the next cursor, and whether they all found room.
func (tx *Tx) findQueues(db *database, cursor uint64) (next uint64, roomy bool) {
	roomy, next = true, hashSpace
	note := func(name []byte, kind value.Kind) {
		if kind == value.List && roomy {
			_, refused := tx.findQueue(db, name)
			roomy = !refused
		}
	}
	if cursor == 0 {
		for _, waiters := range db.waiters {
			note(waiters.name, waiters.head.waiter.Kind)
		}
	}
	if seen := 0; db.table != nil {
		next = db.table.scan(cursor, func(s *segment, slot int) bool {
			note(s.entry(slot).name(), s.entry(slot).kind())
			seen++
			return seen < searchKeys
		})
	}
	return next, roomy
}
