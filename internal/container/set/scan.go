package set

import (
	"math"
	"slices"
)

// A scan walks the table and then the runs, so a member that is swept into a run
// moves ahead of it. Its cursor is
//
//	position (52 bits)  part (6 bits)  epoch (6 bits)
//
// Part 0 is the table, and the position is the table's own cursor. Any other part
// is a run, which is walked downwards: ids are mostly handed out in ascending
// order, and a scan that went the same way could chase new ones for ever.
//
// The epoch matters when the key is given a new value during a scan. It is a
// fingerprint of the runs, so the scan goes on in a set that holds its members in
// the same way, and starts again in another.
const (
	epochBits    = 6
	partBits     = 6
	positionBits = 64 - partBits - epochBits

	// maxEpochChanges bounds the restarts that the changes to one set can cause.
	maxEpochChanges = 16

	// Numbers from exactBelow up share a position with 8,191 others, and a page
	// ends only between positions.
	exactBelow  = 1 << (positionBits - 1)
	coarseBits  = 64 - positionBits + 1
	topPosition = 1<<positionBits - 1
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

// freePart names a new run after its shape, so that sets tend to agree.
func (l *large) freePart(s shape) uint8 {
	part := uint8(hashShape([]byte(s.prefix), s.pad)%maxRuns) + 1
	for slices.ContainsFunc(l.runs, func(r run) bool { return r.part == part }) {
		part = part%maxRuns + 1
	}
	return part
}

// firstRunFrom returns the index of the first run whose part is at least part.
func (l *large) firstRunFrom(part uint8) int {
	at, _ := slices.BinarySearchFunc(l.runs, part, func(r run, part uint8) int { return int(r.part) - int(part) })
	return at
}

// changeEpoch notes that r came or went.
func (l *large) changeEpoch(r *run) {
	if l.epochChanges < maxEpochChanges {
		l.epoch ^= r.part
		l.epochChanges++
	}
}

// Scan visits about count members from cursor on, and returns the cursor to go on
// from. A scan starts and ends at 0. It visits every member that is present
// throughout, some perhaps more than once. A packed set is visited whole.
func (s Set) Scan(cursor uint64, count int64, visit func(member []byte)) uint64 {
	l, p := s.form()
	if l != nil {
		return l.scan(cursor, int(min(max(count, 1), math.MaxInt32)), visit)
	}
	for member := range p.all {
		visit(member)
	}
	return 0
}

func (l *large) scan(cursor uint64, count int, visit func([]byte)) uint64 {
	if uint8(cursor%(1<<epochBits)) != l.epoch {
		cursor = 0
	}
	part, position := uint8(cursor>>epochBits%(1<<partBits)), cursor>>(partBits+epochBits)
	cursorAt := func(part uint8, position uint64) uint64 {
		return (position<<partBits|uint64(part))<<epochBits | uint64(l.epoch)
	}
	if part == 0 {
		position = l.others.Scan(position, count, func(member, _ []byte) {
			visit(member)
			count--
		})
		if position != 0 {
			return cursorAt(0, position)
		}
	}

	var member []byte
	for i := l.firstRunFrom(part); i < len(l.runs); i++ {
		r := &l.runs[i]
		if r.part != part {
			position = topPosition
		}
		previous := uint64(math.MaxUint64)
		for n := range r.numbers.DownFrom(highestAt(position)) {
			if count <= 0 && positionOf(n) != previous {
				return cursorAt(r.part, positionOf(n))
			}
			member = r.appendMember(member[:0], n)
			visit(member)
			count, previous = count-1, positionOf(n)
		}
	}
	return 0
}
