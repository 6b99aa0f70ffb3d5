package patterns

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrApproximate is the answer of [Viewers.Seen] when visitors are only estimated.
var ErrApproximate = errors.New("patterns: approximate Viewers don't keep who has seen an item")

// Viewers counts the views and the unique visitors of items, period by period.
type Viewers struct {
	store   *Store
	name    string
	options ViewersOptions
	layout  layout
}

// ViewersOptions configures [NewViewers]. Period and Approximate can't change once there is data:
// with others than those of the first write, every call fails.
type ViewersOptions struct {
	// Period is the span that is counted together, in whole seconds. Days begin at midnight UTC
	// and weeks on Monday. By default all time is one period, and the methods ignore their times.
	Period time.Duration
	// Keep is how long a period's figures stay after it ends or, without periods, after the
	// last view. By default they stay for good.
	Keep time.Duration
	// Approximate estimates unique visitors by HyperLogLog, with a standard error of 0.81%, in at
	// most 12 KiB for each item and period.
	Approximate bool
}

// Views are an item's figures for a span of time.
type Views struct {
	Total  int64
	Unique int64
}

// NewViewers returns the counters with this name.
func NewViewers(store *Store, name string, options ViewersOptions) *Viewers {
	if options.Period > 0 {
		options.Period = max(options.Period.Truncate(time.Second), time.Second)
	}
	keyOptions := fmt.Sprintf("Period=%v,Approximate=%t", max(options.Period, 0), options.Approximate)
	return &Viewers{store, name, options, layout{"viewers:" + join(name, "layout"), keyOptions}}
}

// keys names the counter and the set or sketch of each period that from and to touch.
func (v *Viewers) keys(item string, from, to time.Time) (totals, visitors []string, err error) {
	prefix, word := slotPrefix("viewers", v.name, item), ":users"
	if v.options.Approximate {
		word = ":sketch"
	}
	if v.options.Period <= 0 {
		return []string{prefix + "all:total"}, []string{prefix + "all" + word}, nil
	}
	if to.Before(from) {
		return nil, nil, fmt.Errorf("patterns: the span from %v to %v ends before it begins", from, to)
	}
	for start := from.Truncate(v.options.Period); !start.After(to); start = start.Add(v.options.Period) {
		if len(totals) == maxOperands {
			return nil, nil, fmt.Errorf("patterns: the span from %v to %v has more than %d periods", from, to, maxOperands)
		}
		period := prefix + strconv.FormatInt(start.Unix(), 10)
		totals, visitors = append(totals, period+":total"), append(visitors, period+word)
	}
	return totals, visitors, nil
}

// Record counts one view of item by user, in the total and the visitors together.
func (v *Viewers) Record(ctx context.Context, item, user string, at time.Time) error {
	totals, visitors, err := v.keys(item, at, at)
	if err != nil {
		return err
	}
	if err := v.store.recordLayout(ctx, v.layout); err != nil {
		return err
	}
	return v.store.atomically(ctx, func(tx redis.Pipeliner) {
		sendOnce(ctx, tx, 1, "incr", totals[0])
		if v.options.Approximate {
			tx.PFAdd(ctx, visitors[0], user)
		} else {
			tx.SAdd(ctx, visitors[0], user)
		}
		if v.options.Keep <= 0 {
			return
		}
		for _, key := range []string{totals[0], visitors[0]} {
			if period := v.options.Period; period > 0 {
				tx.Do(ctx, "pexpireat", key, at.Truncate(period).Add(period).Add(v.options.Keep).UnixMilli())
			} else {
				tx.Do(ctx, "pexpire", key, millis(v.options.Keep))
			}
		}
	})
}

// Count returns an item's figures over the periods from the one that holds from to the one that
// holds to, at most 1,024. A visitor who came in several counts once.
func (v *Viewers) Count(ctx context.Context, item string, from, to time.Time) (Views, error) {
	totals, visitors, err := v.keys(item, from, to)
	if err != nil {
		return Views{}, err
	}
	if err := v.store.checkLayout(ctx, v.layout); err != nil {
		return Views{}, err
	}
	var counters *redis.SliceCmd
	var unique *redis.Cmd
	err = v.store.atomically(ctx, func(tx redis.Pipeliner) {
		counters = tx.MGet(ctx, totals...)
		switch {
		case v.options.Approximate:
			unique = tx.Do(ctx, append([]any{"pfcount"}, anys(visitors)...)...)
		case len(visitors) == 1:
			unique = tx.Do(ctx, "scard", visitors[0])
		default:
			unique = v.store.query(ctx, tx, setQuery{any: visitors}, 0, true)
		}
	})
	if err != nil {
		return Views{}, err
	}
	var views Views
	for i, counter := range counters.Val() {
		if text, ok := counter.(string); ok {
			n, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return Views{}, fmt.Errorf("patterns: %q is not a counter: %w", totals[i], err)
			}
			views.Total += n
		}
	}
	views.Unique, err = unique.Int64()
	return views, err
}

// Seen reports whether user viewed item in the periods that Count would cover.
// It fails with [ErrApproximate] if visitors are only estimated.
func (v *Viewers) Seen(ctx context.Context, item, user string, from, to time.Time) (bool, error) {
	if v.options.Approximate {
		return false, ErrApproximate
	}
	_, visitors, err := v.keys(item, from, to)
	if err != nil {
		return false, err
	}
	if err := v.store.checkLayout(ctx, v.layout); err != nil {
		return false, err
	}
	return v.store.inSome(ctx, visitors, user)
}
