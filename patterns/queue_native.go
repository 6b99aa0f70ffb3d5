package patterns

import (
	"context"
	"errors"
	"fmt"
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

// parseLeases reads [key, [[receipt, element, try], ...]].
func parseLeases(reply any) ([]lease, error) {
	malformed := func() error { return fmt.Errorf("patterns: %.200q is not a list of leases", fmt.Sprint(reply)) }
	pair, _ := reply.([]any)
	if len(pair) != 2 {
		return nil, malformed()
	}
	key, _ := pair[0].(string)
	rows, _ := pair[1].([]any)
	leases := make([]lease, len(rows))
	for i, row := range rows {
		fields, _ := row.([]any)
		if len(fields) != 3 {
			return nil, malformed()
		}
		receipt, _ := fields[0].(string)
		element, _ := fields[1].(string)
		try, _ := fields[2].(int64)
		leases[i] = lease{key, receipt, element, int(try)}
	}
	return leases, nil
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

func (b nativeBroker) stats(ctx context.Context) (QueueStats, error) {
	var infos []*redis.MapStringIntCmd
	var dead *redis.IntCmd
	err := b.store.atomically(ctx, func(tx redis.Pipeliner) {
		for _, key := range b.keys.ready {
			info := redis.NewMapStringIntCmd(ctx, "linfo", key)
			info.SetFirstKeyPos(1)
			_ = tx.Process(ctx, info) // it only queues
			infos = append(infos, info)
		}
		dead = tx.LLen(ctx, b.keys.dead)
	})
	if err != nil {
		return QueueStats{}, err
	}
	stats := QueueStats{Dead: dead.Val()}
	for _, info := range infos {
		stats.Ready += info.Val()["ready"]
		stats.Leased += info.Val()["leased"]
		stats.Scheduled += info.Val()["scheduled"]
	}
	return stats, nil
}
