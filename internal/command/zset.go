package command

import (
	"math"
	"strconv"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

const zsetGroup = "sorted-set"

func zsetCommands() Family {
	const read = ReadOnly | Fast
	return Family{Group: zsetGroup, Categories: category.SortedSet, Rows: []Command{
		{Name: "zadd", Arity: -4, Flags: Write | DenyOOM | Fast, Keys: oneKey(Updates), Run: zsetAdd(0), Syntax: "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", Summary: "Adds members, or changes their scores."},
		{Name: "zincrby", Arity: 4, Flags: Write | DenyOOM | Fast, Keys: oneKey(Reads | Updates), Run: zsetAdd(ops.ZSetIncrement), Syntax: "key increment member", Summary: "Adds to a member's score."},
		{Name: "zrem", Arity: -3, Flags: Write | Fast, Keys: oneKey(Deletes), Run: zsetRemove, Syntax: "key member [member ...]", Summary: "Removes members."},
		{Name: "zcard", Arity: 2, Flags: read, Keys: oneKey(Inspects), Run: zsetLength, Syntax: "key", Summary: "Returns the number of members."},
		{Name: "zscore", Arity: 3, Flags: read, Keys: oneKey(Reads), Run: zsetScores(false), Syntax: "key member", Summary: "Returns a member's score."},
		{Name: "zmscore", Arity: -3, Flags: read, Keys: oneKey(Reads), Run: zsetScores(true), Syntax: "key member [member ...]", Summary: "Returns the scores of several members."},
		{Name: "zrank", Arity: -3, Flags: read, Keys: oneKey(Reads), Run: zsetRank(false), Syntax: "key member [WITHSCORE]", Summary: "Returns a member's rank from the lowest score."},
		{Name: "zrevrank", Arity: -3, Flags: read, Keys: oneKey(Reads), Run: zsetRank(true), Syntax: "key member [WITHSCORE]", Summary: "Returns a member's rank from the highest score."},
		{Name: "zrandmember", Arity: -2, Flags: ReadOnly, Keys: oneKey(Reads), Run: zsetRandom, Syntax: "key [count [WITHSCORES]]", Summary: "Returns members at random; a negative count allows repeats."},
		{Name: "zscan", Arity: -3, Flags: ReadOnly, Keys: oneKey(Reads), Run: zsetScan, Syntax: "key cursor [MATCH pattern] [COUNT count]", Summary: "Returns a page of members and scores."},
	}}
}

// zsetAddArgs reads ZADD's options, and returns the scores and members after them.
func zsetAddArgs(rest [][]byte, mode ops.ZSetMode) (_ ops.ZSetMode, countMoved bool, pairs [][]byte, err error) {
options:
	for ; len(rest) > 0; rest = rest[1:] {
		switch word := rest[0]; {
		case is(word, "nx"):
			mode |= ops.ZSetOnlyNew
		case is(word, "xx"):
			mode |= ops.ZSetOnlyExisting
		case is(word, "gt"):
			mode |= ops.ZSetOnlyHigher
		case is(word, "lt"):
			mode |= ops.ZSetOnlyLower
		case is(word, "incr"):
			mode |= ops.ZSetIncrement
		case is(word, "ch"):
			countMoved = true
		default:
			break options
		}
	}
	switch exclusive := mode & (ops.ZSetOnlyNew | ops.ZSetOnlyHigher | ops.ZSetOnlyLower); {
	case len(rest) == 0 || len(rest)%2 != 0:
		err = errSyntax
	case mode&ops.ZSetOnlyNew != 0 && mode&ops.ZSetOnlyExisting != 0:
		err = resp.Error("ERR XX and NX options at the same time are not compatible")
	case exclusive&(exclusive-1) != 0:
		err = resp.Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	case mode&ops.ZSetIncrement != 0 && len(rest) > 2:
		err = resp.Error("ERR INCR option supports a single increment-element pair")
	}
	return mode, countMoved, rest, err
}

func prefetchScores(v *value.Value, members [][]byte) { zset.Of(v).Prefetch(members) }

func zsetAdd(implied ops.ZSetMode) handler {
	return func(c *Call, args [][]byte) error {
		mode, countMoved, pairs, err := zsetAddArgs(args[2:], implied)
		if err != nil {
			return err
		}
		c.LookAhead(args, value.ZSet, prefetchScores)
		members := make([]ops.Scored, 0, 8)
		for ; len(pairs) > 0; pairs = pairs[2:] {
			score, err := floatArg(pairs[0])
			if err != nil {
				return err
			}
			members = append(members, ops.Scored{Member: pairs[1], Score: score})
		}
		switch done, err := ops.ZSetAdd(c.Tx, args[1], members, mode); {
		case err != nil:
			return err
		case mode&ops.ZSetIncrement != 0:
			replyScore(c, done.Score, done.Accepted)
		case countMoved:
			c.Out.Int(done.Added + done.Moved)
		default:
			c.Out.Int(done.Added)
		}
		return nil
	}
}

func replyScore(c *Call, score float64, found bool) {
	if found {
		c.Out.Float(score)
	} else {
		c.Out.Null()
	}
}

func zsetRemove(c *Call, args [][]byte) error {
	c.LookAhead(args, value.ZSet, prefetchScores)
	return c.ReplyInt(ops.ZSetRemove(c.Tx, args[1], args[2:]))
}

func zsetLength(c *Call, args [][]byte) error {
	v, err := readOrEmpty(c, args[1], value.ZSet)
	return c.ReplyInt(zset.Of(v).Len(), err)
}

func zsetScores(asArray bool) handler {
	return func(c *Call, args [][]byte) error {
		c.LookAhead(args, value.ZSet, prefetchScores)
		v, err := readOrEmpty(c, args[1], value.ZSet)
		if err != nil {
			return err
		}
		if asArray {
			c.Out.Array(int64(len(args) - 2))
		}
		for _, member := range args[2:] {
			score, found := zset.Of(v).Score(member)
			replyScore(c, score, found)
		}
		return nil
	}
}

func zsetRank(reverse bool) handler {
	return func(c *Call, args [][]byte) error {
		withScore := len(args) == 4
		if len(args) > 4 {
			return session.WrongArity(c.Command.Name)
		} else if withScore && !is(args[3], "withscore") {
			return errSyntax
		}
		v, err := readOrEmpty(c, args[1], value.ZSet)
		rank, score, found := zset.Of(v).Rank(args[2])
		if reverse {
			rank = zset.Of(v).Len() - 1 - rank
		}
		switch {
		case err != nil:
			return err
		case !found && withScore:
			c.Out.NullArray()
		case !found:
			c.Out.Null()
		case withScore:
			c.Out.Array(2)
			c.Out.Int(rank)
			c.Out.Float(score)
		default:
			c.Out.Int(rank)
		}
		return nil
	}
}

// A zsetDraw is the reply to ZRANDMEMBER with a count.
type zsetDraw drawOptions

func (d zsetDraw) write(w *resp.Writer, v *value.Value) {
	z := zset.Of(v)
	writeDraw(w, drawOptions(d), z.Len(), z.All, z.Random, (*resp.Writer).Float)
}

func zsetRandom(c *Call, args [][]byte) error {
	o, err := drawArgs(args[2:], "withscores")
	if err != nil {
		return err
	}
	v, err := readOrEmpty(c, args[1], value.ZSet)
	switch z := zset.Of(v); {
	case err != nil:
		return err
	case len(args) > 2:
		return replyDraw(c, v, z.Len(), zsetDraw(o))
	case z.Len() == 0:
		c.Out.Null()
	default:
		member, _ := z.Random()
		c.Out.Bulk(member)
	}
	return nil
}

func zsetScan(c *Call, args [][]byte) error {
	v, o, err := scanValueArgs(c, args, value.ZSet, nil)
	if err != nil {
		return err
	}
	var (
		page  resp.Writer
		items int64
		text  []byte
	)
	bigClass := zset.Of(v).Encoding() == "skiplist"
	cursor := zset.Of(v).Scan(o.cursor, o.count, func(member []byte, score float64) {
		if !o.matches(member) {
			return
		}
		if bigClass && !math.IsInf(score, 0) { // here alone, Redis prints 17 digits
			text = strconv.AppendFloat(text[:0], score, 'g', 17, 64)
		} else {
			text = resp.AppendFloat(text[:0], score)
		}
		page.Bulk(member)
		page.Bulk(text)
		items += 2
	})
	replyPage(c, cursor, items, &page)
	return nil
}
