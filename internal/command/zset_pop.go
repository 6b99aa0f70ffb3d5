package command

import (
	"math"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func zsetPopCommands() Family {
	const several = "numkeys key [key ...] MIN|MAX [COUNT count]"
	return Family{Group: zsetGroup, Categories: category.SortedSet, Rows: []Command{
		{Name: "zpopmin", Arity: -2, Flags: Write | Fast, Keys: oneKey(Reads | Deletes), Run: zsetPopOneKey(false), Syntax: "key [count]", Summary: "Removes and returns the members with the lowest scores."},
		{Name: "zpopmax", Arity: -2, Flags: Write | Fast, Keys: oneKey(Reads | Deletes), Run: zsetPopOneKey(true), Syntax: "key [count]", Summary: "Removes and returns the members with the highest scores."},
		{Name: "bzpopmin", Arity: -3, Flags: Write | Fast | Blocking, Keys: beforeTimeout(Reads | Deletes), Run: zsetPopOrWait(false), Syntax: "key [key ...] timeout", Summary: "Pops the lowest member of the first key that has one, or waits."},
		{Name: "bzpopmax", Arity: -3, Flags: Write | Fast | Blocking, Keys: beforeTimeout(Reads | Deletes), Run: zsetPopOrWait(true), Syntax: "key [key ...] timeout", Summary: "Pops the highest member of the first key that has one, or waits."},
		{Name: "zmpop", Arity: -4, Flags: Write, Keys: countedKeys(1, Reads|Deletes), Run: zsetPopMany, Syntax: several, Summary: "Pops members from the first key that has any."},
		{Name: "bzmpop", Arity: -5, Flags: Write | Blocking, Keys: countedKeys(2, Reads|Deletes), Run: zsetPopManyOrWait, Syntax: "timeout " + several, Summary: "Pops members from the first key that has any, or waits."},
	}}
}

// A zsetPop takes up to count members from one end.
type zsetPop struct {
	count   int64
	highest bool
	// start writes the reply up to the n members, and says whether each is nested.
	start func(w *resp.Writer, key []byte, n int64) (nested bool)
}

// A zsetPopped is the members of a pop's reply.
type zsetPopped struct {
	zsetSlice
	nested bool
}

func (p zsetPopped) write(w *resp.Writer, v *value.Value) { p.writeMembers(w, zset.Of(v), p.nested) }

// take pops from a key, if it exists. It starts the reply, and has finish write the members.
func (p zsetPop) take(tx *keyspace.Tx, key []byte, w *resp.Writer, finish func(*value.Value, zsetPopped)) (done bool, err error) {
	k, err := tx.Write(key, value.ZSet)
	if k == nil {
		return false, err
	}
	length := zset.Of(&k.Value).Len()
	n := min(p.count, length)
	part, event := zsetSlice{0, n, false, true}, "zpopmin"
	if p.highest {
		part, event = zsetSlice{length - n, length, true, true}, "zpopmax"
	}
	finish(&k.Value, zsetPopped{part, p.start(w, key, n)})
	ops.ZSetRemoveRange(tx, k, part.from, part.to, event)
	return true, nil
}

// now pops from the first of the keys that exists.
func (p zsetPop) now(c *Call, keys [][]byte) (done bool, err error) {
	finish := func(v *value.Value, popped zsetPopped) {
		// A view would make the removal of a smaller share copy much of the set.
		if n, length := popped.to-popped.from, zset.Of(v).Len(); n > length/2 {
			replyFrom(c, v, n, length, popped)
		} else {
			popped.write(&c.Out, v)
		}
	}
	for i := 0; i < len(keys) && !done && err == nil; i++ {
		done, err = p.take(c.Tx, keys[i], &c.Out, finish)
	}
	return done, err
}

// orWait is now, but blocks if none of the keys exists.
func (p zsetPop) orWait(c *Call, keys [][]byte, timeout []byte) error {
	timeoutMS, err := timeoutArg(c, timeout)
	if err != nil {
		return err
	}
	if done, err := p.now(c, keys); done || err != nil {
		return err
	}
	try := func(tx *keyspace.Tx, key []byte, w *resp.Writer) (bool, error) {
		return p.take(tx, key, w, func(v *value.Value, popped zsetPopped) { popped.write(w, v) })
	}
	c.Wait(session.Wait{Keys: keys, Kind: value.ZSet, TimeoutMS: timeoutMS, Try: try})
	return nil
}

func zsetPopOneKey(highest bool) handler {
	return func(c *Call, args [][]byte) (err error) {
		pop := zsetPop{1, highest, func(w *resp.Writer, _ []byte, _ int64) bool {
			w.Array(2)
			return false
		}}
		if len(args) > 3 {
			return errSyntax
		} else if len(args) == 3 {
			if pop.count, err = countArg(args[2]); err != nil {
				return err
			}
			pop.start = func(w *resp.Writer, _ []byte, n int64) bool { return startPairs(w, n, true) }
		}
		done, err := pop.now(c, args[1:2])
		if !done && err == nil {
			c.Out.Array(0)
		}
		return err
	}
}

func zsetPopOrWait(highest bool) handler {
	pop := zsetPop{1, highest, func(w *resp.Writer, key []byte, _ int64) bool {
		w.Array(3)
		w.Bulk(key)
		return false
	}}
	return func(c *Call, args [][]byte) error { return pop.orWait(c, args[1:len(args)-1], args[len(args)-1]) }
}

// zsetPopManyArgs reads ZMPOP's arguments from numkeys on.
func zsetPopManyArgs(args [][]byte) (keys [][]byte, pop zsetPop, err error) {
	numKeys, err := rangeArg(args[0], 1, math.MaxInt64, resp.Error("ERR numkeys should be greater than 0"))
	if err != nil {
		return nil, pop, err
	} else if numKeys > int64(len(args)-2) {
		return nil, pop, errSyntax
	}
	keys, end, rest := args[1:1+numKeys], args[1+numKeys], args[2+numKeys:]
	pop = zsetPop{1, is(end, "max"), func(w *resp.Writer, key []byte, n int64) bool {
		w.Array(2)
		w.Bulk(key)
		w.Array(n)
		return true
	}}
	if !pop.highest && !is(end, "min") {
		return nil, pop, errSyntax
	}
	if len(rest) >= 2 && is(rest[0], "count") {
		pop.count, err = rangeArg(rest[1], 1, math.MaxInt64, resp.Error("ERR count should be greater than 0"))
		rest = rest[2:]
	}
	if err == nil && len(rest) > 0 {
		err = errSyntax
	}
	return keys, pop, err
}

func zsetPopMany(c *Call, args [][]byte) error {
	keys, pop, err := zsetPopManyArgs(args[1:])
	if err != nil {
		return err
	}
	done, err := pop.now(c, keys)
	if !done && err == nil {
		c.Out.NullArray()
	}
	return err
}

func zsetPopManyOrWait(c *Call, args [][]byte) error {
	keys, pop, err := zsetPopManyArgs(args[2:])
	if err != nil {
		return err
	}
	return pop.orWait(c, keys, args[1])
}
