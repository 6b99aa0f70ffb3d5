package ops

import (
	"cmp"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/backlog"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// Operations report ready elements before they add or take them, in replay too, so a
// follower knows their ages.

// backlogOf returns the mirror of a list, or nil if it is not measured.
func backlogOf(tx *keyspace.Tx, k *keyspace.Key) *backlog.Backlog {
	q := tx.Queue(k)
	if q == nil {
		return nil
	}
	q.Backlog.Fit(list.Of(&k.Value).Len())
	return &q.Backlog
}

func willAdd(tx *keyspace.Tx, k *keyspace.Key, end list.End, n int64) {
	if b := backlogOf(tx, k); b != nil {
		b.Add(end, n, tx.Now())
	}
}

func willTake(tx *keyspace.Tx, k *keyspace.Key, counts [2]int64) {
	if b := backlogOf(tx, k); b != nil {
		b.Remove(list.Left, counts[list.Left])
		b.Remove(list.Right, counts[list.Right])
	}
}

func willMove(tx *keyspace.Tx, source, destination *keyspace.Key, m *ListMovement, n int64) {
	from, to := backlogOf(tx, source), backlogOf(tx, destination)
	if from != nil {
		from.Remove(m.From, n)
	}
	if to != nil {
		to.Add(m.To, n, tx.Now())
	}
}

func willReturn(tx *keyspace.Tx, k *keyspace.Key, batch []list.Held) {
	if b := backlogOf(tx, k); b != nil {
		for i := range batch {
			b.Add(batch[i].End, 1, tx.Now())
		}
	}
}

func countLeased(batch []list.Held) (n int) {
	for i := range batch {
		if batch[i].Leased {
			n++
		}
	}
	return n
}

// A QueueState describes a list that the setting queue-metrics names. The list may be missing.
type QueueState struct {
	DB                                int
	Name                              string
	Ready, Leased, Scheduled, Waiting int64
	// AgeMS is how long the oldest ready element has been ready.
	AgeMS  int64
	Counts keyspace.LeaseCounts
}

func queueState(tx *keyspace.Tx, name []byte, k *keyspace.Key) QueueState {
	s := QueueState{DB: tx.DB, Waiting: tx.Waiting(name)}
	if k != nil {
		s.Ready = list.Of(&k.Value).Len()
		s.Leased, s.Scheduled = list.Of(&k.Value).Pending()
	}
	return s
}

// QueueTotals returns how many queues are measured, and their elements and waiters in all.
// Every shard must be locked.
func QueueTotals(tx *keyspace.Tx) (queues int, sum QueueState) {
	tx.EachQueue(keyspace.All, func(name []byte, _ *keyspace.Queue, k *keyspace.Key) {
		s := queueState(tx, name, k)
		queues, sum.Waiting = queues+1, sum.Waiting+s.Waiting
		sum.Ready, sum.Leased, sum.Scheduled = sum.Ready+s.Ready, sum.Leased+s.Leased, sum.Scheduled+s.Scheduled
	})
	return queues, sum
}

// Queues returns the queues that are measured, in order. It calls look for each shard
// in turn, to have a function run with that one locked.
func Queues(look func(keyspace.Shards, func(*keyspace.Tx) error) error) (queues []QueueState, err error) {
	for shard := keyspace.Shards(1); shard != 0 && err == nil; shard <<= 1 {
		err = look(shard, func(tx *keyspace.Tx) error {
			tx.EachQueue(shard, func(name []byte, q *keyspace.Queue, k *keyspace.Key) {
				s := queueState(tx, name, k)
				q.Backlog.Fit(s.Ready)
				s.Name, s.AgeMS, s.Counts = string(name), q.Backlog.AgeMS(tx.Now()), q.Counts
				queues = append(queues, s)
			})
			return nil
		})
	}
	slices.SortFunc(queues, func(a, b QueueState) int { return cmp.Or(a.DB-b.DB, cmp.Compare(a.Name, b.Name)) })
	return queues, err
}
