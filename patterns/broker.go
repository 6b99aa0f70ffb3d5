package patterns

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// A placement says where and when a new job joins a queue.
type placement struct {
	priority Priority
	delay    time.Duration
	front    bool
}

// queueKeys are the lists of a queue. Workers take from the left.
type queueKeys struct {
	ready [3]string // highest priority first
	dead  string
}

func (k queueKeys) lists() []string { return append(k.ready[:], k.dead) }

func (p Priority) level() int { return int(High - p) }

// A lease is one delivery of a job.
type lease struct {
	key, receipt, element string
	try                   int
}

// A broker keeps the leases and delays of a queue. The methods that settle or renew a lease
// return false if it had already run out.
type broker interface {
	push(ctx context.Context, element []byte, at placement) error
	// take leases up to n jobs, or waits a short while for one and returns none.
	take(ctx context.Context, n int, term time.Duration, maxTries int) ([]lease, error)
	renew(ctx context.Context, l lease, term time.Duration) (bool, error)
	ack(ctx context.Context, l lease) (bool, error)
	// nack has the job tried again after the delay, or dead-lettered if that was its last try.
	nack(ctx context.Context, l lease, delay time.Duration) (bool, error)
	// release gives the job back without counting the try.
	release(ctx context.Context, l lease) (bool, error)
	stats(ctx context.Context) (QueueStats, error)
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

// parseStats reads [ready, leased, scheduled, dead].
func parseStats(reply *redis.Cmd) (QueueStats, error) {
	counts, err := reply.Int64Slice()
	if err != nil {
		return QueueStats{}, err
	}
	if len(counts) != 4 {
		return QueueStats{}, fmt.Errorf("patterns: %v is not a queue's counts", counts)
	}
	return QueueStats{counts[0], counts[1], counts[2], counts[3]}, nil
}
