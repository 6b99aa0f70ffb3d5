package command

import (
	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	const write, read = Write | DenyOOM | Fast, ReadOnly | Fast
	register("hash", []Command{
		{Name: "hset", Arity: -4, Flags: write, Keys: oneKey, run: hashSet, Syntax: "key field value [field value ...]", Summary: "Sets fields, and returns how many are new."},
		{Name: "hmset", Arity: -4, Flags: write, Keys: oneKey, run: hashSetQuietly, Syntax: "key field value [field value ...]", Summary: "Sets fields, and returns OK."},
		{Name: "hsetnx", Arity: 4, Flags: write, Keys: oneKey, run: hashSetNew, Syntax: "key field value", Summary: "Sets a field unless it exists."},
		{Name: "hincrby", Arity: 4, Flags: write, Keys: oneKey, run: hashIncrement, Syntax: "key field increment", Summary: "Adds to a counter in a field."},
		{Name: "hincrbyfloat", Arity: 4, Flags: write, Keys: oneKey, run: hashIncrementFloat, Syntax: "key field increment", Summary: "Adds a decimal number to a counter in a field."},
		{Name: "hdel", Arity: -3, Flags: Write | Fast, Keys: oneKey, run: hashDelete, Syntax: "key field [field ...]", Summary: "Removes fields."},
		{Name: "hget", Arity: 3, Flags: read, Keys: oneKey, run: hashGet, Syntax: "key field", Summary: "Returns a field's value."},
		{Name: "hmget", Arity: -3, Flags: read, Keys: oneKey, run: hashGetMany, Syntax: "key field [field ...]", Summary: "Returns the values of several fields."},
		{Name: "hexists", Arity: 3, Flags: read, Keys: oneKey, run: hashExists, Syntax: "key field", Summary: "Tells whether a field exists."},
		{Name: "hstrlen", Arity: 3, Flags: read, Keys: oneKey, run: hashValueLength, Syntax: "key field", Summary: "Returns the length of a field's value."},
		{Name: "hlen", Arity: 2, Flags: read, Keys: oneKey, run: hashLength, Syntax: "key", Summary: "Returns the number of fields."},
		{Name: "hgetall", Arity: 2, Flags: ReadOnly, Keys: oneKey, run: hashAll(hashFields | hashValues), Syntax: "key", Summary: "Returns every field and value."},
		{Name: "hkeys", Arity: 2, Flags: ReadOnly, Keys: oneKey, run: hashAll(hashFields), Syntax: "key", Summary: "Returns every field."},
		{Name: "hvals", Arity: 2, Flags: ReadOnly, Keys: oneKey, run: hashAll(hashValues), Syntax: "key", Summary: "Returns every value."},
		{Name: "hrandfield", Arity: -2, Flags: ReadOnly, Keys: oneKey, run: hashRandom, Syntax: "key [count [WITHVALUES]]", Summary: "Returns fields at random; a negative count allows repeats."},
		{Name: "hscan", Arity: -3, Flags: ReadOnly, Keys: oneKey, run: hashScan, Syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", Summary: "Returns a page of fields and values."},
	})
}

func prefetchFields(v *value.Value, fields [][]byte) { hash.Of(v).Prefetch(fields) }

func (s *Session) setFields(args [][]byte) (added int64, err error) {
	if len(args)%2 != 0 {
		return 0, wrongArity(s.command.Name)
	}
	s.lookAhead(args, value.Hash, prefetchFields)
	return ops.HashSet(s.tx, args[1], args[2:])
}

func hashSet(s *Session, args [][]byte) error { return s.replyInt(s.setFields(args)) }

func hashSetQuietly(s *Session, args [][]byte) error {
	_, err := s.setFields(args)
	return s.replyOK(err)
}

func hashSetNew(s *Session, args [][]byte) error {
	return s.replyFlag(ops.HashSetNew(s.tx, args[1], args[2], args[3]))
}

func hashIncrement(s *Session, args [][]byte) error {
	by, err := intArg(args[3])
	if err != nil {
		return err
	}
	s.lookAhead(args, value.Hash, prefetchFields)
	return s.replyInt(ops.HashIncrement(s.tx, args[1], args[2], by))
}

func hashIncrementFloat(s *Session, args [][]byte) error {
	sum, err := ops.HashIncrementFloat(s.tx, args[1], args[2], args[3])
	if err == nil {
		s.out.Bulk(sum)
	}
	return err
}

func hashDelete(s *Session, args [][]byte) error {
	s.lookAhead(args, value.Hash, prefetchFields)
	return s.replyInt(ops.HashDelete(s.tx, args[1], args[2:]))
}

// replyFields writes the value of each field, or a null.
func (s *Session) replyFields(v *value.Value, fields [][]byte) {
	var digits hash.Digits
	start := len(s.out.Buf)
	for i, field := range fields {
		val, found := hash.Of(v).Get(field, &digits)
		if len(s.out.Buf)-start+len(val) > maxInlineReplyBytes {
			view := v.Clone()
			s.stream(view.SizeBytes(), func(w *resp.Writer) {
				for _, field := range fields[i:] {
					val, found := hash.Of(&view).Get(field, new(hash.Digits))
					if bulkOrNull(w, val, found); w.Abandoned() {
						return
					}
				}
			})
			return
		}
		bulkOrNull(&s.out, val, found)
	}
}

func hashGet(s *Session, args [][]byte) error {
	s.lookAhead(args, value.Hash, prefetchFields)
	v, err := s.readOrEmpty(args[1], value.Hash)
	if err == nil {
		s.replyFields(v, args[2:])
	}
	return err
}

func hashGetMany(s *Session, args [][]byte) error {
	v, err := s.readOrEmpty(args[1], value.Hash)
	if err == nil {
		s.out.Array(int64(len(args) - 2))
		s.replyFields(v, args[2:])
	}
	return err
}

func hashExists(s *Session, args [][]byte) error {
	s.lookAhead(args, value.Hash, prefetchFields)
	v, err := s.readOrEmpty(args[1], value.Hash)
	_, found := hash.Of(v).Get(args[2], new(hash.Digits))
	return s.replyFlag(found, err)
}

func hashValueLength(s *Session, args [][]byte) error {
	v, err := s.readOrEmpty(args[1], value.Hash)
	val, _ := hash.Of(v).Get(args[2], new(hash.Digits))
	return s.replyInt(int64(len(val)), err)
}

func hashLength(s *Session, args [][]byte) error {
	v, err := s.readOrEmpty(args[1], value.Hash)
	return s.replyInt(hash.Of(v).Len(), err)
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
	return func(s *Session, args [][]byte) error {
		v, err := s.readOrEmpty(args[1], value.Hash)
		if err != nil {
			return err
		}
		length := hash.Of(v).Len()
		replyFrom(s, v, length, length, parts)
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

func hashRandom(s *Session, args [][]byte) error {
	o, err := drawArgs(args[2:], "withvalues")
	if err != nil {
		return err
	}
	v, err := s.readOrEmpty(args[1], value.Hash)
	switch h := hash.Of(v); {
	case err != nil:
		return err
	case len(args) > 2:
		return replyDraw(s, v, h.Len(), hashDraw(o))
	case h.Len() == 0:
		s.out.Null()
	default:
		field, _ := h.Random(new([2]hash.Digits))
		s.out.Bulk(field)
	}
	return nil
}

func hashScan(s *Session, args [][]byte) error {
	withValues := true
	v, o, err := s.scanValueArgs(args, value.Hash, func(rest [][]byte) int {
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
	s.replyPage(cursor, items, &page)
	return nil
}
