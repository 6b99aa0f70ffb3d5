package set

import (
	"iter"

	"github.com/sheafdb/sheaf/internal/container/set/numbers"
)

const (
	// WarmCount is the most members that Warm and ContainsEach look at.
	WarmCount = 16
	// coldBytes is the size from which a set is likely not to be in the nearer caches.
	coldBytes = 512 << 10
)

// Warm brings into the processor's cache what calls on the first WarmCount of members
// will read, in much less time than they would wait for it one by one.
func (s Set) Warm(members [][]byte) {
	if l := s.cold(members); l != nil {
		var room [WarmCount]numbers.Lookup
		l.warm(members[:min(len(members), WarmCount)], room[:0])
	}
}

// cold returns the large form, if warming it for these members is worthwhile.
func (s Set) cold(members [][]byte) *large {
	if l, _ := s.form(); len(members) > 1 && l != nil && l.SizeBytes() >= coldBytes {
		return l
	}
	return nil
}

// warm appends a lookup for each member that has a run, and sets that member's bit.
func (l *large) warm(members [][]byte, lookups []numbers.Lookup) (_ []numbers.Lookup, inRuns uint16) {
	var room [WarmCount][]byte
	inTable := room[:0]
	for i, member := range members {
		if r, n := l.runFor(member); r != nil {
			lookups, inRuns = append(lookups, r.numbers.Lookup(n)), inRuns|1<<i
		} else {
			inTable = append(inTable, member)
		}
	}
	numbers.Warm(lookups)
	l.tablePrefetch(inTable)
	return lookups, inRuns
}

// ContainsEach is Contains for up to WarmCount members. Bit i answers for member i.
func (s Set) ContainsEach(members [][]byte) (held uint16) {
	var (
		room    [WarmCount]numbers.Lookup
		lookups []numbers.Lookup
		inRuns  uint16
	)
	l := s.cold(members)
	if l != nil && !l.sweeping {
		lookups, inRuns = l.warm(members, room[:0])
	}
	for i, member := range members {
		var found bool
		if inRuns>>i&1 != 0 {
			found, lookups = numbers.Found(&lookups[0]), lookups[1:]
		} else {
			found = s.Contains(member)
		}
		if found {
			held |= 1 << i
		}
	}
	return held
}

// Warming yields members, warming each batch before it does.
func (s Set) Warming(members [][]byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i, member := range members {
			if i%WarmCount == 0 {
				s.Warm(members[i:])
			}
			if !yield(member) {
				return
			}
		}
	}
}
