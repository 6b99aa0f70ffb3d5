package sheaf

import (
	"context"
	"errors"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// Lists is a handle on several lists, for taking from the first that has a ready
// element. Naming them in order of urgency makes a queue with priorities.
type Lists struct {
	scope
	keys [][]byte
}

// Lists returns a handle on the lists under the keys.
func (db *DB) Lists(keys ...string) Lists { return Lists{scope{db: db}, byteKeys(keys)} }

// Lists is DB.Lists for calls that are part of the transaction.
func (tx *Tx) Lists(keys ...string) Lists { return Lists{scope{tx.db, tx}, byteKeys(keys)} }

func (l List) alone() Lists { return Lists{l.scope, [][]byte{l.key}} }

// A taking is an attempt to take elements, which may wait for them.
type taking struct {
	// ctx is nil if it is not to wait.
	ctx context.Context
	// other, unless nil, is one more key that try uses.
	other []byte
	grows bool
	wants func(tx *keyspace.Tx, key []byte) bool // as in keyspace.Waiter
	try   func(tx *keyspace.Tx, key []byte) (done bool, err error)
}

// take tries each list in turn, and fails with ErrNotFound if none will do.
func (ls Lists) take(t taking) error {
	if len(ls.keys) == 0 {
		return errors.New("sheaf: no lists were named")
	}
	c := writing(ls.keys...)
	if t.grows {
		c.access |= gate.Grows
	}
	if t.other != nil {
		c.keys = append(slices.Clip(c.keys), t.other)
	}
	if t.ctx != nil {
		return ls.block(t.ctx, c, len(ls.keys), value.List, t.wants, t.try)
	}
	return ls.run(c, func(tx *keyspace.Tx) error {
		for _, key := range ls.keys {
			if done, err := t.try(tx, key); done || err != nil {
				return err
			}
		}
		return ErrNotFound
	})
}

// Pop removes up to count elements at an end of the first list that has any, and
// returns its key and them, or fails with ErrNotFound. Like LMPOP.
func (ls Lists) Pop(end End, count int64) (key string, elements [][]byte, err error) {
	return ls.pop(taking{}, end, count)
}

// PopWait is Pop, but waits for an element until ctx ends. Callers and clients that
// wait on a key are served in the order in which they came. Like BLMPOP.
func (ls Lists) PopWait(ctx context.Context, end End, count int64) (key string, elements [][]byte, err error) {
	return ls.pop(taking{ctx: ctx}, end, count)
}

func (ls Lists) pop(t taking, end End, count int64) (from string, elements [][]byte, err error) {
	if err := mustBePositive("count", count); err != nil {
		return "", nil, err
	}
	t.try = func(tx *keyspace.Tx, key []byte) (bool, error) {
		return ops.ListPopMany(tx, key, end.internal(), count, func(v *value.Value, n int64) {
			from, elements = string(key), copyElements(v, end.internal(), 0, n)
		})
	}
	err = ls.take(t)
	return from, elements, err
}

// PopFront removes and returns the first element, or fails with ErrNotFound. Like LPOP.
func (l List) PopFront() ([]byte, error) { return l.popOne(Front) }

// PopBack removes and returns the last element, or fails with ErrNotFound. Like RPOP.
func (l List) PopBack() ([]byte, error) { return l.popOne(Back) }

func (l List) popOne(end End) (element []byte, err error) {
	err = l.run(writing(l.key), func(tx *keyspace.Tx) error {
		prefix, rest, found, err := ops.ListPop(tx, l.key, end.internal())
		if err == nil && !found {
			return ErrNotFound
		}
		element = slices.Concat(prefix, rest)
		return err
	})
	return element, err
}

// PopMany removes and returns up to count elements at an end, outermost first, or
// fails with ErrNotFound. Like LPOP and RPOP with a count.
func (l List) PopMany(end End, count int64) ([][]byte, error) {
	_, elements, err := l.alone().Pop(end, count)
	return elements, err
}

// PopWait removes and returns the element at an end, waiting for one until ctx
// ends. Like BLPOP and BRPOP.
func (l List) PopWait(ctx context.Context, end End) ([]byte, error) {
	_, elements, err := l.alone().PopWait(ctx, end, 1)
	return soleElement(elements, err)
}

// MoveOptions say which elements a move takes, and where it puts them.
type MoveOptions struct {
	// From is an end of the source, and To an end of the destination.
	From, To End
	// Count is the most elements to move; 0 means 1.
	Count int64
	// Exactly moves Count elements or none.
	Exactly bool
	// KeepOrder moves the elements as one block. Otherwise they go one by one, which
	// reverses them if From and To are the same.
	KeepOrder bool
}

// Move moves elements to the list under destination, which may be this one, and
// returns them in their new order, or fails with ErrNotFound. Like LMOVE and LMOVEM.
func (l List) Move(destination string, options MoveOptions) ([][]byte, error) {
	return l.move(taking{}, destination, options)
}

// MoveWait is Move, but waits for enough elements until ctx ends. Like BLMOVE and
// BLMOVEM.
func (l List) MoveWait(ctx context.Context, destination string, options MoveOptions) ([][]byte, error) {
	return l.move(taking{ctx: ctx}, destination, options)
}

func (l List) move(t taking, destination string, o MoveOptions) (moved [][]byte, err error) {
	if err := mustNotBeNegative("Count", o.Count); err != nil {
		return nil, err
	}
	m := ops.ListMovement{
		Source: l.key, Destination: []byte(destination), From: o.From.internal(), To: o.To.internal(),
		Count: max(o.Count, 1), Exactly: o.Exactly, KeepOrder: o.KeepOrder,
	}
	waiting := false
	t.other, t.grows, t.wants = m.Destination, true, m.Wants()
	t.try = func(tx *keyspace.Tx, source []byte) (bool, error) {
		if waiting && tx.StoredKind(source) != value.List { // it waits on, as for a missing key
			return false, nil
		}
		waiting = true
		return ops.ListMove(tx, m, func(v *value.Value, first, n int64) { moved = copyElements(v, Front.internal(), first, n) })
	}
	err = l.alone().take(t)
	return moved, err
}
