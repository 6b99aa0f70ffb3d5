package list

import (
	"cmp"
	"errors"
	"iter"
	"reflect"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/tree"
)

// maxRows is the most rows in a leaf of an index. Tests shrink it.
var maxRows = 32

// An index is a sorted map that clones in constant time.
type index[V any] struct{ tree.Tree[indexKey, []row[V]] }

type indexKey struct {
	dueMS  int64
	serial uint64
}

type row[V any] struct {
	key   indexKey
	value V
}

func (k indexKey) less(other indexKey) bool {
	return k.dueMS < other.dueMS || k.dueMS == other.dueMS && k.serial < other.serial
}

func (k indexKey) compare(other indexKey) int {
	return cmp.Or(cmp.Compare(k.dueMS, other.dueMS), cmp.Compare(k.serial, other.serial))
}

// countAtMost returns how many of the sorted keys are at most k. New keys are
// nearly always the greatest, so it tries that first.
func (k indexKey) countAtMost(keys []indexKey) int {
	low, high := 0, len(keys)-1
	if !k.less(keys[high]) {
		return len(keys)
	}
	for low < high {
		if middle := (low + high) / 2; k.less(keys[middle]) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func searchRows[V any](rows []row[V], key indexKey) (i int, found bool) {
	for high := len(rows); i < high; {
		if middle := (i + high) / 2; rows[middle].key.less(key) {
			i = middle + 1
		} else {
			high = middle
		}
	}
	return i, i < len(rows) && rows[i].key == key
}

func leafOf[V any](rows []row[V]) tree.Item[indexKey, []row[V]] {
	return tree.Item[indexKey, []row[V]]{Key: rows[0].key, Leaf: rows, Count: int64(len(rows)), Bytes: rowBytes(rows)}
}

func rowBytes[V any](rows []row[V]) int64 {
	return int64(cap(rows)) * int64(reflect.TypeFor[row[V]]().Size())
}

func editRows[V any](c *tree.Cursor[indexKey, []row[V]]) *[]row[V] {
	rows, shared := c.Edit()
	if shared {
		*rows = slices.Clone(*rows)
	}
	return rows
}

func (x *index[V]) clone() index[V] { return index[V]{x.Clone()} }

// get returns the value under key, for reading, or nil.
func (x *index[V]) get(key indexKey) *V {
	if _, rows := x.Find(key.countAtMost); rows != nil {
		if i, found := searchRows(*rows, key); found {
			return &(*rows)[i].value
		}
	}
	return nil
}

// firstDueMS returns the time in the least key, or 0 if there is none.
func (x *index[V]) firstDueMS() int64 {
	if x.Leaves() == 0 {
		return 0
	}
	rows, _ := x.At(0)
	return (*rows)[0].key.dueMS
}

// add adds a key that is not present.
func (x *index[V]) add(key indexKey, value V) {
	c := x.Search(key.countAtMost)
	if !c.Valid() {
		x.Append(leafOf([]row[V]{{key, value}}))
		return
	}
	i, _ := searchRows(*c.Leaf(), key)
	if len(*c.Leaf()) < maxRows {
		rows := editRows(&c)
		*rows = slices.Insert(*rows, i, row[V]{key, value})
		if c.Resize(int64(len(*rows)), rowBytes(*rows)); i == 0 {
			c.SetKey(key)
		}
		return
	}
	if i == maxRows && c.Rank()+c.Count() == x.Len() {
		c.InsertAfter(leafOf(append(make([]row[V], 0, maxRows), row[V]{key, value})))
		return
	}
	rows := editRows(&c)
	right := slices.Clone((*rows)[maxRows/2:])
	*rows = slices.Delete(*rows, maxRows/2, maxRows)
	c.Resize(int64(len(*rows)), rowBytes(*rows))
	c.InsertAfter(leafOf(right))
	x.add(key, value)
}

// remove removes a key that is present.
func (x *index[V]) remove(key indexKey) {
	c := x.Search(key.countAtMost)
	if len(*c.Leaf()) == 1 {
		c.Remove()
		return
	}
	rows := editRows(&c)
	i, _ := searchRows(*rows, key)
	*rows = slices.Delete(*rows, i, i+1)
	c.Resize(int64(len(*rows)), rowBytes(*rows))
	if len(*rows) > maxRows/4 {
		return
	}
	if left := c; left.Prev() && len(*left.Leaf())+len(*rows) <= maxRows {
		joinLeaves(&left)
	} else if right := c; right.Next() && len(*right.Leaf())+len(*rows) <= maxRows*3/4 {
		joinLeaves(&c)
	}
}

// joinLeaves moves the next leaf's rows into the cursor's.
func joinLeaves[V any](c *tree.Cursor[indexKey, []row[V]]) {
	rows := editRows(c)
	next := *c
	next.Next()
	*rows = append(*rows, *next.Leaf()...)
	c.Resize(int64(len(*rows)), rowBytes(*rows))
	next.Remove()
}

// all yields the rows in order, for reading.
func (x *index[V]) all() iter.Seq2[indexKey, *V] {
	return func(yield func(indexKey, *V) bool) {
		for c := x.First(); c.Valid(); c.Next() {
			for i, rows := 0, *c.Leaf(); i < len(rows); i++ {
				if !yield(rows[i].key, &rows[i].value) {
					return
				}
			}
		}
	}
}

func (x *index[V]) check() error {
	var last *indexKey
	return x.Check(func(item tree.Item[indexKey, []row[V]]) error {
		rows := item.Leaf
		if len(rows) == 0 || len(rows) > maxRows || item.Count != int64(len(rows)) {
			return errors.New("an index leaf is miscounted")
		}
		if last != nil && !last.less(item.Key) || rows[0].key.less(item.Key) ||
			!slices.IsSortedFunc(rows, func(a, b row[V]) int { return a.key.compare(b.key) }) {
			return errors.New("an index is out of order")
		}
		last = &rows[len(rows)-1].key
		return nil
	})
}
