package command

import (
	"bytes"
	"cmp"
	"math"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func hashExpiryCommands() Family {
	const (
		fields      = " FIELDS n field [field ...]"
		when        = " [NX|XX|GT|LT]" + fields
		write, read = Write | Fast, ReadOnly | Fast
	)
	return Family{Group: "hash", Categories: category.Hash, Rows: []Command{
		{Name: "hexpire", Arity: -6, Flags: write, Keys: oneKey(Updates), Run: hashExpire(inSeconds), Syntax: "key seconds" + when, Summary: "Sets fields' time to live."},
		{Name: "hpexpire", Arity: -6, Flags: write, Keys: oneKey(Updates), Run: hashExpire(inMilliseconds), Syntax: "key ms" + when, Summary: "Sets fields' time to live, in milliseconds."},
		{Name: "hexpireat", Arity: -6, Flags: write, Keys: oneKey(Updates), Run: hashExpire(atSeconds), Syntax: "key unix-seconds" + when, Summary: "Sets when fields expire."},
		{Name: "hpexpireat", Arity: -6, Flags: write, Keys: oneKey(Updates), Run: hashExpire(atMilliseconds), Syntax: "key unix-ms" + when, Summary: "Sets when fields expire, in milliseconds."},
		{Name: "httl", Arity: -5, Flags: read, Keys: oneKey(Reads), Run: hashTimeToLive(inSeconds), Syntax: "key" + fields, Summary: "Returns fields' time to live; -1 for none, -2 for no field."},
		{Name: "hpttl", Arity: -5, Flags: read, Keys: oneKey(Reads), Run: hashTimeToLive(inMilliseconds), Syntax: "key" + fields, Summary: "Returns fields' time to live, in milliseconds."},
		{Name: "hexpiretime", Arity: -5, Flags: read, Keys: oneKey(Reads), Run: hashTimeToLive(atSeconds), Syntax: "key" + fields, Summary: "Returns when fields expire."},
		{Name: "hpexpiretime", Arity: -5, Flags: read, Keys: oneKey(Reads), Run: hashTimeToLive(atMilliseconds), Syntax: "key" + fields, Summary: "Returns when fields expire, in milliseconds."},
		{Name: "hpersist", Arity: -5, Flags: write, Keys: oneKey(Updates), Run: hashPersist, Syntax: "key" + fields, Summary: "Keeps fields from expiring."},
		{Name: "hgetdel", Arity: -5, Flags: write, Keys: oneKey(Reads | Deletes), Run: hashGetDelete, Syntax: "key" + fields, Summary: "Returns fields' values and removes the fields."},
		{
			Name: "hgetex", Arity: -5, Flags: write, Keys: oneKey(Reads | Updates), Run: hashGetExpire,
			Syntax: "key [" + lifetimeSyntax + "|PERSIST]" + fields, Summary: "Returns fields' values and changes their time to live.",
		},
		{
			Name: "hsetex", Arity: -6, Flags: write | DenyOOM, Keys: oneKey(Updates), Run: hashSetExpiring,
			Syntax:  "key [NX|XX] [FNX|FXX] [" + lifetimeSyntax + "|KEEPTTL] FIELDS n field value [field value ...]",
			Summary: "Sets fields and their time to live.",
		},
	}}
}

const (
	errFieldsTwice   = resp.Error("ERR FIELDS keyword specified multiple times")
	errFieldsMissing = resp.Error("ERR missing FIELDS argument")
	errFewArguments  = resp.Error("ERR wrong number of arguments")
)

// typeBefore returns the error of a key of the wrong kind, or else err. It is for
// the commands in which Redis looks at the key before the arguments.
func typeBefore(c *Call, key []byte, kind value.Kind, err error) error {
	if k := c.Tx.Peek(key); k != nil && k.Kind() != kind {
		return keyspace.ErrWrongType
	}
	return err
}

func unknownArgument(arg []byte) error { return resp.Errorf("ERR unknown argument: %s", echoed(arg)) }

// fieldDeadlineArg reads a field's deadline. Valkey has no limit on them, so one
// from its log is brought within Redis's.
func fieldDeadlineArg(c *Call, arg []byte, unit timeUnit) (int64, error) {
	deadline, err := memberDeadlineArg(c, arg, unit)
	if deadline > expiry.MaxDeadline && c.Tx.Replaying() {
		return expiry.MaxDeadline, nil
	}
	return deadline, err
}

// onlyFieldsArg reads the arguments of a command that is key FIELDS n field ...
func onlyFieldsArg(c *Call, args [][]byte) (fields [][]byte, err error) {
	switch count, _ := resp.ParseInt(args[3]); {
	case !is(args[2], "fields") && !c.Tx.Replaying(): // Valkey takes, and logs, any word
		err = resp.Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	case count < 1:
		err = resp.Error("ERR Number of fields must be a positive integer")
	case count != int64(len(args)-4):
		err = resp.Error("ERR The `numfields` parameter must match the number of arguments")
	default:
		return args[4:], nil
	}
	return nil, typeBefore(c, args[1], value.Hash, err)
}

func hashExpireArgs(c *Call, rest [][]byte) (fields [][]byte, when ops.Condition, err error) {
	for ; len(rest) > 0; rest = rest[1:] {
		switch condition := conditionArg(rest[0]); {
		case condition != 0:
			when |= condition
		case !is(rest[0], "fields"):
			return nil, 0, unknownArgument(rest[0])
		case fields != nil:
			return nil, 0, errFieldsTwice
		case len(rest) < 3:
			return nil, 0, resp.Error("ERR FIELDS requires at least numfields and one field argument")
		default:
			count, err := rangeArg(rest[1], 1, math.MaxInt32, resp.Error("ERR Parameter `numFields` should be greater than 0"))
			if err != nil {
				return nil, 0, err
			} else if count > int64(len(rest)-2) {
				return nil, 0, errFewArguments
			}
			fields, rest = rest[2:2+count], rest[1+count:]
		}
	}
	if fields == nil {
		err = errFieldsMissing
	} else if when&(when-1) != 0 && !c.Tx.Replaying() { // Valkey takes, and logs, XX with GT or LT
		err = resp.Error("ERR Multiple condition flags specified")
	}
	return fields, when, err
}

func hashExpire(unit timeUnit) handler {
	return func(c *Call, args [][]byte) error {
		deadline, timeErr := fieldDeadlineArg(c, args[2], unit)
		fields, when, err := hashExpireArgs(c, args[3:])
		if err := cmp.Or(timeErr, err); err != nil {
			return typeBefore(c, args[1], value.Hash, err)
		}
		outcomes, err := ops.HashExpire(c.Tx, args[1], fields, deadline, when)
		return replyOutcomes(c, outcomes, err)
	}
}

func hashTimeToLive(unit timeUnit) handler {
	return func(c *Call, args [][]byte) error {
		fields, err := onlyFieldsArg(c, args)
		if err != nil {
			return err
		}
		deadlines, err := ops.HashDeadlines(c.Tx, args[1], fields)
		return replyDeadlines(c, deadlines, unit, err)
	}
}

func hashPersist(c *Call, args [][]byte) error {
	fields, err := onlyFieldsArg(c, args)
	if err != nil {
		return err
	}
	outcomes, err := ops.HashPersist(c.Tx, args[1], fields)
	return replyOutcomes(c, outcomes, err)
}

func hashGetDelete(c *Call, args [][]byte) error {
	fields, err := onlyFieldsArg(c, args)
	if err != nil {
		return err
	}
	return takeFields(c, args[1], fields)
}

func takeFields(c *Call, key []byte, fields [][]byte) error {
	k, err := c.Tx.Create(key, value.Hash)
	if err == nil {
		c.Out.Array(int64(len(fields)))
		ops.HashTake(c.Tx, k, fields, func(val []byte, found bool) { bulkOrNull(&c.Out, val, found) })
	}
	return err
}

// fieldOptions are the arguments of HSETEX or HGETEX after the key. KeepDeadlines
// stands for HGETEX's PERSIST too.
type fieldOptions struct {
	ops.SetAddOptions
	ifMissing, ifPresent bool // of the key, as in Valkey
	fields               [][]byte
}

func fieldOptionArgs(c *Call, rest [][]byte, setting bool) (o fieldOptions, err error) {
	keepWord, width := "PERSIST", int64(1)
	if setting {
		keepWord, width = "KEEPTTL", 2
	}
	for ; len(rest) > 0 && err == nil; rest = rest[1:] {
		word := rest[0]
		unit, isUnit := timeUnitArg(word)
		switch keep := bytes.EqualFold(word, []byte(keepWord)); {
		case is(word, "fields"):
			rest, err = o.takeFields(c, rest, width)
		case (keep || isUnit) && (o.KeepDeadlines || o.Deadline != 0) && !c.Tx.Replaying(): // Valkey takes, and logs, one twice
			err = resp.Errorf("ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified", keepWord)
		case keep:
			o.KeepDeadlines = true
		case isUnit && len(rest) == 1:
			err = resp.Error("ERR missing expire time")
		case isUnit:
			rest = rest[1:]
			o.Deadline, err = fieldDeadlineArg(c, rest[0], unit)
		case setting:
			err = o.takeCondition(word)
		default:
			err = unknownArgument(word)
		}
	}
	if err == nil && o.fields == nil {
		err = errFieldsMissing
	}
	return o, err
}

// takeFields reads FIELDS and what it counts, and returns the arguments from the last of those on.
func (o *fieldOptions) takeFields(c *Call, rest [][]byte, width int64) ([][]byte, error) {
	switch {
	case o.fields != nil:
		return rest, errFieldsTwice
	case len(rest) < 2:
		return rest, session.WrongArity(c.Command.Name)
	}
	count, err := rangeArg(rest[1], 1, math.MaxInt32, resp.Error("ERR invalid number of fields"))
	if err != nil {
		return rest, err
	} else if count *= width; count > int64(len(rest)-2) {
		return rest, errFewArguments
	}
	o.fields = rest[2 : 2+count]
	return rest[1+count:], nil
}

func (o *fieldOptions) takeCondition(word []byte) error {
	switch ifNone := is(word, "fnx"); {
	case ifNone || is(word, "fxx"):
		if o.IfNone || o.IfAll {
			return resp.Error("ERR Only one of FXX or FNX arguments can be specified")
		}
		o.IfNone, o.IfAll = ifNone, !ifNone
	case is(word, "nx") && !o.ifPresent:
		o.ifMissing = true
	case is(word, "xx") && !o.ifMissing:
		o.ifPresent = true
	default:
		return unknownArgument(word)
	}
	return nil
}

func hashGetExpire(c *Call, args [][]byte) error {
	o, err := fieldOptionArgs(c, args[2:], false)
	if err != nil {
		return typeBefore(c, args[1], value.Hash, err)
	}
	if o.Deadline != 0 && c.Tx.HasPassed(o.Deadline) {
		return takeFields(c, args[1], o.fields)
	}
	k, err := c.Tx.Create(args[1], value.Hash)
	if err != nil {
		return err
	}
	c.Out.Array(int64(len(o.fields)))
	if replyFields(c, &k.Value, o.fields); o.KeepDeadlines {
		_, err = ops.HashPersist(c.Tx, args[1], o.fields)
	} else if o.Deadline != 0 {
		_, err = ops.HashExpire(c.Tx, args[1], o.fields, o.Deadline, 0)
	}
	return err
}

func hashSetExpiring(c *Call, args [][]byte) error {
	o, err := fieldOptionArgs(c, args[2:], true)
	if err != nil {
		return err
	}
	if (o.ifMissing || o.ifPresent) && (c.Tx.Peek(args[1]) != nil) != o.ifPresent {
		return c.ReplyFlag(false, typeBefore(c, args[1], value.Hash, nil))
	}
	return c.ReplyFlag(ops.HashSetExpiring(c.Tx, args[1], o.fields, o.SetAddOptions))
}
