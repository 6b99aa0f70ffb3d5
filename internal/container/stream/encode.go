package stream

import (
	"math"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// The stored form, in codec's fields. Counts are Uints and times are Ints.
//
//	stream    count | node... | last id | max deleted id | entries added | count | group...
//	node      base id | last id | entries ever added | listpack bytes | Bytes header | Bytes entries
//	group     Bytes name | last id | Int entries read | count | consumer...
//	consumer  Bytes name | seen time | active time | count | pending...
//	pending   id | delivery time | delivery count
//	id        Uint ms | Uint seq
//
// A node's header and entries are as drawn in node.go.
//
// A stream that has a Window or released entries begins with extended, which is no
// count of nodes, and goes on after its groups:
//
//	for each group  count | (id | delivery count)... of the released, in their order
//	Bool has a window, and if so: Int duration | Int tokens | added | repeated | count | token...
//	token           Bytes producer | Bytes token | id
const extended = math.MaxUint64

// HasReleased reports whether any group has released entries.
func (s *Stream) HasReleased() bool {
	for _, g := range s.Groups() {
		if g.ReleasedCount() > 0 {
			return true
		}
	}
	return false
}

// WriteID writes an ID as two fields.
func WriteID(w *codec.Writer, id ID) *codec.Writer { return w.Uint(id.MS).Uint(id.Seq) }

// ReadID reads what WriteID wrote.
func ReadID(r *codec.Reader) ID { return ID{r.Uint(), r.Uint()} }

// Encode writes the stream in v and consumes its entries, so call it on a clone.
func Encode(v *value.Value, w *codec.Writer) {
	if ProducersOf(v) == nil && !Of(v).HasReleased() {
		Of(v).encode(w)
		return
	}
	Of(v).encode(w.Uint(extended))
	EncodeExtension(v, w)
}

// EncodeExtension writes the released entries and the producers.
func EncodeExtension(v *value.Value, w *codec.Writer) {
	for _, g := range Of(v).Groups() {
		w.Uint(uint64(g.ReleasedCount()))
		for id, d := range g.Released() {
			WriteID(w, id).Uint(uint64(d.Count))
		}
	}
	ps := ProducersOf(v)
	if w.Bool(ps != nil); ps == nil {
		return
	}
	w.Int(ps.window.DurationS).Int(ps.window.Tokens).Uint(uint64(ps.Added)).Uint(uint64(ps.Repeated)).Uint(uint64(ps.byAge.len()))
	for t := range ps.Tokens() {
		WriteID(w.Bytes([]byte(t.Producer)).Bytes([]byte(t.Token)), t.Entry)
	}
}

func (s *Stream) encode(w *codec.Writer) {
	var pacer pace.Pacer
	w.Uint(uint64(s.nodes.Leaves()))
	for item := range s.nodes.Drain() {
		n := &item.Leaf
		WriteID(w, item.Key)
		WriteID(w, n.last).Uint(uint64(n.added)).Uint(uint64(n.listpackBytes))
		if w.Bytes(n.header()).Bytes(n.data[n.front:]).Err() != nil {
			return
		}
		pacer.Step(int(item.Count))
	}
	WriteID(w, s.history.LastID)
	WriteID(w, s.history.MaxDeletedID).Uint(uint64(s.history.EntriesAdded))
	w.Uint(uint64(s.GroupCount()))
	for name, g := range s.Groups() {
		WriteID(w.Bytes([]byte(name)), g.LastID).Int(g.EntriesRead).Uint(uint64(g.ConsumerCount()))
		for name, c := range g.Consumers() {
			w.Bytes([]byte(name)).Int(c.SeenMS).Int(c.ActiveMS).Uint(uint64(c.PendingCount()))
			for id, d := range g.Pending(ID{}, c) {
				WriteID(w, id).Int(d.TimeMS).Uint(uint64(d.Count))
				pacer.Step(1)
			}
		}
	}
}

// Decode reads into v what Encode wrote. Faults are left in r.
func Decode(r *codec.Reader, v *value.Value) {
	s, nodes := new(Stream), r.Uint()
	isExtended := nodes == extended
	if isExtended {
		nodes = r.Uint()
	}
	for ; nodes > 0 && r.Err() == nil; nodes-- {
		s.decodeNode(r)
	}
	if r.Err() != nil {
		return
	}
	if err := s.SetHistory(History{ReadID(r), ReadID(r), readCount(r)}); err != nil {
		r.Failf("%w", err)
	}
	for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
		e, created := s.CreateGroup(r.Bytes(), ReadID(r), r.Int())
		if !created {
			r.Failf("a stream has two groups of one name")
			return
		}
		for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
			e.decodeConsumer(r)
		}
	}
	if v.SetLarge(s); isExtended {
		decodeExtension(r, v)
	}
}

func decodeExtension(r *codec.Reader, v *value.Value) {
	s := Of(v)
	for rank := range s.GroupCount() {
		e, _ := s.Edit([]byte(s.groups.keyAt(rank)))
		for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
			before := e.PendingCount()
			if e.Release(ReadID(r), readCount(r)); e.PendingCount() == before {
				r.Failf("an entry is pending twice in one group")
			}
		}
	}
	if !r.Bool() {
		return
	}
	window := Window{r.Int(), r.Int()}
	if !window.Valid() {
		r.Failf("a stream's window for tokens is out of range")
		return
	}
	ps := SetWindow(v, window)
	added, repeated := readCount(r), readCount(r)
	for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
		ps.Remember(r.Bytes(), r.Bytes(), ReadID(r))
	}
	ps.Added, ps.Repeated = added, repeated
}

func readCount(r *codec.Reader) int64 {
	n := int64(r.Uint())
	if n < 0 {
		r.Failf("a stream's counter is out of range")
	}
	return n
}

func (s *Stream) decodeNode(r *codec.Reader) {
	base := ReadID(r)
	n := node{last: ReadID(r), added: readCount(r), listpackBytes: readCount(r)}
	header, entries := r.Bytes(), r.Bytes()
	n.data, n.front = append(append(make([]byte, 0, len(header)+len(entries)), header...), entries...), len(header)
	count, last, err := n.check(base, s.history.LastID)
	if err != nil {
		r.Failf("%w", err)
		return
	}
	s.history.LastID = last
	s.nodes.Append(tree.Item[ID, node]{Key: base, Leaf: n, Count: count, Bytes: int64(cap(n.data))})
}

func (e Editor) decodeConsumer(r *codec.Reader) {
	c, created := e.Join(r.Bytes(), r.Int())
	if !created {
		r.Failf("a group has two consumers of one name")
	}
	c.ActiveMS = r.Int()
	for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
		before := e.PendingCount()
		if e.Assign(ReadID(r), c, r.Int(), readCount(r)); e.PendingCount() == before {
			r.Failf("an entry is pending twice in one group")
		}
	}
}
