package set

import (
	"iter"

	"github.com/sheafdb/sheaf/internal/set/numbers"
	"github.com/sheafdb/sheaf/internal/table"
)

const (
	// WarmCount is the most members that Warm looks at.
	WarmCount = table.WarmCount
	// coldBytes is the size from which a part is likely not to be in the nearer caches.
	coldBytes = 512 << 10
)

// Cold reports whether the set is so big that Warm pays.
func (s Set) Cold() bool {
	l, _ := s.form()
	return l != nil && l.SizeBytes() >= coldBytes
}

// Warm brings into the processor's cache what calls on the first WarmCount of members
// will read, in much less time than they would wait for it one by one.
func (s Set) Warm(members [][]byte) {
	if len(members) < 2 || !s.Cold() {
		return
	}
	var (
		numbered [WarmCount]numbers.Lookup
		others   [WarmCount][]byte
	)
	l, _ := s.form()
	inRuns, inTable := numbered[:0], others[:0]
	for _, member := range members[:min(len(members), WarmCount)] {
		if r, n := l.runFor(member); r != nil {
			inRuns = append(inRuns, r.numbers.Lookup(n))
		} else {
			inTable = append(inTable, member)
		}
	}
	numbers.Warm(inRuns)
	l.others.Warm(inTable)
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
