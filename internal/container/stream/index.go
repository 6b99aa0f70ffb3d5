package stream

import (
	"errors"
	"iter"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// pageItems is the most that a page holds. Tests shrink it.
var pageItems = 64

// An index is an ordered copy-on-write map. Its last page stays when it empties,
// since a pending list that is kept up with empties all the time.
type index[K, V any] struct{ pages tree.Tree[K, page[K, V]] }

// A page's key in the tree is at most its first key, except in the first page.
type page[K, V any] struct {
	keys   []K
	values []V
}

// A forker is a value that points to memory which it changes. It is forked when
// its page stops being shared, and the original is never written again.
type forker[V any] interface{ fork() V }

// A probe looks for one key among sorted ones, and returns its place or where it
// would go. Unlike a generic comparison, it lets a name be found without a copy.
type probe[K any] func(keys []K) (place int, found bool)

func (p probe[K]) atMost(keys []K) int {
	place, found := p(keys)
	if found {
		place++
	}
	return place
}

func byID(id ID) probe[ID] {
	return func(keys []ID) (int, bool) {
		low, high := 0, len(keys)
		for low < high {
			if middle := (low + high) / 2; keys[middle].Less(id) {
				low = middle + 1
			} else {
				high = middle
			}
		}
		return low, low < len(keys) && keys[low] == id
	}
}

func byName[Name string | []byte](name Name) probe[string] {
	return func(keys []string) (int, bool) {
		low, high := 0, len(keys)
		for low < high {
			if middle := (low + high) / 2; keys[middle] < string(name) {
				low = middle + 1
			} else {
				high = middle
			}
		}
		return low, low < len(keys) && keys[low] == string(name)
	}
}

func (x *index[K, V]) clone() index[K, V] { return index[K, V]{x.pages.Clone()} }

func (x *index[K, V]) len() int64 { return x.pages.Len() }

func (x *index[K, V]) sizeBytes() int64 { return x.pages.SizeBytes() }

// get returns a value for reading.
func (x *index[K, V]) get(key probe[K]) (v V, found bool) {
	if _, p := x.pages.Find(key.atMost); p != nil {
		if i, found := key(p.keys); found {
			return p.values[i], true
		}
	}
	return v, false
}

// from yields, for reading, the items that are not below a key.
func (x *index[K, V]) from(key probe[K], yield func(K, V) bool) {
	var pacer pace.Pacer
	for c := x.pages.Search(key.atMost); c.Valid(); c.Next() {
		p := c.Leaf()
		for i, _ := key(p.keys); i < len(p.keys); i++ {
			if !yield(p.keys[i], p.values[i]) {
				return
			}
		}
		pacer.Step(len(p.keys))
	}
}

func (x *index[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { x.from(func([]K) (int, bool) { return 0, false }, yield) }
}

// keyAt returns the key of a rank in [0, len).
func (x *index[K, V]) keyAt(rank int64) K {
	p, i := x.pages.At(rank)
	return p.keys[i]
}

// edit returns a value for writing, or nil.
func (x *index[K, V]) edit(key probe[K]) *V {
	if c := x.pages.Search(key.atMost); c.Valid() {
		if i, found := key(c.Leaf().keys); found {
			return &editPage(&c).values[i]
		}
	}
	return nil
}

// editPage keeps the page's capacity, so that its size stays as counted.
func editPage[K, V any](c *tree.Cursor[K, page[K, V]]) *page[K, V] {
	p, shared := c.Edit()
	if shared {
		*p = p.slice(0, len(p.keys), cap(p.keys))
		for i, v := range p.values {
			f, ok := any(v).(forker[V])
			if !ok {
				break
			}
			p.values[i] = f.fork()
		}
	}
	return p
}

// slice copies some items to a new page.
func (p *page[K, V]) slice(from, to, capacity int) page[K, V] {
	return page[K, V]{
		append(make([]K, 0, capacity), p.keys[from:to]...),
		append(make([]V, 0, capacity), p.values[from:to]...),
	}
}

func (p *page[K, V]) sizeBytes() int64 { return int64(cap(p.keys)) * (sizeOf[K]() + sizeOf[V]()) }

func (p *page[K, V]) item() tree.Item[K, page[K, V]] {
	return tree.Item[K, page[K, V]]{Key: p.keys[0], Leaf: *p, Count: int64(len(p.keys)), Bytes: p.sizeBytes()}
}

func (p *page[K, V]) insert(i int, k K, v V) {
	if n := len(p.keys); n == cap(p.keys) {
		*p = p.slice(0, n, min(max(2*n, 1), pageItems))
	}
	p.keys, p.values = slices.Insert(p.keys, i, k), slices.Insert(p.values, i, v)
}

// insert adds an item, whose key k must be new and be what the probe looks for.
func (x *index[K, V]) insert(key probe[K], k K, v V) {
	var next page[K, V]
	c := x.pages.Search(key.atMost)
	if !c.Valid() {
		next.insert(0, k, v)
		x.pages.Append(next.item())
		return
	}
	p := editPage(&c)
	i, _ := key(p.keys)
	switch half := pageItems / 2; {
	case len(p.keys) < pageItems:
		p.insert(i, k, v)
	case i == pageItems && c.Index() == x.pages.Leaves()-1: // rising keys leave full pages behind
		next = p.slice(0, 0, pageItems)
		next.insert(0, k, v)
	default:
		next = p.slice(half, pageItems, pageItems)
		p.keys, p.values = slices.Delete(p.keys, half, pageItems), slices.Delete(p.values, half, pageItems)
		if i <= half {
			p.insert(i, k, v)
		} else {
			next.insert(i-half, k, v)
		}
	}
	c.Resize(int64(len(p.keys)), p.sizeBytes())
	if i == 0 {
		c.SetKey(k)
	}
	if len(next.keys) > 0 {
		c.InsertAfter(next.item())
	}
}

// remove takes out an item and returns its value.
func (x *index[K, V]) remove(key probe[K]) (v V, found bool) {
	c := x.pages.Search(key.atMost)
	if !c.Valid() {
		return v, false
	}
	i, found := key(c.Leaf().keys)
	if !found {
		return v, false
	}
	p := editPage(&c)
	v = p.values[i]
	p.keys, p.values = slices.Delete(p.keys, i, i+1), slices.Delete(p.values, i, i+1)
	n, alone := len(p.keys), x.pages.Leaves() == 1
	if n == 0 && !alone {
		c.Remove()
		return v, true
	}
	if n < cap(p.keys)/4 && (!alone || cap(p.keys) > pageItems/4) {
		*p = p.slice(0, n, n+1)
	}
	c.Resize(int64(n), p.sizeBytes())
	return v, true
}

// check verifies the order of the keys, given a probe for any of them.
func (x *index[K, V]) check(probeFor func(K) probe[K]) error {
	var previous []K
	return x.pages.Check(func(item tree.Item[K, page[K, V]]) error {
		p := item.Leaf
		if int64(len(p.keys)) != item.Count || len(p.values) != len(p.keys) || p.sizeBytes() != item.Bytes ||
			len(p.keys) == 0 && x.pages.Leaves() > 1 {
			return errors.New("a page is empty or miscounted")
		}
		for i, k := range p.keys {
			place, _ := probeFor(k)(previous)
			if _, found := x.get(probeFor(k)); !found || place < len(previous) {
				return errors.New("keys are out of order")
			}
			previous = p.keys[i : i+1]
		}
		return nil
	})
}
