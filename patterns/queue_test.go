package patterns_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/patterns"
)

type (
	job   = patterns.Job[string]
	queue = patterns.Queue[string]
	stats = patterns.QueueStats
)

func newQueue(on target, name string) *queue {
	return patterns.NewQueue[string](on.store, name, patterns.QueueOptions{})
}

// work runs a pool until stop is called or the test ends. By default any failure fails the test.
func work(t *testing.T, q *queue, options patterns.WorkOptions, handle func(context.Context, job) error) (stop func()) {
	if options.OnError == nil {
		options.OnError = func(err error) { t.Error(err) }
	}
	ctx, cancel := context.WithCancel(context.Background())
	var pool sync.WaitGroup
	pool.Go(func() {
		if err := q.Work(ctx, options, handle); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); pool.Wait() }
	t.Cleanup(stop)
	return stop
}

// collect finishes every job, and passes it on.
func collect(t *testing.T, q *queue, options patterns.WorkOptions) <-chan job {
	jobs := make(chan job, 1000)
	work(t, q, options, func(_ context.Context, j job) error { jobs <- j; return nil })
	return jobs
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("gave up waiting")
	}
	return value
}

func values(t *testing.T, jobs <-chan job, n int) (got []string) {
	for range n {
		got = append(got, next(t, jobs).Value)
	}
	return got
}

func awaitStats(t *testing.T, q *queue, want stats) {
	t.Helper()
	peertest.Eventually(t, fmt.Sprintf("%+v", want), func() bool { return must(q.Stats(t.Context())) == want })
}

func testQueueOrder(t *testing.T, on target) {
	for stack, want := range map[bool][]string{false: list("h1", "h2", "n1", "n2", "l1"), true: list("h2", "h1", "n2", "n1", "l1")} {
		q := patterns.NewQueue[string](on.store, fmt.Sprint("order", stack), patterns.QueueOptions{Stack: stack})
		must(q.Push(t.Context(), "l1", patterns.Low))
		must(q.Push(t.Context(), "n1"))
		must(q.Push(t.Context(), "h1", patterns.High))
		must(q.Push(t.Context(), "n2", patterns.Normal))
		must(q.Push(t.Context(), "h2", patterns.High))
		equal(t, must(q.Stats(t.Context())), stats{Ready: 5})
		equal(t, values(t, collect(t, q, patterns.WorkOptions{}), 5), want)
		awaitStats(t, q, stats{})
		_, err := q.Push(t.Context(), "x", patterns.High+1)
		wantError(t, err, "priority")
	}
}

func testQueueDelay(t *testing.T, on target) {
	const delay = 50 * time.Millisecond
	q := newQueue(on, "delay")
	jobs := collect(t, q, patterns.WorkOptions{})
	must(q.Push(t.Context(), "far", patterns.Delay(1<<63-1), patterns.High))
	pushed := time.Now().Truncate(time.Millisecond)
	id := must(q.Push(t.Context(), "soon", patterns.Delay(delay)))
	equal(t, next(t, jobs), job{ID: id, Value: "soon", Try: 1})
	if waited := time.Since(pushed); waited < delay {
		t.Errorf("the job came after only %v", waited)
	}
	awaitStats(t, q, stats{Scheduled: 1})
}

func testQueueRetries(t *testing.T, on target) {
	ctx, q := t.Context(), newQueue(on, "retries")
	id := must(q.Push(ctx, "doomed"))
	must(q.Push(ctx, "flaky"))
	tries, failures := map[string][]int{}, make(chan error, 100)
	stop := work(t, q, patterns.WorkOptions{
		MaxTries: 3,
		Backoff:  func(try int) time.Duration { return time.Duration(try-1) * 10 * time.Millisecond },
		OnError:  func(err error) { failures <- err },
	}, func(_ context.Context, j job) error {
		tries[j.Value] = append(tries[j.Value], j.Try)
		if j.Value == "doomed" {
			return io.ErrNoProgress
		} else if j.Try == 1 {
			panic("oops")
		}
		return nil
	})
	awaitStats(t, q, stats{Dead: 1})
	stop()
	equal(t, tries, map[string][]int{"doomed": {1, 2, 3}, "flaky": {1, 2}})
	equal(t, len(failures), 4)
	equal(t, errors.Is(<-failures, io.ErrNoProgress), true)
	equal(t, must(q.Dead(ctx, 10)), []job{{ID: id, Value: "doomed"}})

	equal(t, must(q.Revive(ctx, 10)), 1)
	again := make(chan job, 1)
	work(t, q, patterns.WorkOptions{Backoff: func(int) time.Duration { return time.Hour }, OnError: func(error) {}},
		func(_ context.Context, j job) error { again <- j; return io.EOF })
	equal(t, next(t, again), job{ID: id, Value: "doomed", Try: 1})
	awaitStats(t, q, stats{Scheduled: 1})
}

func testQueueUndecodable(t *testing.T, on target) {
	ctx, q := t.Context(), newQueue(on, "junk")
	ok(t, on.client.RPush(ctx, "queue:{junk}:normal", "\xff not\x00JSON").Err())
	must(q.Push(ctx, "fine"))
	failures := make(chan error, 1)
	equal(t, values(t, collect(t, q, patterns.WorkOptions{MaxTries: 1, OnError: func(err error) { failures <- err }}), 1), list("fine"))
	wantError(t, next(t, failures), "decoding")
	awaitStats(t, q, stats{Dead: 1})
	equal(t, must(on.client.LIndex(ctx, "queue:{junk}:dead", 0).Result()), "\xff not\x00JSON")
	_, err := q.Dead(ctx, 1)
	wantError(t, err, "decoding")
	letter := letters(t, q)[0]
	equal(t, letter.Value, "\xff not\x00JSON")
	equal(t, strings.Contains(letter.Reason, "it is not JSON of the form"), true)
	equal(t, must(q.Discard(ctx, 0)), 0)
	equal(t, must(q.Stats(ctx)), stats{Dead: 1})
	equal(t, must(q.Discard(ctx, 5)), 1)
	equal(t, must(q.Stats(ctx)), stats{})
}

func testQueuePool(t *testing.T, on target) {
	q, want := newQueue(on, "pool"), numbered("job", 300)
	gate, jobs := make(chan struct{}), make(chan job, len(want))
	var running atomic.Int32
	for range 2 {
		work(t, q, patterns.WorkOptions{Workers: 4}, func(_ context.Context, j job) error {
			running.Add(1)
			<-gate
			jobs <- j
			return nil
		})
	}
	for _, value := range want {
		must(q.Push(t.Context(), value))
	}
	peertest.Eventually(t, "every worker to be busy", func() bool { return running.Load() == 8 })
	busy := must(q.Stats(t.Context()))
	close(gate)
	equal(t, busy, stats{Ready: 292, Leased: 8})
	equal(t, slices.Sorted(slices.Values(values(t, jobs, len(want)))), slices.Sorted(slices.Values(want)))
	awaitStats(t, q, stats{})
}

// shortLease leaves room for a loaded machine to renew in time.
const shortLease = 600 * time.Millisecond

func testQueueRenewal(t *testing.T, on target) {
	q := newQueue(on, "renewal")
	must(q.Push(t.Context(), "slow"))
	// The second job comes due after the first one's lease would have run out.
	started, jobs, later := make(chan job, 1), make(chan job, 2), make(chan struct{})
	work(t, q, patterns.WorkOptions{Workers: 2, Lease: shortLease}, func(ctx context.Context, j job) error {
		if j.Value == "slow" && j.Try == 1 {
			started <- j
			<-later
		} else if j.Value == "later" {
			defer close(later)
		}
		jobs <- j
		return context.Cause(ctx)
	})
	next(t, started)
	must(q.Push(t.Context(), "later", patterns.Delay(shortLease*3/2)))
	equal(t, values(t, jobs, 2), list("later", "slow"))
	awaitStats(t, q, stats{})
}

func testQueueLostLease(t *testing.T, on target) {
	q := newQueue(on, "lost")
	must(q.Push(t.Context(), "x"))
	causes, failures := make(chan error, 1), make(chan error, 1)
	work(t, q, patterns.WorkOptions{Lease: shortLease, OnError: func(err error) { failures <- err }}, func(ctx context.Context, _ job) error {
		on.client.Del(ctx, "queue:{lost}:normal", "queue:{lost}:leased", "queue:{lost}:held")
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return nil
	})
	equal(t, next(t, causes), patterns.ErrLeaseLost)
	equal(t, errors.Is(next(t, failures), patterns.ErrLeaseLost), true)
}

func testQueueShutdown(t *testing.T, on target) {
	q := newQueue(on, "shutdown")
	for _, value := range list("finishes", "is cut short", "waits") {
		must(q.Push(t.Context(), value))
	}
	ctx, cancel := context.WithCancel(t.Context())
	var started atomic.Int32
	options := patterns.WorkOptions{Workers: 2, Grace: 20 * time.Millisecond, OnError: func(error) {}}
	ok(t, q.Work(ctx, options, func(running context.Context, j job) error {
		if started.Add(1) == 2 {
			if cancel(); running.Err() != nil {
				t.Error("a handler got no grace")
			}
		}
		if <-ctx.Done(); j.Value == "finishes" {
			return nil
		}
		<-running.Done()
		return running.Err()
	}))
	equal(t, must(q.Stats(t.Context())), stats{Ready: 2})
	first := next(t, collect(t, q, patterns.WorkOptions{}))
	equal(t, first, job{ID: first.ID, Value: "is cut short", Try: 1})
}

// victimVariable makes the test binary a worker that takes jobs and never finishes them.
// Its value is "QUEUE MAX-TRIES WHERE...".
const victimVariable = "SHEAF_TEST_VICTIM"

func TestMain(m *testing.M) {
	orders := strings.SplitN(os.Getenv(victimVariable), " ", 3)
	if len(orders) < 3 {
		os.Exit(m.Run())
	}
	// The parent holds the other end, so a victim never outlives it.
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); os.Exit(1) }()
	options := patterns.WorkOptions{Workers: 3, Lease: shortLease}
	must(fmt.Sscan(orders[1], &options.MaxTries))
	q := newQueue(target{store: must(patterns.New(context.Background(), dial(orders[2])))}, orders[0])
	panic(q.Work(context.Background(), options, func(_ context.Context, j job) error {
		fmt.Println(j.Value)
		select {}
	}))
}

// killInMidJob starts a worker process, waits until it runs n jobs, and ends it with SIGKILL.
func killInMidJob(t *testing.T, where, name string, maxTries, n int) (held []string) {
	victim := exec.Command(os.Args[0])
	victim.Env = append(os.Environ(), fmt.Sprint(victimVariable, "=", name, " ", maxTries, " ", where))
	victim.Stderr = os.Stderr
	must(victim.StdinPipe())
	lines := bufio.NewScanner(must(victim.StdoutPipe()))
	ok(t, victim.Start())
	for len(held) < n && lines.Scan() {
		held = append(held, lines.Text())
	}
	ok(t, victim.Process.Kill())
	wantError(t, victim.Wait(), "killed")
	return held
}

func testQueueKilledWorker(t *testing.T, on target) {
	q := newQueue(on, "killed")
	for _, value := range numbered("job", 10) {
		must(q.Push(t.Context(), value))
	}
	wantAllDone(t, q, numbered("job", 10), killInMidJob(t, on.where, "killed", 5, 3))
}

// wantAllDone works off the queue, where only the held jobs have had a try.
func wantAllDone(t *testing.T, q *queue, all, held []string) {
	jobs, got, want := collect(t, q, patterns.WorkOptions{}), map[string]int{}, map[string]int{}
	for _, value := range all {
		j := next(t, jobs)
		got[j.Value], want[value] = j.Try, 1
	}
	for _, value := range held {
		want[value]++
	}
	equal(t, got, want)
	awaitStats(t, q, stats{})
}

func testQueueKilledOnLastTry(t *testing.T, on target) {
	q := newQueue(on, "poison")
	id := must(q.Push(t.Context(), "poison"))
	killInMidJob(t, on.where, "poison", 1, 1)
	awaitStats(t, q, stats{Dead: 1})
	equal(t, must(q.Dead(t.Context(), 10)), []job{{ID: id, Value: "poison"}})
	equal(t, letters(t, q), []patterns.DeadLetter{{ID: id, Value: `"poison"`, Tries: 1, Reason: "lease ran out"}})
}

// sendTwice is a hook that does what a proxy may do when a connection breaks before the reply.
type sendTwice struct{}

func (sendTwice) DialHook(next redis.DialHook) redis.DialHook { return next }

func (sendTwice) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		_ = next(ctx, cmds) // these replies are lost
		for _, cmd := range cmds {
			cmd.SetErr(nil)
		}
		return next(ctx, cmds)
	}
}

func (sendTwice) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		_ = next(ctx, cmd) // this reply is lost
		cmd.SetErr(nil)
		return next(ctx, cmd)
	}
}

func testQueueResentTake(t *testing.T, on target) {
	q := newQueue(on, "resent")
	must(q.Push(t.Context(), "unheard"))
	must(q.Push(t.Context(), "heard"))
	client := dial(on.where)
	client.AddHook(sendTwice{})
	options := patterns.WorkOptions{Lease: shortLease, OnError: func(error) {}}
	ctx, cancel := context.WithCancel(t.Context())
	ok(t, newQueue(newTarget(t, client, on.where), "resent").Work(ctx, options, func(context.Context, job) error {
		cancel()
		return nil
	}))
	if left := must(q.Stats(t.Context())); left.Ready+left.Leased != 1 {
		t.Fatalf("one job of two was handled, and that leaves %+v", left)
	}
	equal(t, values(t, collect(t, q, options), 1), list("unheard"))
}

// Working a queue off is the way out of a full server.
func TestQueueDrainsOnAFullServer(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) string{
		"Sheaf":  func(t *testing.T) string { return startSheaf(t, "").addr },
		"Valkey": func(t *testing.T) string { return peertest.Valkey.Start(t).Addr },
	} {
		t.Run(name, func(t *testing.T) {
			on := newTarget(t, dial("single "+start(t)), "")
			q := newQueue(on, "full")
			must(q.Push(t.Context(), "x"))
			must(q.Push(t.Context(), "doomed"))
			delayed := must(q.Push(t.Context(), "delayed", patterns.Delay(time.Hour)))
			ok(t, on.client.ConfigSet(t.Context(), "maxmemory", "1").Err())
			_, err := q.Push(t.Context(), "y")
			wantError(t, err, "OOM")
			failures := make(chan error, 100)
			options := patterns.WorkOptions{Backoff: func(int) time.Duration { return 0 }, OnError: func(err error) { failures <- err }}
			work(t, q, options, func(_ context.Context, j job) error {
				if j.Value == "doomed" {
					return errors.Join(io.EOF, patterns.ErrNoRetry)
				} else if j.Try == 1 {
					return io.EOF
				}
				return nil
			})
			equal(t, must(q.Cancel(t.Context(), delayed)), true)
			wantError(t, next(t, failures), "EOF")
			wantError(t, next(t, failures), "EOF")
			awaitStats(t, q, stats{Dead: 1})
			equal(t, must(q.DiscardIDs(t.Context(), letters(t, q)[0].ID)), 1)
			awaitStats(t, q, stats{})
			equal(t, len(failures), 0)
		})
	}
}
