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

// A Look runs f with some shards locked.
type Look func(shards keyspace.Shards, f func(*keyspace.Tx) error) error

// eachQueue visits the queues that are measured, a shard at a time.
func (look Look) eachQueue(visit func(tx *keyspace.Tx, s QueueState, q *keyspace.Queue)) (err error) {
	for shard := keyspace.Shards(1); shard != 0 && err == nil; shard <<= 1 {
		err = look(shard, func(tx *keyspace.Tx) error {
			tx.EachQueue(shard, func(name []byte, q *keyspace.Queue, k *keyspace.Key) {
				s := QueueState{DB: tx.DB, Name: string(name), Waiting: tx.Waiting(name), Counts: q.Counts}
				if k != nil {
					s.Ready = list.Of(&k.Value).Len()
					s.Leased, s.Scheduled = list.Of(&k.Value).Pending()
				}
				visit(tx, s, q)
			})
			return nil
		})
	}
	return err
}

// QueueTotals returns how many queues are measured, and their elements and waiters in all.
func QueueTotals(look Look) (queues int, sum QueueState, err error) {
	err = look.eachQueue(func(_ *keyspace.Tx, s QueueState, _ *keyspace.Queue) {
		queues, sum.Waiting = queues+1, sum.Waiting+s.Waiting
		sum.Ready, sum.Leased, sum.Scheduled = sum.Ready+s.Ready, sum.Leased+s.Leased, sum.Scheduled+s.Scheduled
	})
	return queues, sum, err
}

// Queues returns the queues that are measured, in order.
func Queues(look Look) (queues []QueueState, err error) {
	err = look.eachQueue(func(tx *keyspace.Tx, s QueueState, q *keyspace.Queue) {
		q.Backlog.Fit(s.Ready)
		s.AgeMS = q.Backlog.AgeMS(tx.Now())
		queues = append(queues, s)
	})
	slices.SortFunc(queues, func(a, b QueueState) int { return cmp.Or(a.DB-b.DB, cmp.Compare(a.Name, b.Name)) })
	return queues, err
}
