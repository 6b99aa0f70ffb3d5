package ops

import (
	"bytes"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// What became of one member in a change of deadlines, as the commands reply.
const (
	MemberMissing    = -2
	MemberPersistent = -1
	MemberRefused    = 0
	MemberUpdated    = 1
	MemberRemoved    = 2
)

var setExpiryReplayers = replayTable{
	effectSetDeadline: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		deadline, members := r.Int(), r.List()
		k, _ := tx.Write(key, value.Set)
		if k == nil {
			return ErrNoSuchKey
		}
		if deadline < 0 || deadline > set.MaxDeadline || countHeld(set.Of(&k.Value), members) < len(members) {
			r.Failf("a deadline is out of range or of no member")
		}
		if r.Err() == nil {
			setMemberDeadlines(tx, k, members, deadline, "")
		}
		return nil
	},
	effectSetExpire: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		k, _ := tx.Write(key, value.Set)
		if k == nil {
			return ErrNoSuchKey
		}
		expireMembers(tx, k, r.Int())
		return nil
	},
}

// setDue removes the members whose time has come.
func setDue(tx *keyspace.Tx, k *keyspace.Key, limit int) {
	s := set.Of(&k.Value)
	if due := s.CountDue(tx.Now()); due <= int64(limit) || due == s.Len() { // a whole set goes in one step
		expireMembers(tx, k, tx.Now())
		return
	}
	members := make([][]byte, 0, limit)
	for member := range s.Deadlines {
		if members = append(members, bytes.Clone(member)); len(members) == limit {
			break
		}
	}
	s.ExpireFirst(int64(limit))
	tx.ChangedQuietly(k)
	tx.Log(effectSetRemove, k.Name()).List(members)
}

func expireMembers(tx *keyspace.Tx, k *keyspace.Key, now int64) {
	if set.Of(&k.Value).Expire(now) > 0 {
		setShrank(tx, k, "sexpired")
		tx.Log(effectSetExpire, k.Name()).Int(now)
	}
}

func countHeld(s set.Set, members [][]byte) (count int) {
	for _, member := range members {
		if s.Contains(member) {
			count++
		}
	}
	return count
}

// setMemberDeadlines gives members of the set a deadline, or none for 0.
func setMemberDeadlines(tx *keyspace.Tx, k *keyspace.Key, members [][]byte, deadline int64, event string) {
	var pacer pace.Pacer
	s := set.Of(&k.Value)
	for _, member := range members {
		if pacer.Step(16); deadline == 0 {
			s.Persist(member)
		} else {
			s.SetDeadline(member, deadline)
		}
	}
	memberDeadlinesChanged(tx, k, members, deadline, event)
}

func memberDeadlinesChanged(tx *keyspace.Tx, k *keyspace.Key, members [][]byte, deadline int64, event string) {
	if len(members) > 0 {
		tx.Changed(k, event)
		tx.Log(effectSetDeadline, k.Name()).Int(deadline).List(members)
	}
}

// changeEach calls change for each member that a key's set holds. It returns every
// member's outcome, and the members whose outcome is a change.
func changeEach(k *keyspace.Key, members [][]byte, change func(s set.Set, member []byte) int64) (outcomes []int64, changed [][]byte) {
	outcomes = slices.Repeat([]int64{MemberMissing}, len(members))
	if k == nil {
		return outcomes, nil
	}
	var pacer pace.Pacer
	s := set.Of(&k.Value)
	for i, member := range members {
		if pacer.Step(16); s.Contains(member) {
			if outcomes[i] = change(s, member); outcomes[i] >= MemberUpdated {
				changed = append(changed, member)
			}
		}
	}
	return outcomes, changed
}

// SetExpire gives members a deadline of at most set.MaxDeadline, or removes them if
// that has come, and returns what became of each.
func SetExpire(tx *keyspace.Tx, key []byte, members [][]byte, deadline int64, when Condition) ([]int64, error) {
	k, err := tx.Write(key, value.Set)
	if err != nil {
		return nil, err
	}
	past := deadline <= tx.Now()
	outcomes, changed := changeEach(k, members, func(s set.Set, member []byte) int64 {
		switch {
		case !when.Allows(s.Deadline(member), deadline):
			return MemberRefused
		case past:
			s.Remove(member)
			return MemberRemoved
		}
		s.SetDeadline(member, deadline)
		return MemberUpdated
	})
	if past && len(changed) > 0 {
		setShrank(tx, k, "srem")
		tx.Log(effectSetRemove, key).List(changed)
	} else {
		memberDeadlinesChanged(tx, k, changed, deadline, "sexpire")
	}
	return outcomes, nil
}

// SetPersist takes members' deadlines away, and returns what became of each.
func SetPersist(tx *keyspace.Tx, key []byte, members [][]byte) ([]int64, error) {
	k, err := tx.Write(key, value.Set)
	if err != nil {
		return nil, err
	}
	outcomes, changed := changeEach(k, members, func(s set.Set, member []byte) int64 {
		if s.Persist(member) {
			return MemberUpdated
		}
		return MemberPersistent
	})
	memberDeadlinesChanged(tx, k, changed, 0, "spersist")
	return outcomes, nil
}

// SetDeadlines returns each member's deadline, MemberPersistent or MemberMissing.
func SetDeadlines(tx *keyspace.Tx, key []byte, members [][]byte) ([]int64, error) {
	s, err := SetRead(tx, key)
	if err != nil {
		return nil, err
	}
	deadlines := make([]int64, len(members))
	for i, member := range members {
		switch deadlines[i] = s.Deadline(member); {
		case deadlines[i] != 0:
		case s.Contains(member):
			deadlines[i] = MemberPersistent
		default:
			deadlines[i] = MemberMissing
		}
	}
	return deadlines, nil
}

// SetAddOptions say what SetAddExpiring does. The zero options add members and take
// their deadlines away.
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
	if o.IfNone && countHeld(s, members) > 0 || o.IfAll && countHeld(s, members) < len(members) {
		return false, nil
	}
	if o.Deadline != 0 && o.Deadline <= tx.Now() {
		return removeMembers(tx, k, members, "srem") > 0, nil
	}
	added := addMembers(tx, k, members) > 0
	switch {
	case o.Deadline != 0:
		setMemberDeadlines(tx, k, members, o.Deadline, "sexpire")
	case !o.KeepDeadlines && slices.ContainsFunc(members, func(member []byte) bool { return s.Deadline(member) != 0 }):
		setMemberDeadlines(tx, k, members, 0, "spersist")
	default:
		return added, nil
	}
	return true, nil
}
