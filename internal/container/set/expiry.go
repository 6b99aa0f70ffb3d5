package set

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// MaxDeadline is the latest time at which a member can expire, in Unix
// milliseconds. It falls in the year 4199, as Redis's does for hash fields.
const MaxDeadline = 1<<46 - 1

// A timed set wraps an ordinary one for as long as some member has a deadline, so
// other sets pay nothing. Its owner calls Expire before anybody looks.
type timed struct {
	members   value.Value
	deadlines value.Value // a sorted set, never empty; a score is a deadline
}

var (
	timedBytes     = int64(reflect.TypeFor[timed]().Size())
	deadlineLimits = zset.Limits{MaxEntries: 128, MaxValueBytes: 64}
)

func (t *timed) order() zset.ZSet { return zset.Of(&t.deadlines) }

// Clone implements value.Large.
func (t *timed) Clone() value.Large { return &timed{t.members.Clone(), t.deadlines.Clone()} }

// SizeBytes implements value.Large.
func (t *timed) SizeBytes() int64 {
	return timedBytes + t.members.SizeBytes() + t.deadlines.SizeBytes()
}

// NextDue implements value.Timed.
func (t *timed) NextDue() (soonest, crossKey int64) {
	_, at := t.order().At(0)
	return int64(at), 0
}

func (s Set) timed() *timed {
	t, _ := s.v.Large().(*timed)
	return t
}

// unwrap drops the wrapper once no deadline is left.
func (s Set) unwrap(t *timed) {
	if t.order().Len() == 0 {
		*s.v = t.members
	}
}

// Clone returns a copy, with the deadlines, in about constant time.
func (s Set) Clone() Set { return Of(new(s.v.Clone())) }

// Expiring returns how many members have a deadline.
func (s Set) Expiring() int64 {
	if t := s.timed(); t != nil {
		return t.order().Len()
	}
	return 0
}

// Deadlines yields the members that have a deadline, soonest first.
func (s Set) Deadlines(yield func(member []byte, at int64) bool) {
	if t := s.timed(); t != nil {
		t.order().All(func(member []byte, at float64) bool { return yield(member, int64(at)) })
	}
}

// Deadline returns when member expires, or 0 if it doesn't or is absent.
func (s Set) Deadline(member []byte) int64 {
	if t := s.timed(); t != nil {
		at, _ := t.order().Score(member)
		return int64(at)
	}
	return 0
}

// SetDeadline makes a member of the set expire at a time from 1 to MaxDeadline.
func (s Set) SetDeadline(member []byte, at int64) {
	t := s.timed()
	if t == nil {
		if t = (&timed{members: *s.v}); s.v.Large() == nil {
			t.members = s.v.Clone() // without the owner's bytes
		}
		s.v.SetLarge(t)
	}
	t.order().Add(member, float64(at), deadlineLimits)
}

// Persist takes away member's deadline, and reports whether it had one.
func (s Set) Persist(member []byte) bool {
	t := s.timed()
	if t == nil || !t.order().Remove(member) {
		return false
	}
	s.unwrap(t)
	return true
}

// CountDue returns how many members have a deadline at or before now.
func (s Set) CountDue(now int64) int64 {
	if t := s.timed(); t != nil {
		return t.order().CountBelowScore(float64(now), true)
	}
	return 0
}

// Expire removes the members whose deadline is at or before now, and returns how many.
func (s Set) Expire(now int64) int64 {
	due := s.CountDue(now)
	if due > 0 {
		s.ExpireFirst(due)
	}
	return due
}

// ExpireFirst removes the first count members that Deadlines yields, at least one.
func (s Set) ExpireFirst(count int64) {
	t := s.timed()
	members := Of(&t.members)
	if count == members.Len() {
		s.v.SetLarge(nil)
		return
	}
	var pacer pace.Pacer
	t.order().Walk(0, count, false, func(member []byte, _ float64) bool {
		members.Remove(member)
		pacer.Step(memberSteps)
		return true
	})
	t.order().RemoveRange(0, count)
	s.unwrap(t)
}

func (t *timed) check() error {
	members := Of(&t.members)
	if t.order().Len() == 0 || members.timed() != nil {
		return errors.New("set: a wrapper for deadlines is not needed")
	}
	for member := range t.order().All {
		if !members.Contains(member) {
			return fmt.Errorf("set: %q has a deadline but is no member", member)
		}
	}
	return errors.Join(members.Check(), t.order().Check())
}
