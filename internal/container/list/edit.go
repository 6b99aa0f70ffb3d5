package list

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// allocate moves a packed list to a new block. Unless it is the first, it uses all that Go rounds it up to.
func (l List) allocate(size int) block {
	if len(l.packed()) == 0 {
		return l.v.Resize(size)
	}
	return l.v.Resize(min(cap(l.v.Renew(size)), maxBlockBytes))
}

// expand returns the large form, converting the list if need be.
func (l List) expand() *large {
	g := l.large()
	if g == nil {
		b := l.packed()
		g = &large{quicklist: l.isQuicklist()}
		g.count, g.textBytes = int64(b.count()), int64(b.textBytes())
		if g.count > 0 {
			g.middle.Append(itemOf(bytes.Clone(b)))
		}
		l.v.SetLarge(g)
	}
	return g
}

// fitsPacked reports whether an element could be part of a packed list.
func fitsPacked(element []byte) bool { return headerBytes+counted+len(element) <= maxBlockBytes }

// Push adds elements at an end, one after another.
func (l List) Push(end End, elements [][]byte, limits Limits) { l.push(end, elements, 0, limits) }

// pushTried adds an element that has been delivered before.
func (l List) pushTried(end End, element []byte, tries uint32, limits Limits) {
	l.push(end, [][]byte{element}, tries, limits)
}

func (l List) push(end End, elements [][]byte, tries uint32, limits Limits) {
	if len(elements) == 1 && l.pushSmall(end, elements[0], tries, limits) {
		return
	}
	outgrown := l.outgrows(elements, limits)
	if l.v.Large() == nil {
		elements = l.pushPacked(end, elements, tries)
	}
	if len(elements) > 0 {
		g := l.expand()
		var pacer pace.Pacer
		for _, element := range elements {
			g.push(end, element, tries, limits.CompressDepth)
			pacer.Step(1)
		}
	}
	if outgrown {
		l.setQuicklist(true)
	}
}

// pushSmall is the short way for a packed list that stays well within its block
// and its class, and for the first element of a new one.
func (l List) pushSmall(end End, element []byte, tries uint32, limits Limits) bool {
	b := l.packed()
	if len(b) > 0 {
		count := b.field(countAt) + 1
		return limits.admits(int64(count), int64(b.textBytes()+len(element)+maxFrameBytes*count)) && b.push(end, element, tries)
	}
	size := headerBytes + narrow + len(element)
	if l.v.Large() != nil || strideFor(len(element), tries) != narrow || size > maxBlockBytes {
		return false
	}
	block(l.v.Resize(size)).start(end, element)
	return true
}

// pushPacked returns the elements that did not fit.
func (l List) pushPacked(end End, elements [][]byte, tries uint32) [][]byte {
	b := l.packed()
	for len(elements) > 0 && b.push(end, elements[0], tries) {
		elements = elements[1:]
	}
	if len(elements) == 0 || !fitsPacked(elements[0]) {
		return elements
	}
	if _, ok := b.add(end, elements, tries, l.allocate); ok {
		return nil
	}
	return elements
}

// Pop removes the element at an end. It returns its two parts, which are borrowed
// until the next change or use of room, and how often it has been delivered.
func (l List) Pop(end End, room *digits.Room, limits Limits) (prefix, rest []byte, tries uint32) {
	if g := l.large(); g != nil {
		prefix, rest, tries = g.pop(end, room)
	} else {
		b := l.packed()
		rest, tries = b.pop(end)
		prefix, rest = b.prefix(), b.text(rest, room)
	}
	l.shrink(limits)
	return prefix, rest, tries
}

// Drop removes n elements, at most Len, at an end.
func (l List) Drop(end End, n int64, limits Limits) {
	if n == 0 {
		return
	}
	if g := l.large(); g != nil {
		g.drop(end, n)
	} else {
		l.packed().drop(end, int(n))
	}
	l.shrink(limits)
}

// Insert puts an element before the one at index, or at the right end if index is Len.
func (l List) Insert(index int64, element []byte, limits Limits) {
	outgrown := l.outgrows([][]byte{element}, limits)
	if l.insert(index, element, limits); outgrown {
		l.setQuicklist(true)
	}
}

func (l List) insert(index int64, element []byte, limits Limits) {
	if l.v.Large() == nil && fitsPacked(element) {
		if _, ok := l.packed().insert(int(index), element, 0, l.allocate); ok {
			return
		}
	}
	switch g := l.expand(); index {
	case 0:
		g.push(Left, element, 0, limits.CompressDepth)
	case g.count:
		g.push(Right, element, 0, limits.CompressDepth)
	default:
		g.insert(index, element, limits.CompressDepth)
	}
}

// Set replaces the element at index. The new one has never been delivered.
func (l List) Set(index int64, element []byte, limits Limits) {
	if l.outgrows([][]byte{element}, limits) {
		l.setQuicklist(true)
	}
	if g := l.large(); g != nil {
		g.remove(index, limits.CompressDepth)
	} else {
		l.packed().remove(int(index))
	}
	l.insert(index, element, limits)
	l.shrink(limits)
}

// Remove removes up to limit elements that equal element, starting at an end,
// and returns how many.
func (l List) Remove(from End, element []byte, limit int64, limits Limits) (removed int64) {
	if g := l.large(); g != nil {
		removed = g.removeMatches(from, element, limit, limits.CompressDepth)
	} else if b := l.packed(); b.count() > 0 {
		matches := b.matches(element)
		if removed = min(int64(matches), limit); removed > 0 {
			b.removeMatches(from, element, matches, int(removed))
		}
	}
	if removed > 0 {
		l.shrink(limits)
	}
	return removed
}

// keptBytes is the size up to which a packed list keeps its block as it shrinks.
const keptBytes = 512

// shrink gives back memory, and revises the size class, after a removal. A list
// must fall to a quarter of its room first, so one that hovers does not move.
func (l List) shrink(limits Limits) {
	if g := l.large(); g != nil {
		if g.pending == nil && g.textBytes+counted*g.count <= int64(maxBlockBytes/4) {
			l.pack(g)
		}
	} else if b := l.packed(); len(b) > keptBytes && len(b.data()) < len(b)/4 && b.count() > 0 && b.usedBytes() < len(b)/4 {
		b.moveTo(l.allocate(2 * b.usedBytes()))
	}
	if l.isQuicklist() && limits.admitsAgain(l.measure()) {
		l.setQuicklist(false)
	}
}

// pack converts a large list that fits in a block with room to spare.
func (l List) pack(g *large) {
	l.v.SetLarge(nil)
	if g.count == 0 {
		return
	}
	var element []byte
	g.drain(0, g.count, func(from block, _, _ int) bool {
		from.each(func(rest []byte, tries uint32) bool {
			element = append(append(element[:0], from.prefix()...), rest...)
			return len(l.pushPacked(Right, [][]byte{element}, tries)) == 0
		})
		return true
	})
	l.setQuicklist(g.quicklist)
}
