package stream

import (
	"errors"
	"fmt"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/container/value"
)

// Check verifies the invariants of the stream in v, and of its producers.
func Check(v *value.Value) error { return errors.Join(Of(v).Check(), ProducersOf(v).check()) }

// Check verifies the stream's invariants.
func (s *Stream) Check() error {
	var last ID
	err := s.nodes.Check(func(item tree.Item[ID, node]) (err error) {
		var count int64
		count, last, err = item.Leaf.check(item.Key, last)
		if err == nil && (count != item.Count || int64(cap(item.Leaf.data)) != item.Bytes) {
			return errors.New("a stream node is miscounted")
		}
		return err
	})
	if s.history.LastID.Less(last) {
		err = errors.Join(err, ErrLastIDTooLow)
	}
	groupBytes := int64(0)
	for name, g := range s.Groups() {
		if err := g.check(); err != nil {
			return fmt.Errorf("group %q: %w", name, err)
		}
		groupBytes += g.sizeBytes()
	}
	if groupBytes != s.groupBytes {
		err = errors.Join(err, errors.New("the size of the groups is miscounted"))
	}
	return errors.Join(err, s.groups.check(byName[string]))
}

func (g *Group) check() error {
	owned := g.ReleasedCount()
	for name, c := range g.Consumers() {
		if err := c.owned.check(byID); err != nil {
			return err
		}
		for id := range c.owned.all() {
			if d, found := g.pending.get(byID(id)); !found || d.Released() || d.Consumer != name {
				return fmt.Errorf("%q owns %v, which is not pending for it", name, id)
			}
		}
		owned += c.PendingCount()
	}
	if owned != g.PendingCount() {
		return errors.New("pending entries are miscounted")
	}
	return errors.Join(g.pending.check(byID), g.consumers.check(byName[string]), g.checkIdleOrder())
}

// check verifies a node of untrusted bytes that follows the entry previous, and
// returns its number of entries and the ID of the last.
func (n *node) check(base, previous ID) (count int64, last ID, err error) {
	header := codec.NewReader(n.data[:n.front])
	names := codec.NewReader(header.Bytes())
	pairs := names.Uint()
	if !holdsStrings(names, pairs) || !previous.Less(base) {
		return 0, last, errors.New("a stream node has a bad header")
	}
	last, _ = base.Prev()
	for r := codec.NewReader(n.data[n.front:]); r.More(); count++ {
		id := ReadID(r)
		if id.MS == 0 {
			id.Seq += base.Seq
		}
		id.MS += base.MS
		size, strings := r.Uint(), pairs
		body := codec.NewReader(r.Take(size >> 1))
		if size&1 == 1 {
			strings = 2 * min(body.Uint(), size)
		}
		if r.Err() != nil || !holdsStrings(body, strings) || !last.Less(id) {
			return 0, last, errors.New("a stream entry is malformed or out of order")
		}
		last = id
	}
	if count == 0 || count > n.added {
		return 0, last, errors.New("a stream node has a bad number of entries")
	}
	return count, last, nil
}

// holdsStrings reports whether what is left in r is count strings, at least one.
func holdsStrings(r *codec.Reader, count uint64) bool {
	const maxNumber = 1e18 - 1 // maxDigits nines
	for i := uint64(0); i < count && r.Err() == nil; i++ {
		if head := r.Uint(); head&1 == 0 {
			r.Take(head >> 1)
		} else if head>>1 > maxNumber {
			return false
		}
	}
	return count > 0 && r.Err() == nil && !r.More()
}
