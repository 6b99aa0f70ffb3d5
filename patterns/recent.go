package patterns

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// Recent keeps the last events of each of any number of ids, as JSON. No reader ever sees a
// list over its cap.
type Recent[T any] struct {
	store *Store
	name  string
	limit int
	ttl   time.Duration
}

// RecentOptions configures [NewRecent].
type RecentOptions struct {
	Cap int           // events kept for each id; 100 by default
	TTL time.Duration // an id's events go this long after its last one; by default they stay
}

// NewRecent returns the logs with this name.
func NewRecent[T any](store *Store, name string, options RecentOptions) *Recent[T] {
	return &Recent[T]{store, name, orDefault(options.Cap, 100), options.TTL}
}

func (r *Recent[T]) key(id string) string { return "recent:" + join(r.name, id) }

// Add records events, given oldest first, and drops those past the cap in the same step.
func (r *Recent[T]) Add(ctx context.Context, id string, events ...T) error {
	if len(events) == 0 {
		return nil
	}
	events = events[max(len(events)-r.limit, 0):]
	elements := make([]any, len(events))
	for i, event := range events {
		var err error
		if elements[i], err = json.Marshal(event); err != nil {
			return fmt.Errorf("patterns: encoding an event: %w", err)
		}
	}
	key := r.key(id)
	return r.store.atomically(ctx, func(tx redis.Pipeliner) {
		r.store.pushCapped(ctx, tx, key, r.limit, elements...)
		if r.ttl > 0 {
			tx.Do(ctx, "pexpire", key, millis(r.ttl))
		}
	})
}

// Last returns up to n of an id's events, newest first.
func (r *Recent[T]) Last(ctx context.Context, id string, n int) ([]T, error) {
	if n <= 0 {
		return nil, nil
	}
	elements, err := r.store.client.LRange(ctx, r.key(id), 0, int64(min(n, r.limit))-1).Result()
	if err != nil {
		return nil, err
	}
	events := make([]T, len(elements))
	for i, element := range elements {
		if err := json.Unmarshal([]byte(element), &events[i]); err != nil {
			return nil, fmt.Errorf("patterns: decoding an event of %q: %w", r.key(id), err)
		}
	}
	return events, nil
}
