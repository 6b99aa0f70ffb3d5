package command

import (
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func hashCommands() Family {
	const write, read = Write | DenyOOM | Fast, ReadOnly | Fast
	return Family{Group: "hash", Categories: category.Hash, Rows: []Command{
		{Name: "hset", Arity: -4, Flags: write, Keys: oneKey(Updates), Run: hashSet, Syntax: "key field value [field value ...]", Summary: "Sets fields, and returns how many are new."},
		{Name: "hmset", Arity: -4, Flags: write, Keys: oneKey(Updates), Run: hashSetQuietly, Syntax: "key field value [field value ...]", Summary: "Sets fields, and returns OK."},
		{Name: "hsetnx", Arity: 4, Flags: write, Keys: oneKey(Inserts), Run: hashSetNew, Syntax: "key field value", Summary: "Sets a field unless it exists."},
		{Name: "hincrby", Arity: 4, Flags: write, Keys: oneKey(Reads | Updates), Run: hashIncrement, Syntax: "key field increment", Summary: "Adds to a counter in a field."},
		{Name: "hincrbyfloat", Arity: 4, Flags: write, Keys: oneKey(Reads | Updates), Run: hashIncrementFloat, Syntax: "key field increment", Summary: "Adds a decimal number to a counter in a field."},
		{Name: "hdel", Arity: -3, Flags: Write | Fast, Keys: oneKey(Deletes), Run: hashDelete, Syntax: "key field [field ...]", Summary: "Removes fields."},
		{Name: "hget", Arity: 3, Flags: read, Keys: oneKey(Reads), Run: hashGet, Syntax: "key field", Summary: "Returns a field's value."},
		{Name: "hmget", Arity: -3, Flags: read, Keys: oneKey(Reads), Run: hashGetMany, Syntax: "key field [field ...]", Summary: "Returns the values of several fields."},
		{Name: "hexists", Arity: 3, Flags: read, Keys: oneKey(Inspects), Run: hashExists, Syntax: "key field", Summary: "Tells whether a field exists."},
		{Name: "hstrlen", Arity: 3, Flags: read, Keys: oneKey(Inspects), Run: hashValueLength, Syntax: "key field", Summary: "Returns the length of a field's value."},
		{Name: "hlen", Arity: 2, Flags: read, Keys: oneKey(Inspects), Run: hashLength, Syntax: "key", Summary: "Returns the number of fields."},
		{Name: "hgetall", Arity: 2, Flags: ReadOnly, Keys: oneKey(Reads), Run: hashAll(hashFields | hashValues), Syntax: "key", Summary: "Returns every field and value."},
		{Name: "hkeys", Arity: 2, Flags: ReadOnly, Keys: oneKey(Reads), Run: hashAll(hashFields), Syntax: "key", Summary: "Returns every field."},
		{Name: "hvals", Arity: 2, Flags: ReadOnly, Keys: oneKey(Reads), Run: hashAll(hashValues), Syntax: "key", Summary: "Returns every value."},
		{Name: "hrandfield", Arity: -2, Flags: ReadOnly, Keys: oneKey(Reads), Run: hashRandom, Syntax: "key [count [WITHVALUES]]", Summary: "Returns fields at random; a negative count allows repeats."},
		{Name: "hscan", Arity: -3, Flags: ReadOnly, Keys: oneKey(Reads), Run: hashScan, Syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", Summary: "Returns a page of fields and values."},
	}}
}

func prefetchFields(v *value.Value, fields [][]byte) { hash.Of(v).Prefetch(fields) }

func setFields(c *Call, args [][]byte) (added int64, err error) {
	if len(args)%2 != 0 {
		return 0, session.WrongArity(c.Command.Name)
	}
	c.LookAhead(args, value.Hash, prefetchFields)
	return ops.HashSet(c.Tx, args[1], args[2:])
}

func hashSet(c *Call, args [][]byte) error { return c.ReplyInt(setFields(c, args)) }

func hashSetQuietly(c *Call, args [][]byte) error {
	_, err := setFields(c, args)
	return c.ReplyOK(err)
}

func hashSetNew(c *Call, args [][]byte) error {
	return c.ReplyFlag(ops.HashSetNew(c.Tx, args[1], args[2], args[3]))
}

func hashIncrement(c *Call, args [][]byte) error {
	by, err := intArg(args[3])
	if err != nil {
		return err
	}
	c.LookAhead(args, value.Hash, prefetchFields)
	return c.ReplyInt(ops.HashIncrement(c.Tx, args[1], args[2], by))
}

func hashIncrementFloat(c *Call, args [][]byte) error {
	sum, err := ops.HashIncrementFloat(c.Tx, args[1], args[2], args[3])
	if err == nil {
		c.Out.Bulk(sum)
	}
	return err
}

func hashDelete(c *Call, args [][]byte) error {
	c.LookAhead(args, value.Hash, prefetchFields)
	return c.ReplyInt(ops.HashDelete(c.Tx, args[1], args[2:]))
}

// replyFields writes the value of each field, or a null.
func replyFields(c *Call, v *value.Value, fields [][]byte) {
	var digits hash.Digits
	start := len(c.Out.Buf)
	for i, field := range fields {
		val, found := hash.Of(v).Get(field, &digits)
		if len(c.Out.Buf)-start+len(val) > maxInlineReplyBytes {
			view := v.Clone()
			c.Stream(view.SizeBytes(), func(w *resp.Writer) {
				for _, field := range fields[i:] {
					val, found := hash.Of(&view).Get(field, new(hash.Digits))
					if bulkOrNull(w, val, found); w.Abandoned() {
						return
					}
				}
			})
			return
		}
		bulkOrNull(&c.Out, val, found)
	}
}

func hashGet(c *Call, args [][]byte) error {
	c.LookAhead(args, value.Hash, prefetchFields)
	v, err := readOrEmpty(c, args[1], value.Hash)
	if err == nil {
		replyFields(c, v, args[2:])
	}
	return err
}

func hashGetMany(c *Call, args [][]byte) error {
	v, err := readOrEmpty(c, args[1], value.Hash)
	if err == nil {
		c.Out.Array(int64(len(args) - 2))
		replyFields(c, v, args[2:])
	}
	return err
}

func hashExists(c *Call, args [][]byte) error {
	c.LookAhead(args, value.Hash, prefetchFields)
	v, err := readOrEmpty(c, args[1], value.Hash)
	_, found := hash.Of(v).Get(args[2], new(hash.Digits))
	return c.ReplyFlag(found, err)
}

func hashValueLength(c *Call, args [][]byte) error {
	v, err := readOrEmpty(c, args[1], value.Hash)
	val, _ := hash.Of(v).Get(args[2], new(hash.Digits))
	return c.ReplyInt(int64(len(val)), err)
}

func hashLength(c *Call, args [][]byte) error {
	v, err := readOrEmpty(c, args[1], value.Hash)
	return c.ReplyInt(hash.Of(v).Len(), err)
}

// hashParts says which halves of each entry a reply holds.
type hashParts uint8

const (
	hashFields hashParts = 1 << iota
	hashValues
)

func (p hashParts) write(w *resp.Writer, v *value.Value) {
	h := hash.Of(v)
	if p == hashFields|hashValues {
		w.Map(h.Len())
	} else {
		w.Array(h.Len())
	}
	h.All(func(field, val []byte) bool {
		if p&hashFields != 0 {
			w.Bulk(field)
		}
		if p&hashValues != 0 {
			w.Bulk(val)
		}
		return !w.Abandoned()
	})
}

func hashAll(parts hashParts) handler {
	return func(c *Call, args [][]byte) error {
		v, err := readOrEmpty(c, args[1], value.Hash)
		if err != nil {
			return err
		}
		length := hash.Of(v).Len()
		replyFrom(c, v, length, length, parts)
		return nil
	}
}

// A hashDraw is the reply to HRANDFIELD with a count.
type hashDraw drawOptions

func (d hashDraw) write(w *resp.Writer, v *value.Value) {
	h, digits := hash.Of(v), new([2]hash.Digits)
	random := func() (field, val []byte) { return h.Random(digits) }
	writeDraw(w, drawOptions(d), h.Len(), h.All, random, (*resp.Writer).Bulk)
}

func hashRandom(c *Call, args [][]byte) error {
	o, err := drawArgs(args[2:], "withvalues")
	if err != nil {
		return err
	}
	v, err := readOrEmpty(c, args[1], value.Hash)
	switch h := hash.Of(v); {
	case err != nil:
		return err
	case len(args) > 2:
		return replyDraw(c, v, h.Len(), hashDraw(o))
	case h.Len() == 0:
		c.Out.Null()
	default:
		field, _ := h.Random(new([2]hash.Digits))
		c.Out.Bulk(field)
	}
	return nil
}

func hashScan(c *Call, args [][]byte) error {
	withValues := true
	v, o, err := scanValueArgs(c, args, value.Hash, func(rest [][]byte) int {
		if !is(rest[0], "novalues") {
			return 0
		}
		withValues = false
		return 1
	})
	if err != nil {
		return err
	}
	var page resp.Writer
	items := int64(0)
	cursor := hash.Of(v).Scan(o.cursor, o.count, func(field, val []byte) {
		if !o.matches(field) {
			return
		}
		page.Bulk(field)
		if items++; withValues {
			page.Bulk(val)
			items++
		}
	})
	replyPage(c, cursor, items, &page)
	return nil
}
