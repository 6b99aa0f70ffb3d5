package patterns_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/patterns"
)

func ignore(error) {}

func testQueueChosenID(t *testing.T, on target) {
	ctx, q := t.Context(), newQueue(on, "ids")
	const id = "order 7: {é}%"
	for _, again := range []patterns.PushOption{patterns.Normal, patterns.High, patterns.Delay(time.Hour)} {
		equal(t, must(q.Push(ctx, fmt.Sprint(again), patterns.ID(id), again)), id)
	}
	must(q.Push(ctx, "again", patterns.ID(must(q.Push(ctx, "made up", patterns.Delay(time.Hour))))))
	equal(t, must(q.Stats(ctx)), stats{Ready: 1, Scheduled: 1})
	equal(t, next(t, collect(t, q, patterns.WorkOptions{})), job{ID: id, Value: "0", Try: 1})
	awaitStats(t, q, stats{Scheduled: 1})
	must(q.Push(ctx, "done already", patterns.ID(id), patterns.Delay(time.Hour)))
	equal(t, must(q.Stats(ctx)), stats{Scheduled: 1})
	for _, bad := range []patterns.ID{"", "\xff"} {
		_, err := q.Push(ctx, "x", bad)
		wantError(t, err, "empty or is not UTF-8")
	}

	brief := patterns.NewQueue[string](on.store, "brief", patterns.QueueOptions{UniqueFor: time.Millisecond})
	peertest.Eventually(t, "the id to be free again", func() bool {
		must(brief.Push(ctx, "x", patterns.ID("delayed"), patterns.Delay(time.Hour)))
		must(brief.Push(ctx, "x", patterns.ID("ready")))
		return must(brief.Stats(ctx)).Ready > 2
	})
	equal(t, must(brief.Stats(ctx)).Scheduled, 1)
}

func testQueueCancelAndRunNow(t *testing.T, on target) {
	ctx, q, hour := t.Context(), newQueue(on, "cancel"), patterns.Delay(time.Hour)
	ready := must(q.Push(ctx, "ready"))
	hurried := must(q.Push(ctx, "hurried", hour, patterns.High))
	must(q.Push(ctx, "cancelled", hour, patterns.ID("reminder")))
	equal(t, must(q.Cancel(ctx, "reminder")), true)
	equal(t, must(q.RunNow(ctx, hurried)), true)
	for _, id := range list("reminder", hurried, ready, "unknown", "") {
		equal(t, must(q.Cancel(ctx, id)), false)
		equal(t, must(q.RunNow(ctx, id)), false)
	}
	must(q.Push(ctx, "hurried again", patterns.ID(hurried)))
	equal(t, must(q.Stats(ctx)), stats{Ready: 2})

	must(q.Push(ctx, "rescheduled", patterns.Delay(time.Millisecond), patterns.ID("reminder")))
	awaitStats(t, q, stats{Ready: 3})
	equal(t, must(q.Cancel(ctx, "reminder")), false)
	equal(t, values(t, collect(t, q, patterns.WorkOptions{}), 3), list("hurried", "ready", "rescheduled"))
}

func testQueuePause(t *testing.T, on target) {
	ctx, q := t.Context(), newQueue(on, "pause")
	jobs := collect(t, q, patterns.WorkOptions{Workers: 3, MaxTries: 2})
	must(q.Push(ctx, "before"))
	next(t, jobs)
	// That worker is waiting for a job by now, and the next starts on a paused queue.
	ok(t, q.Pause(ctx))
	must(q.Push(ctx, "during"))
	late := collect(t, q, patterns.WorkOptions{})
	must(q.Push(ctx, "delayed", patterns.Delay(300*time.Millisecond)))
	awaitStats(t, q, stats{Ready: 2, Paused: true})
	equal(t, len(jobs)+len(late), 0)

	ok(t, q.Resume(ctx))
	awaitStats(t, q, stats{})
	equal(t, len(jobs)+len(late), 2)
	for _, from := range []<-chan job{jobs, late} {
		for len(from) > 0 {
			equal(t, next(t, from).Try, 1)
		}
	}
}

func testQueueTimeout(t *testing.T, on target) {
	ctx, q := t.Context(), newQueue(on, "timeout")
	for _, value := range list("hangs", "gives up", "succeeds") {
		must(q.Push(ctx, value))
	}
	failures := make(chan error, 2)
	options := patterns.WorkOptions{Timeout: 20 * time.Millisecond, MaxTries: 1, OnError: func(err error) { failures <- err }}
	stop := work(t, q, options, func(running context.Context, j job) error {
		switch j.Value {
		case "hangs":
			<-ctx.Done()
		case "gives up":
			<-running.Done()
			return running.Err()
		}
		return nil
	})
	awaitStats(t, q, stats{Dead: 2})
	stop()
	for range 2 {
		equal(t, errors.Is(next(t, failures), context.DeadlineExceeded), true)
	}
	equal(t, strings.Contains(letters(t, q)[1].Reason, "still running after its Timeout of 20ms"), true)
}

// letters returns the dead letters, newest first. It checks their times, and leaves those out.
func letters(t *testing.T, q *queue) (all []patterns.DeadLetter) {
	t.Helper()
	for letter, err := range q.DeadLetters(t.Context()) {
		ok(t, err)
		if known := letter.Tries > 0; known != (time.Since(letter.Time).Abs() < time.Hour) {
			t.Errorf("%+v has the wrong time", letter)
		}
		letter.Time = time.Time{}
		all = append(all, letter)
	}
	return all
}

func testQueueDeadLetters(t *testing.T, on target) {
	ctx, q, long := t.Context(), newQueue(on, "letters"), strings.Repeat("a b\n", 2000)
	// A program that knows only the list left this one.
	ok(t, on.client.RPush(ctx, "queue:{letters}:dead", `{"id":"O","value":"bare"}`).Err())
	must(q.Push(ctx, "refused", patterns.High, patterns.ID("H")))
	must(q.Push(ctx, "failing", patterns.ID("N")))
	must(q.Push(ctx, "wordy", patterns.Low, patterns.ID("L")))
	options := patterns.WorkOptions{MaxTries: 3, Backoff: func(int) time.Duration { return 0 }, OnError: ignore}
	stop := work(t, q, options, func(_ context.Context, j job) error {
		switch j.Value {
		case "refused":
			return fmt.Errorf("no such address: %w", patterns.ErrNoRetry)
		case "failing":
			return fmt.Errorf("try %d", j.Try)
		}
		return errors.New(long)
	})
	peertest.Eventually(t, "the workers to fill the list", func() bool { return on.client.LLen(ctx, "queue:{letters}:dead").Val() == 4 })
	stop()
	equal(t, letters(t, q), []patterns.DeadLetter{
		{ID: "L", Value: `"wordy"`, Priority: patterns.Low, Tries: 3, Reason: long[:4096]},
		{ID: "N", Value: `"failing"`, Tries: 3, Reason: "try 3"},
		{ID: "H", Value: `"refused"`, Priority: patterns.High, Tries: 1, Reason: "no such address: not to be retried"},
		{ID: "O", Value: `"bare"`},
	})

	equal(t, must(q.DiscardIDs(ctx, "N", "N", "unknown")), 1)
	equal(t, must(q.ReviveIDs(ctx, "L")), 1)
	equal(t, must(q.ReviveIDs(ctx, "L")), 0)
	equal(t, must(q.Revive(ctx, 9)), 2)
	equal(t, must(on.client.Exists(ctx, "queue:{letters}:notes").Result()), 0)
	jobs := collect(t, q, patterns.WorkOptions{})
	for _, want := range []job{{ID: "H", Value: "refused", Try: 1}, {ID: "O", Value: "bare", Try: 1}, {ID: "L", Value: "wordy", Try: 1}} {
		equal(t, next(t, jobs), want)
	}
}

func testQueueManyDeadLetters(t *testing.T, on target) {
	ctx, q, ids := t.Context(), newQueue(on, "morgue"), numbered("id", 450)
	var elements []any
	for _, id := range ids {
		elements = append(elements, `{"id":"`+id+`","value":""}`)
	}
	ok(t, on.client.RPush(ctx, "queue:{morgue}:dead", elements...).Err())
	var seen []string
	for letter, err := range q.DeadLetters(ctx) {
		ok(t, err)
		if seen = append(seen, letter.ID); len(seen)%150 == 0 {
			equal(t, must(q.DiscardIDs(ctx, letter.ID)), 1)
		}
	}
	slices.Reverse(seen)
	equal(t, seen, ids)
	equal(t, must(q.ReviveIDs(ctx, ids[240:]...)), 209)
	equal(t, must(q.Discard(ctx, 230)), 230)
	equal(t, must(q.Stats(ctx)), stats{Ready: 209, Dead: 8})
	equal(t, must(on.client.LIndex(ctx, "queue:{morgue}:normal", 0).Result()), elements[240].(string))
}

func testQueueEqualDeadLetters(t *testing.T, on target) {
	ctx, q := t.Context(), newQueue(on, "twins")
	const element = `{"id":"A","value":"x"}`
	ok(t, on.client.RPush(ctx, "queue:{twins}:low", element, element).Err())
	stop := work(t, q, patterns.WorkOptions{MaxTries: 1, OnError: ignore}, func(context.Context, job) error { return io.EOF })
	awaitStats(t, q, stats{Dead: 2})
	stop()
	equal(t, must(q.Discard(ctx, 1)), 1)
	equal(t, letters(t, q), []patterns.DeadLetter{{ID: "A", Value: `"x"`, Priority: patterns.Low, Tries: 1, Reason: "EOF"}})
}

func testQueueRepeat(t *testing.T, on target) {
	q := newQueue(on, "repeat")
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer cancel()
	for _, expression := range list("* * * * * *", "CRON_TZ=UTC\t* * * * * *\r\n", "@every 1s") {
		callers.Go(func() {
			if err := q.Repeat(ctx, "tick", expression, "tock", patterns.High); err != nil {
				t.Error(err)
			}
		})
	}
	peertest.Eventually(t, "two jobs", func() bool { return must(q.Stats(ctx)).Ready >= 2 })
	cancel()
	callers.Wait()
	pushed := must(on.client.LLen(t.Context(), "queue:{repeat}:high").Result())
	jobs, times := collect(t, q, patterns.WorkOptions{}), map[time.Time]bool{}
	for range pushed {
		j := next(t, jobs)
		times[must(time.Parse("tick@"+time.RFC3339, j.ID))] = j.Value == "tock"
	}
	equal(t, int64(len(times)), pushed)
	equal(t, pushed >= 2, true)
}

func TestRepeatRefusesMistakes(t *testing.T) {
	on := embedded(t, "")
	q := newQueue(on, "mistakes")
	for expression, complaint := range map[string]string{
		"":                             "empty",
		"61 * * * *":                   "above maximum",
		"* * * *":                      "found 4",
		"0 0 30 2 *":                   "names no time",
		"TZ=UTC":                       "only a time zone",
		"CRON_TZ=Nowhere/At 0 9 * * *": "Nowhere/At",
	} {
		wantError(t, q.Repeat(t.Context(), "n", expression, ""), complaint)
	}
	wantError(t, q.Repeat(t.Context(), "n", "@daily", "", patterns.ID("x")), "takes no ID")
	wantError(t, q.Repeat(t.Context(), "", "@daily", ""), "empty")
	wantError(t, patterns.NewQueue[any](on.store, "mistakes", patterns.QueueOptions{}).Repeat(t.Context(), "n", "@daily", ignore), "encoding")
}
