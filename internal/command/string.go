package command

import (
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

const lifetimeSyntax = "EX seconds|PX ms|EXAT unix-seconds|PXAT unix-ms"

func stringCommands() Family {
	return Family{Group: "string", Categories: category.String, Rows: []Command{
		{Name: "get", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: stringGet, Syntax: "key", Summary: "Returns a string."},
		{Name: "mget", Arity: -2, Flags: ReadOnly | Fast, Keys: allKeys(Reads), Run: stringGetMany, Syntax: "key [key ...]", Summary: "Returns several strings."},
		{Name: "getex", Arity: -2, Flags: Write | Fast, Keys: oneKey(Reads | Updates), Run: stringGetExpire, Syntax: "key [" + lifetimeSyntax + "|PERSIST]", Summary: "Returns a string and changes its time to live."},
		{Name: "getdel", Arity: 2, Flags: Write | Fast, Keys: oneKey(Reads | Deletes), Run: stringGetDelete, Syntax: "key", Summary: "Returns a string and deletes it."},
		{Name: "getset", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey(Reads | Updates), Run: stringGetSet, Syntax: "key value", Summary: "Sets a string and returns the old one."},
		{Name: "set", Arity: -3, Flags: Write | DenyOOM, Keys: Keys{{First: 1, Last: 1, Step: 1, Mode: Reads | Updates, ModeOf: setMode}}, Run: stringSet, Syntax: "key value [NX|XX|" + comparisonSyntax + "] [GET] [" + lifetimeSyntax + "|KEEPTTL]", Summary: "Sets a string, whatever the key held."},
		{Name: "setnx", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey(Creates), Run: stringSetNew, Syntax: "key value", Summary: "Sets a string if the key is free."},
		{Name: "setex", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey(Overwrites), Run: stringSetExpiring(inSeconds), Syntax: "key seconds value", Summary: "Sets a string with a time to live."},
		{Name: "psetex", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey(Overwrites), Run: stringSetExpiring(inMilliseconds), Syntax: "key ms value", Summary: "Sets a string with a time to live in milliseconds."},
		{Name: "mset", Arity: -3, Flags: Write | DenyOOM, Keys: Keys{{First: 1, Last: -1, Step: 2, Mode: Overwrites}}, Run: stringSetMany, Syntax: "key value [key value ...]", Summary: "Sets several strings."},
		{Name: "msetnx", Arity: -3, Flags: Write | DenyOOM, Keys: Keys{{First: 1, Last: -1, Step: 2, Mode: Creates}}, Run: stringSetNew, Syntax: "key value [key value ...]", Summary: "Sets several strings if all the keys are free."},
		{Name: "msetex", Arity: -4, Flags: Write | DenyOOM, Keys: Keys{{CountAt: 1, Step: 2, Mode: Overwrites}}, Run: stringSetManyExpiring, Syntax: "numkeys key value [key value ...] [NX|XX] [" + lifetimeSyntax + "|KEEPTTL]", Summary: "Sets several strings with one time to live."},
		{Name: "append", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey(Inserts), Run: stringAppend, Syntax: "key value", Summary: "Adds to the end of a string."},
		{Name: "strlen", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Inspects), Run: stringLength, Syntax: "key", Summary: "Returns a string's length."},
		{Name: "getrange", Arity: 4, Flags: ReadOnly, Keys: oneKey(Reads), Run: stringGetRange, Syntax: "key start end", Summary: "Returns part of a string."},
		{Name: "substr", Arity: 4, Flags: ReadOnly, Keys: oneKey(Reads), Run: stringGetRange, Syntax: "key start end", Summary: "The same as GETRANGE."},
		{Name: "setrange", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey(Updates), Run: stringSetRange, Syntax: "key offset value", Summary: "Overwrites part of a string."},
	}}
}

// replyString replies with bytes from to until of a string key, or null if k is nil.
func replyString(c *Call, k *keyspace.Key, from, until int64) {
	if k == nil {
		c.Out.Null()
		return
	}
	content := str.Of(&k.Value).Bytes()
	if until = min(until, int64(len(content))); until-from <= session.StreamBytes {
		c.Out.Bulk(content[from:until])
		return
	}
	part, pinnedBytes := str.Of(&k.Value).View(from, until)
	c.Stream(pinnedBytes, func(w *resp.Writer) { w.Bulk(part) })
}

// replyGet replies with a string, and reports whether there was one.
func replyGet(c *Call, key []byte) (found bool, err error) {
	k, err := c.Tx.Read(key, value.String)
	if err == nil {
		replyString(c, k, 0, math.MaxInt64)
		c.Tx.Release(k)
	}
	return k != nil, err
}

func stringGet(c *Call, args [][]byte) error {
	_, err := replyGet(c, args[1])
	return err
}

func stringGetMany(c *Call, args [][]byte) error {
	c.Out.Array(int64(len(args) - 1))
	start := len(c.Out.Buf)
	for i, key := range args[1:] {
		if len(c.Out.Buf)-start > maxGatheredBytes {
			streamStrings(c, args[1+i:])
			break
		}
		if _, err := replyGet(c, key); err != nil {
			c.Out.Null()
		}
	}
	return nil
}

// maxGatheredBytes is how much of a reply from many keys is written under their
// locks. It is generous, since a view of a small value is a copy too.
const maxGatheredBytes = 2 << 20

// streamStrings replies with each key's string, or a null.
func streamStrings(c *Call, keys [][]byte) {
	var taken views
	for _, key := range keys {
		if k, _ := c.Tx.Read(key, value.String); k != nil {
			taken.of(key, &k.Value)
			c.Tx.Release(k)
		}
	}
	c.Stream(taken.sizeBytes, func(w *resp.Writer) {
		for i := 0; i < len(keys) && !w.Abandoned(); i++ {
			if view := taken.byKey[string(keys[i])]; view != nil {
				w.Bulk(str.Of(view).Bytes())
			} else {
				w.Null()
			}
		}
	})
}

// setOptions are what follows the value in SET, the values in MSETEX, or the key in GETEX.
type setOptions struct {
	ifMissing, ifPresent, get bool
	comparator                comparator
	operand                   []byte
	// keep is KEEPTTL in SET, and PERSIST in GETEX.
	keep     bool
	unit     timeUnit
	lifetime []byte // nil if not given
}

func setArgs(c *Call, rest [][]byte, isSet bool) (o setOptions, err error) {
	for ; len(rest) > 0; rest = rest[1:] {
		switch unit, isUnit := timeUnitArg(rest[0]); {
		case isUnit && len(rest) > 1 && !o.keep && (o.lifetime == nil || o.unit == unit || c.Tx.Replaying()): // a server rewrites only the last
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
		case !isSet || len(rest) == 1 || o.ifMissing || o.ifPresent:
			return o, errSyntax
		default:
			by := comparatorArg(rest[0])
			if !by.given || o.comparator.given && o.comparator != by {
				return o, errSyntax
			}
			o.comparator, o.operand, rest = by, rest[1], rest[1:]
		}
	}
	return o, nil
}

func setMode(args [][]byte) session.KeyMode {
	if slices.ContainsFunc(args[3:], func(arg []byte) bool { return is(arg, "get") || comparatorArg(arg).given }) {
		return Reads | Updates
	}
	return Overwrites
}

func stringSet(c *Call, args [][]byte) error {
	o, err := setArgs(c, args[3:], true)
	if err != nil {
		return err
	}
	return setString(c, args[1], args[2], o)
}

// deadline returns what to give ops.StringSet.
func (o *setOptions) deadline(c *Call) (int64, error) {
	switch {
	case o.keep:
		return ops.KeepDeadline, nil
	case o.lifetime != nil:
		return deadlineArg(c, o.lifetime, o.unit, 1)
	}
	return 0, nil
}

// forbids reports whether NX or XX keeps a key from being set.
func (o *setOptions) forbids(c *Call, key []byte) bool {
	return (o.ifMissing || o.ifPresent) && (c.Tx.Peek(key) != nil) != o.ifPresent
}

func setString(c *Call, key, content []byte, o setOptions) error {
	deadline, err := o.deadline(c)
	holds := err == nil && !o.forbids(c, key)
	if holds && o.comparator.given {
		holds, err = o.comparator.holds(c, key, o.operand)
	}
	if err != nil {
		return err
	}
	if o.get {
		if _, err := replyGet(c, key); err != nil {
			return err
		}
	}
	if !holds {
		if !o.get {
			c.Out.Null()
		}
		return nil
	}
	if deadline > 0 && c.Tx.HasPassed(deadline) {
		ops.Delete(c.Tx, key)
	} else {
		ops.StringSet(c.Tx, key, content, deadline)
	}
	if !o.get {
		c.Out.OK()
	}
	return nil
}

func stringSetExpiring(unit timeUnit) handler {
	return func(c *Call, args [][]byte) error {
		return setString(c, args[1], args[3], setOptions{unit: unit, lifetime: args[2]})
	}
}

func stringGetSet(c *Call, args [][]byte) error {
	return setString(c, args[1], args[2], setOptions{get: true})
}

func stringGetExpire(c *Call, args [][]byte) error {
	o, err := setArgs(c, args[2:], false)
	if err != nil {
		return err
	}
	k, err := c.Tx.Read(args[1], value.String)
	var deadline int64
	if k != nil && o.lifetime != nil {
		deadline, err = deadlineArg(c, o.lifetime, o.unit, 1)
	}
	if err != nil {
		return err
	}
	replyString(c, k, 0, math.MaxInt64)
	if o.keep {
		ops.Persist(c.Tx, args[1])
	} else if deadline != 0 {
		ops.Expire(c.Tx, args[1], deadline, 0)
	}
	return nil
}

func stringGetDelete(c *Call, args [][]byte) error {
	found, err := replyGet(c, args[1])
	if found {
		ops.Delete(c.Tx, args[1])
	}
	return err
}

func setStrings(c *Call, pairs [][]byte, onlyNew bool) (done bool, err error) {
	if len(pairs)%2 != 0 {
		return false, session.WrongArity(c.Command.Name)
	}
	for pair := range slices.Chunk(pairs, 2) {
		if onlyNew && c.Tx.Peek(pair[0]) != nil {
			return false, nil
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		ops.StringSet(c.Tx, pair[0], pair[1], 0)
	}
	return true, nil
}

func stringSetMany(c *Call, args [][]byte) error {
	_, err := setStrings(c, args[1:], false)
	return c.ReplyOK(err)
}

func stringSetManyExpiring(c *Call, args [][]byte) error {
	count, err := rangeArg(args[1], 1, math.MaxInt32, resp.Error("ERR invalid numkeys value"))
	if err != nil {
		return err
	} else if 2*count > int64(len(args)-2) {
		return resp.Error("ERR wrong number of key-value pairs")
	}
	pairs := slices.Chunk(args[2:2+2*count], 2)
	o, err := setArgs(c, args[2+2*count:], true)
	if err != nil || o.get || o.comparator.given {
		return errSyntax
	}
	deadline, err := o.deadline(c)
	if err != nil {
		return err
	}
	for pair := range pairs {
		if o.forbids(c, pair[0]) {
			return c.ReplyFlag(false, nil)
		}
	}
	for pair := range pairs {
		ops.StringSetAmongMany(c.Tx, pair[0], pair[1], deadline)
	}
	return c.ReplyFlag(true, nil)
}

func stringSetNew(c *Call, args [][]byte) error { return c.ReplyFlag(setStrings(c, args[1:], true)) }

func stringAppend(c *Call, args [][]byte) error {
	return c.ReplyInt(ops.StringAppend(c.Tx, args[1], args[2]))
}

func stringLength(c *Call, args [][]byte) error {
	k, err := c.Tx.Read(args[1], value.String)
	if k == nil {
		return c.ReplyInt(0, err)
	}
	return c.ReplyInt(str.Of(&k.Value).Len(), nil)
}

func stringGetRange(c *Call, args [][]byte) error {
	start, err := intArg(args[2])
	if err != nil {
		return err
	}
	end, err := intArg(args[3])
	if err != nil {
		return err
	}
	k, err := c.Tx.Read(args[1], value.String)
	if err != nil {
		return err
	}
	if k == nil || start < 0 && end < 0 && start > end {
		c.Out.String("")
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
	replyString(c, k, min(fromStart(start), until), until)
	return nil
}

func stringSetRange(c *Call, args [][]byte) error {
	offset, err := intArg(args[2])
	switch {
	case err != nil:
		return err
	case offset < 0:
		return resp.Error("ERR offset is out of range")
	case len(args[3]) == 0:
		return stringLength(c, args)
	}
	return c.ReplyInt(ops.StringPatch(c.Tx, args[1], offset, args[3], "setrange"))
}
