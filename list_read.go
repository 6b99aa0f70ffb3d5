package sheaf

import (
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// read shows use the list, or an empty one if the key is missing.
func (l List) read(use func(v *value.Value)) error {
	return l.run(reading(l.key), func(tx *keyspace.Tx) error {
		k, err := tx.Read(l.key, value.List)
		if k != nil {
			use(&k.Value)
		} else if err == nil {
			use(new(value.Value))
		}
		return err
	})
}

// view returns a private copy of the list, which takes constant time.
func (l List) view() (list.List, error) {
	view := new(value.Value)
	return list.Of(view), l.read(func(v *value.Value) { *view = v.Clone() })
}

// copyElements copies n elements, moving away from an end after skipping some.
func copyElements(v *value.Value, from list.End, skip, n int64) [][]byte {
	elements := make([][]byte, 0, n)
	list.Of(v).Scan(from, skip, n, func(prefix, rest []byte) bool {
		elements = append(elements, slices.Concat(prefix, rest))
		return true
	})
	return elements
}

// Len returns the number of ready elements. Like LLEN.
func (l List) Len() (length int64, err error) {
	err = l.read(func(v *value.Value) { length = list.Of(v).Len() })
	return length, err
}

// Index returns the element at index, or fails with ErrNotFound. Like LINDEX.
func (l List) Index(index int64) ([]byte, error) {
	var found [][]byte
	err := l.read(func(v *value.Value) {
		if i, ok := ops.ListIndex(list.Of(v).Len(), index); ok {
			found = copyElements(v, list.Left, i, 1)
		}
	})
	return soleElement(found, err)
}

func soleElement(elements [][]byte, err error) ([]byte, error) {
	switch {
	case err != nil:
		return nil, err
	case len(elements) == 0:
		return nil, ErrNotFound
	}
	return elements[0], nil
}

// copiedAtOnce is the most elements that Range copies with the key locked.
const copiedAtOnce = 128

// Range returns the elements from start to stop, both included, as they are now. A
// long range comes from a snapshot, taken in constant time, so a loop over it holds
// no lock, and may be slow or change the list. Like LRANGE.
func (l List) Range(start, stop int64) (iter.Seq[[]byte], error) {
	elements := slices.Values[[][]byte](nil)
	err := l.read(func(v *value.Value) {
		first, n := ops.ListSpan(list.Of(v).Len(), start, stop)
		if n <= copiedAtOnce {
			elements = slices.Values(copyElements(v, list.Left, first, n))
			return
		}
		view := list.Of(new(v.Clone()))
		elements = func(yield func([]byte) bool) {
			view.Scan(list.Left, first, n, func(prefix, rest []byte) bool { return yield(slices.Concat(prefix, rest)) })
		}
	})
	return elements, err
}

// All is Range over the whole list.
func (l List) All() (iter.Seq[[]byte], error) { return l.Range(0, -1) }

// FindOptions narrow a search. The zero FindOptions find every match, from the front.
type FindOptions struct {
	// From is the end at which the search starts.
	From End
	// Skip is how many matches to pass over.
	Skip int64
	// Count is the most matches to return, and MaxLen the most elements to look at.
	// 0 is no limit.
	Count, MaxLen int64
}

// Find returns the indexes of the elements that equal element. Like LPOS.
func (l List) Find(element []byte, options FindOptions) (indexes []int64, err error) {
	if min(options.Skip, options.Count, options.MaxLen) < 0 {
		return nil, errors.New("sheaf: Skip, Count and MaxLen must not be negative")
	}
	rank := min(options.Skip, math.MaxInt64-1) + 1
	if options.From == Back {
		rank = -rank
	}
	view, err := l.view()
	return ops.ListPositions(view, element, rank, options.Count, options.MaxLen), err
}
