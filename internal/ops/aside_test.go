package ops_test

import (
	"fmt"
	"testing"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/set/query"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

func numbered(format string, count int) (words [][]byte) {
	for i := range count {
		words = append(words, fmt.Appendf(nil, format, i))
	}
	return words
}

func TestOnlyLongWorkStepsAsideAndItCountsAChangeMadeMeanwhile(t *testing.T) {
	const length, size = 140_000, 40_000
	elements, members := numbered("%d", length), numbered("%d is a member that takes more than sixty bytes to spell out", size)
	q, huge, small, last := []byte("q"), []byte("huge"), []byte("small"), elements[length-1]
	type operation func(tx *keyspace.Tx, relock keyspace.Relock) (int64, error)
	remove := func(count int64, element []byte) operation {
		return func(tx *keyspace.Tx, relock keyspace.Relock) (int64, error) {
			return ops.ListRemove(tx, q, count, element, relock)
		}
	}
	insert := func(pivot []byte) operation {
		return func(tx *keyspace.Tx, relock keyspace.Relock) (int64, error) {
			return ops.ListInsert(tx, q, true, pivot, pivot, relock)
		}
	}
	store := func(operator query.Operator) operation {
		return func(tx *keyspace.Tx, relock keyspace.Relock) (int64, error) {
			return ops.SetStore(tx, []byte("out"), ops.SetChain(operator, [][]byte{huge, small}), 0, relock)
		}
	}
	for name, c := range map[string]struct {
		run   operation
		aside bool
		want  int64
	}{
		"remove all":       {remove(0, last), true, 2},
		"remove near":      {remove(-1, last), false, 1},
		"insert far":       {insert(last), true, length + 2},
		"insert near":      {insert(elements[5]), false, length + 1},
		"unite":            {store(query.Either), true, size + 1},
		"intersect by few": {store(query.Both), false, 3},
	} {
		ks := keyspace.New(config.NewLive(config.Defaults()), clock.System{}, ops.Due)
		runner, aside := ks.NewRunner(), false
		var got int64
		err := runner.Do(keyspace.All, func(tx *keyspace.Tx) (err error) {
			_, _ = ops.ListPush(tx, q, list.Right, elements)
			_, _ = ops.SetAdd(tx, huge, members)
			_, _ = ops.SetAdd(tx, small, members[:3])
			got, err = c.run(tx, func(*keyspace.Runner) error {
				aside = true
				err := runner.Begin(keyspace.All)
				_, _ = ops.ListPush(tx, q, list.Left, [][]byte{last})
				_, _ = ops.SetAdd(tx, huge, [][]byte{last})
				return err
			})
			return err
		})
		if got != c.want || aside != c.aside || err != nil {
			t.Errorf("%s: got %d and %v, want %d; aside is %v", name, got, err, c.want, aside)
		}
	}
}
