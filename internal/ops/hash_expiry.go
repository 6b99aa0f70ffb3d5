package ops

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

var hashFields = parts{
	kind: value.Hash, of: func(v *value.Value) expiry.Container { return hash.Of(v) },
	effectRemove: effectHashDelete, effectDeadline: effectHashDeadline, effectExpire: effectHashExpire, effectExpireFirst: effectHashExpireFirst,
	eventRemove: "hdel", eventDeadline: "hexpire", eventPersist: "hpersist", eventExpired: "hexpired",
}

// HashExpire gives fields a deadline of at most expiry.MaxDeadline, or removes them if
// that has come, and returns what became of each.
func HashExpire(tx *keyspace.Tx, key []byte, fields [][]byte, deadline int64, when Condition) ([]int64, error) {
	return hashFields.expire(tx, key, fields, deadline, when)
}

// HashPersist takes fields' deadlines away, and returns what became of each.
func HashPersist(tx *keyspace.Tx, key []byte, fields [][]byte) ([]int64, error) {
	return hashFields.persist(tx, key, fields)
}

// HashDeadlines returns each field's deadline, MemberPersistent or MemberMissing.
func HashDeadlines(tx *keyspace.Tx, key []byte, fields [][]byte) ([]int64, error) {
	return hashFields.deadlines(tx, key, fields)
}

// HashSetExpiring stores fields, each followed by its value, and sets their deadlines.
// It reports whether the options let it.
func HashSetExpiring(tx *keyspace.Tx, key []byte, pairs [][]byte, o SetAddOptions) (bool, error) {
	k, err := tx.Create(key, value.Hash)
	if err != nil {
		return false, err
	}
	fields := make([][]byte, 0, 8)
	for pair := range slices.Chunk(pairs, 2) {
		fields = append(fields, pair[0])
	}
	if !hashFields.admits(k, fields, o) {
		return false, nil
	}
	switch hashStore(tx, k, "hset", o.KeepDeadlines || o.Deadline != 0, pairs...); {
	case o.Deadline == 0:
	case tx.HasPassed(o.Deadline):
		HashTake(tx, k, fields, nil)
	default:
		hashFields.setDeadlines(tx, k, fields, o.Deadline)
	}
	return true, nil
}
