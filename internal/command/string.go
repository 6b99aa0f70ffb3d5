package command

import (
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	const lifetime = "EX seconds|PX ms|EXAT unix-seconds|PXAT unix-ms"
	pairs := Keys{First: 1, Last: -1, Step: 2}
	register("string", []Command{
		{Name: "get", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, run: stringGet, Syntax: "key", Summary: "Returns a string."},
		{Name: "mget", Arity: -2, Flags: ReadOnly | Fast, Keys: allKeys, run: stringGetMany, Syntax: "key [key ...]", Summary: "Returns several strings."},
		{Name: "getex", Arity: -2, Flags: Write | Fast, Keys: oneKey, run: stringGetExpire, Syntax: "key [" + lifetime + "|PERSIST]", Summary: "Returns a string and changes its time to live."},
		{Name: "getdel", Arity: 2, Flags: Write | Fast, Keys: oneKey, run: stringGetDelete, Syntax: "key", Summary: "Returns a string and deletes it."},
		{Name: "getset", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: stringGetSet, Syntax: "key value", Summary: "Sets a string and returns the old one."},
		{Name: "set", Arity: -3, Flags: Write | DenyOOM, Keys: oneKey, run: stringSet, Syntax: "key value [NX|XX] [GET] [" + lifetime + "|KEEPTTL]", Summary: "Sets a string, whatever the key held."},
		{Name: "setnx", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: stringSetNew, Syntax: "key value", Summary: "Sets a string if the key is free."},
		{Name: "setex", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, run: stringSetExpiring(inSeconds), Syntax: "key seconds value", Summary: "Sets a string with a time to live."},
		{Name: "psetex", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, run: stringSetExpiring(inMilliseconds), Syntax: "key ms value", Summary: "Sets a string with a time to live in milliseconds."},
		{Name: "mset", Arity: -3, Flags: Write | DenyOOM, Keys: pairs, run: stringSetMany, Syntax: "key value [key value ...]", Summary: "Sets several strings."},
		{Name: "msetnx", Arity: -3, Flags: Write | DenyOOM, Keys: pairs, run: stringSetNew, Syntax: "key value [key value ...]", Summary: "Sets several strings if all the keys are free."},
		{Name: "append", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: stringAppend, Syntax: "key value", Summary: "Adds to the end of a string."},
		{Name: "strlen", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, run: stringLength, Syntax: "key", Summary: "Returns a string's length."},
		{Name: "getrange", Arity: 4, Flags: ReadOnly, Keys: oneKey, run: stringGetRange, Syntax: "key start end", Summary: "Returns part of a string."},
		{Name: "substr", Arity: 4, Flags: ReadOnly, Keys: oneKey, run: stringGetRange, Syntax: "key start end", Summary: "The same as GETRANGE."},
		{Name: "setrange", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, run: stringSetRange, Syntax: "key offset value", Summary: "Overwrites part of a string."},
		{Name: "incr", Arity: 2, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: increment(+1), Syntax: "key", Summary: "Adds one to a counter."},
		{Name: "decr", Arity: 2, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: increment(-1), Syntax: "key", Summary: "Takes one from a counter."},
		{Name: "incrby", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: increment(+1), Syntax: "key increment", Summary: "Adds to a counter."},
		{Name: "decrby", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: increment(-1), Syntax: "key decrement", Summary: "Takes from a counter."},
		{Name: "incrbyfloat", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: incrementFloat, Syntax: "key increment", Summary: "Adds a decimal number to a counter."},
	})
}

// replyString replies with bytes from to until of a string key, or null if k is nil.
func (s *Session) replyString(k *keyspace.Key, from, until int64) {
	if k == nil {
		s.out.Null()
		return
	}
	content := str.Of(&k.Value).Bytes()
	if until = min(until, int64(len(content))); until-from <= streamBytes {
		s.out.Bulk(content[from:until])
		return
	}
	part, pinnedBytes := str.Of(&k.Value).View(from, until)
	s.stream(pinnedBytes, func(w *resp.Writer) { w.Bulk(part) })
}

// get replies with a string, and reports whether there was one.
func (s *Session) get(key []byte) (found bool, err error) {
	k, err := s.tx.Read(key, value.String)
	if err == nil {
		s.replyString(k, 0, math.MaxInt64)
		s.tx.Release(k)
	}
	return k != nil, err
}

func stringGet(s *Session, args [][]byte) error {
	_, err := s.get(args[1])
	return err
}

func stringGetMany(s *Session, args [][]byte) error {
	s.out.Array(int64(len(args) - 1))
	start := len(s.out.Buf)
	for i, key := range args[1:] {
		if len(s.out.Buf)-start > maxGatheredBytes {
			s.streamStrings(args[1+i:])
			break
		}
		if _, err := s.get(key); err != nil {
			s.out.Null()
		}
	}
	return nil
}

// maxGatheredBytes is how much of a reply from many keys is written under their
// locks. It is generous, since a view of a small value is a copy too.
const maxGatheredBytes = 2 << 20

// streamStrings replies with each key's string, or a null.
func (s *Session) streamStrings(keys [][]byte) {
	var taken views
	for _, key := range keys {
		if k, _ := s.tx.Read(key, value.String); k != nil {
			taken.of(key, &k.Value)
			s.tx.Release(k)
		}
	}
	s.stream(taken.sizeBytes, func(w *resp.Writer) {
		for i := 0; i < len(keys) && !w.Abandoned(); i++ {
			if view := taken.byKey[string(keys[i])]; view != nil {
				w.Bulk(str.Of(view).Bytes())
			} else {
				w.Null()
			}
		}
	})
}

// setOptions are what follows the value in SET, or the key in GETEX.
type setOptions struct {
	ifMissing, ifPresent, get bool
	// keep is KEEPTTL in SET, and PERSIST in GETEX.
	keep     bool
	unit     timeUnit
	lifetime []byte // nil if not given
}

func setArgs(rest [][]byte, isSet bool) (o setOptions, err error) {
	for ; len(rest) > 0; rest = rest[1:] {
		switch unit, isUnit := timeUnitArg(rest[0]); {
		case isUnit && len(rest) > 1 && !o.keep && (o.lifetime == nil || o.unit == unit):
			rest = rest[1:]
			o.unit, o.lifetime = unit, rest[0]
		case o.lifetime == nil && (isSet && is(rest[0], "keepttl") || !isSet && is(rest[0], "persist")):
			o.keep = true
		case isSet && is(rest[0], "nx") && !o.ifPresent:
			o.ifMissing = true
		case isSet && is(rest[0], "xx") && !o.ifMissing:
			o.ifPresent = true
		case isSet && is(rest[0], "get"):
			o.get = true
		default:
			return o, errSyntax
		}
	}
	return o, nil
}

func stringSet(s *Session, args [][]byte) error {
	o, err := setArgs(args[3:], true)
	if err != nil {
		return err
	}
	return s.setString(args[1], args[2], o)
}

func (s *Session) setString(key, content []byte, o setOptions) (err error) {
	var deadline int64
	if o.keep {
		deadline = ops.KeepDeadline
	} else if o.lifetime != nil {
		if deadline, err = s.deadlineArg(o.lifetime, o.unit, 1); err != nil {
			return err
		}
	}
	if o.get {
		if _, err := s.get(key); err != nil {
			return err
		}
	}
	if (o.ifMissing || o.ifPresent) && (s.tx.Peek(key) != nil) != o.ifPresent {
		if !o.get {
			s.out.Null()
		}
		return nil
	}
	if deadline > 0 && s.tx.HasPassed(deadline) {
		ops.Delete(s.tx, key)
	} else {
		ops.StringSet(s.tx, key, content, deadline)
	}
	if !o.get {
		s.out.OK()
	}
	return nil
}

func stringSetExpiring(unit timeUnit) handler {
	return func(s *Session, args [][]byte) error {
		return s.setString(args[1], args[3], setOptions{unit: unit, lifetime: args[2]})
	}
}

func stringGetSet(s *Session, args [][]byte) error {
	return s.setString(args[1], args[2], setOptions{get: true})
}

func stringGetExpire(s *Session, args [][]byte) error {
	o, err := setArgs(args[2:], false)
	if err != nil {
		return err
	}
	k, err := s.tx.Read(args[1], value.String)
	var deadline int64
	if k != nil && o.lifetime != nil {
		deadline, err = s.deadlineArg(o.lifetime, o.unit, 1)
	}
	if err != nil {
		return err
	}
	s.replyString(k, 0, math.MaxInt64)
	if o.keep {
		ops.Persist(s.tx, args[1])
	} else if deadline != 0 {
		ops.Expire(s.tx, args[1], deadline, 0)
	}
	return nil
}

func stringGetDelete(s *Session, args [][]byte) error {
	found, err := s.get(args[1])
	if found {
		ops.Delete(s.tx, args[1])
	}
	return err
}

func (s *Session) setStrings(pairs [][]byte, onlyNew bool) (done bool, err error) {
	if len(pairs)%2 != 0 {
		return false, wrongArity(s.command.Name)
	}
	for pair := range slices.Chunk(pairs, 2) {
		if onlyNew && s.tx.Peek(pair[0]) != nil {
			return false, nil
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		ops.StringSet(s.tx, pair[0], pair[1], 0)
	}
	return true, nil
}

func stringSetMany(s *Session, args [][]byte) error {
	_, err := s.setStrings(args[1:], false)
	return s.replyOK(err)
}

func stringSetNew(s *Session, args [][]byte) error { return s.replyFlag(s.setStrings(args[1:], true)) }

func stringAppend(s *Session, args [][]byte) error {
	return s.replyInt(ops.StringAppend(s.tx, args[1], args[2]))
}

func stringLength(s *Session, args [][]byte) error {
	k, err := s.tx.Read(args[1], value.String)
	if k == nil {
		return s.replyInt(0, err)
	}
	return s.replyInt(str.Of(&k.Value).Len(), nil)
}

func stringGetRange(s *Session, args [][]byte) error {
	start, err := intArg(args[2])
	if err != nil {
		return err
	}
	end, err := intArg(args[3])
	if err != nil {
		return err
	}
	k, err := s.tx.Read(args[1], value.String)
	if err != nil {
		return err
	}
	if k == nil || start < 0 && end < 0 && start > end {
		s.out.String("")
		return nil
	}
	length := str.Of(&k.Value).Len()
	fromStart := func(index int64) int64 {
		if index < 0 {
			return max(index+length, 0)
		}
		return index
	}
	until := min(fromStart(end), length-1) + 1
	s.replyString(k, min(fromStart(start), until), until)
	return nil
}

func stringSetRange(s *Session, args [][]byte) error {
	offset, err := intArg(args[2])
	switch {
	case err != nil:
		return err
	case offset < 0:
		return resp.Error("ERR offset is out of range")
	case len(args[3]) == 0:
		return stringLength(s, args)
	}
	return s.replyInt(ops.StringPatch(s.tx, args[1], offset, args[3], "setrange"))
}

func increment(sign int64) handler {
	return func(s *Session, args [][]byte) (err error) {
		by := int64(1)
		if len(args) == 3 {
			if by, err = intArg(args[2]); err != nil {
				return err
			}
		}
		if sign < 0 && by == math.MinInt64 {
			return resp.Error("ERR decrement would overflow")
		}
		return s.replyInt(ops.Increment(s.tx, args[1], sign*by))
	}
}

func incrementFloat(s *Session, args [][]byte) error {
	sum, err := ops.IncrementFloat(s.tx, args[1], args[2])
	if err == nil {
		s.out.Bulk(sum)
	}
	return err
}
