package zset

import (
	"encoding/binary"
	"math"

	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// maxShortBytes is the longest member that is worth keeping twice.
const maxShortBytes = 40

// large is a sorted set that has outgrown one run.
//
// A short member is spelled out both in the tree and in a table, so that a range
// is read from the leaves alone. A long one, such as a scheduled job, is kept
// only in its table, and the tree refers to it by fingerprint. If that is taken
// by another member, the newcomer is spelled out after all, and marked so.
type large struct {
	order       tree.Tree[bound, run]
	short, long table.Table // member to note
	bigClass    bool
}

// A note is what a table holds for a member: the bytes of its packed score or,
// for a long member that the tree spells out, a float's 8 bytes and one more.
const spelledOutNoteBytes = floatWidth + 1

func noteScore(note []byte) float64 {
	width := min(len(note), floatWidth)
	return packedScore{littleEndian(note, width), width}.float()
}

func isReferredTo(note []byte) bool { return len(note) != spelledOutNoteBytes }

func (l *large) Clone() value.Large {
	return &large{l.order.Clone(), *l.short.Clone(), *l.long.Clone(), l.bigClass}
}

func (l *large) SizeBytes() int64 {
	const structBytes = 128
	return structBytes + l.order.SizeBytes() + l.short.SizeBytes() + l.long.SizeBytes()
}

func (l *large) tableFor(member []byte) *table.Table {
	if len(member) > maxShortBytes {
		return &l.long
	}
	return &l.short
}

// resolve returns the member that the tree means by a fingerprint.
func (l *large) resolve(f table.Fingerprint) (member []byte, found bool) {
	return l.long.FindFingerprint(f, isReferredTo)
}

func (l *large) score(member []byte) (float64, bool) {
	note, found := l.tableFor(member).Get(member)
	return noteScore(note), found
}

// prepare returns the entry and note for a member that is not in l.long.
func (l *large) prepare(member []byte, score float64, room *[spelledOutNoteBytes]byte) (e entry, note []byte) {
	e = newEntry(member, score, l.bigClass)
	if len(member) > maxShortBytes {
		if _, taken := l.resolve(table.FingerprintOf(member)); taken {
			binary.LittleEndian.PutUint64(room[:], math.Float64bits(e.score.float()))
			return e, room[:]
		}
		e.byReference = true
	}
	binary.LittleEndian.PutUint64(room[:], e.score.bits)
	return e, room[:e.score.width]
}

func (l *large) insert(member []byte, score float64) {
	e, note := l.prepare(member, score, new([spelledOutNoteBytes]byte))
	l.tableFor(member).Put(member, note)
	l.link(e, score)
}

func (l *large) move(member []byte, old, score float64) {
	l.unlink(member, old)
	if len(member) > maxShortBytes {
		l.long.Delete(member)
	}
	l.insert(member, score)
}

func (l *large) remove(member []byte) bool {
	score, found := l.score(member)
	if found {
		l.unlink(member, score)
		l.tableFor(member).Delete(member)
	}
	return found
}

func (l *large) removeRange(from, to int64) {
	if to-from > l.order.Len()/2 {
		l.keepOutside(from, to)
		return
	}
	var pacer pace.Pacer
	for left := to - from; left > 0; {
		c, offset := l.order.SeekRank(from)
		leaf, count := *c.Leaf(), min(left, c.Count()-offset)
		start := leaf.skip(0, offset)
		end := start
		for i := range count {
			if (c.Count()-offset-i)%prefetchCount == 0 {
				l.prefetchFrom(leaf, end)
			}
			member := leaf.memberAt(end, l)
			l.tableFor(member).Discard(member)
			end = leaf.next(end)
		}
		l.cut(&c, start, end, count)
		left -= count
		pacer.Step(int(count) * deleteSteps)
	}
}

// keepOutside is removeRange in the time of the members that stay. It writes to
// nothing that a clone shares.
func (l *large) keepOutside(from, to int64) {
	b := largeBuilder{set: &large{bigClass: l.bigClass}}
	keep := func(member []byte, score float64) bool {
		b.append(member, score)
		return true
	}
	if from > 0 {
		l.walk(0, from, false, keep)
	}
	if to < l.order.Len() {
		l.walk(to, l.order.Len(), false, keep)
	}
	*l = *b.finish()
}

const (
	prefetchCount = 8
	// coldBytes is the size from which a table is likely not to be in the nearer caches.
	coldBytes = 1 << 20
)

// prefetchFrom readies the table for the removal of the entries from an offset on,
// whether by this call or by the pops that follow it.
func (l *large) prefetchFrom(leaf run, at int) {
	if l.short.SizeBytes() < coldBytes {
		return
	}
	members := make([][]byte, 0, prefetchCount)
	for ; at < len(leaf) && len(members) < prefetchCount; at = leaf.next(at) {
		members = append(members, leaf.memberAt(at, l))
	}
	l.short.Prefetch(members)
}

// deleteSteps is the work of a delete from a table, in steps of a walk.
const deleteSteps = 8

func (l *large) walk(from, to int64, reverse bool, yield func([]byte, float64) bool) {
	first := from
	if reverse {
		first = to - 1
	}
	var pacer pace.Pacer
	c, offset := l.order.SeekRank(first)
	for left := to - from; ; {
		start, end := offset, min(offset+left, c.Count())
		if reverse {
			start, end = max(offset+1-left, 0), offset+1
		}
		if left -= end - start; !c.Leaf().walk(start, end, reverse, l, yield) || left == 0 {
			return
		}
		pacer.Step(int(end - start))
		if offset = 0; reverse {
			c.Prev()
			offset = c.Count() - 1
		} else {
			c.Next()
		}
	}
}
