// Package set is the container behind Redis's set type.
//
// A small set is packed beside its key. A large one keeps the members that read as
// a prefix and a number in sorted runs, one for each shape that has earned it, and
// all others in a hash table. A set with members that expire wraps either form.
//
// Invariants:
//   - a member comes back byte for byte, however it is held;
//   - a large set never turns packed and a member never moves from a run to the
//     table, which is what lets Scan miss nothing;
//   - the size class that Encoding reports follows Redis's rules and only grows.
//     It says little about the real form, which Layout tells.
//
// Members that a set hands out are borrowed: they last until the next one, or
// until the set changes.
package set

import (
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Limits are Redis's settings for the size classes.
type Limits struct {
	IntsetEntries      int64 // set-max-intset-entries
	ListpackEntries    int64 // set-max-listpack-entries
	ListpackValueBytes int64 // set-max-listpack-value
}

// DefaultLimits are Redis's defaults.
var DefaultLimits = Limits{IntsetEntries: 512, ListpackEntries: 128, ListpackValueBytes: 64}

// A class is a size class. The numbers are stored in snapshots.
type class uint8

const (
	intset class = iota
	listpack
	hashtable
)

var classNames = [...]string{"intset", "listpack", "hashtable"}

// A Set is a handle on a Value. The zero Value is an empty set.
type Set struct{ v *value.Value }

// Of returns the set that v holds.
func Of(v *value.Value) Set { return Set{v} }

// form returns the members as either a large set or, if that is nil, a packed one.
func (s Set) form() (*large, packed) {
	switch l := s.v.Large().(type) {
	case *large:
		return l, nil
	case *expiry.Wrapper:
		return Of(&l.Content).form()
	}
	return nil, s.v.Packed()
}

// Len returns the number of members.
func (s Set) Len() int64 {
	l, p := s.form()
	if l != nil {
		return l.len()
	}
	return int64(p.len())
}

// SizeBytes returns the allocated capacity.
func (s Set) SizeBytes() int64 { return s.v.SizeBytes() }

// Contains reports whether member is in the set.
func (s Set) Contains(member []byte) bool {
	l, p := s.form()
	if l != nil {
		return l.contains(member)
	}
	_, _, found := p.find(member)
	return found
}

// All yields every member: for member := range s.All. A set of the intset class
// comes in ascending order and one of the listpack class in order of insertion,
// unless the limits were raised so far that it is large. The walk paces itself.
func (s Set) All(yield func(member []byte) bool) {
	if l, p := s.form(); l != nil {
		l.all(yield)
	} else {
		p.all(yield)
	}
}

func (s Set) class() class {
	l, p := s.form()
	if l != nil {
		return l.class
	}
	return p.class()
}

// Encoding returns the size class, as OBJECT ENCODING names it.
func (s Set) Encoding() string { return classNames[s.class()] }

// Add inserts members and returns how many were new. As in Redis, how many come in
// one call bears on the size class, so the Value may change even if none was new.
func (s Set) Add(limits Limits, members ...[]byte) (added int64) {
	s = s.content()
	if len(members) == 0 {
		return 0
	}
	c, count, empty := s.class(), int64(len(members)), s.Len() == 0
	if empty {
		if _, isInteger := parseInteger(members[0]); !isInteger || count > limits.IntsetEntries {
			c = listpack
		}
	}
	if c == intset && count > limits.IntsetEntries || c == listpack && count > limits.ListpackEntries {
		c = hashtable
	}
	if empty && (c == listpack && s.fill(c, members, limits.ListpackValueBytes) || c == intset && count > 1 && s.fillIntegers(members)) {
		return s.Len()
	}
	s.promote(c)

	var pacer pace.Pacer
	for member := range s.Warming(members) {
		if c != hashtable {
			c = s.classWith(member, limits)
			s.promote(c)
		}
		if s.insert(member) {
			added++
		}
		pacer.Step(4)
	}
	return added
}

// classWith returns the class that Redis would give the set on adding member.
func (s Set) classWith(member []byte, limits Limits) class {
	c, count := s.class(), s.Len()
	fitsListpack := count < limits.ListpackEntries && int64(len(member)) <= limits.ListpackValueBytes
	if c == listpack {
		if fitsListpack || s.Contains(member) {
			return listpack
		}
		return hashtable
	}
	if _, isInteger := parseInteger(member); isInteger {
		if count < limits.IntsetEntries || s.Contains(member) {
			return intset
		}
		return hashtable
	}
	if fitsListpack && s.fits(limits.ListpackValueBytes) {
		return listpack
	}
	return hashtable
}

// fits reports whether no member is longer than maxBytes.
func (s Set) fits(maxBytes int64) bool {
	for member := range s.All {
		if int64(len(member)) > maxBytes {
			return false
		}
	}
	return true
}

// promote raises the class of a set without deadlines to c.
func (s Set) promote(c class) {
	l, p := s.form()
	switch {
	case l != nil:
		l.class = c
	case c == p.class():
	case p.class() == intset:
		s.spellOut(c)
	default:
		p.setClass(c)
	}
}

// insert adds a member that suits the class to a set without deadlines.
func (s Set) insert(member []byte) bool {
	l, p := s.form()
	if l == nil {
		at, _, found := p.find(member)
		if found || s.insertPacked(at, member) {
			return !found
		}
		l = s.enlarge(p.class())
	}
	return l.add(member)
}

// enlarge moves the members of a packed set to a large one.
func (s Set) enlarge(c class) *large {
	l := &large{class: c}
	for member := range s.All {
		l.add(member)
	}
	s.v.SetLarge(l)
	return l
}

// Remove deletes member, with its deadline, and reports whether it was there.
func (s Set) Remove(member []byte) bool {
	if s.deadlines().Any() {
		removed := s.content().Remove(member)
		s.Persist(member)
		return removed
	}
	l, p := s.form()
	if l == nil {
		from, to, found := p.find(member)
		if found {
			s.cutPacked(from, to)
		}
		return found
	}
	removed := l.remove(member)
	if l.len() == 0 {
		s.v.SetLarge(nil)
	}
	return removed
}
