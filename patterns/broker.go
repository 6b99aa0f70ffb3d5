package patterns

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// A placement says where and when a new job joins a queue, and under which id.
type placement struct {
	id       string
	chosen   bool          // whether the caller gave the id
	unique   time.Duration // how long the id stays taken after the job is due
	priority Priority
	delay    time.Duration
	front    bool
}

// side is the end of the list that the job goes on, as the scripts spell it. Workers take from the left.
func (at placement) side() string {
	if at.front {
		return "L"
	}
	return "R"
}

func (at placement) windowMS() int64 { return millis(at.delay) + millis(at.unique) }

// level counts the priorities from 1, highest first.
func (p Priority) level() int { return int(High-p) + 1 }

// A lease is one delivery of a job.
type lease struct {
	key, receipt, element string
	try                   int
}

// A broker keeps the leases and delays of a queue. The methods that settle or renew a lease
// return false if it had already run out. None waits for a slot that is moving.
type broker interface {
	// push does nothing if the id is taken.
	push(ctx context.Context, element []byte, at placement) error
	// take leases up to n jobs, or waits a short while for one and returns none. If it finds the
	// queue paused, the caller must give back whatever it returns.
	take(ctx context.Context, n int, term time.Duration, maxTries int) (leases []lease, paused bool, err error)
	renew(ctx context.Context, l lease, term time.Duration) (bool, error)
	ack(ctx context.Context, l lease) (bool, error)
	// nack has the job tried again after the delay, or buries it if that was its last try.
	nack(ctx context.Context, l lease, delay time.Duration, reason string) (bool, error)
	// bury makes the job a dead letter.
	bury(ctx context.Context, l lease, reason string) (bool, error)
	// release gives the job back without counting the try.
	release(ctx context.Context, l lease) (bool, error)
}

//go:embed dead.lua
var deadSource string

// queueKeys are the keys of one queue, and the script that works on them.
type queueKeys struct {
	store  *Store
	prefix string
	script script
	own    []string // the names of the keys that only this kind of server has
}

func (k queueKeys) key(name string) string { return k.prefix + name }

func (k queueKeys) ready(p Priority) string {
	return k.key([]string{"high", "normal", "low"}[p.level()-1])
}

// noJob stands for the id in an action that is about none. No key has that name, which is of use:
// while the slot moves, Redis Cluster then refuses the script whole, and can't stop it half way.
const noJob = ""

// all is the script's KEYS, for an action on the job with this id.
func (k queueKeys) all(id string) []string {
	keys := slices.Concat([]string{"high", "normal", "low", "dead", "notes", "job:" + escape(id), "paused"}, k.own)
	for i, name := range keys {
		keys[i] = k.key(name)
	}
	return keys
}

// run does an action that go-redis may send twice, and runOnce any other.
func (k queueKeys) run(ctx context.Context, id string, args ...any) *redis.Cmd {
	return k.script.Run(ctx, k.store.client, k.all(id), args...)
}

func (k queueKeys) runOnce(ctx context.Context, id string, args ...any) *redis.Cmd {
	return k.script.runOnce(ctx, k.store.client, k.all(id), args...)
}

// read and change are run and runOnce that wait for a slot that is moving.
func (k queueKeys) read(ctx context.Context, args ...any) *redis.Cmd {
	return k.store.patient(ctx, func() *redis.Cmd { return k.run(ctx, noJob, args...) })
}

func (k queueKeys) change(ctx context.Context, id string, args ...any) *redis.Cmd {
	return k.store.patient(ctx, func() *redis.Cmd { return k.runOnce(ctx, id, args...) })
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
