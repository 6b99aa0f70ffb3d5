package patterns

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Queue holds jobs, as JSON, until a worker finishes them. Delivery is at least once: a job
// whose worker dies or stalls goes to another, so a handler must be safe to run twice.
//
// A queue is one hash slot. To spread the work of one kind over a cluster, use several queues.
type Queue[T any] struct {
	client redis.UniversalClient
	keys   queueKeys
	broker broker
	stack  bool
}

// QueueOptions configures [NewQueue].
type QueueOptions struct {
	// Stack makes Push put a job ahead of the others of its priority. By default it goes behind.
	Stack bool
}

// A Job is a value that was pushed.
type Job[T any] struct {
	ID    string `json:"id"` // unique, and the same on every delivery
	Value T      `json:"value"`
	Try   int    `json:"-"` // 1 on the first delivery; 0 for a dead letter
}

// QueueStats counts a queue's jobs at one instant.
type QueueStats struct {
	Ready     int64 // waiting for a worker
	Leased    int64 // with a worker
	Scheduled int64 // waiting out a delay or a back-off
	Dead      int64 // out of tries
}

// A PushOption is a [Priority] or a [Delay].
type PushOption interface{ apply(*placement) }

// A Priority is a job's class. No job is handed out while one of a higher class is ready.
type Priority int

// The priorities. A job is Normal unless told.
const (
	Low Priority = iota - 1
	Normal
	High
)

// A Delay keeps a job from the workers for a time, by the server's clock.
type Delay time.Duration

func (p Priority) apply(at *placement) { at.priority = p }

func (d Delay) apply(at *placement) { at.delay = time.Duration(d) }

// NewQueue returns the queue with this name.
func NewQueue[T any](store *Store, name string, options QueueOptions) *Queue[T] {
	prefix := slotPrefix("queue", name)
	keys := queueKeys{[3]string{prefix + "high", prefix + "normal", prefix + "low"}, prefix + "dead"}
	q := &Queue[T]{store.client, keys, nativeBroker{store, keys}, options.Stack}
	if !store.native {
		q.broker = newScriptBroker(store, keys, prefix)
	}
	return q
}

// Push adds a job and returns its id. The id also comes with an error from the server or the
// connection, as the job may have been added all the same.
func (q *Queue[T]) Push(ctx context.Context, value T, options ...PushOption) (string, error) {
	at := placement{front: q.stack}
	for _, option := range options {
		option.apply(&at)
	}
	if at.priority < Low || at.priority > High {
		return "", fmt.Errorf("patterns: priority %d is not Low, Normal or High", at.priority)
	}
	job := Job[T]{ID: rand.Text(), Value: value}
	element, err := json.Marshal(job)
	if err != nil {
		return "", fmt.Errorf("patterns: encoding a job: %w", err)
	}
	return job.ID, q.broker.push(ctx, element, at)
}

func decodeJob[T any](element string) (job Job[T], err error) {
	if err := json.Unmarshal([]byte(element), &job); err != nil {
		return job, fmt.Errorf("patterns: decoding a job: %w", err)
	}
	return job, nil
}

// Stats counts the jobs in each state.
func (q *Queue[T]) Stats(ctx context.Context) (QueueStats, error) { return q.broker.stats(ctx) }

// Dead returns up to n of the jobs that ran out of tries, oldest first. If some don't decode as
// T, it returns the others along with an error.
func (q *Queue[T]) Dead(ctx context.Context, n int) ([]Job[T], error) {
	if n <= 0 {
		return nil, nil
	}
	elements, err := q.client.LRange(ctx, q.keys.dead, 0, int64(n)-1).Result()
	if err != nil {
		return nil, err
	}
	var jobs []Job[T]
	var failures []error
	for _, element := range elements {
		if job, err := decodeJob[T](element); err != nil {
			failures = append(failures, err)
		} else {
			jobs = append(jobs, job)
		}
	}
	return jobs, errors.Join(failures...)
}

// Revive puts the oldest n dead jobs at the back of the queue, at Normal priority and with all
// their tries. It returns how many it moved.
func (q *Queue[T]) Revive(ctx context.Context, n int) (int, error) {
	// Counting first keeps this from chasing a job that dies again as fast as it is revived.
	dead, err := q.client.LLen(ctx, q.keys.dead).Result()
	if err != nil {
		return 0, err
	}
	moved := 0
	for ; moved < min(n, int(dead)); moved++ {
		err := q.client.LMove(ctx, q.keys.dead, q.keys.ready[Normal.level()], "left", "right").Err()
		if errors.Is(err, redis.Nil) {
			break
		} else if err != nil {
			return moved, err
		}
	}
	return moved, nil
}

// Discard deletes the oldest n dead jobs. It returns how many it deleted.
func (q *Queue[T]) Discard(ctx context.Context, n int) (int, error) {
	tx := q.client.TxPipeline()
	dead := tx.LLen(ctx, q.keys.dead)
	tx.LTrim(ctx, q.keys.dead, int64(max(n, 0)), -1)
	if _, err := tx.Exec(ctx); err != nil {
		return 0, err
	}
	return min(max(n, 0), int(dead.Val())), nil
}
