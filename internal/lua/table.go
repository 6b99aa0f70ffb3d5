package lua

import (
	"hash/maphash"
	"iter"
	"math/bits"
)

// A Table is a Lua table. Its methods are raw: they ignore metamethods. Those
// that write are on State, which pays for the memory.
//
// The keys 1 to len(array) are in array, where they may be nil. All others are
// in entries, oldest first; len(array)+1 is never among them. A deleted entry
// keeps its key and place until entries is full, so a traversal may delete.
type Table struct {
	array   []Value
	entries []entry
	// index is an open-addressed table of positions in entries, plus one. It is
	// nil while entries is small enough to scan.
	index []int32
	meta  *Table
	mark  uint32
	// ReadOnly makes every write raise an error.
	ReadOnly bool
}

type entry struct{ key, value Value }

const maxScannedEntries = 8

var hashSeed = maphash.MakeSeed()

// Value returns t as a Value.
func (t *Table) Value() Value { return Value{tagTable, objectReference(t)} }

// Metatable returns t's metatable, or nil.
func (t *Table) Metatable() *Table { return t.meta }

func hash(key Value) uint64 {
	switch {
	case key.IsString():
		return maphash.String(hashSeed, key.text())
	case key.ref == nil:
		return maphash.Comparable(hashSeed, key.bits)
	}
	return maphash.Comparable(hashSeed, key.ref)
}

// find returns the position of key in entries, or -1.
func (t *Table) find(key Value) int {
	if t.index == nil {
		for i := range t.entries {
			if k := t.entries[i].key; k.bits == key.bits && identical(k, key) {
				return i
			}
		}
		return -1
	}
	mask := uint64(len(t.index) - 1)
	for slot := hash(key) & mask; ; slot = (slot + 1) & mask {
		if i := int(t.index[slot]) - 1; i < 0 || identical(t.entries[i].key, key) {
			return i
		}
	}
}

func (t *Table) addToIndex(position int) {
	mask := uint64(len(t.index) - 1)
	slot := hash(t.entries[position].key) & mask
	for t.index[slot] != 0 {
		slot = (slot + 1) & mask
	}
	t.index[slot] = int32(position + 1)
}

// indexSize keeps the index of so many entries at most half full.
func indexSize(capacity int) int {
	if capacity <= maxScannedEntries {
		return 0
	}
	return 2 << bits.Len(uint(capacity-1))
}

// integer returns the whole number that v is, if it is one.
func (v Value) integer() (int, bool) {
	f := v.Float()
	i := int(f)
	return i, float64(i) == f && i < 1<<53 // a processor may saturate the conversion
}

func (t *Table) lookup(key Value) Value {
	if i := t.find(key); i >= 0 {
		return t.entries[i].value
	}
	return Value{}
}

// Get returns t[key].
func (t *Table) Get(key Value) Value {
	if i, ok := key.integer(); ok {
		return t.At(i)
	}
	return t.lookup(key)
}

// At returns t[i].
func (t *Table) At(i int) Value {
	if uint(i-1) < uint(len(t.array)) {
		return t.array[i-1]
	}
	return t.lookup(Int(i))
}

// Field returns t[name].
func (t *Table) Field(name string) Value { return t.lookup(String(name)) }

// Slot returns where an existing field is kept, so that the host can change it
// even in a read-only table. It is valid until t gains a key.
func (t *Table) Slot(name string) *Value { return &t.entries[t.find(String(name))].value }

// HasFields reports whether t may have keys besides 1, 2, 3 and so on.
func (t *Table) HasFields() bool { return len(t.entries) > 0 }

// Len is Lua's # operator: an index that is set and is followed by nil.
func (t *Table) Len() int {
	set, unset := 0, len(t.array)
	if unset == 0 || !t.array[unset-1].IsNil() {
		return unset
	}
	for unset-set > 1 {
		if middle := (set + unset) / 2; t.array[middle-1].IsNil() {
			unset = middle
		} else {
			set = middle
		}
	}
	return set
}

// advance returns the first pair at or after a cursor, and the cursor after it.
// The key is nil at the end. A cursor starts at 0 and counts up through array,
// then down from -1 through entries, so it survives a shrinking array.
func (t *Table) advance(cursor int) (key, value Value, next int) {
	if cursor >= 0 {
		for ; cursor < len(t.array); cursor++ {
			if v := t.array[cursor]; !v.IsNil() {
				return Int(cursor + 1), v, cursor + 1
			}
		}
		cursor = ^0
	}
	for i := ^cursor; i < len(t.entries); i++ {
		if e := &t.entries[i]; !e.value.IsNil() {
			return e.key, e.value, ^(i + 1)
		}
	}
	return Value{}, Value{}, cursor
}

// All yields every key with its value.
func (t *Table) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		key, value, cursor := t.advance(0)
		for !key.IsNil() && yield(key, value) {
			key, value, cursor = t.advance(cursor)
		}
	}
}

// cursorAfter returns the cursor that follows key, if key has a place in t.
func (t *Table) cursorAfter(key Value) (int, bool) {
	if key.IsNil() {
		return 0, true
	}
	i, whole := key.integer()
	if whole {
		if uint(i-1) < uint(len(t.array)) {
			return i, true
		}
		key = Int(i)
	}
	if position := t.find(key); position >= 0 {
		return ^(position + 1), true
	}
	return i, whole && uint(i-1) < uint(cap(t.array)) // deleted from the array's end
}
