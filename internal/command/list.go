package command

import (
	"math"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func listCommands() Family {
	const push, elements, bound = Write | DenyOOM | Fast, "key element [element ...]", "key maxlen EVICT|REJECT element [element ...]"
	return Family{Group: "list", Categories: category.List, Rows: []Command{
		{Name: "lpush", Arity: -3, Flags: push, Keys: oneKey(Inserts), Run: listPush(list.Left), Syntax: elements, Summary: "Adds elements on the left of a list."},
		{Name: "rpush", Arity: -3, Flags: push, Keys: oneKey(Inserts), Run: listPush(list.Right), Syntax: elements, Summary: "Adds elements on the right of a list."},
		{Name: "lpushx", Arity: -3, Flags: push, Keys: oneKey(Inserts), Run: listPushExisting(list.Left), Syntax: elements, Summary: "Adds elements on the left of a list that exists."},
		{Name: "rpushx", Arity: -3, Flags: push, Keys: oneKey(Inserts), Run: listPushExisting(list.Right), Syntax: elements, Summary: "Adds elements on the right of a list that exists."},
		{Name: "lpushbound", Arity: -5, Flags: push | Extension, Keys: oneKey(Inserts | Deletes), Run: listPushBound(list.Left), Syntax: bound, Summary: "Adds elements on the left of a list of bounded length."},
		{Name: "rpushbound", Arity: -5, Flags: push | Extension, Keys: oneKey(Inserts | Deletes), Run: listPushBound(list.Right), Syntax: bound, Summary: "Adds elements on the right of a list of bounded length."},
		{Name: "llen", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Inspects), Run: listLength, Syntax: "key", Summary: "Returns a list's length."},
		{Name: "lindex", Arity: 3, Flags: ReadOnly, Keys: oneKey(Reads), Run: listIndex, Syntax: "key index", Summary: "Returns the element at an index."},
		{Name: "lrange", Arity: 4, Flags: ReadOnly, Keys: oneKey(Reads), Run: listRange, Syntax: "key start stop", Summary: "Returns the elements from one index to another."},
		{Name: "lpos", Arity: -3, Flags: ReadOnly, Keys: oneKey(Reads), Run: listPosition, Syntax: "key element [RANK rank] [COUNT count] [MAXLEN length]", Summary: "Returns the indexes at which an element stands."},
		{Name: "lset", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey(Updates), Run: listSet, Syntax: "key index element", Summary: "Replaces the element at an index."},
		{Name: "linsert", Arity: 5, Flags: Write | DenyOOM, Keys: oneKey(Inserts), Run: listInsert, Syntax: "key BEFORE|AFTER pivot element", Summary: "Adds an element next to another."},
		{Name: "lrem", Arity: 4, Flags: Write, Keys: oneKey(Deletes), Run: listRemove, Syntax: "key count element", Summary: "Removes elements that equal a given one."},
		{Name: "ltrim", Arity: 4, Flags: Write, Keys: oneKey(Deletes), Run: listTrim, Syntax: "key start stop", Summary: "Keeps only the elements from one index to another."},
	}}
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
// c is nil if the client is blocked; otherwise many elements are streamed.
func writeElements(c *Call, w *resp.Writer, v *value.Value, from list.End, skip, n int64) {
	l := list.Of(v)
	if c == nil || v.Large() == nil || n == 0 || n <= session.StreamElements && v.SizeBytes()*n <= session.StreamBytes*l.Len() {
		l.Write(from, skip, n, w)
		return
	}
	view := v.Clone()
	c.Stream(view.SizeBytes(), func(w *resp.Writer) { list.Of(&view).Drain(from, skip, n, w) })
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
	return func(c *Call, args [][]byte) error { return c.ReplyInt(ops.ListPush(c.Tx, args[1], end, args[2:])) }
}

func listPushExisting(end list.End) handler {
	return func(c *Call, args [][]byte) error {
		return c.ReplyInt(ops.ListPushExisting(c.Tx, args[1], end, args[2:]))
	}
}

func listPushBound(end list.End) handler {
	return func(c *Call, args [][]byte) error {
		maxLen, err := rangeArg(args[2], 1, math.MaxInt64, resp.Error("ERR maxlen must be a positive integer"))
		if err != nil {
			return err
		}
		evict := is(args[3], "evict")
		if !evict && !is(args[3], "reject") {
			return resp.Error("ERR syntax error: the policy must be EVICT or REJECT")
		}
		return c.ReplyInt(ops.ListPushBound(c.Tx, args[1], end, maxLen, evict, args[4:]))
	}
}

func listLength(c *Call, args [][]byte) error {
	v, err := readList(c.Tx, args[1])
	return c.ReplyInt(list.Of(v).Len(), err)
}

func listIndex(c *Call, args [][]byte) error {
	k, err := c.Tx.Read(args[1], value.List)
	index, found := int64(0), false
	if k != nil {
		c.ElementsAhead(k, args, 1)
		if element := c.ElementAtHand(k); element != nil {
			c.Out.BulkParts(element.Prefix, element.Rest)
			return nil
		}
		index, err = intArg(args[2])
		index, found = ops.ListIndex(list.Of(&k.Value).Len(), index)
	}
	switch {
	case err != nil:
		return err
	case found:
		writeElements(c, &c.Out, &k.Value, list.Left, index, 1)
	default:
		c.Out.Null()
	}
	return nil
}

func listRange(c *Call, args [][]byte) error {
	start, stop, err := listSpanArgs(args)
	if err != nil {
		return err
	}
	k, err := c.Tx.Read(args[1], value.List)
	if k != nil {
		c.ElementsAhead(k, args, stop-start+1)
		first, n := ops.ListSpan(list.Of(&k.Value).Len(), start, stop)
		c.Out.Array(n)
		writeElements(c, &c.Out, &k.Value, list.Left, first, n)
	} else if err == nil {
		c.Out.Array(0)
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
const searchElements = 16 * session.StreamElements

func listPosition(c *Call, args [][]byte) error {
	search, err := listSearchArgs(args[3:])
	if err != nil {
		return err
	}
	v, err := readList(c.Tx, args[1])
	if err != nil {
		return err
	}
	if list.Of(v).Len() <= searchElements || search.maxLen > 0 && search.maxLen <= searchElements {
		search.write(&c.Out, v, args[2])
		return nil
	}
	view, element := v.Clone(), args[2]
	c.Stream(view.SizeBytes(), func(w *resp.Writer) { search.write(w, &view, element) })
	return nil
}

func listSet(c *Call, args [][]byte) error {
	index, indexErr := intArg(args[2])
	if indexErr == nil {
		return c.ReplyOK(ops.ListSet(c.Tx, args[1], index, args[3]))
	}
	switch k, err := c.Tx.Write(args[1], value.List); { // Redis looks at the key first
	case err != nil:
		return err
	case k == nil:
		return ops.ErrNoSuchKey
	}
	return indexErr
}

func listInsert(c *Call, args [][]byte) error {
	after := is(args[2], "after")
	if !after && !is(args[2], "before") {
		return errSyntax
	}
	return c.ReplyInt(ops.ListInsert(c.Tx, args[1], after, args[3], args[4], c.Relock(args)))
}

func listRemove(c *Call, args [][]byte) error {
	count, err := signedCountArg(args[2])
	if err != nil {
		return err
	}
	return c.ReplyInt(ops.ListRemove(c.Tx, args[1], count, args[3], c.Relock(args)))
}

func listTrim(c *Call, args [][]byte) error {
	start, stop, err := listSpanArgs(args)
	if err != nil {
		return err
	}
	return c.ReplyOK(ops.ListTrim(c.Tx, args[1], start, stop))
}
