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

var queueScript = newScript(deadSource + queueSource)

// scriptBroker keeps leases on servers that have none, with the script in queue.lua.
type scriptBroker struct{ queueKeys }

func newScriptBroker(store *Store, prefix string) (broker, queueKeys) {
	keys := queueKeys{store, prefix, queueScript, []string{"leased", "scheduled", "held", "tries", "bell"}}
	return scriptBroker{keys}, keys
}

func (b scriptBroker) push(ctx context.Context, element []byte, at placement) error {
	return b.run(ctx, at.id, "push", at.priority.level(), at.side(), millis(at.delay), at.windowMS(), rand.Text(), element).Err()
}

func (b scriptBroker) take(ctx context.Context, n int, term time.Duration, maxTries int) ([]lease, bool, error) {
	reply, err := b.runOnce(ctx, noJob, "take", n, millis(term), maxTries, rand.Text(), millis(b.store.longestBlock)).Result()
	if err != nil {
		return nil, false, err
	}
	waitMS, idle := reply.(int64)
	if !idle {
		leases, err := parseLeases(reply)
		return leases, false, err
	}
	if waitMS == 0 {
		return nil, true, nil
	}
	err = b.store.client.Do(ctx, "blpop", b.key("bell"), float64(waitMS)/1000).Err()
	if errors.Is(err, redis.Nil) {
		err = nil
	}
	return nil, false, err
}

func (b scriptBroker) renew(ctx context.Context, l lease, term time.Duration) (bool, error) {
	return b.run(ctx, noJob, "renew", l.receipt, millis(term)).Bool()
}

func (b scriptBroker) ack(ctx context.Context, l lease) (bool, error) {
	return b.runOnce(ctx, noJob, "ack", l.receipt).Bool()
}

func (b scriptBroker) nack(ctx context.Context, l lease, delay time.Duration, reason string) (bool, error) {
	return b.runOnce(ctx, noJob, "nack", l.receipt, millis(delay), reason).Bool()
}

func (b scriptBroker) bury(ctx context.Context, l lease, reason string) (bool, error) {
	return b.runOnce(ctx, noJob, "bury", l.receipt, reason).Bool()
}

func (b scriptBroker) release(ctx context.Context, l lease) (bool, error) {
	return b.runOnce(ctx, noJob, "release", l.receipt).Bool()
}
