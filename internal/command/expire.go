package command

import (
	"math"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func expireCommands() Family {
	const when = " [NX|XX|GT|LT]"
	return Family{Group: "generic", Categories: category.Keyspace, Rows: []Command{
		{Name: "expire", Arity: -3, Flags: Write | Fast, Keys: oneKey(Updates), Run: expire(inSeconds), Syntax: "key seconds" + when, Summary: "Sets a key's time to live."},
		{Name: "pexpire", Arity: -3, Flags: Write | Fast, Keys: oneKey(Updates), Run: expire(inMilliseconds), Syntax: "key ms" + when, Summary: "Sets a key's time to live, in milliseconds."},
		{Name: "expireat", Arity: -3, Flags: Write | Fast, Keys: oneKey(Updates), Run: expire(atSeconds), Syntax: "key unix-seconds" + when, Summary: "Sets when a key expires."},
		{Name: "pexpireat", Arity: -3, Flags: Write | Fast, Keys: oneKey(Updates), Run: expire(atMilliseconds), Syntax: "key unix-ms" + when, Summary: "Sets when a key expires, in milliseconds."},
		{Name: "ttl", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: timeToLive(inSeconds), Syntax: "key", Summary: "Returns a key's time to live; -1 for none, -2 for no key."},
		{Name: "pttl", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: timeToLive(inMilliseconds), Syntax: "key", Summary: "Returns a key's time to live, in milliseconds."},
		{Name: "expiretime", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: timeToLive(atSeconds), Syntax: "key", Summary: "Returns when a key expires."},
		{Name: "pexpiretime", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: timeToLive(atMilliseconds), Syntax: "key", Summary: "Returns when a key expires, in milliseconds."},
		{Name: "persist", Arity: 2, Flags: Write | Fast, Keys: oneKey(Updates), Run: persistKey, Syntax: "key", Summary: "Keeps a key from expiring."},
	}}
}

// conditionArg recognises NX, XX, GT and LT, and returns 0 for anything else.
func conditionArg(arg []byte) ops.Condition {
	switch {
	case is(arg, "nx"):
		return ops.IfNone
	case is(arg, "xx"):
		return ops.IfSome
	case is(arg, "gt"):
		return ops.IfLater
	case is(arg, "lt"):
		return ops.IfSooner
	}
	return 0
}

func expire(unit timeUnit) handler {
	return func(c *Call, args [][]byte) error {
		var when ops.Condition
		for _, arg := range args[3:] {
			if when |= conditionArg(arg); conditionArg(arg) == 0 {
				return resp.Errorf("ERR Unsupported option %s", echoed(arg))
			}
		}
		if when&ops.IfNone != 0 && when != ops.IfNone {
			return resp.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
		}
		if when&ops.IfLater != 0 && when&ops.IfSooner != 0 {
			return resp.Error("ERR GT and LT options at the same time are not compatible")
		}
		deadline, err := deadlineArg(c, args[2], unit, math.MinInt64)
		if err != nil {
			return err
		}
		c.Out.Flag(ops.Expire(c.Tx, args[1], deadline, when))
		return nil
	}
}

func timeToLive(unit timeUnit) handler {
	return func(c *Call, args [][]byte) error {
		switch k := inspect(c, args[1]); {
		case k == nil:
			c.Out.Int(-2)
		case k.Deadline() == 0:
			c.Out.Int(-1)
		default:
			ms := k.Deadline()
			if !unit.absolute {
				ms -= c.Tx.Now()
			}
			c.Out.Int(ms/unit.ms + (ms%unit.ms+unit.ms/2)/unit.ms)
		}
		return nil
	}
}

func persistKey(c *Call, args [][]byte) error {
	c.Out.Flag(ops.Persist(c.Tx, args[1]))
	return nil
}
