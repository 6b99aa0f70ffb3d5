package command

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func zsetRangeCommands() Family {
	const (
		limit   = " [LIMIT offset count]"
		general = "start stop [BYSCORE|BYLEX] [REV]" + limit
	)
	return Family{Group: zsetGroup, Categories: category.SortedSet, Rows: []Command{
		{Name: "zrange", Arity: -4, Flags: ReadOnly, Keys: oneKey(Reads), Run: zsetRead(byOption, false), Syntax: "key " + general + " [WITHSCORES]", Summary: "Returns a range of members by rank, by score or by name."},
		{Name: "zrevrange", Arity: -4, Flags: ReadOnly, Keys: oneKey(Reads), Run: zsetRead(byRank, true), Syntax: "key start stop [WITHSCORES]", Summary: "Returns a range of ranks from the highest score."},
		{Name: "zrangebyscore", Arity: -4, Flags: ReadOnly, Keys: oneKey(Reads), Run: zsetRead(byScore, false), Syntax: "key min max [WITHSCORES]" + limit, Summary: "Returns a range of scores."},
		{Name: "zrevrangebyscore", Arity: -4, Flags: ReadOnly, Keys: oneKey(Reads), Run: zsetRead(byScore, true), Syntax: "key max min [WITHSCORES]" + limit, Summary: "Returns a range of scores, highest first."},
		{Name: "zrangebylex", Arity: -4, Flags: ReadOnly, Keys: oneKey(Reads), Run: zsetRead(byLex, false), Syntax: "key min max" + limit, Summary: "Returns a range of names, where all scores are equal."},
		{Name: "zrevrangebylex", Arity: -4, Flags: ReadOnly, Keys: oneKey(Reads), Run: zsetRead(byLex, true), Syntax: "key max min" + limit, Summary: "Returns a range of names, last first."},
		{Name: "zrangestore", Arity: -5, Flags: Write | DenyOOM, Keys: twoKeys(Overwrites, Reads), Run: zsetStoreRange, Syntax: "destination source " + general, Summary: "Stores a range of members as a sorted set."},
		{Name: "zcount", Arity: 4, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: zsetCount(byScore), Syntax: "key min max", Summary: "Counts the members in a range of scores."},
		{Name: "zlexcount", Arity: 4, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: zsetCount(byLex), Syntax: "key min max", Summary: "Counts the members in a range of names."},
		{Name: "zremrangebyrank", Arity: 4, Flags: Write, Keys: oneKey(Deletes), Run: zsetRemoveRange(byRank), Syntax: "key start stop", Summary: "Removes a range of ranks."},
		{Name: "zremrangebyscore", Arity: 4, Flags: Write, Keys: oneKey(Deletes), Run: zsetRemoveRange(byScore), Syntax: "key min max", Summary: "Removes a range of scores."},
		{Name: "zremrangebylex", Arity: 4, Flags: Write, Keys: oneKey(Deletes), Run: zsetRemoveRange(byLex), Syntax: "key min max", Summary: "Removes a range of names."},
	}}
}

// A zsetMeasure is what the ends of a range are given in.
type zsetMeasure uint8

const (
	byOption zsetMeasure = iota // ranks, unless an option says otherwise
	byRank
	byScore
	byLex
)

// A zsetEnd is one end of a range.
type zsetEnd struct {
	rank      int64
	score     float64 // for names: infinite for - and +, and otherwise 0
	name      []byte
	exclusive bool
}

// parse reads an end of a range.
func (by zsetMeasure) parse(arg []byte) (end zsetEnd, err error) {
	if by == byRank {
		end.rank, err = intArg(arg)
		return end, err
	}
	end.name, end.exclusive = bytes.CutPrefix(arg, []byte("("))
	switch {
	case by == byScore:
		end.score, err = scoreBoundArg(end.name)
	case end.exclusive:
	case string(arg) == "-":
		end.score = math.Inf(-1)
	case string(arg) == "+":
		end.score = math.Inf(1)
	case bytes.HasPrefix(arg, []byte("[")):
		end.name = arg[1:]
	default:
		err = resp.Error("ERR min or max not valid string range item")
	}
	return end, err
}

// scoreBoundArg reads a bound. Unlike a score it may be empty, start with white
// space, or be too big or too small to hold, as C's strtod allows.
func scoreBoundArg(arg []byte) (float64, error) {
	if score, ok := resp.ParseFloat(arg); ok || len(arg) == 0 {
		return score, nil
	}
	score, err := strconv.ParseFloat(string(bytes.TrimLeft(arg, " \t\n\v\f\r")), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || math.IsNaN(score) || bytes.Contains(arg, []byte("_")) {
		return 0, resp.Error("ERR min or max is not a float")
	}
	return score, nil
}

// countBelow returns the rank at which a range of scores or names starts, or with
// isUpper the rank after its last.
func (by zsetMeasure) countBelow(z zset.ZSet, end *zsetEnd, isUpper bool) int64 {
	switch orEqual := isUpper != end.exclusive; {
	case by == byScore:
		return z.CountBelowScore(end.score, orEqual)
	case end.score < 0:
		return 0
	case end.score > 0:
		return z.Len()
	default:
		return z.CountBelowMember(end.name, orEqual)
	}
}

// A zsetRange is a range as a command gives it.
type zsetRange struct {
	by                  zsetMeasure
	low, high           zsetEnd
	offset, count       int64 // a negative count is no limit
	reverse, withScores bool
}

// parse reads the ends of a range and the options after them.
func (r *zsetRange) parse(args [][]byte, storing bool) (err error) {
	r.count = -1
	open := r.by == byOption
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		switch word := rest[0]; {
		case !storing && is(word, "withscores"):
			r.withScores = true
		case len(rest) > 2 && is(word, "limit"):
			if r.offset, err = intArg(rest[1]); err != nil {
				return err
			}
			if r.count, err = intArg(rest[2]); err != nil {
				return err
			}
			rest = rest[2:]
		case open && !r.reverse && is(word, "rev"):
			r.reverse = true
		case r.by == byOption && is(word, "byscore"):
			r.by = byScore
		case r.by == byOption && is(word, "bylex"):
			r.by = byLex
		default:
			return errSyntax
		}
	}
	r.by = max(r.by, byRank)
	low, high := args[0], args[1]
	switch {
	case r.by == byRank && r.count != -1:
		return resp.Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case r.by == byLex && r.withScores:
		return resp.Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	case r.by != byRank && r.reverse:
		low, high = high, low
	}
	if r.low, err = r.by.parse(low); err == nil {
		r.high, err = r.by.parse(high)
	}
	return err
}

// resolve returns the part of z that the range covers.
func (r *zsetRange) resolve(z zset.ZSet) zsetSlice {
	from, to, skip, count := int64(0), z.Len(), r.offset, r.count
	if r.by == byRank {
		start, stop := r.low.rank, r.high.rank
		if start < 0 {
			start = max(start+to, 0)
		}
		if stop < 0 {
			stop += to
		}
		skip, count = start, 0
		if stop = min(stop, to-1); start <= stop {
			count = stop - start + 1
		}
	} else {
		from = r.by.countBelow(z, &r.low, false)
		to = max(from, r.by.countBelow(z, &r.high, true))
	}
	if skip < 0 || skip > to-from {
		skip = to - from
	}
	if count < 0 || count > to-from-skip {
		count = to - from - skip
	}
	if r.reverse {
		return zsetSlice{to - skip - count, to - skip, true, r.withScores}
	}
	return zsetSlice{from + skip, from + skip + count, false, r.withScores}
}

// A zsetSlice is the members of ranks from <= rank < to, and how to reply with them.
type zsetSlice struct {
	from, to            int64
	reverse, withScores bool
}

func (p zsetSlice) write(w *resp.Writer, v *value.Value) {
	p.writeMembers(w, zset.Of(v), startPairs(w, p.to-p.from, p.withScores))
}

func (p zsetSlice) writeMembers(w *resp.Writer, z zset.ZSet, nested bool) {
	z.Walk(p.from, p.to, p.reverse, func(member []byte, score float64) bool {
		return writeScored(w, member, score, p.withScores, nested)
	})
}

// writeScored writes one member of a reply, and reports whether the rest are wanted.
func writeScored(w *resp.Writer, member []byte, score float64, withScore, nested bool) bool {
	if nested {
		w.Array(2)
	}
	if w.Bulk(member); withScore {
		w.Float(score)
	}
	return !w.Abandoned()
}

// readRange reads a key and the range after it.
func readRange(c *Call, args [][]byte, r zsetRange, storing bool) (*value.Value, zsetSlice, error) {
	if err := r.parse(args[1:], storing); err != nil {
		return nil, zsetSlice{}, err
	}
	v, err := readOrEmpty(c, args[0], value.ZSet)
	return v, r.resolve(zset.Of(v)), err
}

func zsetRead(by zsetMeasure, reverse bool) handler {
	return func(c *Call, args [][]byte) error {
		v, part, err := readRange(c, args[1:], zsetRange{by: by, reverse: reverse}, false)
		if err == nil {
			replyFrom(c, v, part.to-part.from, zset.Of(v).Len(), part)
		}
		return err
	}
}

func zsetCount(by zsetMeasure) handler {
	return func(c *Call, args [][]byte) error {
		_, part, err := readRange(c, args[1:], zsetRange{by: by}, false)
		return c.ReplyInt(part.to-part.from, err)
	}
}

func zsetStoreRange(c *Call, args [][]byte) error {
	return storeDerived(c, args, func() (derivation, error) {
		v, part, err := readRange(c, args[2:], zsetRange{}, true)
		if err != nil {
			return derivation{}, err
		}
		source, limits := *v, ops.ZSetLimits(c.Tx.Settings())
		return derivation{
			destination: args[1], kind: value.ZSet, event: "zrangestore", keys: args[2:3], sources: []*value.Value{&source}, elements: part.to - part.from,
			work: func() (value.Value, error) { return zset.Of(&source).Slice(part.from, part.to, limits), nil },
		}, nil
	})
}

func zsetRemoveRange(by zsetMeasure) handler {
	return func(c *Call, args [][]byte) error {
		r := zsetRange{by: by}
		if err := r.parse(args[2:], false); err != nil {
			return err
		}
		k, err := c.Tx.Write(args[1], value.ZSet)
		if k == nil {
			return c.ReplyInt(0, err)
		}
		part := r.resolve(zset.Of(&k.Value))
		ops.ZSetRemoveRange(c.Tx, k, part.from, part.to, c.Command.Name)
		return c.ReplyInt(part.to-part.from, nil)
	}
}
