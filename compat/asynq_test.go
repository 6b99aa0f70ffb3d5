package compat

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// brisk is asynq's configuration with its waits cut short.
func brisk(log asynq.Logger) asynq.Config {
	return asynq.Config{
		Concurrency:              concurrency,
		TaskCheckInterval:        20 * time.Millisecond,
		DelayedTaskCheckInterval: 50 * time.Millisecond,
		RetryDelayFunc:           func(int, error, *asynq.Task) time.Duration { return 0 },
		Logger:                   log,
		LogLevel:                 asynq.ErrorLevel,
	}
}

// strictLog fails the test on an error that asynq would only log, such as a failed heartbeat.
type strictLog struct{ *testing.T }

func (strictLog) Debug(...any) {}
func (strictLog) Info(...any)  {}
func (strictLog) Warn(...any)  {}

type asynqRig struct {
	*asynq.Client
	inspector *asynq.Inspector
	redis     asynq.RedisClientOpt
}

func newAsynq(t *testing.T) asynqRig {
	t.Parallel()
	options := asynq.RedisClientOpt{Addr: startServer(t)}
	rig := asynqRig{asynq.NewClient(options), asynq.NewInspector(options), options}
	t.Cleanup(func() { ok(t, errors.Join(rig.Close(), rig.inspector.Close())) })
	return rig
}

func (r asynqRig) work(t *testing.T, handle asynq.HandlerFunc) {
	server := asynq.NewServer(r.redis, brisk(strictLog{t}))
	ok(t, server.Start(handle))
	t.Cleanup(server.Shutdown)
}

func (r asynqRig) awaitState(t *testing.T, id string, want asynq.TaskState) (task *asynq.TaskInfo) {
	t.Helper()
	eventually(t, "the task to be "+want.String(), func() bool {
		task = must(r.inspector.GetTaskInfo("default", id))
		return task.State == want
	})
	return task
}

func TestAsynqProcessesEveryTask(t *testing.T) {
	const tasks = 200
	rig, seen := newAsynq(t), make(chan string, 2*tasks)
	for i := range tasks {
		must(rig.Enqueue(asynq.NewTask("mail", fmt.Appendf(nil, "\x00\xff%d", i)), asynq.Unique(time.Hour)))
	}
	_, err := rig.Enqueue(asynq.NewTask("mail", []byte("\x00\xff7")), asynq.Unique(time.Hour))
	equal(t, errors.Is(err, asynq.ErrDuplicateTask), true)
	rig.work(t, func(_ context.Context, task *asynq.Task) error { seen <- string(task.Payload()); return nil })
	payloads := map[string]int{}
	for range tasks {
		payloads[next(t, seen)]++
	}
	for i := range tasks {
		equal(t, payloads[fmt.Sprintf("\x00\xff%d", i)], 1)
	}
	eventually(t, "the queue to empty", func() bool {
		queue := must(rig.inspector.GetQueueInfo("default"))
		return queue.Size == 0 && queue.ProcessedTotal == tasks
	})
	equal(t, len(must(rig.inspector.Servers())), 1)
}

func TestAsynqDelay(t *testing.T) {
	rig, due := newAsynq(t), time.Now().Add(2*time.Second).Truncate(time.Second)
	rig.work(t, func(_ context.Context, task *asynq.Task) error {
		_, err := task.ResultWriter().Write([]byte("sent"))
		return err
	})
	task := must(rig.Enqueue(asynq.NewTask("mail", nil), asynq.ProcessAt(due), asynq.Retention(time.Hour)))
	equal(t, task.State, asynq.TaskStateScheduled)
	task = rig.awaitState(t, task.ID, asynq.TaskStateCompleted)
	equal(t, task.CompletedAt.Before(due), false)
	equal(t, string(task.Result), "sent")
}

func TestAsynqRetries(t *testing.T) {
	rig := newAsynq(t)
	rig.work(t, func(ctx context.Context, _ *asynq.Task) error {
		if retries, _ := asynq.GetRetryCount(ctx); retries < 2 {
			return errors.New("not yet")
		}
		return nil
	})
	flaky := must(rig.Enqueue(asynq.NewTask("mail", nil), asynq.MaxRetry(2), asynq.Retention(time.Hour)))
	doomed := must(rig.Enqueue(asynq.NewTask("mail", nil), asynq.MaxRetry(1), asynq.Retention(time.Hour)))
	equal(t, rig.awaitState(t, flaky.ID, asynq.TaskStateCompleted).Retried, 2)
	equal(t, rig.awaitState(t, doomed.ID, asynq.TaskStateArchived).LastErr, "not yet")
}

// Cancellation travels by Pub/Sub.
func TestAsynqCancel(t *testing.T) {
	rig := newAsynq(t)
	rig.work(t, func(ctx context.Context, _ *asynq.Task) error { <-ctx.Done(); return ctx.Err() })
	task := must(rig.Enqueue(asynq.NewTask("mail", nil), asynq.MaxRetry(0)))
	eventually(t, "the task to be cancelled", func() bool {
		ok(t, rig.inspector.CancelProcessing(task.ID))
		return must(rig.inspector.GetTaskInfo("default", task.ID)).State == asynq.TaskStateArchived
	})
}

// startVictim takes tasks and never finishes them.
func startVictim(addr string) {
	err := asynq.NewServer(asynq.RedisClientOpt{Addr: addr}, brisk(nil)).Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error {
		fmt.Println("working")
		select {}
	}))
	if err != nil {
		panic(err)
	}
}

func TestAsynqKilledWorker(t *testing.T) {
	rig := newAsynq(t)
	task := must(rig.Enqueue(asynq.NewTask("mail", nil), asynq.Retention(time.Hour)))
	victim := exec.Command(os.Args[0])
	victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+rig.redis.Addr), t.Output()
	must(victim.StdinPipe())
	output := bufio.NewReader(must(victim.StdoutPipe()))
	ok(t, victim.Start())
	equal(t, must(output.ReadString('\n')), "working\n")
	kill(victim)
	rig.awaitState(t, task.ID, asynq.TaskStateActive)

	// asynq waits a fixed minute before it takes a task from a dead worker, so the lease is aged.
	client := redis.NewClient(&redis.Options{Addr: rig.redis.Addr})
	defer client.Close()
	must(client.ZAddArgsIncr(t.Context(), "asynq:{default}:lease", redis.ZAddArgs{XX: true, Members: []redis.Z{{Score: -120, Member: task.ID}}}).Result())

	rig.work(t, func(context.Context, *asynq.Task) error { return nil })
	equal(t, rig.awaitState(t, task.ID, asynq.TaskStateCompleted).Retried, 1)
}
