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

func listPopCommands() Family {
	const (
		move    = Write | DenyOOM
		several = "numkeys key [key ...] LEFT|RIGHT [COUNT count]"
		ends    = "source destination LEFT|RIGHT LEFT|RIGHT"
		howMany = " [COUNT count|EXACTLY count OBO|BULK]"
	)
	return Family{Group: "list", Categories: category.List, Rows: []Command{
		{Name: "lpop", Arity: -2, Flags: Write | Fast, Keys: oneKey(Reads | Deletes), Run: listPop(list.Left), Syntax: "key [count]", Summary: "Takes elements from the left of a list."},
		{Name: "rpop", Arity: -2, Flags: Write | Fast, Keys: oneKey(Reads | Deletes), Run: listPop(list.Right), Syntax: "key [count]", Summary: "Takes elements from the right of a list."},
		{Name: "blpop", Arity: -3, Flags: Write | Blocking, Keys: beforeTimeout(Reads | Deletes), Run: listPopBlocking(list.Left), Syntax: "key [key ...] timeout", Summary: "Takes an element from the left of the first list that has one, or waits."},
		{Name: "brpop", Arity: -3, Flags: Write | Blocking, Keys: beforeTimeout(Reads | Deletes), Run: listPopBlocking(list.Right), Syntax: "key [key ...] timeout", Summary: "Takes an element from the right of the first list that has one, or waits."},
		{Name: "lmpop", Arity: -4, Flags: Write, Keys: countedKeys(1, Reads|Deletes), Run: listPopFirst(1), Syntax: several, Summary: "Takes elements from the first list that has any."},
		{Name: "blmpop", Arity: -5, Flags: Write | Blocking, Keys: countedKeys(2, Reads|Deletes), Run: listPopFirst(2), Syntax: "timeout " + several, Summary: "Takes elements from the first list that has any, or waits."},
		{Name: "lmove", Arity: 5, Flags: move, Keys: twoKeys(Reads|Deletes, Inserts), Run: listMover{ends: true}.run, Syntax: ends, Summary: "Moves an element from one list to another."},
		{Name: "blmove", Arity: 6, Flags: move | Blocking, Keys: twoKeys(Reads|Deletes, Inserts), Run: listMover{ends: true, waits: true}.run, Syntax: ends + " timeout", Summary: "Moves an element from one list to another, or waits for one."},
		{Name: "rpoplpush", Arity: 3, Flags: move, Keys: twoKeys(Reads|Deletes, Inserts), Run: listMover{}.run, Syntax: "source destination", Summary: "The same as LMOVE with RIGHT LEFT."},
		{Name: "brpoplpush", Arity: 4, Flags: move | Blocking, Keys: twoKeys(Reads|Deletes, Inserts), Run: listMover{waits: true}.run, Syntax: "source destination timeout", Summary: "The same as BLMOVE with RIGHT LEFT."},
		{Name: "lmovem", Arity: -5, Flags: move | Extension, Keys: twoKeys(Reads|Deletes, Inserts), Run: listMover{ends: true, many: true}.run, Syntax: ends + howMany, Summary: "Moves several elements from one list to another."},
		{Name: "blmovem", Arity: -6, Flags: move | Blocking | Extension, Keys: twoKeys(Reads|Deletes, Inserts), Run: listMover{ends: true, waits: true, many: true}.run, Syntax: ends + " timeout" + howMany, Summary: "Moves several elements from one list to another, or waits for them."},
	}}
}

const errListCount = resp.Error("ERR count should be greater than 0")

func listPop(end list.End) handler {
	return func(c *Call, args [][]byte) error {
		if len(args) > 2 {
			return listPopCount(c, end, args)
		}
		prefix, rest, found, err := ops.ListPop(c.Tx, args[1], end)
		if found {
			c.Out.BulkParts(prefix, rest)
		} else if err == nil {
			c.Out.Null()
		}
		return err
	}
}

func listPopCount(c *Call, end list.End, args [][]byte) error {
	if len(args) > 3 {
		return session.WrongArity(c.Command.Name)
	}
	count, err := countArg(args[2])
	if err != nil {
		return err
	}
	found, err := ops.ListPopMany(c.Tx, args[1], end, count, func(v *value.Value, n int64) {
		c.Out.Array(n)
		writeElements(c, &c.Out, v, end, 0, n)
	})
	if !found && err == nil {
		c.Out.NullArray()
	}
	return err
}

func listPopBlocking(end list.End) handler {
	try := func(tx *keyspace.Tx, key []byte, w *resp.Writer) (bool, error) {
		prefix, rest, found, err := ops.ListPop(tx, key, end)
		if found {
			w.Array(2)
			w.Bulk(key)
			w.BulkParts(prefix, rest)
		}
		return found, err
	}
	return func(c *Call, args [][]byte) error {
		timeoutMS, err := timeoutArg(c, args[len(args)-1])
		if err != nil {
			return err
		}
		return c.Block(session.Wait{Keys: args[1 : len(args)-1], Kind: value.List, TimeoutMS: timeoutMS, Try: try})
	}
}

// listSourcesArgs reads a count, that many keys and an end, and returns what follows.
func listSourcesArgs(args [][]byte) (keys [][]byte, end list.End, rest [][]byte, err error) {
	count, err := rangeArg(args[0], 1, math.MaxInt64, resp.Error("ERR numkeys should be greater than 0"))
	if err != nil {
		return nil, 0, nil, err
	}
	if count > int64(len(args))-2 {
		return nil, 0, nil, errSyntax
	}
	end, err = listEndArg(args[1+count])
	return args[1 : 1+count], end, args[2+count:], err
}

// listPopFirst is LMPOP or, if a timeout comes before the count of keys, BLMPOP.
func listPopFirst(countAt int) handler {
	return func(c *Call, args [][]byte) error {
		keys, end, rest, err := listSourcesArgs(args[countAt:])
		count, timeoutMS := int64(1), int64(0)
		if err == nil && len(rest) >= 2 && is(rest[0], "count") {
			count, err = rangeArg(rest[1], 1, math.MaxInt64, errListCount)
			rest = rest[2:]
		}
		if err == nil && len(rest) > 0 {
			err = errSyntax
		}
		if err == nil && countAt > 1 {
			timeoutMS, err = timeoutArg(c, args[1])
		}
		if err != nil {
			return err
		}
		pop := listPopper{end, count}
		for _, key := range keys {
			if found, err := pop.try(c, c.Tx, key, &c.Out); found || err != nil {
				return err
			}
		}
		if countAt == 1 {
			c.Out.NullArray()
			return nil
		}
		c.Wait(session.Wait{Keys: keys, Kind: value.List, TimeoutMS: timeoutMS,
			Try: func(tx *keyspace.Tx, key []byte, w *resp.Writer) (bool, error) { return pop.try(nil, tx, key, w) }})
		return nil
	}
}

type listPopper struct {
	end   list.End
	count int64
}

func (p listPopper) try(c *Call, tx *keyspace.Tx, key []byte, w *resp.Writer) (bool, error) {
	return ops.ListPopMany(tx, key, p.end, p.count, func(v *value.Value, n int64) {
		w.Array(2)
		w.Bulk(key)
		w.Array(n)
		writeElements(c, w, v, p.end, 0, n)
	})
}

// A listMover is one of the commands that move elements, by which arguments it takes.
type listMover struct{ ends, waits, many bool }

func (lm listMover) parse(c *Call, args [][]byte) (m ops.ListMovement, timeoutMS int64, err error) {
	m = ops.ListMovement{Source: args[1], Destination: args[2], From: list.Right, To: list.Left, Count: 1}
	rest := args[3:]
	if lm.ends {
		if m.From, err = listEndArg(rest[0]); err == nil {
			m.To, err = listEndArg(rest[1])
		}
		rest = rest[2:]
	}
	if lm.waits && err == nil {
		timeoutMS, err = timeoutArg(c, rest[0])
		rest = rest[1:]
	}
	if err != nil || len(rest) == 0 {
		return m, timeoutMS, err
	}
	if len(rest) != 3 {
		return m, 0, errSyntax
	}
	m.Exactly, m.KeepOrder = is(rest[0], "exactly"), is(rest[2], "bulk")
	if !m.Exactly && !is(rest[0], "count") || !m.KeepOrder && !is(rest[2], "obo") {
		return m, 0, errSyntax
	}
	m.Count, err = rangeArg(rest[1], 1, math.MaxInt64, errListCount)
	return m, timeoutMS, err
}

func (lm listMover) try(c *Call, tx *keyspace.Tx, m ops.ListMovement, w *resp.Writer) (bool, error) {
	return ops.ListMove(tx, m, func(v *value.Value, first, n int64) {
		if lm.many {
			w.Array(n)
		}
		writeElements(c, w, v, list.Left, first, n)
	})
}

func (lm listMover) run(c *Call, args [][]byte) error {
	m, timeoutMS, err := lm.parse(c, args)
	if err != nil {
		return err
	}
	switch moved, err := lm.try(c, c.Tx, m, &c.Out); {
	case moved || err != nil:
		return err
	case lm.waits && !c.Nested():
		lm.wait(c, m, args, timeoutMS)
	case lm.many:
		c.Out.NullArray()
	default:
		c.Out.Null()
	}
	return nil
}

func (lm listMover) wait(c *Call, m ops.ListMovement, args [][]byte, timeoutMS int64) {
	c.Wait(session.Wait{
		Keys: args[1:2], Others: args[2:3], Kind: value.List, TimeoutMS: timeoutMS, Wants: m.Wants(),
		Try: func(tx *keyspace.Tx, source []byte, w *resp.Writer) (bool, error) {
			if tx.StoredKind(source) != value.List {
				return false, nil
			}
			return lm.try(nil, tx, m, w)
		},
	})
}
