package patterns

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
)

// Tags holds the tags of items and finds items by their tags. An item's tags and the reverse
// index change in one step, also on a cluster.
type Tags struct{ index index }

// TagsOptions configures [NewTags].
type TagsOptions struct {
	// Partitions is the number of hash slots that the items spread over; 16 by default. A search
	// asks each. It decides where an item is stored, so it can't change once there is data: with
	// another number than that of the first write, every call fails.
	Partitions int
}

// A TagQuery picks items by their tags. It needs a tag in All or Any, and may name 1,024 in all.
type TagQuery struct {
	All   []string // an item has every one of these,
	Any   []string // at least one of these, if there are any,
	None  []string // and none of these
	Limit int      // stop at this many items, whichever come first; 0 means no limit
}

// NewTags returns the tag index with this name.
func NewTags(store *Store, name string, options TagsOptions) *Tags {
	return &Tags{newIndex(store, "tags", name, options.Partitions, "item", "tag")}
}

// Add gives an item tags.
func (t *Tags) Add(ctx context.Context, item string, tags ...string) error {
	return t.index.link(ctx, item, tags)
}

// Remove takes tags from an item.
func (t *Tags) Remove(ctx context.Context, item string, tags ...string) error {
	return t.index.unlink(ctx, item, tags)
}

// Set replaces an item's tags. With none, it forgets the item.
func (t *Tags) Set(ctx context.Context, item string, tags ...string) error {
	if err := t.index.store.compareLayout(ctx, t.index.layout, len(tags) > 0); err != nil {
		return err
	}
	key := t.index.itemKey(item)
	keep := make(map[string]bool, len(tags))
	for _, tag := range tags {
		keep[tag] = true
	}
	replace := func(watch *redis.Tx) error {
		old, err := watch.SMembers(ctx, key).Result()
		if err != nil {
			return err
		}
		tx := watch.TxPipeline()
		t.index.change(ctx, tx.SRem, item, slices.DeleteFunc(old, func(tag string) bool { return keep[tag] }))
		t.index.change(ctx, tx.SAdd, item, tags)
		_, err = tx.Exec(ctx)
		return err
	}
	for {
		// A failure means that another write to the item succeeded, so someone always gets on.
		if err := t.index.store.watch(ctx, replace, key); !errors.Is(err, redis.TxFailedErr) {
			return err
		}
	}
}

// Of returns an item's tags, sorted.
func (t *Tags) Of(ctx context.Context, item string) ([]string, error) {
	return t.index.labels(ctx, item)
}

// Search returns the items that match, sorted. Each item is judged by its tags at one instant.
// If a server is down the result is an error, never a part of the answer.
func (t *Tags) Search(ctx context.Context, q TagQuery) ([]string, error) {
	return t.index.search(ctx, q)
}

// Page returns a part of what Search would, and the cursor of the next part. The first cursor is
// "", and so is the one that comes with the last page. Nothing is stored between pages, and each
// takes bounded work, so a page may be empty and not be the last.
//
// Here q.Limit is the size of a page, roughly: 100 by default, and at most 10,000. Pages come in no
// order. An item that matches, and whose tags stay the same from the first page to the last, is on
// one of them. If the index changes meanwhile, an item may come twice.
func (t *Tags) Page(ctx context.Context, q TagQuery, cursor string) (items []string, next string, err error) {
	return t.index.page(ctx, q, cursor)
}

// Count is the number of items that Search would return.
func (t *Tags) Count(ctx context.Context, q TagQuery) (int64, error) {
	cmds, err := t.index.ask(ctx, q, true)
	if err != nil {
		return 0, err
	}
	var total int64
	for _, cmd := range cmds {
		n, err := cmd.Int64()
		if err != nil {
			return 0, err
		}
		total += n
	}
	if q.Limit > 0 {
		total = min(total, int64(q.Limit))
	}
	return total, nil
}
