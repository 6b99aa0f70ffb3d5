package console

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const (
	shownBiggest, shownQueues = 20, 50
	keptDepths                = 120
	maxQueueNameBytes         = 4 << 10
	// scanCount keys are looked at under one hold of the locks.
	scanCount = 128
	// A survey rests at least minRest, and restFactor times as long as it took.
	minRest, restFactor = 2 * time.Second, 10
)

// A survey finds the biggest keys and the busiest lists. It goes over every key,
// so it runs only while somebody has the page open.
type survey struct {
	wanted chan struct{}

	mu      sync.Mutex
	done    bool
	biggest []keyRow
	queues  []queue
}

// A queue is a list, or a name that clients wait on for one.
type queue struct {
	DB        int     `json:"db"`
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	Ready     int64   `json:"ready"`
	Leased    int64   `json:"leased"`
	Scheduled int64   `json:"scheduled"`
	Waiting   int64   `json:"waiting"`
	Depths    []int64 `json:"depths"` // ready elements, at each sample
	key       string
}

func (q *queue) measure(tx *keyspace.Tx, name []byte, k *keyspace.Key) {
	q.Ready, q.Leased, q.Scheduled, q.Waiting = 0, 0, 0, tx.Waiting(name)
	if k != nil && k.Kind() == value.List {
		l := list.Of(&k.Value)
		q.Ready = l.Len()
		q.Leased, q.Scheduled = l.Pending()
	}
}

// busier puts lists that workers use before those that are only long.
func busier(a, b queue) int {
	worked := func(q queue) int64 { return min(q.Leased+q.Scheduled+q.Waiting, 1) }
	return cmp.Or(cmp.Compare(worked(b), worked(a)), cmp.Compare(b.Ready+b.Leased+b.Scheduled, a.Ready+a.Leased+a.Scheduled))
}

func bigger(a, b keyRow) int { return cmp.Compare(b.SizeBytes, a.SizeBytes) }

// rank adds a candidate to a sorted list of the first n, if it belongs there.
// complete is called only then.
func rank[T any](top []T, n int, candidate T, order func(a, b T) int, complete func(T) T) []T {
	if len(top) == n && order(candidate, top[n-1]) >= 0 {
		return top
	}
	at, _ := slices.BinarySearchFunc(top, candidate, order)
	top = slices.Insert(top, at, complete(candidate))
	return top[:min(len(top), n)]
}

// findings are a survey under way.
type findings struct {
	biggest []keyRow
	queues  []queue
}

func (f *findings) noteKey(tx *keyspace.Tx, k *keyspace.Key) {
	f.biggest = rank(f.biggest, shownBiggest, keyRow{SizeBytes: k.SizeBytes()}, bigger, func(keyRow) keyRow { return describe(tx, k) })
	if k.Kind() == value.List {
		f.noteQueue(tx, k.Name(), k)
	}
}

func (f *findings) noteQueue(tx *keyspace.Tx, name []byte, k *keyspace.Key) {
	if len(name) > maxQueueNameBytes {
		return
	}
	q := queue{DB: tx.DB}
	q.measure(tx, name, k)
	f.queues = rank(f.queues, shownQueues, q, busier, func(q queue) queue {
		q.key, q.ID, q.Name, q.Depths = string(name), keyIDs.EncodeToString(name), shown(name), []int64{q.Ready}
		return q
	})
}

func (c *Console) surveyOnDemand(ctx context.Context) {
	for {
		select {
		case <-c.survey.wanted:
		case <-ctx.Done():
			return
		}
		began := time.Now()
		if found, err := c.goOverKeys(ctx); err == nil {
			c.survey.publish(found)
		}
		if !c.rest(ctx, max(minRest, restFactor*time.Since(began))) {
			return
		}
	}
}

func (c *Console) goOverKeys(ctx context.Context) (found findings, err error) {
	for db := range c.keyspace.Databases() {
		for cursor, first := uint64(0), true; (first || cursor != 0) && err == nil; first = false {
			err = c.look(ctx, db, keyspace.All, func(tx *keyspace.Tx) {
				if first {
					for _, name := range tx.Global().WaitedKeys(value.List, scanCount) {
						if tx.Peek(name) == nil {
							found.noteQueue(tx, name, nil)
						}
					}
				}
				cursor = tx.Global().Scan(cursor, scanCount, func(k *keyspace.Key) { found.noteKey(tx, k) })
			})
			pace.Yield()
		}
	}
	return found, err
}

func (q queue) same(other queue) bool { return q.DB == other.DB && q.key == other.key }

// publish replaces the findings. A queue keeps its history, and one that has just
// run empty keeps its row.
func (s *survey) publish(found findings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, old := range s.queues {
		if i := slices.IndexFunc(found.queues, old.same); i >= 0 {
			found.queues[i].Depths = old.Depths
		} else if len(found.queues) < shownQueues && slices.Max(old.Depths) > 0 {
			found.queues = append(found.queues, old)
		}
	}
	s.done, s.biggest, s.queues = true, found.biggest, found.queues
}

// results returns the latest findings, and asks for new ones.
func (s *survey) results() (found findings, done bool) {
	select {
	case s.wanted <- struct{}{}:
	default:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return findings{s.biggest, slices.Clone(s.queues)}, s.done
}

// sampleQueues brings the counts of the known queues up to date.
func (c *Console) sampleQueues(ctx context.Context) {
	s := &c.survey
	s.mu.Lock()
	queues := slices.Clone(s.queues)
	s.mu.Unlock()
	for _, q := range queues {
		name := []byte(q.key)
		if c.look(ctx, q.DB, c.keyspace.ShardsOf(name), func(tx *keyspace.Tx) { q.measure(tx, name, tx.Peek(name)) }) != nil {
			return
		}
		s.mu.Lock()
		if i := slices.IndexFunc(s.queues, q.same); i >= 0 {
			q.Depths = appendRecent(slices.Clip(q.Depths), q.Ready, keptDepths) // a request may be reading the old one
			s.queues[i] = q
		}
		s.mu.Unlock()
	}
}
