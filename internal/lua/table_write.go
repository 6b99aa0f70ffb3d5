package lua

import "slices"

// NewTable makes a table with room for so many array items and other fields.
func (s *State) NewTable(items, fields int) *Table {
	s.Charge(tableBytes)
	t := s.tables.take()
	if items > cap(t.array) {
		s.resizeArray(t, items)
	}
	if fields > cap(t.entries) {
		s.resizeEntries(t, fields)
	}
	return t
}

func (s *State) checkWritable(t *Table) {
	if t.ReadOnly {
		s.raiseHere("Attempt to modify a readonly table")
	}
}

// SetMetatable sets t's metatable, or removes it if meta is nil.
func (s *State) SetMetatable(t, meta *Table) {
	s.checkWritable(t)
	t.meta = meta
}

// SetField sets t[name], ignoring metamethods.
func (s *State) SetField(t *Table, name string, value Value) {
	s.checkWritable(t)
	s.setEntry(t, String(name), value)
}

// RawSet sets t[key], ignoring metamethods.
func (s *State) RawSet(t *Table, key, value Value) {
	if i, ok := key.integer(); ok {
		s.SetAt(t, i, value)
		return
	}
	s.checkWritable(t)
	s.checkKey(key)
	s.setEntry(t, key, value)
}

func (s *State) checkKey(key Value) {
	switch {
	case key.IsNil():
		s.raiseHere("table index is nil")
	case !RawEqual(key, key):
		s.raiseHere("table index is NaN")
	}
}

// SetAt sets t[i], ignoring metamethods.
func (s *State) SetAt(t *Table, i int, value Value) {
	s.checkWritable(t)
	switch n := len(t.array); {
	case uint(i-1) < uint(n):
		t.array[i-1] = value
		if i == n && value.IsNil() {
			t.array = t.array[:n-1]
		}
	case i != n+1:
		s.setEntry(t, Int(i), value)
	case value.IsNil():
	case n == cap(t.array) && s.evictSparseItems(t):
		s.setEntry(t, Int(i), value)
	default:
		s.appendItem(t, value)
		s.absorbEntries(t)
	}
}

func (s *State) appendItem(t *Table, value Value) {
	if n := len(t.array); n == cap(t.array) {
		s.resizeArray(t, max(4, 2*n))
	}
	t.array = append(t.array, value)
}

// takeSuccessor removes the key that follows the array from entries, leaving no
// trace that a traversal could resume from, and returns its value.
func (t *Table) takeSuccessor() (value Value) {
	if i := t.find(Int(len(t.array) + 1)); i >= 0 {
		value, t.entries[i] = t.entries[i].value, entry{}
	}
	return value
}

// absorbEntries moves keys that now continue the array into it.
func (s *State) absorbEntries(t *Table) {
	for len(t.entries) > 0 {
		value := t.takeSuccessor()
		if value.IsNil() {
			return
		}
		s.appendItem(t, value)
	}
}

// setItems stores a constructor's values, nils included, after the first skip.
func (s *State) setItems(t *Table, skip int, values []Value) {
	end := skip + len(values)
	if end > cap(t.array) {
		s.resizeArray(t, end)
	}
	for len(t.array) < end {
		t.array = append(t.array, t.takeSuccessor())
	}
	copy(t.array[skip:], values)
	s.absorbEntries(t)
}

// evictSparseItems moves the items of a mostly empty array to entries, so that a
// table used as a queue takes room for what it holds and not for all it has held.
func (s *State) evictSparseItems(t *Table) bool {
	const smallest = 64
	items := t.array
	if len(items) < smallest {
		return false
	}
	used := 0
	for _, v := range items {
		if !v.IsNil() {
			used++
		}
	}
	if used > len(items)/4 {
		return false
	}
	s.resizeEntries(t, len(t.entries)+used+1)
	gap := slices.IndexFunc(items, Value.IsNil)
	t.array = slices.Clone(items[:gap])
	for i := gap; i < len(items); i++ {
		s.setEntry(t, Int(i+1), items[i])
	}
	return true
}

func (s *State) resizeArray(t *Table, capacity int) {
	s.Charge((capacity - cap(t.array)) * valueBytes)
	t.array = append(make([]Value, 0, capacity), t.array...)
}

// setEntry returns the position that it wrote to, if any.
func (s *State) setEntry(t *Table, key, value Value) int {
	if i := t.find(key); i >= 0 {
		t.entries[i].value = value
		return i
	}
	if value.IsNil() {
		return 0
	}
	if len(t.entries) == cap(t.entries) {
		live := 0
		for i := range t.entries {
			if !t.entries[i].value.IsNil() {
				live++
			}
		}
		s.resizeEntries(t, max(4, 2*live))
	}
	t.entries = append(t.entries, entry{key, value})
	if t.index != nil {
		t.addToIndex(len(t.entries) - 1)
	}
	return len(t.entries) - 1
}

// resizeEntries also drops the entries that were deleted.
func (s *State) resizeEntries(t *Table, capacity int) {
	s.Charge(max(0, entriesBytes(capacity)-entriesBytes(cap(t.entries))))
	old := t.entries
	t.entries, t.index = make([]entry, 0, capacity), nil
	for _, e := range old {
		if !e.value.IsNil() {
			t.entries = append(t.entries, e)
		}
	}
	if size := indexSize(capacity); size > 0 {
		t.index = make([]int32, size)
		for i := range t.entries {
			t.addToIndex(i)
		}
	}
}

// A tablePool hands out the same few tables after every Reset, which spares a
// short script all its table allocations.
type tablePool struct {
	enabled bool
	used    int
	tables  []*Table
}

const (
	maxPooledTables = 32
	maxPooledItems  = 32
)

func (p *tablePool) take() *Table {
	if !p.enabled || p.used == maxPooledTables {
		return new(Table)
	}
	if p.used == len(p.tables) {
		p.tables = append(p.tables, new(Table))
	}
	p.used++
	return p.tables[p.used-1]
}

func (p *tablePool) reclaim() {
	for _, t := range p.tables[:p.used] {
		if cap(t.array) > maxPooledItems || t.index != nil {
			*t = Table{}
			continue
		}
		clear(t.array)
		clear(t.entries)
		t.array, t.entries, t.meta, t.ReadOnly = t.array[:0], t.entries[:0], nil, false
	}
	p.used = 0
}
