package command

import (
	"math"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	const push, elements, bound = Write | DenyOOM | Fast, "key element [element ...]", "key maxlen EVICT|REJECT element [element ...]"
	register("list", []Command{
		{Name: "lpush", Arity: -3, Flags: push, Keys: oneKey, run: listPush(list.Left), Syntax: elements, Summary: "Adds elements on the left of a list."},
		{Name: "rpush", Arity: -3, Flags: push, Keys: oneKey, run: listPush(list.Right), Syntax: elements, Summary: "Adds elements on the right of a list."},
		{Name: "lpushx", Arity: -3, Flags: push, Keys: oneKey, run: listPushExisting(list.Left), Syntax: elements, Summary: "Adds elements on the left of a list that exists."},
		{Name: "rpushx", Arity: -3, Flags: push, Keys: oneKey, run: listPushExisting(list.Right), Syntax: elements, Summary: "Adds elements on the right of a list that exists."},
		{Name: "lpushbound", Arity: -5, Flags: push | Extension, Keys: oneKey, run: listPushBound(list.Left), Syntax: bound, Summary: "Adds elements on the left of a list of bounded length."},
		{Name: "rpushbound", Arity: -5, Flags: push | Extension, Keys: oneKey, run: listPushBound(list.Right), Syntax: bound, Summary: "Adds elements on the right of a list of bounded length."},
		{Name: "llen", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, run: listLength, Syntax: "key", Summary: "Returns a list's length."},
		{Name: "lindex", Arity: 3, Flags: ReadOnly, Keys: oneKey, run: listIndex, Syntax: "key index", Summary: "Returns the element at an index."},
		{Name: "lrange", Arity: 4, Flags: ReadOnly, Keys: oneKey, run: listRange, Syntax: "key start stop", Summary: "Returns the elements from one index to another."},
		{Name: "lpos", Arity: -3, Flags: ReadOnly, Keys: oneKey, run: listPosition, Syntax: "key element [RANK rank] [COUNT count] [MAXLEN length]", Summary: "Returns the indexes at which an element stands."},
		{Name: "lset", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, run: listSet, Syntax: "key index element", Summary: "Replaces the element at an index."},
		{Name: "linsert", Arity: 5, Flags: Write | DenyOOM, Keys: oneKey, run: listInsert, Syntax: "key BEFORE|AFTER pivot element", Summary: "Adds an element next to another."},
		{Name: "lrem", Arity: 4, Flags: Write, Keys: oneKey, run: listRemove, Syntax: "key count element", Summary: "Removes elements that equal a given one."},
		{Name: "ltrim", Arity: 4, Flags: Write, Keys: oneKey, run: listTrim, Syntax: "key start stop", Summary: "Keeps only the elements from one index to another."},
	})
}

func listEndArg(arg []byte) (list.End, error) {
	switch {
	case is(arg, "left"):
		return list.Left, nil
	case is(arg, "right"):
		return list.Right, nil
	}
	return 0, errSyntax
}

// signedCountArg reads an integer whose sign gives a direction.
func signedCountArg(arg []byte) (int64, error) {
	return rangeArg(arg, -math.MaxInt64, math.MaxInt64, nil)
}

func listSpanArgs(args [][]byte) (start, stop int64, err error) {
	if start, err = intArg(args[2]); err == nil {
		stop, err = intArg(args[3])
	}
	return start, stop, err
}

// writeElements writes n elements, moving away from an end after skipping some.
// s is nil if the client is blocked; otherwise many elements are streamed.
func writeElements(s *Session, w *resp.Writer, v *value.Value, from list.End, skip, n int64) {
	l := list.Of(v)
	if s == nil || v.Large() == nil || n == 0 || n <= streamElements && v.SizeBytes()*n <= streamBytes*l.Len() {
		l.Write(from, skip, n, w)
		return
	}
	view := v.Clone()
	s.stream(view.SizeBytes(), func(w *resp.Writer) { list.Of(&view).Drain(from, skip, n, w) })
}

// readList looks a list up for reading. A missing key gives an empty value.
func readList(tx *keyspace.Tx, key []byte) (*value.Value, error) {
	k, err := tx.Read(key, value.List)
	if k == nil {
		return new(value.Value), err
	}
	return &k.Value, nil
}

func listPush(end list.End) handler {
	return func(s *Session, args [][]byte) error { return s.replyInt(ops.ListPush(s.tx, args[1], end, args[2:])) }
}

func listPushExisting(end list.End) handler {
	return func(s *Session, args [][]byte) error {
		return s.replyInt(ops.ListPushExisting(s.tx, args[1], end, args[2:]))
	}
}

func listPushBound(end list.End) handler {
	return func(s *Session, args [][]byte) error {
		maxLen, err := rangeArg(args[2], 1, math.MaxInt64, resp.Error("ERR maxlen must be a positive integer"))
		if err != nil {
			return err
		}
		evict := is(args[3], "evict")
		if !evict && !is(args[3], "reject") {
			return resp.Error("ERR syntax error: the policy must be EVICT or REJECT")
		}
		return s.replyInt(ops.ListPushBound(s.tx, args[1], end, maxLen, evict, args[4:]))
	}
}

func listLength(s *Session, args [][]byte) error {
	v, err := readList(s.tx, args[1])
	return s.replyInt(list.Of(v).Len(), err)
}

func listIndex(s *Session, args [][]byte) error {
	k, err := s.tx.Read(args[1], value.List)
	if element := s.elementAhead(k, args, 1); element != nil {
		s.out.BulkParts(element.Prefix, element.Rest)
		return nil
	}
	index, found := int64(0), false
	if k != nil {
		index, err = intArg(args[2])
		index, found = ops.ListIndex(list.Of(&k.Value).Len(), index)
	}
	switch {
	case err != nil:
		return err
	case found:
		writeElements(s, &s.out, &k.Value, list.Left, index, 1)
	default:
		s.out.Null()
	}
	return nil
}

func listRange(s *Session, args [][]byte) error {
	start, stop, err := listSpanArgs(args)
	if err != nil {
		return err
	}
	k, err := s.tx.Read(args[1], value.List)
	if k != nil {
		s.elementAhead(k, args, stop-start+1)
		first, n := ops.ListSpan(list.Of(&k.Value).Len(), start, stop)
		s.out.Array(n)
		writeElements(s, &s.out, &k.Value, list.Left, first, n)
	} else if err == nil {
		s.out.Array(0)
	}
	return err
}

// A listSearch is LPOS's options.
type listSearch struct {
	rank, count, maxLen int64
	many                bool // COUNT was given
}

func listSearchArgs(options [][]byte) (o listSearch, err error) {
	for o.rank, o.count = 1, 1; len(options) > 0 && err == nil; options = options[2:] {
		switch {
		case len(options) == 1:
			return o, errSyntax
		case is(options[0], "rank"):
			if o.rank, err = signedCountArg(options[1]); err == nil && o.rank == 0 {
				err = resp.Error("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list")
			}
		case is(options[0], "count"):
			o.many = true
			o.count, err = rangeArg(options[1], 0, math.MaxInt64, resp.Error("ERR COUNT can't be negative"))
		case is(options[0], "maxlen"):
			o.maxLen, err = rangeArg(options[1], 0, math.MaxInt64, resp.Error("ERR MAXLEN can't be negative"))
		default:
			err = errSyntax
		}
	}
	return o, err
}

func (o listSearch) write(w *resp.Writer, v *value.Value, element []byte) {
	indexes := ops.ListPositions(list.Of(v), element, o.rank, o.count, o.maxLen)
	if o.many {
		w.Array(int64(len(indexes)))
	} else if indexes == nil {
		w.Null()
	}
	for _, index := range indexes {
		w.Int(index)
	}
}

// searchElements is the longest search that LPOS makes under the lock.
const searchElements = 16 * streamElements

func listPosition(s *Session, args [][]byte) error {
	search, err := listSearchArgs(args[3:])
	if err != nil {
		return err
	}
	v, err := readList(s.tx, args[1])
	if err != nil {
		return err
	}
	if list.Of(v).Len() <= searchElements || search.maxLen > 0 && search.maxLen <= searchElements {
		search.write(&s.out, v, args[2])
		return nil
	}
	view, element := v.Clone(), args[2]
	s.stream(view.SizeBytes(), func(w *resp.Writer) { search.write(w, &view, element) })
	return nil
}

func listSet(s *Session, args [][]byte) error {
	index, indexErr := intArg(args[2])
	if indexErr == nil {
		return s.replyOK(ops.ListSet(s.tx, args[1], index, args[3]))
	}
	switch k, err := s.tx.Write(args[1], value.List); { // Redis looks at the key first
	case err != nil:
		return err
	case k == nil:
		return ops.ErrNoSuchKey
	}
	return indexErr
}

func listInsert(s *Session, args [][]byte) error {
	after := is(args[2], "after")
	if !after && !is(args[2], "before") {
		return errSyntax
	}
	return s.replyInt(ops.ListInsert(s.tx, args[1], after, args[3], args[4], s.relock(args)))
}

func listRemove(s *Session, args [][]byte) error {
	count, err := signedCountArg(args[2])
	if err != nil {
		return err
	}
	return s.replyInt(ops.ListRemove(s.tx, args[1], count, args[3], s.relock(args)))
}

func listTrim(s *Session, args [][]byte) error {
	start, stop, err := listSpanArgs(args)
	if err != nil {
		return err
	}
	return s.replyOK(ops.ListTrim(s.tx, args[1], start, stop))
}
