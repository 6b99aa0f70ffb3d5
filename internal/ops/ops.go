// Package ops is what each type can do to keys. The commands and the Go API both
// call it, so logging, waking and watching happen in one place.
//
// An operation runs inside a keyspace.Tx that holds its keys' locks. It checks
// everything before it changes anything, then logs an effect from which the
// change can be made again with no clock and no chance. Bytes that it returns are
// borrowed, until the key next changes or the command ends.
package ops

import (
	"fmt"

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
	Due keyspace.DueFunc
	// Copied, if set, adjusts the key that COPY has just made and logged, and logs
	// what it does. It is not called in replay.
	Copied func(tx *keyspace.Tx, k *keyspace.Key)
}

// types is filled in by each kind's file.
var types [value.Stream + 1]Type

// TypeOf returns a kind's Type, or nil if there is no such kind.
func TypeOf(kind value.Kind) *Type {
	if int(kind) >= len(types) || types[kind].Len == nil {
		return nil
	}
	return &types[kind]
}

// Due is the keyspace.DueFunc of every kind.
func Due(tx *keyspace.Tx, k *keyspace.Key, limit int) { types[k.Kind()].Due(tx, k, limit) }

// The first effect code of each family. Codes and their fields are a stored
// format: never renumber or reuse one.
const (
	keyEffects       = 2
	stringEffects    = 16
	listEffects      = 32
	setEffects       = 64
	hashEffects      = 96
	zsetEffects      = 112
	streamEffects    = 144
	bitmapHLLEffects = 176
)

// A replayer reads an effect's fields and makes its change again. The fields come
// from a file, so it checks r.Err and their ranges before it acts.
type replayer func(tx *keyspace.Tx, key []byte, r *codec.Reader) error

// replayers is filled in by each family's file.
var replayers [256]replayer

// Replay applies one log record, through a Runner from NewReplayRunner that has begun
// on every shard.
func Replay(runner *keyspace.Runner, record []byte) error {
	tx := runner.Tx()
	tx.DB = 0
	defer runner.Finish()
	for r := codec.NewReader(record); r.More(); runner.Next() {
		code, key := r.Byte(), r.Bytes()
		if r.Err() == nil && replayers[code] == nil {
			return fmt.Errorf("effect %d is unknown", code)
		}
		err := r.Err()
		if err == nil {
			err = replayers[code](tx, key, r)
		}
		if r.Err() != nil {
			err = r.Err()
		}
		if err != nil {
			return fmt.Errorf("effect %d on key %.100q: %w", code, key, err)
		}
	}
	return nil
}
