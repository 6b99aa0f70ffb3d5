package ops

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A Sort is what SORT is asked to do.
type Sort struct {
	// Unsorted keeps the source's own order.
	Unsorted, Descending, Alpha bool
	// Offset and Count are LIMIT's. A negative Count is no limit.
	Offset, Count int64
	// By, unless nil, is the pattern of the keys that hold the weights.
	By   []byte
	Gets [][]byte
}

// Window returns the part of length sorted elements that is wanted.
func (s *Sort) Window(length int64) (from, to int64) {
	from = min(max(s.Offset, 0), length)
	if s.Count < 0 {
		return from, length
	}
	return from, from + min(s.Count, length-from)
}

// Run sorts a list, a set or a sorted set. In the result, nil is something that a
// GET did not find, and what a GET did find is borrowed. tx must hold every lock
// if a pattern has a star, and is otherwise not used.
func (s *Sort) Run(tx *keyspace.Tx, kind value.Kind, source *value.Value) ([][]byte, error) {
	length := SortLen(kind, source)
	from, to := s.Window(length)
	var elements [][]byte
	switch {
	case !s.Unsorted:
		var err error
		if elements, err = s.order(tx, copyElements(kind, source, 0, length), int(to)); err != nil {
			return nil, err
		}
		elements = elements[from:]
	case s.Descending && kind != value.Set:
		elements = copyElements(kind, source, length-to, length-from)
		slices.Reverse(elements)
	default:
		elements = copyElements(kind, source, from, to)
	}
	if len(s.Gets) == 0 {
		return elements, nil
	}
	found, finder := make([][]byte, 0, len(elements)*len(s.Gets)), patternFinder{tx: tx}
	for _, element := range elements {
		for _, pattern := range s.Gets {
			found = append(found, finder.find(pattern, element))
		}
	}
	return found, nil
}

// SortLen returns how many elements SORT sees in a value: of a list, only those
// that are ready.
func SortLen(kind value.Kind, source *value.Value) int64 {
	if kind == value.List {
		return list.Of(source).Len()
	}
	return types[kind].Len(source)
}

// copyElements returns the elements from <= index < to, none of them nil.
func copyElements(kind value.Kind, source *value.Value, from, to int64) [][]byte {
	if from == to {
		return nil
	}
	elements, block := make([][]byte, 0, to-from), []byte{}
	keep := func(element []byte) bool {
		if len(element) > cap(block)-len(block) {
			block = make([]byte, 0, max(len(element), min(2*cap(block)+256, 64<<10)))
		}
		block = append(block, element...)
		elements = append(elements, block[len(block)-len(element):])
		return int64(len(elements)) < to-from
	}
	switch kind {
	case value.List:
		list.Of(source).Scan(list.Left, from, to-from, list.Whole(keep))
	case value.ZSet:
		zset.Of(source).Walk(from, to, false, func(member []byte, _ float64) bool { return keep(member) })
	default:
		skip := from
		set.Of(source).All(func(member []byte) bool { skip--; return skip >= 0 || keep(member) })
	}
	return elements
}

// A sortKey is what an element is ordered by: first number, then text.
type sortKey struct {
	number float64
	text   []byte
	index  int
}

// order returns the first count of elements in sorted order.
func (s *Sort) order(tx *keyspace.Tx, elements [][]byte, count int) ([][]byte, error) {
	keys, finder := make([]sortKey, len(elements)), patternFinder{tx: tx}
	var pacer pace.Pacer
	for i, element := range elements {
		pacer.Step(1)
		weight := element
		if s.By != nil {
			weight = finder.find(s.By, element)
		}
		if s.Alpha {
			if keys[i] = (sortKey{text: weight, index: i}); weight == nil {
				keys[i].number = -1
			}
			continue
		}
		number, ok := resp.ParseFloat(weight)
		if !ok && weight != nil {
			return nil, resp.Error("ERR One or more scores can't be converted into double")
		}
		keys[i] = sortKey{number, element, i}
	}
	keys = least(keys, count, func(a, b sortKey) int {
		pacer.Step(1)
		order := cmp.Compare(a.number, b.number)
		if order == 0 {
			order = bytes.Compare(a.text, b.text)
		}
		if s.Descending {
			order = -order
		}
		return cmp.Or(order, a.index-b.index)
	})
	sorted := make([][]byte, len(keys))
	for i, key := range keys {
		sorted[i] = elements[key.index]
	}
	return sorted, nil
}

// least returns the first count of keys in order, in O(N log count). It overwrites keys.
func least(keys []sortKey, count int, compare func(a, b sortKey) int) []sortKey {
	if count == 0 {
		return nil
	}
	kept := keys[:min(2*count, len(keys))]
	slices.SortFunc(kept, compare)
	if len(kept) == len(keys) {
		return kept[:count]
	}
	kept = kept[:count]
	for _, key := range keys[2*count:] {
		if compare(key, kept[count-1]) > 0 {
			continue
		}
		if kept = append(kept, key); len(kept) == 2*count {
			slices.SortFunc(kept, compare)
			kept = kept[:count]
		}
	}
	slices.SortFunc(kept, compare)
	return kept[:count]
}

// A patternFinder looks up what SORT's patterns name.
type patternFinder struct {
	tx    *keyspace.Tx
	name  []byte
	pacer pace.Pacer
}

// find returns the element itself for "#". Otherwise it puts the element in place
// of the first star, and returns that string key or, after "->", that field of a
// hash. It returns nil if there is no such thing.
func (f *patternFinder) find(pattern, element []byte) []byte {
	f.pacer.Step(1)
	if string(pattern) == "#" {
		return element
	}
	before, after, hasStar := bytes.Cut(pattern, []byte("*"))
	if !hasStar {
		return nil
	}
	kind := value.String
	keyEnd, field, _ := bytes.Cut(after, []byte("->"))
	if len(field) > 0 {
		kind, after = value.Hash, keyEnd
	}
	f.name = append(append(append(f.name[:0], before...), element...), after...)
	k, _ := f.tx.Read(f.name, value.None)
	defer f.tx.Release(k)
	if k == nil || k.Kind() != kind {
		return nil
	}
	text, found := []byte(nil), true
	if kind == value.Hash {
		text, found = hash.Of(&k.Value).Get(field, new(hash.Digits))
	} else {
		text = str.Of(&k.Value).Bytes()
	}
	if found && text == nil {
		return []byte{}
	}
	return text
}

// ListOf returns a new list of the result of a Sort.
func ListOf(elements [][]byte, limits list.Limits) (v value.Value) {
	var pacer pace.Pacer
	for batch := range slices.Chunk(elements, 256) {
		list.Of(&v).Push(list.Right, batch, limits)
		pacer.Step(len(batch))
	}
	return v
}
