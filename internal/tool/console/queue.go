package console

import (
	"cmp"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// A queue is a list, or a name that clients wait on for one.
type queue struct {
	keyName
	Ready     int64 `json:"ready"`
	Leased    int64 `json:"leased"`
	Scheduled int64 `json:"scheduled"`
	Waiting   int64 `json:"waiting"`
	// AgeMS is how long the oldest ready element has been so, if queue-metrics names the list.
	AgeMS *int64 `json:"age"`
	// Worked says that it has been seen in use as a queue. It stays so when the workers stop.
	Worked bool    `json:"worked"`
	Depths []int64 `json:"depths"` // ready elements, at each sample
	// dead is that of the last lease seen with one. The list itself keeps no record of it.
	dead *list.DeadKey
}

// measure brings q up to date. k is its key, or nil.
func (q *queue) measure(tx *keyspace.Tx, k *keyspace.Key) {
	q.Ready, q.Leased, q.Scheduled, q.Waiting, q.AgeMS = 0, 0, 0, tx.Waiting(q.key), nil
	if k != nil && k.Kind() == value.List {
		l := list.Of(&k.Value)
		q.Ready = l.Len()
		if q.Leased, q.Scheduled = l.Pending(); q.Leased > 0 {
			for held := range l.Leased() {
				q.dead = cmp.Or(held.Dead, q.dead)
				break
			}
		}
		if measured := tx.Queue(k); measured != nil {
			measured.Backlog.Fit(q.Ready)
			q.AgeMS = new(measured.Backlog.AgeMS(tx.Now()))
		}
	}
	q.Worked = q.Worked || q.Leased+q.Scheduled+q.Waiting > 0 || q.AgeMS != nil
}

func (q *queue) total() int64 { return q.Ready + q.Leased + q.Scheduled }

func fuller(a, b queue) int { return cmp.Compare(b.total(), a.total()) }
