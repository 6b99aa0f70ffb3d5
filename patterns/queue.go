package patterns

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"
)

// A Queue holds jobs, as JSON, until a worker finishes them. Delivery is at least once: a job
// whose worker dies or stalls goes to another, so a handler must be safe to run twice.
//
// A queue is one hash slot. To spread the work of one kind over a cluster, use several queues.
type Queue[T any] struct {
	keys      *queueKeys
	broker    broker
	stack     bool
	uniqueFor time.Duration
}

// QueueOptions configures [NewQueue].
type QueueOptions struct {
	// Stack makes Push put a job ahead of the others of its priority. By default it goes behind.
	Stack bool
	// UniqueFor is how long an [ID] stays taken after its job's Push and Delay, whatever becomes
	// of the job; an hour by default. The server keeps every id for that long.
	UniqueFor time.Duration
}

// generatedUniqueFor covers the retries of one Push. Every job pays for it, so it is short.
const generatedUniqueFor = time.Minute

// A Job is a value that was pushed.
type Job[T any] struct {
	ID    string `json:"id"` // the same on every delivery; unique, unless it was chosen with [ID]
	Value T      `json:"value"`
	Try   int    `json:"-"` // 1 on the first delivery; 0 for a dead letter
}

// QueueStats counts a queue's jobs at one instant.
type QueueStats struct {
	Ready     int64 // waiting for a worker
	Leased    int64 // with a worker
	Scheduled int64 // waiting out a delay or a back-off
	Dead      int64 // given up
	Paused    bool
}

// A PushOption is a [Priority], a [Delay] or an [ID].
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

// An ID is a job's id, in UTF-8 and not empty. While it is taken (see [QueueOptions.UniqueFor]),
// a Push with the same ID adds nothing and succeeds, whatever its value and its other options.
type ID string

func (p Priority) apply(at *placement) { at.priority = p }

func (d Delay) apply(at *placement) { at.delay = time.Duration(d) }

func (id ID) apply(at *placement) { at.id, at.chosen = string(id), true }

// NewQueue returns the queue with this name.
func NewQueue[T any](store *Store, name string, options QueueOptions) *Queue[T] {
	newBroker := newScriptBroker
	if store.native {
		newBroker = newNativeBroker
	}
	broker, keys := newBroker(store, slotPrefix("queue", name))
	return &Queue[T]{&keys, broker, options.Stack, orDefault(options.UniqueFor, time.Hour)}
}

// Push adds a job and returns its id. The id also comes with an error from the server or the
// connection, as the job may have been added all the same. To have it added exactly once, push it
// again with that [ID]; an id that Push made up stays taken for a minute.
func (q *Queue[T]) Push(ctx context.Context, value T, options ...PushOption) (string, error) {
	at, err := q.place(options)
	if err != nil {
		return "", err
	}
	element, err := encodeJob(at.id, value)
	if err != nil {
		return "", err
	}
	return at.id, q.keys.store.patiently(ctx, func() error { return q.broker.push(ctx, element, at) })
}

func (q *Queue[T]) place(options []PushOption) (placement, error) {
	at := placement{front: q.stack, unique: q.uniqueFor}
	for _, option := range options {
		option.apply(&at)
	}
	if !at.chosen {
		at.id, at.unique = rand.Text(), generatedUniqueFor
	}
	if at.id == "" || !utf8.ValidString(at.id) {
		return at, fmt.Errorf("patterns: the job id %.100q is empty or is not UTF-8", at.id)
	}
	if at.priority < Low || at.priority > High {
		return at, fmt.Errorf("patterns: priority %d is not Low, Normal or High", at.priority)
	}
	return at, nil
}

// Cancel deletes a job that is waiting out its [Delay], and frees its id for another Push.
// It returns false if there is none: a job that has come due is past cancelling.
func (q *Queue[T]) Cancel(ctx context.Context, id string) (bool, error) {
	return q.keys.change(ctx, id, "unschedule", false, id).Bool()
}

// RunNow ends a job's [Delay]. It returns false if no job with this id is waiting one out.
func (q *Queue[T]) RunNow(ctx context.Context, id string) (bool, error) {
	return q.keys.change(ctx, id, "unschedule", true, id).Bool()
}

// Pause keeps every worker of the queue, in any process, from starting more jobs until Resume.
// Jobs that they have taken go on, and so do pushes and delays.
func (q *Queue[T]) Pause(ctx context.Context) error {
	return q.keys.store.client.Set(ctx, q.keys.key("paused"), 1, 0).Err()
}

// Resume undoes Pause. Workers notice within a quarter of a second.
func (q *Queue[T]) Resume(ctx context.Context) error {
	return q.keys.store.client.Del(ctx, q.keys.key("paused")).Err()
}

// Stats counts the jobs in each state.
func (q *Queue[T]) Stats(ctx context.Context) (QueueStats, error) {
	counts, err := q.keys.read(ctx, "stats").Int64Slice()
	if err != nil {
		return QueueStats{}, err
	}
	if len(counts) != 5 {
		return QueueStats{}, fmt.Errorf("patterns: %v is not a queue's counts", counts)
	}
	return QueueStats{counts[0], counts[1], counts[2], counts[3], counts[4] > 0}, nil
}

func encodeJob[T any](id string, value T) ([]byte, error) {
	element, err := json.Marshal(Job[T]{ID: id, Value: value})
	if err != nil {
		return nil, fmt.Errorf("patterns: encoding a job: %w", err)
	}
	return element, nil
}

var errNotAJob = errors.New(`patterns: decoding a job: it is not JSON of the form {"id":"...","value":...}`)

// openJob reads an element's envelope. Both fields must be there, or any JSON object, and null,
// would pass for a job with a zero value.
func openJob(element string) (job Job[json.RawMessage], err error) {
	if json.Unmarshal([]byte(element), &job) != nil || job.ID == "" || job.Value == nil {
		return Job[json.RawMessage]{}, errNotAJob
	}
	return job, nil
}

func decodeJob[T any](element string) (Job[T], error) {
	envelope, err := openJob(element)
	if err != nil {
		return Job[T]{}, err
	}
	job := Job[T]{ID: envelope.ID}
	if err := json.Unmarshal(envelope.Value, &job.Value); err != nil {
		return job, fmt.Errorf("patterns: decoding a job: %w", err)
	}
	return job, nil
}
