package zset

import (
	"bytes"
	"math"
	"math/rand/v2"
	"sort"

	"github.com/sheafdb/sheaf/internal/container/table"
)

// All yields every member in order. The set must not change meanwhile.
func (z ZSet) All(yield func(member []byte, score float64) bool) { z.Walk(0, z.Len(), false, yield) }

// Walk yields the members of ranks from <= rank < to, which must exist, from the
// lowest or in reverse. The set must not change meanwhile.
func (z ZSet) Walk(from, to int64, reverse bool, yield func(member []byte, score float64) bool) {
	switch l := z.large(); {
	case from >= to:
	case l != nil:
		l.walk(from, to, reverse, yield)
	default:
		entries, _, _ := z.packed()
		entries.walk(from, to, reverse, nil, yield)
	}
}

// At returns the member of a rank; 0 <= rank < Len.
func (z ZSet) At(rank int64) (member []byte, score float64) {
	entries, _, _ := z.packed()
	l := z.large()
	if l != nil {
		var leaf *run
		leaf, rank = l.order.At(rank)
		entries = *leaf
	}
	at := entries.skip(0, rank)
	return entries.memberAt(at, l), entries.scoreAt(at)
}

// Random returns a member of a set that is not empty, each with the same chance.
func (z ZSet) Random() (member []byte, score float64) { return z.At(rand.Int64N(z.Len())) }

// Rank returns how many members come before member, and its score.
func (z ZSet) Rank(member []byte) (rank int64, score float64, found bool) {
	if score, found = z.Score(member); found {
		rank, _ = z.locate(score, member)
	}
	return rank, score, found
}

// locate returns how many entries come before (score, member), and whether that
// is an entry itself.
func (z ZSet) locate(score float64, member []byte) (rank int64, found bool) {
	entries, _, _ := z.packed()
	l, before := z.large(), int64(0)
	if l != nil && l.order.Len() > 0 {
		c := l.search(score, member)
		entries, before = *c.Leaf(), c.Rank()
	}
	_, rank, found = entries.seek(score, member, l)
	return before + rank, found
}

// CountBelowScore returns how many members have a lower score or, with orEqual,
// no higher one.
func (z ZSet) CountBelowScore(score float64, orEqual bool) int64 {
	switch {
	case orEqual && math.IsInf(score, 1):
		return z.Len()
	case orEqual:
		score = math.Nextafter(score, math.Inf(1))
	case math.IsInf(score, -1):
		return 0
	}
	rank, _ := z.locate(score, nil)
	return rank
}

// CountBelowMember returns how many members sort before member or, with orEqual,
// not after it. That has a meaning only if the members ascend, as they do when
// all scores are the same.
func (z ZSet) CountBelowMember(member []byte, orEqual bool) int64 {
	count := z.Len()
	if count == 0 {
		return 0
	}
	_, lowest := z.At(0)
	if _, highest := z.At(count - 1); highest != lowest {
		return int64(sort.Search(int(count), func(rank int) bool {
			other, _ := z.At(int64(rank))
			order := bytes.Compare(other, member)
			return order > 0 || order == 0 && !orEqual
		}))
	}
	rank, found := z.locate(lowest, member)
	if found && orEqual {
		rank++
	}
	return rank
}

// Scan visits about count members from cursor on, and returns the cursor to go
// on from. A scan starts and ends at 0, and visits every member that is present
// throughout.
func (z ZSet) Scan(cursor uint64, count int, visit func(member []byte, score float64)) uint64 {
	l := z.large()
	if l == nil {
		for member, score := range z.All {
			visit(member, score)
		}
		return 0
	}
	const inLongTable = 1 << table.CursorBits
	visitNote := func(member, note []byte) {
		visit(member, noteScore(note))
		count--
	}
	if cursor < inLongTable {
		if cursor = l.short.Scan(cursor, count, visitNote); cursor != 0 {
			return cursor
		}
	}
	if cursor = l.long.Scan(cursor, count, visitNote); cursor != 0 {
		return cursor | inLongTable
	}
	return 0
}
