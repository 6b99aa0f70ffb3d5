package list

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// MoveTo moves n elements, at most Len, from an end to an end of a list, which may
// be the same one. Moving them one by one between like ends reverses them, unless
// keepOrder is set. Try counts survive only within a list.
func (l List) MoveTo(destination List, from, to End, n int64, keepOrder bool, limits Limits) {
	scratch := borrowScratch(0)
	defer returnScratch(scratch)
	switch {
	case l != destination:
		start, skip := from, int64(0)
		if from == to && keepOrder {
			start, skip = from.Opposite(), l.Len()-n
		}
		l.Scan(start, skip, n, func(prefix, rest []byte) bool {
			*scratch = append(append((*scratch)[:0], prefix...), rest...)
			destination.pushTried(to, *scratch, 0, limits)
			return true
		})
		l.Drop(from, n, limits)
	case from != to:
		var pacer pace.Pacer
		var room digits.Room
		quicklist := l.isQuicklist()
		for range n {
			prefix, rest, tries := l.Pop(from, &room, limits)
			*scratch = append(append((*scratch)[:0], prefix...), rest...)
			l.pushTried(to, *scratch, tries, limits)
			pacer.Step(2)
		}
		l.setQuicklist(quicklist)
	case !keepOrder:
		l.reverse(from, n, limits)
	}
}

// reverse reverses the n elements at an end.
func (l List) reverse(end End, n int64, limits Limits) {
	var pacer pace.Pacer
	var room digits.Room
	popped := make([]Held, n)
	for i := range popped {
		prefix, rest, tries := l.Pop(end, &room, limits)
		popped[i] = Held{Element: slices.Concat(prefix, rest), Tries: tries}
		pacer.Step(2)
	}
	for i := range popped {
		l.pushTried(end, popped[i].Element, popped[i].Tries, limits)
		pacer.Step(2)
	}
}
