package sheaf

import (
	"iter"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// A Type is what a key holds, as TYPE names it.
type Type string

// The types.
const (
	TypeList      Type = "list"
	TypeSet       Type = "set"
	TypeString    Type = "string"
	TypeHash      Type = "hash"
	TypeSortedSet Type = "zset"
	TypeStream    Type = "stream"
)

// KeyInfo describes a key.
type KeyInfo struct {
	Name string
	Type Type
	// Expiry is when the key will be deleted, or the zero time for never.
	Expiry time.Time
}

// keysPerPage are looked at between turns of the loop.
const keysPerPage = 256

// Keys returns the keys that match a pattern, such as "jobs:*", and have one of the given
// types, if any are given. They come in no particular order, and an error comes last.
// Like SCAN.
//
// The loop holds no lock, and may use the DB. A key that exists throughout comes once; one
// that is added or deleted meanwhile may not come.
func (db *DB) Keys(pattern string, types ...Type) iter.Seq2[KeyInfo, error] {
	types = slices.Clone(types)
	return func(yield func(KeyInfo, error) bool) {
		r := db.runners.Get().(*runner)
		defer db.runners.Put(r)
		var page []KeyInfo
		note := func(k *keyspace.Key) {
			if t := Type(k.Kind().String()); (len(types) == 0 || slices.Contains(types, t)) && glob.Match(pattern, k.Name()) {
				page = append(page, KeyInfo{Name: string(k.Name()), Type: t, Expiry: expiryOf(k)})
			}
		}
		for cursor, more := uint64(0), true; more; more, page = cursor != 0, page[:0] {
			err := r.run(reading(), func(*keyspace.Tx) (err error) {
				cursor, err = r.Runner.Scan(cursor, keysPerPage, note)
				return err
			})
			if err != nil {
				yield(KeyInfo{}, err)
				return
			}
			for _, key := range page {
				if !yield(key, nil) {
					return
				}
			}
		}
	}
}

func expiryOf(k *keyspace.Key) time.Time {
	if k.Deadline() == 0 {
		return time.Time{}
	}
	return time.UnixMilli(k.Deadline())
}
