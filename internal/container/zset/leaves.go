package zset

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/tree"
)

// maxLeafBytes is a variable so that tests can make leaves split all the time.
var maxLeafBytes = 768

type (
	cursor = tree.Cursor[bound, run]
	item   = tree.Item[bound, run]
)

// A bound is a leaf's key: no entry of the leaf comes before it, and all those of
// earlier leaves do. The first leaf's bound means nothing. A bound has only as
// much of a member as it takes to tell two leaves apart, usually none.
type bound struct {
	score  float64
	member string
}

// between returns a bound that (score, member) is not before, and the entry at an
// offset of lower is.
func (l *large) between(lower run, at int, score float64, member []byte) bound {
	if lower.scoreAt(at) != score {
		return bound{score: score}
	}
	before, same := lower.memberAt(at, l), 0
	for same < min(len(before), len(member)) && before[same] == member[same] {
		same++
	}
	return bound{score, string(member[:min(same+1, len(member))])}
}

func newItem(key bound, leaf run, count int64) item {
	return item{Key: key, Leaf: leaf, Count: count, Bytes: int64(cap(leaf) + len(key.member))}
}

// search returns a cursor on the leaf where (score, member) belongs.
func (l *large) search(score float64, member []byte) cursor {
	return l.order.Search(func(keys []bound) int {
		base := 0
		for n := len(keys); n > 1; {
			half := n >> 1
			key, atMost := &keys[base+half], 0
			if key.score < score { // no branch, which would be mispredicted half the time
				atMost = 1
			}
			if key.score == score && key.member <= string(member) {
				atMost = 1
			}
			base += half & -atMost
			n -= half
		}
		return base + 1
	})
}

// link puts e in the tree.
func (l *large) link(e entry, score float64) {
	if l.order.Len() == 0 {
		l.order.Append(item{})
	}
	c := l.search(score, e.member)
	at, _, _ := c.Leaf().seek(score, e.member, l)
	size := e.sizeBytes()
	leaf := splice(&c, at, at, size, 1)
	e.put(leaf[at : at+size])
	if len(leaf) <= maxLeafBytes || c.Count() == 1 {
		return
	}
	// Scores that only rise or only fall, as times do, leave full leaves behind.
	middle := len(leaf) / 2
	switch {
	case at+size == len(leaf) && c.Index() == l.order.Leaves()-1:
		middle = at
	case at == 0 && c.Index() == 0:
		middle = size
	}
	l.split(&c, middle)
}

// split divides the leaf at the last entry boundary that is not past middle, or
// else at the first.
func (l *large) split(c *cursor, middle int) {
	leaf, total := *c.Leaf(), c.Count()
	last, at, count := 0, leaf.next(0), int64(1)
	for leaf.next(at) <= middle {
		last, at, count = at, leaf.next(at), count+1
	}
	key := l.between(leaf, last, leaf.scoreAt(at), leaf.memberAt(at, l))
	c.Replace(newItem(c.Key(), slices.Clone(leaf[:at]), count))
	c.InsertAfter(newItem(key, slices.Clone(leaf[at:]), total-count))
}

// unlink takes a member, which is still in its table, out of the tree.
func (l *large) unlink(member []byte, score float64) {
	c := l.search(score, member)
	at, _, _ := c.Leaf().seek(score, member, l)
	l.cut(&c, at, c.Leaf().next(at), 1)
}

// cut removes the count entries between two offsets of the leaf.
func (l *large) cut(c *cursor, start, end int, count int64) {
	if count == c.Count() {
		c.Remove()
		return
	}
	if len(splice(c, start, end, 0, -count)) > maxLeafBytes/4 {
		return
	}
	if lower := *c; lower.Prev() && join(&lower, c) {
		return
	}
	if upper := *c; upper.Next() {
		join(c, &upper)
	}
}

// join makes two adjacent leaves one, if that leaves room to grow.
func join(lower, upper *cursor) bool {
	if len(*lower.Leaf())+len(*upper.Leaf()) > maxLeafBytes*3/4 {
		return false
	}
	lower.Replace(newItem(lower.Key(), slices.Concat(*lower.Leaf(), *upper.Leaf()), lower.Count()+upper.Count()))
	lower.Next()
	lower.Remove()
	return true
}

// splice replaces the bytes from start to end of the leaf with room for size
// others, changes its count by more, and returns it.
func splice(c *cursor, start, end, size int, more int64) run {
	leaf, shared := c.Edit()
	old := *leaf
	total := len(old) + size - (end - start)
	if shared || total > cap(old) || total < cap(old)/2-64 {
		*leaf = append(slices.Grow(run(nil), total+min(total, maxLeafBytes)/8), old[:start]...)
	}
	*leaf = (*leaf)[:total]
	copy((*leaf)[start+size:], old[end:])
	c.Resize(c.Count()+more, int64(cap(*leaf)+len(c.Key().member)))
	return *leaf
}
