package ops

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// ErrIndexOutOfRange is the error of setting an element that a list lacks.
const ErrIndexOutOfRange = resp.Error("ERR index out of range")

var listType = Type{
	Len:      func(v *value.Value) int64 { return list.Of(v).Total() },
	Encoding: func(v *value.Value) string { return list.Of(v).Encoding() },
	Layout:   func(v *value.Value) []value.Fact { return list.Of(v).Layout() },
	Check:    func(v *value.Value) error { return list.Of(v).Check() },
	Encode:   func(v *value.Value, w *codec.Writer) { list.Of(v).Encode(w) },
	Decode:   func(r *codec.Reader, v *value.Value, s *config.Settings) { list.Decode(r, v, ListLimits(s)) },
	Due:      listDue,
	Copied:   listCopied,
}

// ListLimits returns the settings that bear on lists.
func ListLimits(s *config.Settings) list.Limits {
	return list.Limits{MaxListpackSize: int(s.ListMaxListpackSize), CompressDepth: int(s.ListCompressDepth)}
}

// Events, by end.
var (
	listPushEvents = [...]string{list.Left: "lpush", list.Right: "rpush"}
	listPopEvents  = [...]string{list.Left: "lpop", list.Right: "rpop"}
)

// listShrank is tx.Changed for a change that may have left nothing.
func listShrank(tx *keyspace.Tx, k *keyspace.Key, event string) {
	if l := list.Of(&k.Value); l.Len() == 0 && l.Total() == 0 {
		tx.Emptied(k, event)
	} else {
		tx.Changed(k, event)
	}
}

// ListSpan turns inclusive indexes, which count from the right if negative, into
// the first index and the number of the elements that they cover.
func ListSpan(length, start, stop int64) (first, n int64) {
	if start < 0 {
		start = max(start+length, 0)
	}
	if stop < 0 {
		stop += length
	}
	if start > stop || start >= length {
		return 0, 0
	}
	return start, min(stop, length-1) - start + 1
}

// ListIndex resolves one such index, and reports whether it is in range.
func ListIndex(length, index int64) (int64, bool) {
	if index < 0 {
		index += length
	}
	return index, index >= 0 && index < length
}

// ListPush adds elements at an end, one after another, and returns the new length.
func ListPush(tx *keyspace.Tx, key []byte, end list.End, elements [][]byte) (int64, error) {
	k, err := tx.Create(key, value.List)
	if err != nil {
		return 0, err
	}
	return listPush(tx, k, end, elements), nil
}

// ListPushExisting is ListPush, but returns 0 rather than create the key.
func ListPushExisting(tx *keyspace.Tx, key []byte, end list.End, elements [][]byte) (int64, error) {
	k, err := tx.Write(key, value.List)
	if k == nil {
		return 0, err
	}
	return listPush(tx, k, end, elements), nil
}

func listPush(tx *keyspace.Tx, k *keyspace.Key, end list.End, elements [][]byte) int64 {
	l := list.Of(&k.Value)
	if len(elements) > 0 {
		willAdd(tx, k, end, int64(len(elements)))
		l.Push(end, elements, ListLimits(tx.Settings()))
		tx.Changed(k, listPushEvents[end])
		tx.Log(effectListPush, k.Name()).Byte(byte(end)).List(elements)
	}
	return l.Len()
}

// ListPushBound is ListPush for a list of at most maxLen, which is positive. With
// evict, it then drops ready elements from the far end. Without, it pushes nothing
// if the list would hold more, ready or not, and returns minus the excess.
func ListPushBound(tx *keyspace.Tx, key []byte, end list.End, maxLen int64, evict bool, elements [][]byte) (int64, error) {
	k, err := tx.Create(key, value.List)
	if err != nil {
		return 0, err
	}
	if excess := list.Of(&k.Value).Total() + int64(len(elements)) - maxLen; !evict && excess > 0 {
		return -excess, nil
	}
	length := listPush(tx, k, end, elements)
	if length > maxLen {
		var counts [2]int64
		counts[end.Opposite()] = length - maxLen
		listDrop(tx, k, counts, "ltrim")
	}
	return min(length, maxLen), nil
}

// listDrop removes the given number of elements at each end.
func listDrop(tx *keyspace.Tx, k *keyspace.Key, counts [2]int64, event string) {
	l, limits := list.Of(&k.Value), ListLimits(tx.Settings())
	willTake(tx, k, counts)
	l.Drop(list.Left, counts[list.Left], limits)
	l.Drop(list.Right, counts[list.Right], limits)
	listShrank(tx, k, event)
	logListDrop(tx, k.Name(), counts)
}

func logListDrop(tx *keyspace.Tx, key []byte, counts [2]int64) {
	if tx.Logging() && counts != [2]int64{} {
		tx.Log(effectListDrop, key).Uint(uint64(counts[list.Left])).Uint(uint64(counts[list.Right]))
	}
}

// readyList looks a list up for writing, and returns nil unless an element is ready.
func readyList(tx *keyspace.Tx, key []byte) (*keyspace.Key, error) {
	k, err := tx.Write(key, value.List)
	if k == nil || list.Of(&k.Value).Len() == 0 {
		return nil, err
	}
	return k, nil
}

// ListPop removes the element at an end, if there is one, and returns its two parts,
// which are good until the next pop or change.
func ListPop(tx *keyspace.Tx, key []byte, end list.End) (prefix, rest []byte, found bool, err error) {
	k, err := readyList(tx, key)
	if k == nil {
		return nil, nil, false, err
	}
	var counts [2]int64
	counts[end] = 1
	willTake(tx, k, counts)
	prefix, rest, _ = list.Of(&k.Value).Pop(end, tx.Room(), ListLimits(tx.Settings()))
	listShrank(tx, k, listPopEvents[end])
	logListDrop(tx, key, counts)
	return prefix, rest, true, nil
}

// ListPopMany removes up to count elements at an end, and reports whether any was
// ready. If so, it first shows the list to read, with the number that will go.
func ListPopMany(tx *keyspace.Tx, key []byte, end list.End, count int64, read func(v *value.Value, n int64)) (bool, error) {
	k, err := readyList(tx, key)
	if k == nil {
		return false, err
	}
	var counts [2]int64
	counts[end] = min(count, list.Of(&k.Value).Len())
	if read(&k.Value, counts[end]); count > 0 {
		listDrop(tx, k, counts, listPopEvents[end])
	}
	return true, nil
}

// ListTrim keeps only the ready elements that ListSpan would give.
func ListTrim(tx *keyspace.Tx, key []byte, start, stop int64) error {
	k, err := tx.Write(key, value.List)
	if k != nil {
		length := list.Of(&k.Value).Len()
		first, n := ListSpan(length, start, stop)
		listDrop(tx, k, [2]int64{first, length - first - n}, "ltrim")
	}
	return err
}

// ListSet replaces the element at an index.
func ListSet(tx *keyspace.Tx, key []byte, index int64, element []byte) error {
	k, err := tx.Write(key, value.List)
	if err != nil {
		return err
	}
	if k == nil {
		return ErrNoSuchKey
	}
	l := list.Of(&k.Value)
	index, ok := ListIndex(l.Len(), index)
	if !ok {
		return ErrIndexOutOfRange
	}
	l.Set(index, element, ListLimits(tx.Settings()))
	tx.Changed(k, "lset")
	tx.Log(effectListSet, key).Uint(uint64(index)).Bytes(element)
	return nil
}

// A ListMovement says which elements ListMove moves.
type ListMovement struct {
	Source, Destination []byte
	From, To            list.End
	// Count is positive. With Exactly, nothing moves unless that many can.
	Count   int64
	Exactly bool
	// KeepOrder moves the elements as one, rather than one by one.
	KeepOrder bool
}

// Wants returns the keyspace.Waiter's Wants of a wait for this movement, or nil if any element will do.
func (m ListMovement) Wants() func(tx *keyspace.Tx, source []byte) bool {
	if !m.Exactly {
		return nil
	}
	return func(tx *keyspace.Tx, source []byte) bool {
		k := tx.Peek(source)
		return k != nil && k.Kind() == value.List && list.Of(&k.Value).Len() >= m.Count
	}
}

// ListMove moves elements from one list to another, or within one, and reports
// whether it did. If so, it shows read the destination, where they are now the n
// from index first on.
func ListMove(tx *keyspace.Tx, m ListMovement, read func(v *value.Value, first, n int64)) (bool, error) {
	source, err := readyList(tx, m.Source)
	if source == nil {
		return false, err
	}
	n, destination := min(m.Count, list.Of(&source.Value).Len()), source
	if m.Exactly && n < m.Count {
		return false, nil
	}
	if !bytes.Equal(m.Source, m.Destination) {
		if destination, err = tx.Create(m.Destination, value.List); err != nil {
			return false, err
		}
	}
	to := list.Of(&destination.Value)
	willMove(tx, source, destination, &m, n)
	list.Of(&source.Value).MoveTo(to, m.From, m.To, n, m.KeepOrder, ListLimits(tx.Settings()))
	tx.Changed(destination, listPushEvents[m.To])
	listShrank(tx, source, listPopEvents[m.From])
	tx.CountOnce(source)
	tx.Log(effectListMove, m.Source).Bytes(m.Destination).Byte(byte(m.From)).Byte(byte(m.To)).Uint(uint64(n)).Bool(m.KeepOrder)
	read(&destination.Value, int64(m.To)*(to.Len()-n), n)
	return true, nil
}
