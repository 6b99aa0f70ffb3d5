package sheaf

import (
	"fmt"
	"math"
	"time"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// A handle names a key. It gives List and Set what they have in common.
type handle struct {
	scope
	key []byte
}

// Key returns the name of the handle's key.
func (h handle) Key() string { return string(h.key) }

// Delete deletes the key, whatever it holds, and reports whether it existed. Like DEL.
func (h handle) Delete() (existed bool, err error) {
	err = h.run(writing(h.key), func(tx *keyspace.Tx) error {
		existed = ops.Delete(tx, h.key)
		return nil
	})
	return existed, err
}

// ExpireAt has the key deleted at a time, or now if that has come, and reports whether
// the key existed. The zero time keeps it for ever. Like PEXPIREAT and PERSIST.
func (h handle) ExpireAt(at time.Time) (exists bool, err error) {
	deadline, err := deadlineMS(at, math.MaxInt64)
	if err != nil {
		return false, err
	}
	err = h.run(writing(h.key), func(tx *keyspace.Tx) error {
		if exists = tx.Peek(h.key) != nil; at.IsZero() {
			ops.Persist(tx, h.key)
		} else {
			ops.Expire(tx, h.key, deadline, 0)
		}
		return nil
	})
	return exists, err
}

// Expiry returns when the key will be deleted, or the zero time for never. It
// fails with ErrNotFound if there is no such key. Like PEXPIRETIME.
func (h handle) Expiry() (at time.Time, err error) {
	err = h.run(reading(h.key), func(tx *keyspace.Tx) error {
		k, _ := tx.Read(h.key, value.None)
		if k == nil {
			return ErrNotFound
		}
		at = expiryOf(k)
		return nil
	})
	return at, err
}

// Layout says how the key's value, of whatever type, is held in memory, or fails with
// ErrNotFound. It is for people: its fields follow the implementation. Like OBJECT LAYOUT.
func (h handle) Layout() (fields map[string]string, err error) {
	err = h.run(reading(h.key), func(tx *keyspace.Tx) error {
		k := tx.Peek(h.key)
		if k == nil {
			return ErrNotFound
		}
		fields = map[string]string{}
		for _, fact := range ops.Layout(k) {
			fields[fact.Name] = fmt.Sprint(fact.Value)
		}
		return nil
	})
	return fields, err
}
