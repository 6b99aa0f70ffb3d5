package patterns

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// nativeBroker uses Sheaf's leases, which live in the lists themselves.
type nativeBroker struct {
	store *Store
	keys  queueKeys
}

func (b nativeBroker) push(ctx context.Context, element []byte, at placement) error {
	key, verb, end := b.keys.ready[at.priority.level()], "rpush", "right"
	if at.front {
		verb, end = "lpush", "left"
	}
	if at.delay > 0 {
		return send(ctx, b.store.client, 1, "lschedule", key, end, "px", millis(at.delay), element).Err()
	}
	return b.store.client.Do(ctx, verb, key, element).Err()
}

func (b nativeBroker) take(ctx context.Context, n int, term time.Duration, maxTries int) ([]lease, error) {
	ready := b.keys.ready
	reply, err := send(ctx, b.store.client, 3, "bllease", b.store.longestBlock.Seconds(), len(ready), ready[0], ready[1], ready[2],
		"left", millis(term), "count", n, "dead", b.keys.dead, maxTries).Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parseLeases(reply)
}

// onLease runs a command that answers 1 or 0 for its one receipt.
func (b nativeBroker) onLease(ctx context.Context, args ...any) (bool, error) {
	answers, err := send(ctx, b.store.client, 1, args...).BoolSlice()
	return len(answers) == 1 && answers[0], err
}

func (b nativeBroker) renew(ctx context.Context, l lease, term time.Duration) (bool, error) {
	return b.onLease(ctx, "lrenew", l.key, millis(term), l.receipt)
}

func (b nativeBroker) ack(ctx context.Context, l lease) (bool, error) {
	return b.onLease(ctx, "lack", l.key, l.receipt)
}

func (b nativeBroker) nack(ctx context.Context, l lease, delay time.Duration) (bool, error) {
	return b.onLease(ctx, "lnack", l.key, millis(delay), l.receipt)
}

func (b nativeBroker) release(ctx context.Context, l lease) (bool, error) {
	return b.onLease(ctx, "lrelease", l.key, l.receipt)
}

// statsScript stands in for a transaction, which a full server would refuse to queue.
// KEYS: the ready lists, then the dead one.
var statsScript = redis.NewScript(`
redis.setresp(3)
local ready, leased, scheduled = 0, 0, 0
for i = 1, #KEYS - 1 do
  local info = redis.call('LINFO', KEYS[i]).map
  ready, leased, scheduled = ready + info.ready, leased + info.leased, scheduled + info.scheduled
end
return { ready, leased, scheduled, redis.call('LLEN', KEYS[#KEYS]) }`)

func (b nativeBroker) stats(ctx context.Context) (QueueStats, error) {
	return parseStats(statsScript.Run(ctx, b.store.client, b.keys.lists()))
}
