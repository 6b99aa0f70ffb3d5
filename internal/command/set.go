package command

import (
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

func setCommands() Family {
	const members = "key member [member ...]"
	return Family{Group: "set", Categories: category.Set, Rows: []Command{
		{Name: "sadd", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: oneKey(Inserts), Run: setAdd, Syntax: members, Summary: "Adds members, and counts the new ones."},
		{Name: "srem", Arity: -3, Flags: Write | Fast, Keys: oneKey(Deletes), Run: setRemove, Syntax: members, Summary: "Removes members, and counts those that were there."},
		{Name: "smove", Arity: 4, Flags: Write | Fast, Keys: twoKeys(Reads|Deletes, Inserts), Run: setMove, Syntax: "source destination member", Summary: "Moves a member to another set."},
		{Name: "sismember", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey(Inspects), Run: setHas, Syntax: "key member", Summary: "Tells whether a set has a member."},
		{Name: "smismember", Arity: -3, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: setHasEach, Syntax: members, Summary: "Tells which members a set has."},
		{Name: "scard", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Inspects), Run: setLength, Syntax: "key", Summary: "Counts a set's members."},
		{Name: "smembers", Arity: 2, Flags: ReadOnly, Keys: oneKey(Reads), Run: setMembers, Syntax: "key", Summary: "Returns every member, holding nobody up."},
		{Name: "sscan", Arity: -3, Flags: ReadOnly, Keys: oneKey(Reads), Run: setScan, Syntax: "key cursor [MATCH pattern] [COUNT n]", Summary: "Returns members a page at a time."},
		{Name: "srandmember", Arity: -2, Flags: ReadOnly, Keys: oneKey(Reads), Run: setRandom, Syntax: "key [count]", Summary: "Returns random members, with repeats if count is negative."},
		{Name: "spop", Arity: -2, Flags: Write | Fast, Keys: oneKey(Reads | Deletes), Run: setPop, Syntax: "key [count]", Summary: "Removes and returns random members."},
		{Name: "bspop", Arity: -3, Flags: Write | Blocking | Extension, Keys: beforeTimeout(Reads | Deletes), Run: setPopBlocking, Syntax: "key [key ...] timeout", Summary: "Pops a random member of the first set that has one, or waits for one."},
	}}
}

func warmSet(v *value.Value, members [][]byte) { set.Of(v).Warm(members) }

func setAdd(c *Call, args [][]byte) error {
	c.LookAhead(args, value.Set, warmSet)
	return c.ReplyInt(ops.SetAdd(c.Tx, args[1], args[2:]))
}

func setRemove(c *Call, args [][]byte) error {
	c.LookAhead(args, value.Set, warmSet)
	return c.ReplyInt(ops.SetRemove(c.Tx, args[1], args[2:]))
}

func setMove(c *Call, args [][]byte) error {
	return c.ReplyFlag(ops.SetMove(c.Tx, args[1], args[2], args[3]))
}

func setHas(c *Call, args [][]byte) error {
	k, err := c.Tx.Read(args[1], value.Set)
	return c.ReplyFlag(k != nil && c.SetHolds(k, args), err)
}

func setHasEach(c *Call, args [][]byte) error {
	members, err := ops.SetRead(c.Tx, args[1])
	if err != nil {
		return err
	}
	c.Out.Array(int64(len(args) - 2))
	for batch := range slices.Chunk(args[2:], set.WarmCount) {
		held := members.ContainsEach(batch)
		for i := range batch {
			c.Out.Flag(held>>i&1 != 0)
		}
	}
	return nil
}

func setLength(c *Call, args [][]byte) error {
	members, err := ops.SetRead(c.Tx, args[1])
	return c.ReplyInt(members.Len(), err)
}

// isBrief reports whether count members of a set are few and short enough to write
// under its lock.
func isBrief(members set.Set, count int64) bool {
	return count <= session.StreamElements && members.SizeBytes()*count <= session.StreamBytes*members.Len()
}

// replyFromSet has write produce count members of a set: at once if they are brief,
// and otherwise from a view, after unlocking.
func replyFromSet(c *Call, members set.Set, count int64, write func(w *resp.Writer, from set.Set, count int64)) {
	if isBrief(members, count) {
		write(&c.Out, members, count)
		return
	}
	view := members.Plain()
	c.Stream(view.SizeBytes(), func(w *resp.Writer) { write(w, view, count) })
}

// bulksTo returns a function that writes each member until the reader is gone.
func bulksTo(w *resp.Writer) func(member []byte) bool {
	return func(member []byte) bool {
		w.Bulk(member)
		return !w.Abandoned()
	}
}

func writeFirstMembers(w *resp.Writer, from set.Set, count int64) {
	w.Set(count)
	for member := range from.All {
		if count--; count < 0 || w.Abandoned() {
			break
		}
		w.Bulk(member)
	}
}

func writeSample(w *resp.Writer, from set.Set, count int64) {
	w.Array(count)
	from.Sample(count, ops.Chance, bulksTo(w))
}

func writeDraws(w *resp.Writer, from set.Set, count int64) {
	var pacer pace.Pacer
	var member []byte
	for w.Array(count); count > 0 && !w.Abandoned(); count-- {
		member = from.AppendRandom(member[:0], ops.Chance)
		w.Bulk(member)
		pacer.Step(8)
	}
}

func setMembers(c *Call, args [][]byte) error {
	members, err := ops.SetRead(c.Tx, args[1])
	if err == nil {
		replyFromSet(c, members, members.Len(), writeFirstMembers)
	}
	return err
}

func setScan(c *Call, args [][]byte) error {
	if _, err := cursorArg(args[2]); err != nil {
		return err
	}
	members, err := ops.SetRead(c.Tx, args[1])
	if err != nil {
		return err
	}
	var options scanOptions
	if members.Len() > 0 { // Redis reads the options only for a key that exists
		if options, err = scanArgs(args[2:], nil); err != nil {
			return err
		}
	}
	replyMemberPage(c, &options, func(visit func([]byte)) uint64 { return members.Scan(options.cursor, int64(options.count), visit) })
	return nil
}

// replyMemberPage replies with the cursor that scan returns, and the members that it visits and that match.
func replyMemberPage(c *Call, options *scanOptions, scan func(visit func(member []byte)) uint64) {
	var page codec.Writer
	var count int64
	cursor := scan(func(member []byte) {
		if options.matches(member) {
			page.Bytes(member)
			count++
		}
	})
	startPage(c, cursor)
	c.Out.Array(count)
	for r := codec.NewReader(page.Buffered()); r.More(); {
		c.Out.Bulk(r.Bytes())
	}
}

// memberRoomBytes holds most members without an allocation.
const memberRoomBytes = 64

func setRandom(c *Call, args [][]byte) (err error) {
	var count int64
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		if count, err = rangeArg(args[2], -math.MaxInt64, math.MaxInt64, nil); err != nil {
			return err
		}
	}
	members, err := ops.SetRead(c.Tx, args[1])
	switch {
	case err != nil:
		return err
	case len(args) == 2 && members.Len() == 0:
		c.Out.Null()
	case len(args) == 2:
		c.Out.Bulk(members.AppendRandom(make([]byte, 0, memberRoomBytes), ops.Chance))
	case count >= 0 || members.Len() == 0:
		count = min(max(count, 0), members.Len())
		replyFromSet(c, members, count, writeSample)
	default:
		if err := c.CheckReplySize(-count, int64(len(members.AppendRandom(nil, ops.Chance)))); err != nil {
			return err
		}
		replyFromSet(c, members, -count, writeDraws)
	}
	return nil
}

func setPop(c *Call, args [][]byte) error {
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		return setPopMany(c, args)
	}
	switch member, found, err := ops.SetPop(c.Tx, args[1], make([]byte, 0, memberRoomBytes)); {
	case err != nil:
		return err
	case found:
		c.Out.Bulk(member)
	default:
		c.Out.Null()
	}
	return nil
}

func setPopMany(c *Call, args [][]byte) error {
	count, err := countArg(args[2])
	if err != nil {
		return err
	}
	popped, err := ops.SetPopMany(c.Tx, args[1], count)
	if err != nil {
		return err
	}
	c.Out.Set(popped.Count)
	if popped.Count <= session.StreamElements && popped.SizeBytes <= session.StreamBytes {
		popped.All(bulksTo(&c.Out))
	} else {
		c.Stream(popped.SizeBytes, func(w *resp.Writer) { popped.All(bulksTo(w)) })
	}
	return nil
}

func setPopBlocking(c *Call, args [][]byte) error {
	timeoutMS, err := timeoutArg(c, args[len(args)-1])
	if err != nil {
		return err
	}
	try := func(tx *keyspace.Tx, key []byte, w *resp.Writer) (bool, error) {
		member, found, err := ops.SetPop(tx, key, nil)
		if found {
			w.Array(2)
			w.Bulk(key)
			w.Bulk(member)
		}
		return found, err
	}
	return c.Block(session.Wait{Keys: args[1 : len(args)-1], Kind: value.Set, TimeoutMS: timeoutMS, Try: try})
}
