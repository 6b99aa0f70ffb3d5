package set

import "github.com/sheafdb/sheaf/internal/container/expiry"

// MaxDeadline is the latest time at which a member can expire, in Unix milliseconds.
const MaxDeadline = expiry.MaxDeadline

func (s Set) deadlines() expiry.Deadlines { return expiry.Of(s.v) }

// content returns the members without their deadlines.
func (s Set) content() Set { return Of(expiry.Content(s.v)) }

// Clone returns a copy, with the deadlines, in about constant time.
func (s Set) Clone() Set { return Of(new(s.v.Clone())) }

// Expiring returns how many members have a deadline.
func (s Set) Expiring() int64 { return s.deadlines().Len() }

// Deadlines yields the members that have a deadline, soonest first.
func (s Set) Deadlines(yield func(member []byte, at int64) bool) { s.deadlines().All(yield) }

// Deadline returns when member expires, or 0 if it doesn't or is absent.
func (s Set) Deadline(member []byte) int64 { return s.deadlines().Get(member) }

// SetDeadline makes a member of the set expire at a time from 1 to MaxDeadline.
func (s Set) SetDeadline(member []byte, at int64) { s.deadlines().Set(member, at) }

// Persist takes away member's deadline, and reports whether it had one.
func (s Set) Persist(member []byte) bool { return s.deadlines().Clear(member) }

// CountDue returns how many members have a deadline at or before now.
func (s Set) CountDue(now int64) int64 { return s.deadlines().CountDue(now) }

// Expire removes the members whose deadline is at or before now, and returns how many.
func (s Set) Expire(now int64) int64 {
	due := s.CountDue(now)
	if due > 0 {
		s.ExpireFirst(due)
	}
	return due
}

// ExpireFirst removes the first count members that Deadlines yields, at least one.
func (s Set) ExpireFirst(count int64) { s.deadlines().ExpireFirst(count, s.content()) }
