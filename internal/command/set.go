package command

import (
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

func init() {
	const members = "key member [member ...]"
	register("set", []Command{
		{Name: "sadd", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: setAdd, Syntax: members, Summary: "Adds members, and counts the new ones."},
		{Name: "srem", Arity: -3, Flags: Write | Fast, Keys: oneKey, run: setRemove, Syntax: members, Summary: "Removes members, and counts those that were there."},
		{Name: "smove", Arity: 4, Flags: Write | Fast, Keys: twoKeys, run: setMove, Syntax: "source destination member", Summary: "Moves a member to another set."},
		{Name: "sismember", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey, run: setHas, Syntax: "key member", Summary: "Tells whether a set has a member."},
		{Name: "smismember", Arity: -3, Flags: ReadOnly | Fast, Keys: oneKey, run: setHasEach, Syntax: members, Summary: "Tells which members a set has."},
		{Name: "scard", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, run: setLength, Syntax: "key", Summary: "Counts a set's members."},
		{Name: "smembers", Arity: 2, Flags: ReadOnly, Keys: oneKey, run: setMembers, Syntax: "key", Summary: "Returns every member, holding nobody up."},
		{Name: "sscan", Arity: -3, Flags: ReadOnly, Keys: oneKey, run: setScan, Syntax: "key cursor [MATCH pattern] [COUNT n]", Summary: "Returns members a page at a time."},
		{Name: "srandmember", Arity: -2, Flags: ReadOnly, Keys: oneKey, run: setRandom, Syntax: "key [count]", Summary: "Returns random members, with repeats if count is negative."},
		{Name: "spop", Arity: -2, Flags: Write | Fast, Keys: oneKey, run: setPop, Syntax: "key [count]", Summary: "Removes and returns random members."},
		{Name: "bspop", Arity: -3, Flags: Write | Blocking | Extension, Keys: Keys{First: 1, Last: -2, Step: 1}, run: setPopBlocking, Syntax: "key [key ...] timeout", Summary: "Pops a random member of the first set that has one, or waits for one."},
	})
}

func warmSet(v *value.Value, members [][]byte) { set.Of(v).Warm(members) }

func setAdd(s *Session, args [][]byte) error {
	s.lookAhead(args, value.Set, warmSet)
	return s.replyInt(ops.SetAdd(s.tx, args[1], args[2:]))
}

func setRemove(s *Session, args [][]byte) error {
	s.lookAhead(args, value.Set, warmSet)
	return s.replyInt(ops.SetRemove(s.tx, args[1], args[2:]))
}

func setMove(s *Session, args [][]byte) error {
	return s.replyFlag(ops.SetMove(s.tx, args[1], args[2], args[3]))
}

func setHas(s *Session, args [][]byte) error {
	k, err := s.tx.Read(args[1], value.Set)
	return s.replyFlag(k != nil && s.setHolds(k, args), err)
}

func setHasEach(s *Session, args [][]byte) error {
	members, err := ops.SetRead(s.tx, args[1])
	if err != nil {
		return err
	}
	s.out.Array(int64(len(args) - 2))
	for batch := range slices.Chunk(args[2:], set.WarmCount) {
		held := members.ContainsEach(batch)
		for i := range batch {
			s.out.Flag(held>>i&1 != 0)
		}
	}
	return nil
}

func setLength(s *Session, args [][]byte) error {
	members, err := ops.SetRead(s.tx, args[1])
	return s.replyInt(members.Len(), err)
}

// isBrief reports whether count members of a set are few and short enough to write
// under its lock.
func isBrief(members set.Set, count int64) bool {
	return count <= streamElements && members.SizeBytes()*count <= streamBytes*members.Len()
}

// replyFromSet has write produce count members of a set: at once if they are brief,
// and otherwise from a view, after unlocking.
func (s *Session) replyFromSet(members set.Set, count int64, write func(w *resp.Writer, from set.Set, count int64)) {
	if isBrief(members, count) {
		write(&s.out, members, count)
		return
	}
	view := members.Plain()
	s.stream(view.SizeBytes(), func(w *resp.Writer) { write(w, view, count) })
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

func setMembers(s *Session, args [][]byte) error {
	members, err := ops.SetRead(s.tx, args[1])
	if err == nil {
		s.replyFromSet(members, members.Len(), writeFirstMembers)
	}
	return err
}

func setScan(s *Session, args [][]byte) error {
	if _, err := cursorArg(args[2]); err != nil {
		return err
	}
	members, err := ops.SetRead(s.tx, args[1])
	if err != nil {
		return err
	}
	var page codec.Writer
	var cursor uint64
	var count int64
	if members.Len() > 0 { // Redis reads the options only for a key that exists
		options, err := scanArgs(args[2:], nil)
		if err != nil {
			return err
		}
		cursor = members.Scan(options.cursor, int64(options.count), func(member []byte) {
			if options.matches(member) {
				page.Bytes(member)
				count++
			}
		})
	}
	s.startPage(cursor)
	s.out.Array(count)
	for r := codec.NewReader(page.Buffered()); r.More(); {
		s.out.Bulk(r.Bytes())
	}
	return nil
}

// memberRoomBytes holds most members without an allocation.
const memberRoomBytes = 64

func setRandom(s *Session, args [][]byte) (err error) {
	var count int64
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		if count, err = rangeArg(args[2], -math.MaxInt64, math.MaxInt64, nil); err != nil {
			return err
		}
	}
	members, err := ops.SetRead(s.tx, args[1])
	switch {
	case err != nil:
		return err
	case len(args) == 2 && members.Len() == 0:
		s.out.Null()
	case len(args) == 2:
		s.out.Bulk(members.AppendRandom(make([]byte, 0, memberRoomBytes), ops.Chance))
	case count >= 0 || members.Len() == 0:
		count = min(max(count, 0), members.Len())
		s.replyFromSet(members, count, writeSample)
	default:
		if err := s.checkReplySize(-count, int64(len(members.AppendRandom(nil, ops.Chance)))); err != nil {
			return err
		}
		s.replyFromSet(members, -count, writeDraws)
	}
	return nil
}

func setPop(s *Session, args [][]byte) error {
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		return setPopMany(s, args)
	}
	switch member, found, err := ops.SetPop(s.tx, args[1], make([]byte, 0, memberRoomBytes)); {
	case err != nil:
		return err
	case found:
		s.out.Bulk(member)
	default:
		s.out.Null()
	}
	return nil
}

func setPopMany(s *Session, args [][]byte) error {
	count, err := countArg(args[2])
	if err != nil {
		return err
	}
	popped, err := ops.SetPopMany(s.tx, args[1], count)
	if err != nil {
		return err
	}
	s.out.Set(popped.Count)
	if popped.Count <= streamElements && popped.SizeBytes <= streamBytes {
		popped.All(bulksTo(&s.out))
	} else {
		s.stream(popped.SizeBytes, func(w *resp.Writer) { popped.All(bulksTo(w)) })
	}
	return nil
}

func setPopBlocking(s *Session, args [][]byte) error {
	timeoutMS, err := s.timeoutArg(args[len(args)-1])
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
	return s.block(blocking{keys: args[1 : len(args)-1], kind: value.Set, timeoutMS: timeoutMS, try: try})
}
