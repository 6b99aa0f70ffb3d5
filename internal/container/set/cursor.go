package set

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/container/table"
)

// Clients keep cursors in doubles, so a cursor has 53 bits. That is too few for a shape,
// a 64-bit number and a sure sign that the key has been given another set, whose members
// may lie elsewhere in the order. So only two kinds of place are spelled out:
//
//	below 2^40    a hash, in sets that have no runs
//	from 2^52     a number's position, in sets whose members all have one shape
//
// Any other gets a bookmark, whose name is from 2^51. Once a scan has had a bookmark, or
// has started again, it keeps to bookmarks. They tell a set that has changed from one
// that was replaced, so no changes to a set can make a scan of it start again twice.
const (
	firstBookmark = 1 << 51
	firstNumber   = 1 << 52

	// Numbers from exactBelow up share a position with 8,191 others.
	exactBelow = 1 << 51
	coarseBits = 64 - 51
)

func positionOf(n uint64) uint64 {
	if n < exactBelow {
		return n
	}
	return exactBelow + n>>coarseBits
}

// highestAt returns the greatest number that has the given position.
func highestAt(position uint64) uint64 {
	if position < exactBelow {
		return position
	}
	return (position-exactBelow)<<coarseBits | (1<<coarseBits - 1)
}

// resume returns the walk that a cursor belongs to, and where it goes on. That is at the
// start wherever going on might miss a member.
func resume(sets []Set, cover []int, cursor uint64) (*walk, place) {
	if cursor < firstBookmark {
		return newWalk(sets, cover), place{position: cursor % (1 << table.CursorBits)}
	}
	if cursor >= firstNumber {
		w := newWalk(sets, cover)
		if w.bookmarked = !w.hasOneShape(); w.bookmarked {
			return w, place{}
		}
		// Should this be another shape than before, then no member was present throughout.
		return w, place{inRuns, w.shapes[0], highestAt(cursor % firstNumber)}
	}
	b, found := bookmarks.follow(cursor)
	if found = found && slices.Max(b.cover) < len(sets); found {
		cover = b.cover
	}
	w := newWalk(sets, cover)
	if w.bookmarked = true; found && w.canGoOnFrom(b) {
		return w, b.place
	}
	return w, place{}
}

// canGoOnFrom reports whether no member can have moved from after a bookmark to before it.
func (w *walk) canGoOnFrom(b *bookmark) bool {
	if b.identity == w.identity() {
		// Within one set a member only moves ahead.
		return len(w.cover) == 1 || b.layout == w.layout()
	}
	return b.layout == w.layout() && !slices.ContainsFunc(w.large, func(l *large) bool { return l.sweeping })
}

// cursorAt undoes resume.
func (w *walk) cursorAt(at place) uint64 {
	switch {
	case at.stage == finished:
		return 0
	case w.bookmarked:
	case len(w.shapes) == 0 && at.stage == inTables:
		return at.position
	case w.hasOneShape() && positionOf(at.position) != positionOf(w.lastNumber):
		return firstNumber + positionOf(at.position)
	}
	return bookmarks.add(&bookmark{at, w.cover, w.identity(), w.layout()})
}

func (w *walk) hasOneShape() bool {
	return len(w.shapes) == 1 && len(w.loose) == 0 && !slices.ContainsFunc(w.large, func(l *large) bool { return l.others.Len() > 0 })
}

var (
	seed       = maphash.MakeSeed()
	lastSerial atomic.Uint64
)

// mix adds a value to a hash.
func mix[T comparable](hash uint64, v T) uint64 {
	return maphash.Comparable(seed, [2]uint64{hash, maphash.Comparable(seed, v)})
}

// identity is a hash of which large sets the walk is over, whatever they hold.
func (w *walk) identity() (hash uint64) {
	for _, l := range w.large {
		if l.serial == 0 {
			l.serial = lastSerial.Add(1)
		}
		hash = mix(hash, l.serial)
	}
	return hash
}

// layout is a hash of all that decides where in the order a member lies.
func (w *walk) layout() (hash uint64) {
	for _, s := range w.shapes {
		hash = mix(hash, s)
	}
	for at, l := range w.large {
		if w.mayHoldStrays(l) {
			hash = mix(hash, at)
			for i := range l.runs {
				hash = mix(hash, l.runs[i].shape)
			}
		}
	}
	return hash
}
