package stream

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
)

// A model is a stream with one group, held in the obvious way.
type model struct {
	ids       []ID
	fields    map[ID]string
	delivered ID
	pending   map[ID]Delivery
}

func (m model) clone() model {
	return model{slices.Clone(m.ids), maps.Clone(m.fields), m.delivered, maps.Clone(m.pending)}
}

func (m model) pendingIDs() []ID {
	return slices.SortedFunc(maps.Keys(m.pending), func(a, b ID) int {
		if a.Less(b) {
			return -1
		}
		return 1
	})
}

var groupName = []byte("g")

func fieldsOf(e Entry) string {
	var fields []string
	for range e.Pairs {
		name, value := e.Next()
		fields = append(fields, string(name), string(value))
	}
	return strings.Join(fields, ",")
}

func idsOf(s *Stream, r Range) (ids []ID) {
	for e := range s.Entries(r) {
		ids = append(ids, e.ID)
	}
	return ids
}

func (m model) compare(s *Stream) error {
	if err := s.Check(); err != nil {
		return err
	}
	var ids []ID
	for e := range s.All() {
		if ids = append(ids, e.ID); fieldsOf(e) != m.fields[e.ID] {
			return fmt.Errorf("entry %v is %q, want %q", e.ID, fieldsOf(e), m.fields[e.ID])
		}
	}
	g := s.Group(groupName)
	if pending := maps.Collect(g.Pending(ID{}, nil)); !maps.Equal(pending, m.pending) || g.LastID != m.delivered {
		return fmt.Errorf("pending %v up to %v, want %v up to %v", pending, g.LastID, m.pending, m.delivered)
	}
	if !slices.Equal(ids, m.ids) {
		return fmt.Errorf("entries %v, want %v", ids, m.ids)
	}
	return nil
}

// A trial applies random changes to a stream and its model.
type trial struct {
	*rand.Rand
	model
	s   *Stream
	now int64
}

func newTrial(seed uint64) *trial {
	t := &trial{Rand: rand.New(rand.NewPCG(seed, 0)), s: new(Stream)}
	t.fields, t.pending = map[ID]string{}, map[ID]Delivery{}
	t.s.CreateGroup(groupName, ID{}, Unknown)
	return t
}

func (t *trial) someID() ID {
	if len(t.ids) > 0 && t.IntN(4) > 0 {
		return t.ids[t.IntN(len(t.ids))]
	}
	return ID{t.Uint64N(t.s.history.LastID.MS + 2), t.Uint64N(3)}
}

func (t *trial) add() {
	words := []string{"", "0", "007", "42", "-5", "999999999999999999", "9223372036854775807", "a", strings.Repeat("x", 200)}
	fields := []string{"name", words[t.IntN(len(words))]}
	for t.IntN(4) == 0 {
		fields = append(fields, words[t.IntN(len(words))], words[t.IntN(len(words))])
	}
	id, _ := t.s.history.LastID.Next()
	if t.IntN(2) == 0 {
		id = ID{id.MS + 1 + t.Uint64N(200), t.Uint64() >> t.IntN(100)}
	}
	t.ids, t.fields[id] = append(t.ids, id), strings.Join(fields, ",")
	t.s.Append(id, bytes.Split([]byte(t.fields[id]), []byte(",")), Limits{5, 500})
}

func (t *trial) changeEntries() (got, want any) {
	id, limit := t.someID(), t.Int64N(12)
	switch t.IntN(12) {
	case 0, 1:
		place := slices.Index(t.ids, id)
		t.ids = slices.DeleteFunc(t.ids, func(other ID) bool { return other == id })
		return t.s.Delete(id), place >= 0
	case 2:
		trim := Trim{ByID: t.IntN(20) == 0, MinID: id, MaxLen: t.Int64N(400), Approximate: t.IntN(2) == 0}
		exact := max(len(t.ids)-int(trim.MaxLen), 0)
		if trim.ByID {
			exact = len(t.ids) - len(t.between(id, MaxID))
		}
		excess := int(t.s.Excess(trim))
		t.s.DropOldest(int64(excess))
		t.ids = t.ids[excess:]
		return excess == exact || trim.Approximate && excess < exact && excess >= exact-5, true
	case 3, 4:
		to, reverse := t.someID(), t.IntN(2) == 0
		ids := t.between(id, to)
		if reverse {
			slices.Reverse(ids)
		}
		return idsOf(t.s, t.s.Range(id, to, limit, reverse)), ids[:min(len(ids), int(limit))]
	}
	t.add()
	return nil, nil
}

func (t *trial) between(from, to ID) []ID {
	return slices.DeleteFunc(slices.Clone(t.ids), func(id ID) bool { return id.Less(from) || to.Less(id) })
}

func (t *trial) changeGroup() (got, want any) {
	e, _ := t.s.Edit(groupName)
	c, _ := e.Join(fmt.Append(nil, "consumer", t.IntN(12)), t.now)
	id, limit := t.someID(), 1+t.IntN(6)
	terms := Claim{NowMS: t.now, TimeMS: t.now, MinIdleMS: t.Int64N(50), Count: -1}
	var ids, dropped []ID
	switch t.IntN(8) {
	case 0:
		_, was := t.pending[id]
		delete(t.pending, id)
		return e.Ack(id), was
	case 1:
		before := len(t.pending)
		maps.DeleteFunc(t.pending, func(_ ID, d Delivery) bool { return d.Consumer == c.Name })
		count, _ := e.Dismiss([]byte(c.Name))
		return count, before - len(t.pending)
	case 2:
		e.LastID, t.delivered = id, id
		return nil, nil
	case 3:
		for _, p := range t.pendingIDs() {
			if d := t.pending[p]; d.Consumer == c.Name && id.Less(p) && len(ids) < limit {
				if ids = append(ids, p); slices.Contains(t.ids, p) {
					t.pending[p] = Delivery{c.Name, t.now, d.Count + 1}
				}
			}
		}
		return e.Redeliver(c, id, int64(limit), t.now), ids
	case 4:
		var next ID
		for i, p := range slices.DeleteFunc(t.pendingIDs(), func(p ID) bool { return p.Less(id) }) {
			if d := t.pending[p]; i == limit*SweepFactor || len(ids)+len(dropped) == limit {
				next = p
				break
			} else if !slices.Contains(t.ids, p) {
				dropped = append(dropped, p)
				delete(t.pending, p)
			} else if t.now-d.TimeMS >= terms.MinIdleMS {
				ids, t.pending[p] = append(ids, p), Delivery{c.Name, t.now, d.Count + 1}
			}
		}
		return fmt.Sprint(e.Sweep(id, c, int64(limit), terms)), fmt.Sprint(ids, dropped, next)
	}
	for _, p := range t.ids {
		if t.delivered.Less(p) && len(ids) < limit {
			ids, t.delivered, t.pending[p] = append(ids, p), p, Delivery{c.Name, t.now, 1}
		}
	}
	return idsOf(t.s, e.Deliver(c, int64(limit), false, t.now)), ids
}

func (t *trial) run(steps int) error {
	for step := range steps {
		t.now++
		change := t.changeEntries
		if t.IntN(3) == 0 {
			change = t.changeGroup
		}
		if got, want := change(); fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("step %d: got %v, want %v", step, got, want)
		}
	}
	return t.compare(t.s)
}

func encoded(s *Stream) []byte {
	var w codec.Writer
	Encode(holding(s.Clone()), &w)
	return w.Buffered()
}

func TestStreamsAndTheirClonesFollowTheModel(t *testing.T) {
	defer func(items int) { pageItems = items }(pageItems)
	pageItems = 4
	for seed := range uint64(8) {
		original := newTrial(seed)
		var clones sync.WaitGroup
		for round := range uint64(40) {
			if err := original.run(60); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			clone := &trial{rand.New(rand.NewPCG(seed, round+1)), original.clone(), original.s.Clone().(*Stream), original.now}
			clones.Go(func() {
				if err := clone.run(30); err != nil {
					t.Errorf("seed %d, clone %d: %v", seed, round, err)
				}
			})
		}
		clones.Wait()

		var v value.Value
		r := codec.NewReader(encoded(original.s))
		if Decode(r, &v); r.Err() != nil || r.More() || !bytes.Equal(encoded(Of(&v)), encoded(original.s)) {
			t.Fatalf("seed %d: decoding gave another stream (%v)", seed, r.Err())
		}
		if err := original.compare(Of(&v)); err != nil {
			t.Fatalf("seed %d, decoded: %v", seed, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(300) {
		t := newTrial(seed)
		if err := t.run(12); err != nil {
			f.Fatal(err)
		}
		data := encoded(t.s)
		data[t.IntN(len(data))] ^= 1 << t.IntN(8)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var v value.Value
		r := codec.NewReader(data)
		if Decode(r, &v); r.Err() != nil {
			return
		}
		s := Of(&v)
		for e := range s.Entries(s.Range(ID{}, MaxID, math.MaxInt64, true)) {
			if again, _ := s.Get(e.ID); fieldsOf(again) != fieldsOf(e) {
				t.Errorf("entry %v reads in two ways", e.ID)
			}
		}
		if err := s.Check(); err != nil {
			t.Error(err)
		}
	})
}

func filled(entries uint64) (*Stream, Editor, *Consumer) {
	s := new(Stream)
	for i := range entries {
		s.Append(ID{i + 1, 0}, [][]byte{[]byte("event"), []byte("completed")}, Limits{100, 4096})
	}
	e, _ := s.CreateGroup(groupName, ID{}, Unknown)
	c, _ := e.Join([]byte("worker"), 0)
	return s, e, c
}

func TestMemoryIsPackedAndGivenBack(t *testing.T) {
	const entries = 20_000
	s, e, c := filled(entries)
	if perEntry := s.SizeBytes() / entries; perEntry > 16 {
		t.Errorf("an entry with a 9-byte value takes %d bytes", perEntry)
	}
	e.Deliver(c, entries, false, 0)
	full := s.SizeBytes()
	for i := range uint64(entries) {
		if id := (ID{i + 1, 0}); i%100 != 50 && (!s.Delete(id) || !e.Ack(id)) {
			t.Fatalf("%v was missing", id)
		}
	}
	if s.SizeBytes() > full/8 {
		t.Errorf("a hundredth of the entries keeps %d of %d bytes", s.SizeBytes(), full)
	}
}

func TestAWriteAfterCloneCopiesLittle(t *testing.T) {
	s, e, c := filled(50_000)
	e.Deliver(c, math.MaxInt64, false, 0)
	id := ID{}
	allocations := testing.AllocsPerRun(100, func() {
		s.Clone()
		e, _ := s.Edit(groupName)
		id.MS += 400
		e.Ack(id)
	})
	if allocations > 50 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestTheWorkCycleAllocatesNothing(t *testing.T) {
	s, e, c := filled(1000)
	e.Deliver(c, math.MaxInt64, true, 0)
	id, fields := s.history.LastID, [][]byte{[]byte("event"), []byte("12345")}
	consumer := []byte(strings.Repeat("long name ", 8))
	allocations := testing.AllocsPerRun(1000, func() {
		id.MS++
		s.Append(id, fields, Limits{100, 4096})
		s.DropOldest(s.Excess(Trim{MaxLen: 1000}))
		e, _ := s.Edit(groupName)
		c, _ := e.Join(consumer, 0)
		for entry := range s.Entries(e.Deliver(c, 1, false, 0)) {
			entry.Next()
			e.Ack(entry.ID)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestParseID(t *testing.T) {
	for text, want := range map[string]ID{"5": {5, 9}, "5-0": {5, 0}, "05-+1": {5, 1}, MaxID.String(): MaxID} {
		if got, ok := ParseID([]byte(text), 9); !ok || got != want {
			t.Errorf("ParseID(%q) = %v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "-", "+", "5-", "-5", "5--1", "1-2-3", "18446744073709551616", "1_0", "5 "} {
		if got, ok := ParseID([]byte(text), 0); ok {
			t.Errorf("ParseID(%q) = %v", text, got)
		}
	}
}

func TestAddedUpToIsKnownOnlyAtTheEnds(t *testing.T) {
	s, _, _ := filled(5)
	s.DropOldest(1)
	for ms, want := range []int64{1, 1, 2, Unknown, Unknown, 5, Unknown} {
		if got := s.AddedUpTo(ID{uint64(ms), 0}); got != want {
			t.Errorf("up to %d-0: got %d, want %d", ms, got, want)
		}
	}
}
