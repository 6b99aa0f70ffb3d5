// Package list is the list container: a sequence of byte strings, together with
// the elements that are out on lease or scheduled for later.
//
// A small list is one block, packed beside its key. A large list is a block at
// each end and a counted tree of chunks between them, so pushes and pops take
// constant time and reaching an index takes O(log N).
//
// Indexes count ready elements from the left, from 0, and must be in range.
// Elements are copied in, and must not point into the list itself. Bytes handed
// to a visitor are borrowed until it returns. No result depends on a clock or on
// chance: the same calls give the same list, which replay relies on.
package list

import (
	"iter"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// An End is one of a list's two ends. The numbers are stored.
type End uint8

// The head and the tail.
const (
	Left End = iota
	Right
)

// Opposite returns the other end.
func (e End) Opposite() End { return e ^ 1 }

// index returns the index of the element that is distance away from this end.
func (e End) index(distance, length int64) int64 {
	if e == Left {
		return distance
	}
	return length - 1 - distance
}

// A Visitor is handed each element in two parts, and returns
// whether it wants more.
type Visitor func(prefix, rest []byte) bool

// A List is a handle on a value that holds a list.
type List struct{ v *value.Value }

// Of returns the list that v holds.
func Of(v *value.Value) List { return List{v} }

// large is the form of a list that has outgrown a block, or has used leases.
type large struct {
	deque
	pending   *pending // nil until the first lease or schedule
	quicklist bool
}

const largeHeaderBytes = 176

func (g *large) Clone() value.Large {
	return &large{g.clone(), g.pending.clone(), g.quicklist}
}

func (g *large) SizeBytes() int64 { return largeHeaderBytes + g.sizeBytes() + g.pending.sizeBytes() }

// large returns nil if the list is packed.
func (l List) large() *large {
	g, _ := l.v.Large().(*large)
	return g
}

func (l List) packed() block { return l.v.Packed() }

// Len returns the number of ready elements.
func (l List) Len() int64 {
	if g := l.large(); g != nil {
		return g.count
	}
	return int64(l.packed().count())
}

func (l List) read(index int64, use func(b block, i int)) {
	if g := l.large(); g != nil {
		g.read(index, use)
	} else {
		use(l.packed(), int(index))
	}
}

// eachPart lends use each block that holds some of n elements, moving away from an end
// after skipping some there, with the first one's place and how many.
func (l List) eachPart(from End, skip, n int64, use func(b block, i, n int) (more bool)) {
	var pacer pace.Pacer
	for length := l.Len(); n > 0; {
		l.read(from.index(skip, length), func(b block, i int) {
			here := min(n, from.Opposite().index(int64(i), int64(b.count()))+1)
			if skip, n = skip+here, n-here; !use(b, i, int(here)) {
				n = 0
			}
			pacer.Step(int(here))
		})
	}
}

// Scan visits n elements, moving away from an end after skipping some there.
func (l List) Scan(from End, skip, n int64, visit Visitor) {
	l.eachPart(from, skip, n, func(b block, i, n int) bool { return b.scan(from, i, n, visit) })
}

// A Writer is a Visitor that can also take many short elements in one call: for each
// of lengths, prefix and then that many more bytes of rests. In a row all have one length.
type Writer interface {
	BulkParts(prefix, rest []byte) (more bool)
	BulkRun(prefix, lengths, rests []byte) (more bool)
	BulkRow(prefix []byte, length int, rests []byte) (more bool)
}

// Write is Scan to a Writer.
func (l List) Write(from End, skip, n int64, w Writer) {
	l.eachPart(from, skip, n, func(b block, i, n int) bool { return b.write(from, i, n, w) })
}

// Drain is Write for a private clone. From the left it lets go of each piece once
// written, so that a slow reader pins little. It leaves the clone of no use.
func (l List) Drain(from End, skip, n int64, w Writer) {
	if g := l.large(); g != nil && n > 0 && from == Left {
		g.drain(skip, n, func(b block, i, n int) bool { return b.write(Left, i, n, w) })
	} else {
		l.Write(from, skip, n, w)
	}
}

// Whole adapts a function that wants each element in one piece.
func Whole(visit func(element []byte) bool) Visitor {
	var buf []byte
	return func(prefix, rest []byte) bool {
		if len(prefix) == 0 {
			return visit(rest[:len(rest):len(rest)])
		}
		buf = append(append(buf[:0], prefix...), rest...)
		return visit(buf)
	}
}

// All yields the ready elements from the left. Each is borrowed until the next.
func (l List) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { l.Scan(Left, 0, l.Len(), Whole(yield)) }
}

// Find calls found with the index of each element that equals element, among the
// n nearest to an end, nearest first, for as long as it returns true.
func (l List) Find(from End, n int64, element []byte, found func(index int64) bool) {
	length, passed := l.Len(), int64(0)
	l.eachPart(from, 0, min(n, length), func(b block, i, n int) bool {
		more := b.find(from, i, n, element, func(distance int) bool { return found(from.index(passed+int64(distance), length)) })
		passed += int64(n)
		return more
	})
}
