// Package stream is an append-only log of entries, with consumer groups that
// track which of them were delivered to whom.
//
// Entries are packed in nodes under a counted tree. Groups, their consumers and
// their pending lists are in copy-on-write indexes, so Clone takes constant time
// whatever a stream holds. Times are Unix milliseconds and come from the caller.
//
// Invariants:
//   - IDs rise from entry to entry, and none is above the stream's last ID;
//   - no node is empty;
//   - an ID is pending in a group exactly when one of its consumers owns it, or it
//     was released. The entry itself may have been deleted since.
package stream

import (
	"errors"
	"reflect"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/container/value"
)

// A Stream is a value.Large. Unlike other containers it has no packed form, and
// is worth keeping when empty.
type Stream struct {
	nodes      tree.Tree[ID, node]
	history    History
	groups     index[string, *Group]
	groupBytes int64 // the sum of the groups' sizes
}

// History is what a stream remembers of entries that may be gone.
type History struct {
	LastID       ID // the highest ever added
	MaxDeletedID ID // the highest that Delete removed; trimming doesn't count
	EntriesAdded int64
}

// maxReusedBytes is the largest buffer that a full node hands on to the next.
const maxReusedBytes = 8 << 10

// Of returns the stream in v, first putting an empty one there if v is zero.
func Of(v *value.Value) *Stream {
	switch l := v.Large().(type) {
	case *Stream:
		return l
	case *Producers:
		return l.stream
	}
	s := new(Stream)
	v.SetLarge(s)
	return s
}

// Clone implements value.Large.
func (s *Stream) Clone() value.Large {
	return &Stream{s.nodes.Clone(), s.history, s.groups.clone(), s.groupBytes}
}

// SizeBytes implements value.Large.
func (s *Stream) SizeBytes() int64 {
	return sizeOf[Stream]() + s.nodes.SizeBytes() + s.groups.sizeBytes() + s.groupBytes
}

func sizeOf[T any]() int64 { return int64(reflect.TypeFor[T]().Size()) }

// Len returns the number of entries.
func (s *Stream) Len() int64 { return s.nodes.Len() }

// EntryBytes returns the part of SizeBytes that the entries take.
func (s *Stream) EntryBytes() int64 { return s.nodes.SizeBytes() }

// Nodes returns the number of packed nodes, and of the levels of tree above them.
func (s *Stream) Nodes() (nodes, levels int64) { return s.nodes.Leaves(), int64(s.nodes.Height()) }

// Encoding returns the name that OBJECT ENCODING replies with.
func (s *Stream) Encoding() string { return "stream" }

// Layout describes how the stream is held.
func (s *Stream) Layout() []value.Fact {
	return []value.Fact{
		{Name: "representation", Value: "tree"},
		{Name: "nodes", Value: s.nodes.Leaves()},
		{Name: "groups", Value: s.groups.len()},
		{Name: "group-bytes", Value: s.groupBytes},
	}
}

// History returns what the stream remembers of its past.
func (s *Stream) History() History { return s.history }

// The ways in which a History can contradict a stream's entries.
var (
	ErrLastIDTooLow = errors.New("the stream's last ID is below that of its last entry")
	ErrTooFewAdded  = errors.New("the stream holds more entries than were ever added")
)

// SetHistory replaces what the stream remembers, unless its entries say otherwise.
func (s *Stream) SetHistory(h History) error {
	if last, _ := s.Last(); h.LastID.Less(last.ID) {
		return ErrLastIDTooLow
	}
	if h.EntriesAdded < s.Len() {
		return ErrTooFewAdded
	}
	s.history = h
	return nil
}

// FirstID returns the ID of the first entry, or the zero ID if there is none.
func (s *Stream) FirstID() ID {
	base, n := s.nodes.Find(func([]ID) int { return 0 })
	if n == nil {
		return ID{}
	}
	id, _ := n.peek(base, n.front)
	return id
}

// Append adds an entry whose fields alternate name and value. It reports false,
// and does nothing, unless id is above the last ID and the fields make pairs.
func (s *Stream) Append(id ID, fields [][]byte, limits Limits) bool {
	if !s.history.LastID.Less(id) || len(fields) == 0 || len(fields)%2 != 0 {
		return false
	}
	s.history.LastID = id
	s.history.EntriesAdded = increment(s.history.EntriesAdded)

	var buffer []byte
	if c := s.nodes.Last(); c.Valid() {
		if limits.hasRoom(c.Leaf(), c.Count(), fields) {
			n := edit(&c)
			n.append(c.Key(), id, fields)
			c.Resize(c.Count()+1, int64(cap(n.data)))
			return true
		}
		buffer = seal(&c)
	}
	n := newNode(buffer, fields)
	n.append(id, id, fields)
	s.nodes.Append(tree.Item[ID, node]{Key: id, Leaf: n, Count: 1, Bytes: int64(cap(n.data))})
	return true
}

// increment stops at the top, where a client can put a counter.
func increment(n int64) int64 { return max(n, n+1) }

func edit(c *tree.Cursor[ID, node]) *node {
	n, shared := c.Edit()
	if shared {
		n.data = slices.Clone(n.data)
	}
	return n
}

// seal frees a full node of its spare room. It may return the old block, so that
// the next node needn't grow step by step.
func seal(c *tree.Cursor[ID, node]) (buffer []byte) {
	old := c.Leaf().data
	if cap(old) > maxReusedBytes && cap(old)-len(old) < len(old)/8 {
		return nil
	}
	n, shared := c.Edit()
	n.compact()
	c.Resize(c.Count(), int64(cap(n.data)))
	if shared || cap(old) > maxReusedBytes {
		return nil
	}
	return old
}

// Delete removes an entry and reports whether it was there.
func (s *Stream) Delete(id ID) bool {
	found := s.discard(id)
	if found && s.history.MaxDeletedID.Less(id) {
		s.history.MaxDeletedID = id
	}
	return found
}

func (s *Stream) discard(id ID) bool {
	c := s.nodeFor(id)
	at, next, found := locate(&c, id)
	if found {
		s.remove(&c, at, next, 1)
	}
	return found
}

// remove takes out of a node the count entries between two offsets.
func (s *Stream) remove(c *tree.Cursor[ID, node], from, to int, count int64) {
	if count == c.Count() {
		c.Remove()
		return
	}
	n := edit(c)
	if from == n.front {
		n.front = to
	} else {
		n.data = append(n.data[:from], n.data[to:]...)
	}
	if n.isMostlyWaste() {
		n.compact()
	}
	c.Resize(c.Count()-count, int64(cap(n.data)))
}

// A Trim says which of the oldest entries should go.
type Trim struct {
	ByID   bool
	MinID  ID    // if ByID, the lowest ID to keep
	MaxLen int64 // otherwise, how many entries to keep

	Approximate bool  // remove only whole nodes
	Limit       int64 // if Approximate, the most entries to remove; 0 is no limit

	References References
}

// Excess returns how many entries a trim that keeps references removes. DropOldest
// carries it out.
func (s *Stream) Excess(t Trim) int64 {
	excess := max(s.Len()-t.MaxLen, 0)
	if t.ByID {
		excess, _ = s.rank(t.MinID)
	}
	if !t.Approximate || excess == 0 {
		return excess
	}
	if t.Limit > 0 {
		excess = min(excess, t.Limit)
	}
	c, offset := s.nodes.SeekRank(excess - 1)
	if offset+1 < c.Count() || t.ByID && !c.Leaf().last.Less(t.MinID) {
		return excess - offset - 1
	}
	return excess
}

// DropOldest removes the first count entries, or all if there are fewer.
func (s *Stream) DropOldest(count int64) {
	c, rest := s.nodes.SeekRank(count)
	s.nodes.Cut(0, c.Index())
	if c = s.nodes.First(); rest > 0 && c.Valid() {
		n := c.Leaf()
		end := n.front
		for range rest {
			_, end = n.peek(c.Key(), end)
		}
		s.remove(&c, n.front, end, rest)
	}
}
