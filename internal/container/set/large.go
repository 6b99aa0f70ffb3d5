package set

import (
	"reflect"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/set/numbers"
	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A large set is some runs and a table. No run is empty. Unless a sweep is under
// way, the table holds no member whose shape has a run.
type large struct {
	runs   []run // in order of their shapes
	others table.Table
	census *census // nil until a numbered member goes to the table

	sweepCursor uint64
	sweeping    bool

	class  class
	serial uint64 // tells a scan this set from any other; 0 until one asks
}

// A run holds all the members of one shape.
type run struct {
	shape
	numbers numbers.Run
}

var (
	largeBytes  = int64(reflect.TypeFor[large]().Size())
	runBytes    = int64(reflect.TypeFor[run]().Size())
	censusBytes = int64(reflect.TypeFor[census]().Size())
)

// Clone implements value.Large.
func (l *large) Clone() value.Large { return l.clone() }

func (l *large) clone() *large {
	clone := *l
	clone.runs, clone.others, clone.census, clone.serial = slices.Clone(l.runs), *l.others.Clone(), nil, 0
	for i := range l.runs {
		clone.runs[i].numbers = l.runs[i].numbers.Clone()
	}
	return &clone
}

// SizeBytes implements value.Large.
func (l *large) SizeBytes() int64 {
	size := largeBytes + int64(cap(l.runs))*runBytes + l.others.SizeBytes()
	for i := range l.runs {
		size += int64(len(l.runs[i].prefix)) + l.runs[i].numbers.SizeBytes()
	}
	if l.census != nil {
		size += censusBytes
	}
	return size
}

func (l *large) len() int64 {
	count := l.others.Len()
	for i := range l.runs {
		count += l.runs[i].numbers.Len()
	}
	return count
}

// runFor returns the run of member's shape, if there is one, and member's number.
func (l *large) runFor(member []byte) (*run, uint64) {
	if len(l.runs) == 0 {
		return nil, 0
	}
	if m, ok := split(member); ok {
		for i := range l.runs {
			if r := &l.runs[i]; r.matches(&m) {
				return r, m.number
			}
		}
	}
	return nil, 0
}

func (l *large) runOf(s shape) *run {
	for i := range l.runs {
		if l.runs[i].shape == s {
			return &l.runs[i]
		}
	}
	return nil
}

func (l *large) contains(member []byte) bool {
	if r, n := l.runFor(member); r != nil {
		return r.numbers.Contains(n) || l.sweeping && l.tableContains(member)
	}
	return l.tableContains(member)
}

func (l *large) add(member []byte) bool {
	if l.sweeping {
		l.sweep(sweepCount)
	}
	if r, n := l.runFor(member); r != nil {
		return (!l.sweeping || !l.tableContains(member)) && r.numbers.Add(n)
	}
	if !l.tableAdd(member) {
		return false
	}
	if m, ok := split(member); ok && l.earns(&m) {
		l.tableDelete(member)
		l.addRun(shape{string(m.prefix), m.pad}, numbers.Run{}).numbers.Add(m.number)
		l.startSweep()
		l.sweep(firstSweepCount)
	}
	return true
}

func (l *large) remove(member []byte) bool {
	if r, n := l.runFor(member); r != nil && r.numbers.Remove(n) {
		if r.numbers.Len() == 0 {
			l.dropRun(r)
		}
		return true
	}
	if !l.tableDelete(member) {
		return false
	}
	if m, ok := split(member); ok && l.census != nil {
		l.census.forget(&m)
	}
	return true
}

// addRun gives a new shape its run, in a set with fewer than maxRuns.
func (l *large) addRun(s shape, held numbers.Run) *run {
	at := l.firstRunFrom(s)
	l.runs = slices.Insert(l.runs, at, run{s, held})
	return &l.runs[at]
}

func (l *large) dropRun(r *run) {
	at := l.firstRunFrom(r.shape)
	l.runs = slices.Delete(l.runs, at, at+1)
}

// firstRunFrom returns the index of the first run whose shape is not before s.
func (l *large) firstRunFrom(s shape) int {
	at, _ := slices.BinarySearchFunc(l.runs, s, func(r run, s shape) int { return r.compare(s) })
	return at
}

func (l *large) all(yield func([]byte) bool) {
	var pacer pace.Pacer
	var spell speller
	for key := range l.others.All {
		if pacer.Step(1); !yield(spell.member(key)) {
			return
		}
	}
	var room []byte
	for i := range l.runs {
		r := &l.runs[i]
		room = slices.Grow(room[:0], len(r.prefix)+maxDigits)
		prefix := append(room, r.prefix...)
		for n := range r.numbers.All {
			if pacer.Step(1); !yield(r.appendNumber(prefix, n)) {
				return
			}
		}
	}
}

// locate returns the run that holds the member of the given rank, or nil for the
// table, and the member's rank there.
func (l *large) locate(rank int64) (*run, int64) {
	for i := range l.runs {
		r := &l.runs[i]
		if rank < r.numbers.Len() {
			return r, rank
		}
		rank -= r.numbers.Len()
	}
	return nil, rank
}
