package set

import (
	"iter"

	"github.com/sheafdb/sheaf/internal/set/numbers"
)

const (
	// WarmCount is the most members that Warm looks at.
	WarmCount = 16
	// coldBytes is the size from which a set is likely not to be in the nearer caches.
	coldBytes = 512 << 10
)

// Warm brings into the processor's cache what calls on the first WarmCount of members
// will read, in much less time than they would wait for it one by one.
func (s Set) Warm(members [][]byte) {
	l, _ := s.form()
	if len(members) < 2 || l == nil || l.SizeBytes() < coldBytes {
		return
	}
	var (
		numbered [WarmCount]numbers.Lookup
		others   [WarmCount][]byte
	)
	inRuns, inTable := numbered[:0], others[:0]
	for _, member := range members[:min(len(members), WarmCount)] {
		if r, n := l.runFor(member); r != nil {
			inRuns = append(inRuns, r.numbers.Lookup(n))
		} else {
			inTable = append(inTable, member)
		}
	}
	numbers.Warm(inRuns)
	l.others.Prefetch(inTable)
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
