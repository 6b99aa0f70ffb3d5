package sheaf

import (
	"context"
	"errors"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// Pop removes and returns a random member, or fails with ErrNotFound. Like SPOP.
func (s Set) Pop() (member string, err error) {
	err = s.run(writing(s.key), func(tx *keyspace.Tx) error {
		popped, found, err := ops.SetPop(tx, s.key, nil)
		if member = string(popped); err == nil && !found {
			return ErrNotFound
		}
		return err
	})
	return member, err
}

// PopMany removes and returns up to count random members, or fails with ErrNotFound.
// count must be positive. Like SPOP with a count.
func (s Set) PopMany(count int64) ([]string, error) {
	if err := mustBePositive("count", count); err != nil {
		return nil, err
	}
	var popped ops.Popped
	err := s.run(writing(s.key), func(tx *keyspace.Tx) (err error) {
		popped, err = ops.SetPopMany(tx, s.key, count)
		return err
	})
	if err != nil {
		return nil, err
	}
	members := slices.Collect(memberStrings(popped.All))
	if len(members) == 0 {
		return nil, ErrNotFound
	}
	return members, nil
}

// PopWait is Pop, but waits for a member until ctx ends. Like BSPOP.
func (s Set) PopWait(ctx context.Context) (member string, err error) {
	_, member, err = Sets{s.scope, [][]byte{s.key}}.PopWait(ctx)
	return member, err
}

// Sets is a handle on several sets, for taking from the first that has a member.
type Sets struct {
	scope
	keys [][]byte
}

// Sets returns a handle on the sets at the keys.
func (db *DB) Sets(keys ...string) Sets { return Sets{scope{db: db}, byteKeys(keys)} }

// Sets is DB.Sets for calls that are part of the transaction.
func (tx *Tx) Sets(keys ...string) Sets { return Sets{scope{tx.db, tx}, byteKeys(keys)} }

// PopWait removes a random member of the first set that has any, and returns that set's
// key and the member. If all are empty it waits its turn until ctx ends. Like BSPOP.
func (ss Sets) PopWait(ctx context.Context) (key, member string, err error) {
	if len(ss.keys) == 0 {
		return "", "", errors.New("sheaf: no sets were named")
	}
	err = ss.block(ctx, writing(ss.keys...), len(ss.keys), value.Set, nil, func(tx *keyspace.Tx, from []byte) (bool, error) {
		popped, found, err := ops.SetPop(tx, from, nil)
		if found {
			key, member = string(from), string(popped)
		}
		return found, err
	})
	return key, member, err
}
