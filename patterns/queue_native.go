package patterns

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed native.lua
var nativeSource string

var nativeScript = newScript(deadSource + nativeSource)

// nativeBroker uses Sheaf's leases, which live in the lists themselves. A script locks every
// shard, so a job that is neither delayed nor dead never needs one.
type nativeBroker struct{ queueKeys }

func newNativeBroker(store *Store, prefix string) (broker, queueKeys) {
	keys := queueKeys{store, prefix, nativeScript, []string{"ids", "deadlog"}}
	return nativeBroker{keys}, keys
}

func (b nativeBroker) push(ctx context.Context, element []byte, at placement) error {
	if at.delay > 0 {
		return b.run(ctx, at.id, "schedule", at.priority.level(), at.side(), millis(at.delay), at.windowMS(), at.id, element).Err()
	}
	return send(ctx, b.store.client, 1, at.side()+"PUSHONCE", b.ready(at.priority), b.key("ids"), at.id, at.windowMS(), element).Err()
}

func (b nativeBroker) take(ctx context.Context, n int, term time.Duration, maxTries int) ([]lease, bool, error) {
	var taken *redis.Cmd
	var paused, died *redis.IntCmd
	err := b.store.pipeline(ctx, func(pipe redis.Pipeliner) {
		taken = sendOnce(ctx, pipe, 3, "bllease", b.store.longestBlock.Seconds(), 3, b.ready(High), b.ready(Normal), b.ready(Low),
			"left", millis(term), "count", n, "deadlog", b.key("deadlog"), maxTries)
		// Asked after the lease, this sees a pause that began while the worker waited.
		paused = pipe.Exists(ctx, b.key("paused"))
		died = pipe.XLen(ctx, b.key("deadlog"))
	})
	if taken.Val() == nil && !errors.Is(err, redis.Nil) {
		return nil, false, err
	}
	var leases []lease
	if taken.Val() != nil {
		if leases, err = parseLeases(taken.Val()); err != nil {
			return nil, false, err
		}
	}
	err = paused.Err()
	if died.Val() > 0 {
		err = b.run(ctx, noJob, "countDead").Err()
	}
	return leases, paused.Val() > 0, err
}

// answer reads the 1 or 0 that a command gives for its one receipt.
func answer(cmd *redis.Cmd) (bool, error) {
	answers, err := cmd.BoolSlice()
	return len(answers) == 1 && answers[0], err
}

func (b nativeBroker) renew(ctx context.Context, l lease, term time.Duration) (bool, error) {
	return answer(send(ctx, b.store.client, 1, "lrenew", l.key, millis(term), l.receipt))
}

func (b nativeBroker) ack(ctx context.Context, l lease) (bool, error) {
	return answer(sendOnce(ctx, b.store.client, 1, "lack", l.key, l.receipt))
}

func (b nativeBroker) nack(ctx context.Context, l lease, delay time.Duration, reason string) (bool, error) {
	return answer(sendOnce(ctx, b.store.client, 1, "lnack", l.key, millis(delay), "reason", reason, l.receipt))
}

func (b nativeBroker) bury(ctx context.Context, l lease, reason string) (bool, error) {
	return answer(sendOnce(ctx, b.store.client, 1, "lbury", l.key, "reason", reason, l.receipt))
}

func (b nativeBroker) release(ctx context.Context, l lease) (bool, error) {
	return answer(sendOnce(ctx, b.store.client, 1, "lrelease", l.key, l.receipt))
}
