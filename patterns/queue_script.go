package patterns

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed queue.lua
var queueSource string

var queueScript = redis.NewScript(queueSource)

// scriptBroker keeps leases on servers that have none, with the script in queue.lua.
type scriptBroker struct {
	store *Store
	keys  []string // the script's KEYS
	bell  string
}

func newScriptBroker(store *Store, keys queueKeys, prefix string) scriptBroker {
	bell := prefix + "bell"
	return scriptBroker{store, append(keys.lists(), prefix+"leased", prefix+"scheduled", prefix+"held", prefix+"tries", bell), bell}
}

func (b scriptBroker) run(ctx context.Context, args ...any) *redis.Cmd {
	return queueScript.Run(ctx, b.store.client, b.keys, args...)
}

func (b scriptBroker) push(ctx context.Context, element []byte, at placement) error {
	return b.run(ctx, "push", at.priority.level()+1, at.front, millis(at.delay), rand.Text(), element).Err()
}

func (b scriptBroker) take(ctx context.Context, n int, term time.Duration, maxTries int) ([]lease, error) {
	reply, err := b.run(ctx, "take", n, millis(term), maxTries, rand.Text(), millis(b.store.longestBlock)).Result()
	if err != nil {
		return nil, err
	}
	waitMS, idle := reply.(int64)
	if !idle {
		return parseLeases(reply)
	}
	err = b.store.client.Do(ctx, "blpop", b.bell, float64(waitMS)/1000).Err()
	if errors.Is(err, redis.Nil) {
		err = nil
	}
	return nil, err
}

func (b scriptBroker) renew(ctx context.Context, l lease, term time.Duration) (bool, error) {
	return b.run(ctx, "renew", l.receipt, millis(term)).Bool()
}

func (b scriptBroker) ack(ctx context.Context, l lease) (bool, error) {
	return b.run(ctx, "ack", l.receipt).Bool()
}

func (b scriptBroker) nack(ctx context.Context, l lease, delay time.Duration) (bool, error) {
	return b.run(ctx, "nack", l.receipt, millis(delay)).Bool()
}

func (b scriptBroker) release(ctx context.Context, l lease) (bool, error) {
	return b.run(ctx, "release", l.receipt).Bool()
}

func (b scriptBroker) stats(ctx context.Context) (QueueStats, error) {
	return parseStats(b.run(ctx, "stats"))
}
