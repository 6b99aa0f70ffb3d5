package sheaf

import (
	"errors"
	"fmt"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// A List is a handle on a key that holds a list, or nothing yet. A missing key
// acts as an empty list, and a list that becomes empty is deleted. Calls fail with
// ErrWrongType if the key holds something else.
//
// Index 0 is the front, and a negative index counts from the back, where -1 is.
// Indexes, lengths and pops concern ready elements: not those that are leased or
// scheduled. Reaching an index takes O(log N), and either end constant time.
type List struct{ handle }

// List returns a handle on the list under key.
func (db *DB) List(key string) List { return List{handle{scope{db: db}, []byte(key)}} }

// List returns a handle on the list under key, whose calls are part of the transaction.
func (tx *Tx) List(key string) List { return List{handle{scope{tx.db, tx}, []byte(key)}} }

// An End is one of a list's two ends.
type End bool

// Redis's commands call the front LEFT and the back RIGHT.
const (
	Front End = false
	Back  End = true
)

func (e End) internal() list.End {
	if e == Front {
		return list.Left
	}
	return list.Right
}

func (l List) adding(elements ...[]byte) call { return growing(l.key).carrying(elements...) }

// count runs an operation that answers with a number.
func (l List) count(c call, op func(tx *keyspace.Tx) (int64, error)) (n int64, err error) {
	err = l.run(c, func(tx *keyspace.Tx) (err error) {
		n, err = op(tx)
		return err
	})
	return n, err
}

// PushFront adds elements at the front, one after another, so that the last given
// ends up first. It returns the new length. Like LPUSH.
func (l List) PushFront(elements ...[]byte) (length int64, err error) { return l.push(Front, elements) }

// PushBack adds elements at the back, and returns the new length. Like RPUSH.
func (l List) PushBack(elements ...[]byte) (length int64, err error) { return l.push(Back, elements) }

func (l List) push(end End, elements [][]byte) (int64, error) {
	return l.count(l.adding(elements...), func(tx *keyspace.Tx) (int64, error) {
		return ops.ListPush(tx, l.key, end.internal(), elements)
	})
}

// PushIfExists pushes only if the key exists, and otherwise returns 0. Like LPUSHX
// and RPUSHX.
func (l List) PushIfExists(end End, elements ...[]byte) (length int64, err error) {
	return l.count(l.adding(elements...), func(tx *keyspace.Tx) (int64, error) {
		return ops.ListPushExisting(tx, l.key, end.internal(), elements)
	})
}

// PushEvicting pushes, and then drops elements from the other end down to maxLen.
// Like LPUSHBOUND and RPUSHBOUND with EVICT.
func (l List) PushEvicting(end End, maxLen int64, elements ...[]byte) (length int64, err error) {
	return l.pushBound(end, maxLen, true, elements)
}

// PushIfRoom pushes all the elements or, if the list would then hold more than
// maxLen, leased and scheduled ones included, fails with ErrFull. Like LPUSHBOUND
// and RPUSHBOUND with REJECT.
func (l List) PushIfRoom(end End, maxLen int64, elements ...[]byte) (length int64, err error) {
	if length, err = l.pushBound(end, maxLen, false, elements); length < 0 {
		return 0, fmt.Errorf("%w: it is short of room for %d", ErrFull, -length)
	}
	return length, err
}

func (l List) pushBound(end End, maxLen int64, evict bool, elements [][]byte) (int64, error) {
	if err := mustBePositive("maxLen", maxLen); err != nil {
		return 0, err
	}
	return l.count(l.adding(elements...), func(tx *keyspace.Tx) (int64, error) {
		return ops.ListPushBound(tx, l.key, end.internal(), maxLen, evict, elements)
	})
}

// Replace puts element in place of the one at index, or fails with ErrNotFound.
// Like LSET.
func (l List) Replace(index int64, element []byte) error {
	err := l.run(l.adding(element), func(tx *keyspace.Tx) error { return ops.ListSet(tx, l.key, index, element) })
	if errors.Is(err, ops.ErrNoSuchKey) || errors.Is(err, ops.ErrIndexOutOfRange) {
		return ErrNotFound
	}
	return err
}

// InsertBefore puts element before the first one that equals pivot, and returns the
// new length, or fails with ErrNotFound. Like LINSERT.
func (l List) InsertBefore(pivot, element []byte) (length int64, err error) {
	return l.insert(false, pivot, element)
}

// InsertAfter is InsertBefore for the place after pivot.
func (l List) InsertAfter(pivot, element []byte) (length int64, err error) {
	return l.insert(true, pivot, element)
}

func (l List) insert(after bool, pivot, element []byte) (int64, error) {
	c := l.adding(element)
	length, err := l.count(c, func(tx *keyspace.Tx) (int64, error) {
		return ops.ListInsert(tx, l.key, after, pivot, element, l.relock(c))
	})
	if err == nil && length <= 0 {
		return 0, ErrNotFound
	}
	return length, err
}

// Remove removes up to count elements that equal element, and returns how many. A
// negative count starts from the back, and 0 removes them all. Like LREM.
func (l List) Remove(element []byte, count int64) (removed int64, err error) {
	c := writing(l.key).carrying(element)
	return l.count(c, func(tx *keyspace.Tx) (int64, error) {
		return ops.ListRemove(tx, l.key, count, element, l.relock(c))
	})
}

// Trim keeps only the elements from start to stop, both included. Like LTRIM.
func (l List) Trim(start, stop int64) error {
	return l.run(writing(l.key), func(tx *keyspace.Tx) error { return ops.ListTrim(tx, l.key, start, stop) })
}
