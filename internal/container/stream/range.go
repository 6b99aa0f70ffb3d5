package stream

import (
	"iter"

	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A Range is a run of entries. It holds for a stream and its clones until their
// entries change.
type Range struct {
	Len int64

	rank    int64 // of the lowest entry
	at      int   // the offset of that entry in its node; only for reading forward
	reverse bool
}

// Range finds the entries from one ID to another inclusive, but at most limit of
// them. If reverse, it starts with the highest.
func (s *Stream) Range(from, to ID, limit int64, reverse bool) Range {
	r, end := Range{reverse: reverse}, s.Len()
	r.rank, r.at = s.rank(from)
	if to.Less(s.history.LastID) {
		after, _ := to.Next()
		end, _ = s.rank(after)
	}
	if r.Len = max(min(end-r.rank, limit), 0); reverse {
		r.rank = end - r.Len
	}
	return r
}

// After finds the entries above an ID, but at most limit of them.
func (s *Stream) After(id ID, limit int64) Range {
	if !id.Less(s.history.LastID) {
		return Range{}
	}
	from, _ := id.Next()
	return s.Range(from, MaxID, limit, false)
}

func (s *Stream) nodeFor(id ID) tree.Cursor[ID, node] { return s.nodes.Search(byID(id).atMost) }

// rank returns how many entries come before id, and the offset of the next one
// in its node.
func (s *Stream) rank(id ID) (rank int64, at int) {
	c := s.nodeFor(id)
	if !c.Valid() {
		return 0, 0
	}
	at, before := c.Leaf().seek(c.Key(), id)
	if rank = c.Rank() + before; before == c.Count() && c.Next() {
		at = c.Leaf().front
	}
	return rank, at
}

// locate returns where an entry begins and ends in the cursor's node.
func locate(c *tree.Cursor[ID, node], id ID) (at, next int, found bool) {
	if !c.Valid() {
		return 0, 0, false
	}
	n := c.Leaf()
	if at, _ = n.seek(c.Key(), id); at == len(n.data) {
		return 0, 0, false
	}
	there, next := n.peek(c.Key(), at)
	return at, next, there == id
}

// Get returns one entry.
func (s *Stream) Get(id ID) (e Entry, found bool) {
	c := s.nodeFor(id)
	at, _, found := locate(&c, id)
	if found {
		e, _ = c.Leaf().entry(c.Key(), at)
	}
	return e, found
}

// Last returns the newest entry.
func (s *Stream) Last() (e Entry, found bool) {
	for e := range s.Entries(s.Range(ID{}, MaxID, 1, true)) {
		return e, true
	}
	return e, false
}

// All yields every entry in order.
func (s *Stream) All() iter.Seq[Entry] { return s.Entries(s.After(ID{}, s.Len())) }

// Entries yields the entries of a range.
func (s *Stream) Entries(r Range) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if r.reverse {
			s.backward(r, yield)
		} else if r.Len > 0 {
			s.forward(r, yield)
		}
	}
}

func (s *Stream) forward(r Range, yield func(Entry) bool) {
	var pacer pace.Pacer
	c, _ := s.nodes.SeekRank(r.rank)
	for range r.Len {
		if r.at == len(c.Leaf().data) {
			c.Next()
			r.at = c.Leaf().front
		}
		var e Entry
		if e, r.at = c.Leaf().entry(c.Key(), r.at); !yield(e) {
			return
		}
		pacer.Step(e.Pairs)
	}
}

// backward walks each node forward first, since entries don't point back.
func (s *Stream) backward(r Range, yield func(Entry) bool) {
	var pacer pace.Pacer
	offsets := make([]int, 0, 128)
	c, place := s.nodes.SeekRank(r.rank + r.Len - 1)
	for r.Len > 0 {
		n := c.Leaf()
		offsets = append(offsets[:0], n.front)
		for i := range place {
			_, next := n.peek(c.Key(), offsets[i])
			offsets = append(offsets, next)
		}
		for ; place >= 0 && r.Len > 0; place, r.Len = place-1, r.Len-1 {
			e, _ := n.entry(c.Key(), offsets[place])
			if !yield(e) {
				return
			}
			pacer.Step(e.Pairs)
		}
		if c.Prev() {
			place = c.Count() - 1
		}
	}
}
