package sheaf

import (
	"errors"
	"time"

	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// An ExpiryCondition restricts which members ExpireMembers changes.
type ExpiryCondition uint8

// The conditions. Having no expiry counts as expiring later than any time.
const (
	ExpireAlways   ExpiryCondition = iota
	ExpireIfNone                   // the member has no expiry, like NX
	ExpireIfSome                   // it has one, like XX
	ExpireIfLater                  // the new one is later, like GT
	ExpireIfSooner                 // the new one is sooner, like LT
)

var expiryConditions = [...]ops.Condition{
	ExpireIfNone: ops.IfNone, ExpireIfSome: ops.IfSome, ExpireIfLater: ops.IfLater, ExpireIfSooner: ops.IfSooner,
}

// A MemberOutcome is what a change of expiry did to one member.
type MemberOutcome uint8

// The outcomes.
const (
	MemberMissing   MemberOutcome = iota // it is not in the set
	MemberUnchanged                      // the condition failed, or there was no expiry to take away
	MemberUpdated                        // its expiry was set or taken away
	MemberRemoved                        // the time had already come
)

func memberOutcomes(codes []int64, err error) ([]MemberOutcome, error) {
	if err != nil {
		return nil, err
	}
	outcomes := make([]MemberOutcome, len(codes))
	for i, code := range codes {
		switch code {
		case ops.MemberRefused, ops.MemberPersistent:
			outcomes[i] = MemberUnchanged
		case ops.MemberUpdated:
			outcomes[i] = MemberUpdated
		case ops.MemberRemoved:
			outcomes[i] = MemberRemoved
		}
	}
	return outcomes, nil
}

// ExpireMembers has members removed at a time, or now if that has come, and returns what
// became of each. A time after the year 4199 is refused, and so is the zero time: use
// PersistMembers. Like SPEXPIREAT.
func (s Set) ExpireMembers(at time.Time, when ExpiryCondition, members ...string) ([]MemberOutcome, error) {
	if at.IsZero() {
		return nil, errors.New("sheaf: ExpireMembers needs a time")
	}
	if int(when) >= len(expiryConditions) {
		return nil, errors.New("sheaf: ExpireMembers was given an unknown condition")
	}
	deadline, err := deadlineMS(at, set.MaxDeadline)
	if err != nil {
		return nil, err
	}
	return memberOutcomes(changeMembers(s, false, members, func(tx *keyspace.Tx, key []byte, members [][]byte) ([]int64, error) {
		return ops.SetExpire(tx, key, members, deadline, expiryConditions[when])
	}))
}

// PersistMembers keeps members from expiring, and returns what became of each. Like SPERSIST.
func (s Set) PersistMembers(members ...string) ([]MemberOutcome, error) {
	return memberOutcomes(changeMembers(s, false, members, ops.SetPersist))
}

// A MemberExpiry says whether a member is in a set, and until when.
type MemberExpiry struct {
	Present bool
	At      time.Time // zero if it is absent or never expires
}

// MemberExpiries returns when each of members expires. Like SPEXPIRETIME.
func (s Set) MemberExpiries(members ...string) (expiries []MemberExpiry, err error) {
	err = s.read(func(held set.Set) {
		expiries = make([]MemberExpiry, len(members))
		for i, member := range members {
			expiries[i].Present = held.Contains([]byte(member))
			if at := held.Deadline([]byte(member)); at != 0 {
				expiries[i].At = time.UnixMilli(at)
			}
		}
	})
	return expiries, err
}

// AddOptions say what AddWith does. The zero options take the members' expiries away.
type AddOptions struct {
	// ExpireAt, unless it is zero, is when the members expire. A time that has come
	// removes them.
	ExpireAt time.Time
	// KeepExpiry leaves the expiries of members that are already there. It excludes ExpireAt.
	KeepExpiry bool
	// IfNonePresent and IfAllPresent do nothing unless the set has none of the members,
	// or all of them. They exclude each other.
	IfNonePresent, IfAllPresent bool
}

// AddWith adds members and sets their expiry in one step. It reports whether any was
// added, updated or removed. Like SADDEX.
func (s Set) AddWith(options AddOptions, members ...string) (changed bool, err error) {
	o := ops.SetAddOptions{KeepDeadlines: options.KeepExpiry, IfNone: options.IfNonePresent, IfAll: options.IfAllPresent}
	if !options.ExpireAt.IsZero() {
		if o.Deadline, err = deadlineMS(options.ExpireAt, set.MaxDeadline); err != nil {
			return false, err
		}
	}
	if o.IfNone && o.IfAll || o.KeepDeadlines && o.Deadline != 0 {
		return false, errors.New("sheaf: AddWith was given options that exclude each other")
	}
	return changeMembers(s, true, members, func(tx *keyspace.Tx, key []byte, members [][]byte) (bool, error) {
		return ops.SetAddExpiring(tx, key, members, o)
	})
}
