package patterns

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A layout is the options of a pattern that decide which keys hold its data. The first write
// records them, because a program with other options would get wrong answers and no error.
type layout struct {
	key     string
	options string // such as "Partitions=16"
}

// checkedLayouts spares most calls the round trip. Its entries run out, so that a record that was
// flushed is made again, and so that it holds only the patterns in use.
type checkedLayouts struct {
	mu    sync.Mutex
	until map[layout]time.Time
	swept time.Time
}

const (
	trustAgreedLayout    = time.Minute
	trustUnreachedLayout = 5 * time.Second
)

func (c *checkedLayouts) has(l layout) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Before(c.until[l])
}

func (c *checkedLayouts) add(l layout, trust time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.swept) > trustAgreedLayout {
		c.until, c.swept = map[layout]time.Time{}, time.Now()
	}
	c.until[l] = time.Now().Add(trust)
}

// checkLayout fails if the data was written with other options.
func (s *Store) checkLayout(ctx context.Context, l layout) error {
	return s.compareLayout(ctx, l, false)
}

// recordLayout is checkLayout for a call that is about to add data.
func (s *Store) recordLayout(ctx context.Context, l layout) error {
	return s.compareLayout(ctx, l, true)
}

func (s *Store) compareLayout(ctx context.Context, l layout, record bool) error {
	if s.layouts.has(l) {
		return nil
	}
	recorded, err := s.client.Get(ctx, l.key).Result()
	if errors.Is(err, redis.Nil) {
		if !record {
			return nil
		}
		recorded, err = s.client.SetArgs(ctx, l.key, l.options, redis.SetArgs{Mode: "nx", Get: true}).Result()
		if errors.Is(err, redis.Nil) {
			recorded, err = l.options, nil
		}
	}
	_, cluster := s.client.(*redis.ClusterClient)
	switch {
	case err != nil && cluster && !refused(err) && ctx.Err() == nil:
		// The server with the record is down, and must not take the others' items with it.
		s.layouts.add(l, trustUnreachedLayout)
	case err != nil:
		return err
	case recorded != l.options:
		return fmt.Errorf("patterns: the key %q says that this data was written with %q, and this program has %q", l.key, recorded, l.options)
	default:
		s.layouts.add(l, trustAgreedLayout)
	}
	return nil
}
