package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const (
	// A survey keeps shownQueues lists that workers use, and as many others.
	shownBiggest, shownQueues, shownDeadLogs = 20, 50, 50
	keptDepths                               = 120
	// scanCount keys are looked at under one hold of the locks.
	scanCount = 128
	// A survey rests at least minRest, and restFactor times as long as it held locks.
	minRest, restFactor = 2 * time.Second, 10
)

// A survey finds the biggest keys, the fullest lists and the streams of dead letters. It goes
// over every key, so it runs only while somebody has the page open.
type survey struct {
	wanted chan struct{}

	mu     sync.Mutex
	latest findings
}

// findings are what a survey found.
type findings struct {
	ended    time.Time // zero before the first
	biggest  []keyRow
	queues   []queue
	deadLogs []deadLog
}

// ageMS is nil before the first survey has ended.
func (f *findings) ageMS() *int64 {
	if f.ended.IsZero() {
		return nil
	}
	return new(time.Since(f.ended).Milliseconds())
}

// queue returns what is known of a list, which may be only its name.
func (f *findings) queue(name keyName) queue {
	if i := slices.IndexFunc(f.queues, func(q queue) bool { return q.same(name) }); i >= 0 {
		return f.queues[i]
	}
	return queue{keyName: name}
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

// A tally is a survey under way.
type tally struct {
	findings
	// Lists that workers use are ranked apart, so that neither sort can crowd out the other.
	worked, others []queue
	wasWorked      map[int]map[string]bool // by database and name
	cost           time.Duration
}

func (t *tally) noteKey(tx *keyspace.Tx, k *keyspace.Key) {
	t.biggest = rank(t.biggest, shownBiggest, keyRow{SizeBytes: k.SizeBytes()}, bigger, func(keyRow) keyRow { return describe(tx, k) })
	switch {
	case len(k.Name()) > maxNameBytes:
	case k.Kind() == value.List:
		t.noteQueue(tx, k.Name(), k)
	case k.Kind() == value.Stream && isDeadLog(stream.Of(&k.Value)):
		t.deadLogs = rank(t.deadLogs, shownDeadLogs, deadLog{keyRow: keyRow{SizeBytes: k.SizeBytes()}},
			func(a, b deadLog) int { return bigger(a.keyRow, b.keyRow) },
			func(deadLog) deadLog { return deadLog{describe(tx, k), recentSources(stream.Of(&k.Value))} })
	}
}

func (t *tally) noteQueue(tx *keyspace.Tx, name []byte, k *keyspace.Key) {
	q, top := queue{keyName: keyName{key: name}, Worked: t.wasWorked[tx.DB][string(name)]}, &t.others
	if q.measure(tx, k); q.Worked {
		top = &t.worked
	}
	*top = rank(*top, shownQueues, q, fuller, func(q queue) queue {
		q.keyName, q.Depths = nameOf(tx.DB, name), []int64{q.Ready}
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
		t := c.survey.begin()
		if c.goOverKeys(ctx, t) == nil {
			c.survey.publish(t)
		}
		if !c.rest(ctx, max(minRest, restFactor*t.cost)) {
			return
		}
	}
}

func (c *Console) goOverKeys(ctx context.Context, t *tally) (err error) {
	for db := range c.keyspace.Databases() {
		for cursor, first := uint64(0), true; (first || cursor != 0) && err == nil; first = false {
			err = c.look(ctx, db, keyspace.All, timed(&t.cost, func(tx *keyspace.Tx) {
				if first {
					for _, name := range tx.Global().WaitedKeys(value.List, scanCount) {
						if len(name) <= maxNameBytes && tx.Peek(name) == nil {
							t.noteQueue(tx, name, nil)
						}
					}
				}
				cursor = tx.Global().Scan(cursor, scanCount, func(k *keyspace.Key) { t.noteKey(tx, k) })
			}))
			pace.Yield()
		}
	}
	return err
}

func (s *survey) begin() *tally {
	t := &tally{wasWorked: map[int]map[string]bool{}}
	for _, q := range s.results().queues {
		if t.wasWorked[q.DB] == nil {
			t.wasWorked[q.DB] = map[string]bool{}
		}
		t.wasWorked[q.DB][string(q.key)] = q.Worked
	}
	return t
}

// publish replaces the findings. A queue keeps its history. One that has run empty keeps its
// row while there is room: for as long as its plot shows anything or, if it had workers, for good.
func (s *survey) publish(t *tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	room := map[bool]int{true: shownQueues - len(t.worked), false: shownQueues - len(t.others)}
	t.queues, t.ended = slices.Concat(t.worked, t.others), time.Now()
	for _, old := range s.latest.queues {
		if i := slices.IndexFunc(t.queues, func(q queue) bool { return q.same(old.keyName) }); i >= 0 {
			q := &t.queues[i]
			q.Depths, q.Worked, q.dead = old.Depths, q.Worked || old.Worked, cmp.Or(q.dead, old.dead)
		} else if room[old.Worked] > 0 && (old.Worked || slices.Max(old.Depths) > 0) {
			t.queues = append(t.queues, old)
			room[old.Worked]--
		}
	}
	s.latest = t.findings
}

// results returns a copy of the latest findings.
func (s *survey) results() findings {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.latest
	return findings{f.ended, slices.Clone(f.biggest), slices.Clone(f.queues), slices.Clone(f.deadLogs)}
}

// findings returns the latest that a request may be told of, and asks for new ones.
func (c *Console) findings(r *http.Request) findings {
	select {
	case c.survey.wanted <- struct{}{}:
	default:
	}
	f, sees := c.survey.results(), c.sees(r)
	f.biggest = slices.DeleteFunc(f.biggest, func(row keyRow) bool { return !sees(row.key) })
	f.queues = slices.DeleteFunc(f.queues, func(q queue) bool { return !sees(q.key) })
	f.deadLogs = slices.DeleteFunc(f.deadLogs, func(log deadLog) bool { return !sees(log.key) })
	return f
}

// sampleQueues adds to the history of the known queues.
func (c *Console) sampleQueues(ctx context.Context) {
	s := &c.survey
	for _, q := range s.results().queues {
		if c.lookAt(ctx, q.keyName, q.measure) != nil {
			return
		}
		s.mu.Lock()
		if i := slices.IndexFunc(s.latest.queues, func(known queue) bool { return known.same(q.keyName) }); i >= 0 {
			q.Depths = appendRecent(slices.Clip(q.Depths), q.Ready, keptDepths) // a request may be reading the old one
			s.latest.queues[i] = q
		}
		s.mu.Unlock()
	}
}
