package keyspace

import (
	"slices"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/container/backlog"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/glob"
)

// A Queue is what is measured of the lists under one name that matches the setting
// queue-metrics. It outlives them, belongs to their shard, and is no part of the data:
// each node keeps its own, and nothing of it is logged.
type Queue struct {
	Backlog backlog.Backlog
	Counts  LeaseCounts
	usedMS  int64
}

// A LeaseEvent is something that happens to a job.
type LeaseEvent uint8

// The events.
const (
	Leased LeaseEvent = iota
	Acknowledged
	Failed
	RanOut
	Died

	leaseEvents
)

// LeaseCounts has the number of each LeaseEvent.
type LeaseCounts [leaseEvents]int64

// No more than maxQueues are measured, and none with a longer name than maxQueueNameBytes.
const maxQueues, maxQueueNameBytes = 1000, 512

// queueCensus is what the shards' Queues have in common.
type queueCensus struct {
	count    atomic.Int32
	refusals atomic.Int64 // for want of room, since a search last found none
	// sinceMS is a time after which no matching list has changed without getting a Queue.
	sinceMS atomic.Int64
	search  chan struct{} // asks for one
}

func (tx *Tx) measures(name []byte) bool {
	return len(name) <= maxQueueNameBytes &&
		slices.ContainsFunc(tx.settings.QueueMetrics, func(pattern string) bool { return glob.Match(pattern, name) })
}

// Queue returns the Queue of a list's key, which need not be stored yet, or nil.
func (tx *Tx) Queue(k *Key) *Queue {
	if len(tx.settings.QueueMetrics) == 0 {
		return nil
	}
	return tx.useQueue(k.at, int(k.db), k.name)
}

// NoteQueue says that a client wants an element from the list of that name, if there is one.
func (tx *Tx) NoteQueue(name []byte) {
	if len(tx.settings.QueueMetrics) > 0 {
		tx.useQueue(tx.locate(name), tx.DB, name)
	}
}

func (tx *Tx) useQueue(at address, db int, name []byte) *Queue {
	q, refused := tx.findQueue(&tx.ks.shards[at.shard].dbs[db], name)
	if q != nil {
		q.usedMS = tx.Now()
	} else if refused {
		tx.ks.queues.sinceMS.Store(tx.Now())
	}
	return q
}

// findQueue returns a name's Queue, which it makes if the name matches and there is room.
func (tx *Tx) findQueue(db *database, name []byte) (q *Queue, refused bool) {
	if q = db.queues[string(name)]; q != nil || !tx.measures(name) {
		return q, false
	}
	census := &tx.ks.queues
	if census.count.Add(1) > maxQueues {
		if census.count.Add(-1); census.refusals.Add(1) == 1 {
			poke(census.search)
		}
		return nil, true
	}
	if db.queues == nil {
		db.queues = map[string]*Queue{}
	}
	q = &Queue{usedMS: tx.Now()}
	q.Backlog.Reset(census.sinceMS.Load())
	db.queues[string(name)] = q
	return q, false
}

// restartQueue notes that a list has gone, or has come whole.
func (tx *Tx) restartQueue(k *Key) {
	if k.kind != value.List {
		return
	}
	if q := tx.Queue(k); q != nil {
		q.Backlog.Reset(tx.Now())
	}
}

// restartQueues notes that a database's part of a shard has a new table.
func (tx *Tx) restartQueues(db *database) {
	for _, q := range db.queues {
		q.Backlog.Reset(tx.Now())
	}
	if db.table != nil && len(tx.settings.QueueMetrics) > 0 {
		tx.ks.queues.sinceMS.Store(tx.Now())
		poke(tx.ks.queues.search)
	}
}

// Count notes that something happened to n jobs of a list. Only the node that runs a
// command counts it, and only once, so that counts add up over a group.
func (tx *Tx) Count(k *Key, event LeaseEvent, n int) {
	if n == 0 || tx.replaying {
		return
	}
	k.shard.leases[event].Add(int64(n))
	if q := tx.Queue(k); q != nil {
		q.Counts[event] += int64(n)
	}
}

// EachQueue visits the Queues of some locked shards, with tx.DB selected. k is nil unless
// a list is stored under the name. It is for reading, and has not been caught up.
func (tx *Tx) EachQueue(shards Shards, visit func(name []byte, q *Queue, k *Key)) {
	selected := tx.DB
	for ; shards != 0; shards &= shards - 1 {
		for number, db := range tx.ks.shards[shards.first()].dbs {
			for text, q := range db.queues {
				name := []byte(text)
				if !tx.measures(name) || tx.Hides(name) { // the setting has just changed, or the slot has moved
					continue
				}
				var k *Key
				if tx.DB = number; tx.StoredKind(name) == value.List {
					k = tx.reload(tx.newHandle(name, tx.locate(name)))
				}
				visit(name, q, k)
				tx.Release(k)
			}
		}
	}
	tx.DB = selected
}

// QueuesOverflow reports whether a list that matches the setting has found no room to be measured.
func (ks *Keyspace) QueuesOverflow() bool { return ks.queues.refusals.Load() > 0 }
