package patterns

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrLeaseLost means that a job's lease ran out, so another worker may have the job. It is the
// [context.Cause] of the handler's context then, and is passed to [WorkOptions.OnError].
var ErrLeaseLost = errors.New("patterns: the job's lease ran out")

// ErrNoRetry means that another try would not help. A handler that returns it, or an error that
// wraps it, makes its job a dead letter at once.
var ErrNoRetry = errors.New("not to be retried")

// WorkOptions configures [Queue.Work].
type WorkOptions struct {
	// Workers is the number of handlers that run at once; 1 by default.
	Workers int
	// Lease is how long a job stays with a worker that has gone silent; 30 seconds by default.
	// It is renewed while the handler runs, so a job may take longer.
	Lease time.Duration
	// Timeout is how long a try may take; by default there is no limit. Then the handler's context
	// ends. If the handler has not returned a second later, the try fails without it: its job and
	// its place among the Workers go to others, and Work no longer waits for it.
	Timeout time.Duration
	// MaxTries is the number of deliveries after which a job is dead; 5 by default.
	MaxTries int
	// Backoff gives the wait after a failed try, counted from 1. By default that is about a
	// second, doubling to at most ten minutes.
	Backoff func(try int) time.Duration
	// Grace is how long running handlers may go on once Work is told to stop; 30 seconds by default.
	Grace time.Duration
	// OnError is told of each failure that Work outlives: a handler's, a lost lease, a server
	// that can't be reached. It is called concurrently. By default failures go to [slog.Error].
	OnError func(error)
}

func (o WorkOptions) withDefaults() WorkOptions {
	o.Workers = orDefault(o.Workers, 1)
	o.Lease = max(orDefault(o.Lease, 30*time.Second), time.Millisecond)
	o.MaxTries = orDefault(o.MaxTries, 5)
	o.Grace = orDefault(o.Grace, 30*time.Second)
	if o.Backoff == nil {
		o.Backoff = func(try int) time.Duration { return backoff(try, time.Second, 10*time.Minute) }
	}
	if o.OnError == nil {
		o.OnError = func(err error) { slog.Error("queue worker", "error", err) }
	}
	return o
}

// backoff doubles from first up to longest, less up to a quarter so that retries don't come in step.
func backoff(try int, first, longest time.Duration) time.Duration {
	wait := min(first<<min(try-1, 20), longest)
	return wait - rand.N(wait/4)
}

// Work hands jobs to a pool of handlers until ctx ends. A job whose handler returns nil is done.
// One whose handler returns an error or panics is tried again after a back-off, and after its
// last try it is dead; a delivery to a worker that died counts as a try too. An element that is
// not a job at all is dead at once.
//
// When ctx ends, Work takes no more jobs and waits for the running handlers. After Grace it
// cancels their contexts, and a job that then fails goes back without losing a try. Work returns
// nil once all handlers have returned.
//
// Work rides out a server that is down. It stops in the same way, and returns the error, when
// waiting can't help: the client is closed, access is denied, or a key has another type.
func (q *Queue[T]) Work(ctx context.Context, options WorkOptions, handle func(context.Context, Job[T]) error) error {
	running, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	p := pool[T]{WorkOptions: options.withDefaults(), keys: *q.keys, broker: q.broker, handle: handle, running: running}
	err := p.fetch(ctx)
	defer time.AfterFunc(p.Grace, abort).Stop()
	p.handlers.Wait()
	return err
}

// A pool is one call of Work.
type pool[T any] struct {
	WorkOptions
	keys     queueKeys
	broker   broker
	handle   func(context.Context, Job[T]) error
	running  context.Context // ends when the grace period does
	handlers sync.WaitGroup
	paused   bool // as fetch last found the queue
}

// fetch leases a job for each idle worker, and never more, until ctx ends.
func (p *pool[T]) fetch(ctx context.Context) error {
	busy := make(chan struct{}, p.Workers)
	for failures := 0; ctx.Err() == nil; {
		select {
		case busy <- struct{}{}:
			<-busy
		case <-ctx.Done():
			return nil
		}
		leases, err := p.take(ctx, p.Workers-len(busy))
		for _, l := range leases {
			busy <- struct{}{}
			p.handlers.Go(func() {
				defer func() { <-busy }()
				p.process(l)
			})
		}
		switch {
		case hopeless(err):
			return err
		case err != nil && ctx.Err() == nil:
			p.OnError(fmt.Errorf("taking jobs: %w", err))
			failures++
			sleep(ctx, backoff(failures, 50*time.Millisecond, 2*time.Second))
		default:
			failures = 0
		}
	}
	return nil
}

// take returns up to n jobs that are to be started, even with an error, or none after a short wait.
func (p *pool[T]) take(ctx context.Context, n int) (leases []lease, err error) {
	if p.paused {
		if !sleep(ctx, p.keys.store.longestBlock) {
			return nil, nil
		}
		if exists, err := p.keys.store.client.Exists(ctx, p.keys.key("paused")).Result(); err != nil || exists > 0 {
			return nil, err
		}
	}
	_ = p.keys.store.patiently(ctx, func() error { // err holds the outcome
		// Cancelling the call could drop a reply that holds leases; it is short, so it may finish.
		if leases, p.paused, err = p.broker.take(p.running, n, p.Lease, p.MaxTries); len(leases) > 0 {
			return nil
		}
		return err
	})
	if !p.paused && ctx.Err() == nil {
		return leases, err
	}
	// Each goes back to the front, so the last goes first.
	for _, l := range slices.Backward(leases) {
		p.settle(ctx, "giving back a job", l, p.broker.release)
	}
	return nil, err
}

func hopeless(err error) bool {
	return errors.Is(err, redis.ErrClosed) || slices.ContainsFunc([]string{"WRONGTYPE", "NOAUTH", "WRONGPASS", "NOPERM"},
		func(code string) bool { return redis.HasErrorPrefix(err, code) })
}

func (p *pool[T]) process(l lease) {
	job, err := decodeJob[T](l.element)
	job.Try = l.try
	// A value that does not decode gets its tries: a newer worker may know it.
	notAJob := errors.Is(err, errNotAJob)
	if err == nil {
		err = p.run(l, job)
	}
	what := fmt.Sprintf("job %q, try %d", job.ID, job.Try)
	if err == nil {
		p.settle(p.running, what, l, p.broker.ack)
		return
	}
	p.OnError(fmt.Errorf("%s: %w", what, err))
	reason := err.Error()
	reason = reason[:min(len(reason), maxReasonBytes)]
	p.settle(p.running, what, l, func(ctx context.Context, l lease) (bool, error) {
		switch {
		case notAJob || errors.Is(err, ErrNoRetry):
			return p.broker.bury(ctx, l, reason)
		case p.running.Err() != nil:
			return p.broker.release(ctx, l)
		default:
			return p.broker.nack(ctx, l, p.Backoff(l.try), reason)
		}
	})
}

// settle ends a lease. It keeps trying, for as long as the lease can last or until ctx ends, so that
// a failover does not have finished jobs run again. If it gives up, the lease runs out.
func (p *pool[T]) settle(ctx context.Context, what string, l lease, end func(context.Context, lease) (bool, error)) {
	began, mayHaveEnded := time.Now(), false
	for try := 1; ; try++ {
		held, err := end(context.WithoutCancel(ctx), l)
		if err == nil {
			if !held && !mayHaveEnded {
				p.OnError(fmt.Errorf("%s: %w", what, ErrLeaseLost))
			}
			return
		}
		mayHaveEnded = mayHaveEnded || !refused(err)
		if hopeless(err) || time.Since(began) > p.Lease || !sleep(ctx, backoff(try, 20*time.Millisecond, 500*time.Millisecond)) {
			p.OnError(fmt.Errorf("%s: %w", what, err))
			return
		}
	}
}

// hungAfter is how long a handler has to return once its time is up.
const hungAfter = time.Second

// run calls the handler and keeps its lease alive meanwhile.
func (p *pool[T]) run(l lease, job Job[T]) error {
	ctx, cancel := context.WithCancelCause(p.running)
	defer cancel(nil)
	// Renewal outlasts the grace period, for as long as the handler does.
	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() { p.keepLeased(renewing, l, job.ID, func() { cancel(ErrLeaseLost) }) })
	defer renewer.Wait()
	defer stopRenewing()
	if p.Timeout <= 0 {
		return p.call(ctx, job)
	}

	timed, stop := context.WithTimeout(ctx, p.Timeout)
	defer stop()
	deadline, _ := timed.Deadline()
	result := make(chan error, 1)
	go func() { result <- p.call(timed, job) }()
	select {
	case err := <-result:
		return err
	case <-time.After(time.Until(deadline.Add(hungAfter))):
		return fmt.Errorf("the handler is still running after its Timeout of %v: %w", p.Timeout, context.DeadlineExceeded)
	}
}

func (p *pool[T]) call(ctx context.Context, job Job[T]) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	return p.handle(ctx, job)
}

// keepLeased renews a lease three times a term until ctx ends. It calls lost when the server
// says that the lease is over, or has not renewed it for a whole term.
func (p *pool[T]) keepLeased(ctx context.Context, l lease, id string, lost func()) {
	expiry := time.AfterFunc(p.Lease, lost)
	defer expiry.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(p.Lease / 3):
		}
		sent := time.Now()
		var held bool
		err := p.keys.store.patiently(ctx, func() (err error) {
			held, err = p.broker.renew(context.WithoutCancel(ctx), l, p.Lease)
			return err
		})
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			p.OnError(fmt.Errorf("job %q: renewing its lease: %w", id, err))
		case held:
			expiry.Reset(p.Lease - time.Since(sent))
		default:
			lost()
			return
		}
	}
}
