package ops

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

var setMembers = parts{
	kind: value.Set, of: func(v *value.Value) expiry.Container { return set.Of(v) },
	effectRemove: effectSetRemove, effectDeadline: effectSetDeadline, effectExpire: effectSetExpire, effectExpireFirst: effectSetExpireFirst,
	eventRemove: "srem", eventDeadline: "sexpire", eventPersist: "spersist", eventExpired: "sexpired",
}

var setExpiryReplayers = replayTable{
	effectSetDeadline:    setMembers.replayDeadline,
	effectSetExpire:      setMembers.replayExpire,
	effectSetExpireFirst: setMembers.replayExpireFirst,
}

// SetExpire gives members a deadline of at most set.MaxDeadline, or removes them if
// that has come, and returns what became of each.
func SetExpire(tx *keyspace.Tx, key []byte, members [][]byte, deadline int64, when Condition) ([]int64, error) {
	return setMembers.expire(tx, key, members, deadline, when)
}

// SetPersist takes members' deadlines away, and returns what became of each.
func SetPersist(tx *keyspace.Tx, key []byte, members [][]byte) ([]int64, error) {
	return setMembers.persist(tx, key, members)
}

// SetDeadlines returns each member's deadline, MemberPersistent or MemberMissing.
func SetDeadlines(tx *keyspace.Tx, key []byte, members [][]byte) ([]int64, error) {
	return setMembers.deadlines(tx, key, members)
}

// SetAddOptions say what SetAddExpiring and HashSetExpiring do. The zero options add
// members and take their deadlines away.
type SetAddOptions struct {
	// Deadline is 0 for none. One that has come removes the members.
	Deadline      int64
	KeepDeadlines bool
	// IfNone and IfAll do nothing unless the set holds none of the members, or all.
	IfNone, IfAll bool
}

// SetAddExpiring adds members and sets their deadlines. It reports whether any was
// added, updated or removed.
func SetAddExpiring(tx *keyspace.Tx, key []byte, members [][]byte, o SetAddOptions) (bool, error) {
	k, err := tx.Create(key, value.Set)
	if err != nil || len(members) == 0 {
		return false, err
	}
	s := set.Of(&k.Value)
	if !setMembers.admits(k, members, o) {
		return false, nil
	}
	if o.Deadline != 0 && o.Deadline <= tx.Now() {
		return removeMembers(tx, k, members, "srem") > 0, nil
	}
	added := addMembers(tx, k, members) > 0
	switch {
	case o.Deadline != 0:
		setMembers.setDeadlines(tx, k, members, o.Deadline)
	case !o.KeepDeadlines && slices.ContainsFunc(members, func(member []byte) bool { return s.Deadline(member) != 0 }):
		setMembers.setDeadlines(tx, k, members, 0)
	default:
		return added, nil
	}
	return true, nil
}
