package patterns

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// batchSize bounds the commands in one pipeline, and the members in one command of ours.
const batchSize = 1000

// A sender is a client or a pipeline.
type sender interface {
	Process(context.Context, redis.Cmder) error
}

func newCmd(ctx context.Context, firstKey int8, args []any) *redis.Cmd {
	cmd := redis.NewCmd(ctx, args...)
	cmd.SetFirstKeyPos(firstKey)
	return cmd
}

// send runs or queues a command that go-redis doesn't know, and tells it which argument is the
// first key, so that a cluster client picks the right server.
func send(ctx context.Context, to sender, firstKey int8, args ...any) *redis.Cmd {
	cmd := newCmd(ctx, firstKey, args)
	_ = to.Process(ctx, cmd) // the command holds the error
	return cmd
}

// sendOnce is send for a command whose effect or reply would differ the second time. When a reply
// is late or a connection breaks, go-redis sends any other command again, and any pipeline or
// transaction that holds no such command.
func sendOnce(ctx context.Context, to sender, firstKey int8, args ...any) *redis.Cmd {
	cmd := newCmd(ctx, firstKey, args)
	_ = to.Process(ctx, noRetry{cmd}) // the command holds the error
	return cmd
}

type noRetry struct{ *redis.Cmd }

func (noRetry) NoRetry() bool { return true }

// A script is a [redis.Script] that can also be sent as by sendOnce.
type script struct {
	*redis.Script
	source string
}

func newScript(source string) script { return script{redis.NewScript(source), source} }

func (s script) runOnce(ctx context.Context, to sender, keys []string, args ...any) *redis.Cmd {
	run := func(verb, body string) *redis.Cmd {
		return sendOnce(ctx, to, 3, append(append([]any{verb, body, len(keys)}, anys(keys)...), args...)...)
	}
	cmd := run("evalsha", s.Hash())
	if redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT") {
		return run("eval", s.source)
	}
	return cmd
}

// refused reports whether err is the server's reply, rather than the lack of one.
func refused(err error) bool {
	_, replied := errors.AsType[redis.Error](err)
	return replied
}

// longestMigration is how long a call waits for its slot to finish moving.
const longestMigration = time.Minute

var errMoving = errors.New("patterns: the key's slot is moving between servers")

// moving reports whether a call was refused, and so did not run, because its slot is moving. Redis
// Cluster says TRYAGAIN if the call names several keys that are not all on one server. A key that does
// not exist is on neither, so for a pattern that lasts for the whole move. A cluster client passes on a
// redirection that comes on its last try, or under WATCH.
func (s *Store) moving(err error) bool {
	_, cluster := s.client.(*redis.ClusterClient)
	redirected := redis.HasErrorPrefix(err, "ASK ") || redis.HasErrorPrefix(err, "MOVED ")
	return cluster && redirected || redis.HasErrorPrefix(err, "TRYAGAIN") || errors.Is(err, errMoving)
}

// patiently makes a call again while its slot is moving.
func (s *Store) patiently(ctx context.Context, call func() error) error {
	began := time.Now()
	for try := 1; ; try++ {
		err := call()
		if !s.moving(err) || time.Since(began) > longestMigration {
			return err
		}
		if !sleep(ctx, backoff(try, 10*time.Millisecond, 250*time.Millisecond)) {
			return ctx.Err()
		}
	}
}

// patient is patiently for a call that is one command.
func (s *Store) patient(ctx context.Context, call func() *redis.Cmd) (cmd *redis.Cmd) {
	err := s.patiently(ctx, func() error { cmd = call(); return cmd.Err() })
	cmd.SetErr(err)
	return cmd
}

// sleep returns false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// pipeline sends in one round trip the commands that fill queues.
func (s *Store) pipeline(ctx context.Context, fill func(redis.Pipeliner)) error {
	_, err := s.client.Pipelined(ctx, func(pipe redis.Pipeliner) error { fill(pipe); return nil })
	return err
}

// atomically runs in one transaction the commands that fill queues. Their keys share a slot.
func (s *Store) atomically(ctx context.Context, fill func(redis.Pipeliner)) error {
	return s.patiently(ctx, func() error {
		_, err := s.client.TxPipelined(ctx, func(tx redis.Pipeliner) error { fill(tx); return nil })
		return err
	})
}

// watch is the client's Watch. If WATCH is sent to and fro because its slot is moving, a cluster
// client returns nil without having called run.
func (s *Store) watch(ctx context.Context, run func(*redis.Tx) error, key string) error {
	return s.patiently(ctx, func() error {
		ran := false
		err := s.client.Watch(ctx, func(tx *redis.Tx) error { ran = true; return run(tx) }, key)
		if err == nil && !ran {
			return errMoving
		}
		return err
	})
}
