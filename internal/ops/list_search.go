package ops

import (
	"math"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// ListPositions returns the indexes of up to count elements that equal element,
// from the rank-th on, among the first maxLen. A negative rank searches from the
// right, and a count or a maxLen of 0 is no limit.
func ListPositions(l list.List, element []byte, rank, count, maxLen int64) (indexes []int64) {
	from := list.Left
	if rank < 0 {
		from, rank = list.Right, -rank
	}
	if maxLen == 0 {
		maxLen = l.Len()
	}
	l.Find(from, maxLen, element, func(index int64) bool {
		if rank--; rank <= 0 {
			indexes = append(indexes, index)
		}
		return count == 0 || int64(len(indexes)) < count
	})
	return indexes
}

const (
	// A search of more than longSearchElements is worth stepping aside for, unless
	// it ends within nearElements, as one in a queue usually does.
	longSearchElements = 1 << 17
	nearElements       = 1 << 10
)

// isLongSearch reports whether finding count elements from an end may take long.
func isLongSearch(l list.List, from list.End, element []byte, count int64) bool {
	if l.Len() <= longSearchElements {
		return false
	}
	l.Find(from, nearElements, element, func(int64) bool {
		count--
		return count > 0
	})
	return count > 0
}

// ListInsert puts an element before or after the first that equals pivot. It
// returns the new length, 0 if there is no key, or -1 if there is no pivot. Given
// relock, it steps aside for a long search.
func ListInsert(tx *keyspace.Tx, key []byte, after bool, pivot, element []byte, relock keyspace.Relock) (int64, error) {
	k, err := tx.Write(key, value.List)
	if k == nil {
		return 0, err
	}
	var found []int64
	search := func(v *value.Value) { found = ListPositions(list.Of(v), pivot, 1, 1, 0) }
	if relock == nil || !isLongSearch(list.Of(&k.Value), list.Left, pivot, 1) {
		search(&k.Value)
	} else if k, err = draftList(tx, k, relock, search); err != nil {
		return 0, err
	}
	switch {
	case found == nil:
		return -1, nil
	case k == nil:
		return ListInsert(tx, key, after, pivot, element, nil)
	case after:
		found[0]++
	}
	listInsert(tx, k, found[0], element)
	return list.Of(&k.Value).Len(), nil
}

func listInsert(tx *keyspace.Tx, k *keyspace.Key, index int64, element []byte) {
	if b := backlogOf(tx, k); b != nil {
		b.Add(b.Newer(), 1, tx.Now())
	}
	list.Of(&k.Value).Insert(index, element, ListLimits(tx.Settings()))
	tx.Changed(k, "linsert")
	tx.Log(effectListInsert, k.Name()).Uint(uint64(index)).Bytes(element)
}

// ListRemove removes up to count elements that equal element, and returns how
// many. A negative count starts from the right, and 0 removes them all. Given
// relock, it steps aside for a long search.
func ListRemove(tx *keyspace.Tx, key []byte, count int64, element []byte, relock keyspace.Relock) (removed int64, err error) {
	k, err := tx.Write(key, value.List)
	if k == nil {
		return 0, err
	}
	from, limit, limits := list.Left, int64(math.MaxInt64), ListLimits(tx.Settings())
	if count < 0 {
		from, limit = list.Right, -max(count, -limit)
	} else if count > 0 {
		limit = count
	}
	remove := func(v *value.Value) { removed = list.Of(v).Remove(from, element, limit, limits) }
	if relock == nil || !isLongSearch(list.Of(&k.Value), from, element, limit) {
		remove(&k.Value)
	} else if k, err = draftList(tx, k, relock, remove); err != nil {
		return 0, err
	}
	switch {
	case removed == 0:
		return 0, nil
	case k == nil:
		return ListRemove(tx, key, count, element, nil)
	}
	listShrank(tx, k, "lrem")
	tx.Log(effectListRemove, key).Byte(byte(from)).Uint(uint64(removed)).Bytes(element)
	return removed, nil
}

// draftList steps aside to run work on a clone of a list. It returns a new handle
// that holds the clone, for Changed to store, or nil if the list has changed meanwhile.
func draftList(tx *keyspace.Tx, k *keyspace.Key, relock keyspace.Relock, work func(draft *value.Value)) (*keyspace.Key, error) {
	key, draft := k.Name(), k.Value.Clone()
	if unchanged, err := tx.StepAside([][]byte{key}, relock, func() { work(&draft) }); !unchanged {
		return nil, err
	}
	k, err := tx.Write(key, value.List)
	k.Value = draft
	return k, err
}
