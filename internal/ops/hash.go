package ops

import (
	"errors"
	"math"
	"strconv"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Effects on hashes, and their fields.
const (
	effectHashSet         = hashEffects + iota // List of fields and values in turn; they lose their deadlines
	effectHashDelete                           // List of fields
	effectHashUpdate                           // as effectHashSet, but they keep their deadlines
	effectHashDeadline                         // Int deadline or 0, List of fields
	effectHashExpire                           // Int time up to which fields have expired
	effectHashExpireFirst                      // Int how many have, soonest first and then by name
)

var hashType = Type{
	Len:      func(v *value.Value) int64 { return hash.Of(v).Len() },
	Encoding: func(v *value.Value) string { return hash.Of(v).Encoding() },
	Layout:   func(v *value.Value) []value.Fact { return hash.Of(v).Layout() },
	Check:    func(v *value.Value) error { return hash.Of(v).Check() },
	Encode:   func(v *value.Value, w *codec.Writer) { hash.Of(v).Encode(w) },
	Decode:   func(r *codec.Reader, v *value.Value, s *config.Settings) { hash.Decode(r, v, HashLimits(s)) },
	Due:      hashFields.due,
	Hide:     hashFields.hide,
}

var hashReplayers = replayTable{
	effectHashSet:         replayHashStore(false),
	effectHashUpdate:      replayHashStore(true),
	effectHashDeadline:    hashFields.replayDeadline,
	effectHashExpire:      hashFields.replayExpire,
	effectHashExpireFirst: hashFields.replayExpireFirst,
	effectHashDelete: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		fields := r.List()
		if r.Err() != nil {
			return r.Err()
		}
		_, err := HashDelete(tx, key, fields)
		return err
	},
}

func replayHashStore(keepDeadlines bool) replayer {
	return func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		pairs := r.List()
		if r.Err() != nil || len(pairs) == 0 || len(pairs)%2 != 0 {
			return errors.New("fields and values do not pair up")
		}
		k, err := tx.Create(key, value.Hash)
		if err == nil {
			hashStore(tx, k, "hset", keepDeadlines, pairs...)
		}
		return err
	}
}

// editSteps is the work of changing one field or member, in a Pacer's units.
const editSteps = 8

// HashLimits returns the settings that bear on a hash.
func HashLimits(s *config.Settings) hash.Limits {
	return hash.Limits{MaxEntries: s.HashMaxListpackEntries, MaxValueBytes: s.HashMaxListpackValue}
}

// HashSet stores one or more fields, each followed by its value, and returns how
// many are new. They lose their deadlines.
func HashSet(tx *keyspace.Tx, key []byte, pairs [][]byte) (added int64, err error) {
	k, err := tx.Create(key, value.Hash)
	if err != nil {
		return 0, err
	}
	return hashStore(tx, k, "hset", false, pairs...), nil
}

func hashStore(tx *keyspace.Tx, k *keyspace.Key, event string, keepDeadlines bool, pairs ...[]byte) (added int64) {
	var pacer pace.Pacer
	h, limits := hash.Of(&k.Value), HashLimits(tx.Settings())
	for i := 0; i < len(pairs); i += 2 {
		if pacer.Step(editSteps); h.Set(pairs[i], pairs[i+1], limits) {
			added++
		}
	}
	effect := byte(effectHashSet)
	if deadlines := expiry.Of(&k.Value); deadlines.Any() && keepDeadlines {
		effect = effectHashUpdate
	} else {
		for i := 0; i < len(pairs) && deadlines.Any(); i += 2 {
			pacer.Step(editSteps)
			deadlines.Clear(pairs[i])
		}
	}
	tx.Changed(k, event)
	tx.Log(effect, k.Name()).List(pairs)
	return added
}

// HashSetNew stores a field unless it exists, and reports whether it did.
func HashSetNew(tx *keyspace.Tx, key, field, val []byte) (bool, error) {
	k, err := tx.Create(key, value.Hash)
	if err != nil {
		return false, err
	}
	_, found := hash.Of(&k.Value).Get(field, new(hash.Digits))
	return !found && hashStore(tx, k, "hset", false, field, val) > 0, nil
}

// HashDelete removes fields, and returns how many there were.
func HashDelete(tx *keyspace.Tx, key []byte, fields [][]byte) (removed int64, err error) {
	k, err := tx.Write(key, value.Hash)
	if k == nil {
		return 0, err
	}
	return HashTake(tx, k, fields, nil), nil
}

// HashTake is HashDelete for a key from Write or Create. It first shows each field's
// value to visit, if that is set.
func HashTake(tx *keyspace.Tx, k *keyspace.Key, fields [][]byte, visit func(val []byte, found bool)) (removed int64) {
	var pacer pace.Pacer
	h := hash.Of(&k.Value)
	for _, field := range fields {
		if visit != nil {
			visit(h.Get(field, new(hash.Digits)))
		}
		if pacer.Step(editSteps); h.Remove(field) {
			removed++
		}
	}
	if removed > 0 {
		changedOrEmptied(tx, k, "hdel")
		tx.Log(effectHashDelete, k.Name()).List(fields)
	}
	return removed
}

// changedOrEmptied stores a key from which something was removed.
func changedOrEmptied(tx *keyspace.Tx, k *keyspace.Key, event string) {
	if types[k.Kind()].Len(&k.Value) == 0 {
		tx.Emptied(k, event)
	} else {
		tx.Changed(k, event)
	}
}

// HashIncrement adds to a counter in a field, and returns its value.
func HashIncrement(tx *keyspace.Tx, key, field []byte, by int64) (int64, error) {
	k, err := tx.Create(key, value.Hash)
	if err != nil {
		return 0, err
	}
	var digits hash.Digits
	text, found := hash.Of(&k.Value).Get(field, &digits)
	n, ok := resp.ParseInt(text)
	switch {
	case found && !ok:
		return 0, resp.Error("ERR hash value is not an integer")
	case by > 0 && n > math.MaxInt64-by, by < 0 && n < math.MinInt64-by:
		return 0, ErrOverflow
	}
	hashStore(tx, k, "hincrby", true, field, strconv.AppendInt(digits[:0], n+by, 10))
	return n + by, nil
}

// HashIncrementFloat adds a decimal number to a field, and returns its new value.
func HashIncrementFloat(tx *keyspace.Tx, key, field, by []byte) ([]byte, error) {
	increment, ok := ParseLongFloat(by)
	switch {
	case !ok:
		return nil, ErrNotFloat
	case increment.IsInf():
		return nil, resp.Error("ERR value is NaN or Infinity")
	}
	k, err := tx.Create(key, value.Hash)
	if err != nil {
		return nil, err
	}
	text, found := hash.Of(&k.Value).Get(field, new(hash.Digits))
	if !found {
		text = []byte("0")
	}
	present, ok := ParseLongFloat(text)
	if !ok {
		return nil, resp.Error("ERR hash value is not a float")
	}
	sum, err := AddLongFloats(present, increment)
	if err == nil {
		hashStore(tx, k, "hincrbyfloat", true, field, sum)
	}
	return sum, err
}
