package patterns

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

const defaultPartitions = 16

// An index links items to labels, in both directions. It is cut into partitions by item: each
// is one slot, and holds its items' sets of labels and, for each label, the set of its own items
// that have it. So both directions of a link change in one transaction, and since no item is in
// two partitions, a query's answer is the partitions' answers put end to end.
type index struct {
	store               *Store
	prefixes            []string // one for each partition
	itemWord, labelWord string   // in keys, before the item or the label
	layout              layout
}

func newIndex(store *Store, kind, name string, partitions int, itemWord, labelWord string) index {
	prefixes := make([]string, orDefault(partitions, defaultPartitions))
	for i := range prefixes {
		prefixes[i] = slotPrefix(kind, name, strconv.Itoa(i))
	}
	return index{store, prefixes, itemWord + ":", labelWord + ":", layout{prefixes[0] + "layout", fmt.Sprint("Partitions=", len(prefixes))}}
}

// check comes before every use of the keys, and record in its place before an addition.
func (x index) check(ctx context.Context) error { return x.store.checkLayout(ctx, x.layout) }

func (x index) record(ctx context.Context) error { return x.store.recordLayout(ctx, x.layout) }

func (x index) partition(item string) string {
	return x.prefixes[crc32.ChecksumIEEE([]byte(item))%uint32(len(x.prefixes))]
}

func (x index) itemKey(item string) string { return x.partition(item) + x.itemWord + escape(item) }

func (x index) labelKey(partition, label string) string {
	return partition + x.labelWord + escape(label)
}

// change queues SADD or SREM, as given, for both directions of each link.
func (x index) change(ctx context.Context, verb func(context.Context, string, ...any) *redis.IntCmd, item string, labels []string) {
	if len(labels) == 0 {
		return
	}
	verb(ctx, x.itemKey(item), anys(labels)...)
	partition := x.partition(item)
	for _, label := range labels {
		verb(ctx, x.labelKey(partition, label), item)
	}
}

func (x index) link(ctx context.Context, item string, labels []string) error {
	if err := x.record(ctx); err != nil {
		return err
	}
	return x.store.atomically(ctx, func(tx redis.Pipeliner) { x.change(ctx, tx.SAdd, item, labels) })
}

func (x index) unlink(ctx context.Context, item string, labels []string) error {
	if err := x.check(ctx); err != nil {
		return err
	}
	return x.store.atomically(ctx, func(tx redis.Pipeliner) { x.change(ctx, tx.SRem, item, labels) })
}

func (x index) labels(ctx context.Context, item string) ([]string, error) {
	if err := x.check(ctx); err != nil {
		return nil, err
	}
	return sorted(x.store.client.SMembers(ctx, x.itemKey(item)).Result())
}

// linked tells which of the labels an item has.
func (x index) linked(ctx context.Context, item string, labels []string) (map[string]bool, error) {
	if err := x.check(ctx); err != nil {
		return nil, err
	}
	has := make(map[string]bool, len(labels))
	for batch := range slices.Chunk(labels, batchSize) {
		answers, err := x.store.client.SMIsMember(ctx, x.itemKey(item), anys(batch)...).Result()
		if err != nil {
			return nil, err
		}
		for i, answer := range answers {
			has[batch[i]] = answer
		}
	}
	return has, nil
}

// size is the number of items that have a label.
func (x index) size(ctx context.Context, label string) (int64, error) {
	if err := x.check(ctx); err != nil {
		return 0, err
	}
	cmds := make([]*redis.IntCmd, len(x.prefixes))
	err := x.store.pipeline(ctx, func(pipe redis.Pipeliner) {
		for i, partition := range x.prefixes {
			cmds[i] = pipe.SCard(ctx, x.labelKey(partition, label))
		}
	})
	if err != nil {
		return 0, err
	}
	var total int64
	for _, cmd := range cmds {
		total += cmd.Val()
	}
	return total, nil
}

// scan yields the items that have a label, a page at a time; one may come twice. A partition
// that fails yields its error, and the scan can go on with the next.
func (x index) scan(ctx context.Context, label string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		if err := x.check(ctx); err != nil {
			yield(nil, err)
			return
		}
		// Most labels fit in each partition's first page, so those are fetched together.
		firsts := make([]*redis.ScanCmd, len(x.prefixes))
		_ = x.store.pipeline(ctx, func(pipe redis.Pipeliner) { // each command holds its error
			for i, partition := range x.prefixes {
				firsts[i] = pipe.SScan(ctx, x.labelKey(partition, label), 0, "", batchSize)
			}
		})
		for i, cmd := range firsts {
			for {
				page, cursor, err := cmd.Result()
				if !yield(page, err) {
					return
				}
				if err != nil || cursor == 0 {
					break
				}
				cmd = x.store.client.SScan(ctx, x.labelKey(x.prefixes[i], label), cursor, "", batchSize)
			}
		}
	}
}

// admit checks that q can be put to the index.
func (x index) admit(ctx context.Context, q TagQuery) error {
	if len(q.All)+len(q.Any) == 0 {
		return errors.New("patterns: a query needs a tag in All or in Any")
	}
	if n := len(q.All) + len(q.Any) + len(q.None); n > maxOperands {
		return fmt.Errorf("patterns: a query names %d tags, and the limit is %d", n, maxOperands)
	}
	return x.check(ctx)
}

// within is q as one partition is asked it.
func (x index) within(partition string, q TagQuery) setQuery {
	keys := func(labels []string) []string {
		keys := make([]string, len(labels))
		for i, label := range labels {
			keys[i] = x.labelKey(partition, label)
		}
		return keys
	}
	return setQuery{keys(q.All), keys(q.Any), keys(q.None)}
}

// ask puts q to every partition.
func (x index) ask(ctx context.Context, q TagQuery, count bool) ([]*redis.Cmd, error) {
	if err := x.admit(ctx, q); err != nil {
		return nil, err
	}
	cmds := make([]*redis.Cmd, len(x.prefixes))
	return cmds, x.store.patiently(ctx, func() error {
		return x.store.pipeline(ctx, func(pipe redis.Pipeliner) {
			for i, partition := range x.prefixes {
				cmds[i] = x.store.query(ctx, pipe, x.within(partition, q), max(q.Limit, 0), count)
			}
		})
	})
}

func (x index) search(ctx context.Context, q TagQuery) ([]string, error) {
	cmds, err := x.ask(ctx, q, false)
	if err != nil {
		return nil, err
	}
	var items []string
	for _, cmd := range cmds {
		found, err := cmd.StringSlice()
		if err != nil {
			return nil, err
		}
		items = append(items, found...)
	}
	if q.Limit > 0 {
		items = items[:min(len(items), q.Limit)]
	}
	return sorted(items, nil)
}
