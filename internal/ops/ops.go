// Package ops is what each type can do to keys. The commands and the Go API both
// call it, so logging, waking and watching happen in one place.
//
// An operation runs inside a keyspace.Tx that holds its keys' locks. It checks
// everything before it changes anything, then logs an effect from which the
// change can be made again with no clock and no chance. Bytes that it returns are
// borrowed, until the key next changes or the command ends.
package ops

import (
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// Errors that several types share.
const (
	ErrNoSuchKey  = resp.Error("ERR no such key")
	ErrNotInteger = resp.Error("ERR value is not an integer or out of range")
	ErrNotFloat   = resp.Error("ERR value is not a valid float")
	ErrOverflow   = resp.Error("ERR increment or decrement would overflow")
)

// A Type is what code that handles any kind of value needs to know of one kind.
type Type struct {
	// Len is the number of elements, or of a string's bytes.
	Len      func(v *value.Value) int64
	Encoding func(v *value.Value) string
	Layout   func(v *value.Value) []value.Fact
	// Check verifies the container's invariants.
	Check func(v *value.Value) error
	// Encode writes a clone for a snapshot, and may use it up.
	Encode func(v *value.Value, w *codec.Writer)
	// Decode reads what Encode wrote into an empty v. It fails through r.
	Decode func(r *codec.Reader, v *value.Value, settings *config.Settings)
	// Due is set for a kind whose values may be value.Timed.
	Due func(tx *keyspace.Tx, k *keyspace.Key, limit int)
	// Hide is set for a kind whose parts expire. It removes from a clone those that
	// are past their deadlines. Such a kind's Due is called in a passive keyspace too.
	Hide func(clone *value.Value, now int64)
	// Copied, if set, adjusts the key that COPY has just made and logged, and logs
	// what it does. It is not called in replay.
	Copied func(tx *keyspace.Tx, k *keyspace.Key)
}

var types = [...]Type{
	value.String: stringType, value.List: listType, value.Set: setType,
	value.Hash: hashType, value.ZSet: zsetType, value.Stream: streamType,
}

// TypeOf returns a kind's Type, or nil if there is no such kind.
func TypeOf(kind value.Kind) *Type {
	if int(kind) >= len(types) || types[kind].Len == nil {
		return nil
	}
	return &types[kind]
}

// Due is the keyspace.DueFunc of every kind.
func Due(tx *keyspace.Tx, k *keyspace.Key, due keyspace.Due) {
	switch t := &types[k.Kind()]; {
	case due.CrossKeyUntil != 0:
		sendDeadLetters(tx, k, due)
	case !tx.Passive() || t.Hide != nil:
		t.Due(tx, k, due.Limit)
	}
}
