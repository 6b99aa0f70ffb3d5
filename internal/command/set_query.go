package command

import (
	"cmp"
	"math"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/set/query"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func setQueryCommands() Family {
	const keys, counted = "key [key ...]", "numkeys key [key ...]"
	return Family{Group: "set", Categories: category.Set, Rows: []Command{
		{Name: "sinter", Arity: -2, Flags: ReadOnly, Keys: allKeys(Reads), Run: setCombine(query.Both), Syntax: keys, Summary: "Returns the members that all the sets have."},
		{Name: "sunion", Arity: -2, Flags: ReadOnly, Keys: allKeys(Reads), Run: setCombine(query.Either), Syntax: keys, Summary: "Returns the members that any of the sets has."},
		{Name: "sdiff", Arity: -2, Flags: ReadOnly, Keys: allKeys(Reads), Run: setCombine(query.Except), Syntax: keys, Summary: "Returns the members that only the first set has."},
		{Name: "sinterstore", Arity: -3, Flags: Write | DenyOOM, Keys: oneKey(Overwrites).And(keysFrom(2, Reads)), Run: setStore(query.Both), Syntax: "destination " + keys, Summary: "Stores what SINTER would return."},
		{Name: "sunionstore", Arity: -3, Flags: Write | DenyOOM, Keys: oneKey(Overwrites).And(keysFrom(2, Reads)), Run: setStore(query.Either), Syntax: "destination " + keys, Summary: "Stores what SUNION would return."},
		{Name: "sdiffstore", Arity: -3, Flags: Write | DenyOOM, Keys: oneKey(Overwrites).And(keysFrom(2, Reads)), Run: setStore(query.Except), Syntax: "destination " + keys, Summary: "Stores what SDIFF would return."},
		{Name: "sintercard", Arity: -3, Flags: ReadOnly, Keys: countedKeys(1, Reads), Run: setCount(query.Both), Syntax: counted + " [LIMIT n]", Summary: "Counts what SINTER would return."},
		{Name: "sunioncard", Arity: -3, Flags: ReadOnly | Extension, Keys: countedKeys(1, Reads), Run: setCount(query.Either), Syntax: counted + " [APPROX] [LIMIT n]", Summary: "Counts what SUNION would return."},
		{Name: "sdiffcard", Arity: -3, Flags: ReadOnly | Extension, Keys: countedKeys(1, Reads), Run: setCount(query.Except), Syntax: counted + " [LIMIT n]", Summary: "Counts what SDIFF would return."},
		{
			Name: "squery", Arity: -4, Flags: Write | DenyOOM | Extension, Keys: countedKeys(1, Reads).And(foundKeys(queryDestination, Overwrites)), Run: setQuery,
			Syntax:  counted + " expression [[CARD] [LIMIT n]|HAS member|RANDOM n|SCAN cursor [COUNT n]|STORE destination [PX ms]]",
			Summary: "Answers an expression over sets, such as ($1 & $2) - $3.",

			Variant: &session.Variant{When: func(args [][]byte) bool { return queryDestination(args) == nil }, Flags: ReadOnly | Extension},
		},
	}}
}

// replyPlan has answer reply from an expression over keys: at once if their sets
// are small, and otherwise from views, after unlocking.
func replyPlan(c *Call, e query.Expr, keys [][]byte, answer func(w *resp.Writer, p query.Plan)) error {
	sets, err := ops.SetReadAll(c.Tx, keys)
	if err == nil {
		replyPlanOver(c, e, keys, sets, answer)
	}
	return err
}

func replyPlanOver(c *Call, e query.Expr, keys [][]byte, sets []set.Set, answer func(w *resp.Writer, p query.Plan)) {
	if count, sizeBytes := measureSets(sets); count <= session.StreamElements && sizeBytes <= session.StreamBytes {
		answer(&c.Out, e.Plan(sets))
	} else {
		c.Stream(ops.SetViews(keys, sets, set.Set.Plain), func(w *resp.Writer) { answer(w, e.Plan(sets)) })
	}
}

func measureSets(sets []set.Set) (count, sizeBytes int64) {
	for _, members := range sets {
		count, sizeBytes = count+members.Len(), sizeBytes+members.SizeBytes()
	}
	return count, sizeBytes
}

func answerMembers(limit int64) func(*resp.Writer, query.Plan) {
	return func(w *resp.Writer, p query.Plan) {
		result := p.Some(limit)
		writeFirstMembers(w, result, min(limit, result.Len()))
	}
}

func answerCount(limit int64) func(*resp.Writer, query.Plan) {
	return func(w *resp.Writer, p query.Plan) { w.Int(p.Count(limit)) }
}

func answerSample(count int64) func(*resp.Writer, query.Plan) {
	return func(w *resp.Writer, p query.Plan) {
		pool := p.Pool(count, ops.Chance)
		writeSample(w, pool, min(count, pool.Len()))
	}
}

// Sets that come to no more than this, between them, are combined without a plan.
const maxFilteredMembers, maxFilteredBytes = 256, 4 << 10

func setCombine(operator query.Operator) handler {
	answer := answerMembers(query.NoLimit)
	return func(c *Call, args [][]byte) error {
		sets, err := ops.SetReadAll(c.Tx, args[1:])
		if err != nil {
			return err
		}
		count, sizeBytes := measureSets(sets)
		if operator == query.Either || count+int64(len(sets)) > maxFilteredMembers || sizeBytes > maxFilteredBytes {
			replyPlanOver(c, query.Chain(operator, len(sets)), args[1:], sets, answer)
			return nil
		}
		c.Scratch.Buf = c.Scratch.Buf[:0]
		c.Out.Set(query.Filter(operator, sets, c.Scratch.Bulk))
		c.Out.Buf = append(c.Out.Buf, c.Scratch.Buf...)
		return nil
	}
}

func setStore(operator query.Operator) handler {
	return func(c *Call, args [][]byte) error {
		return c.ReplyInt(ops.SetStore(c.Tx, args[1], ops.SetChain(operator, args[2:]), 0, c.Relock(args)))
	}
}

// setKeysArg reads the count of keys that follows a command's name, and those keys.
func setKeysArg(args [][]byte) (keys, rest [][]byte, err error) {
	count, err := rangeArg(args[1], 1, math.MaxInt64, resp.Error("ERR numkeys should be greater than 0"))
	if err != nil {
		return nil, nil, err
	}
	if count > int64(len(args)-2) {
		return nil, nil, resp.Error("ERR Number of keys can't be greater than number of args")
	}
	return args[2 : 2+count], args[2+count:], nil
}

// setLimitArg reads a LIMIT, where 0 means none.
func setLimitArg(arg []byte) (int64, error) {
	limit, err := rangeArg(arg, 0, math.MaxInt64, resp.Error("ERR LIMIT can't be negative"))
	return cmp.Or(limit, query.NoLimit), err
}

func setCount(operator query.Operator) handler {
	return func(c *Call, args [][]byte) error {
		keys, rest, err := setKeysArg(args)
		limit := int64(query.NoLimit)
		for ; err == nil && len(rest) > 0; rest = rest[1:] {
			switch {
			case is(rest[0], "limit") && len(rest) > 1:
				rest = rest[1:]
				limit, err = setLimitArg(rest[0])
			case !is(rest[0], "approx") || operator != query.Either:
				err = errSyntax
			}
		}
		if err != nil {
			return err
		}
		return replyPlan(c, query.Chain(operator, len(keys)), keys, answerCount(limit))
	}
}

// queryDestination returns the key that an SQUERY stores to, if it does.
func queryDestination(args [][]byte) [][]byte {
	if _, rest, _ := setKeysArg(args); len(rest) > 2 && is(rest[1], "store") {
		return rest[2:3]
	}
	return nil
}

const errQueryOptions = resp.Error("ERR syntax error: after the expression, expected [CARD] [LIMIT n], HAS member, RANDOM n, SCAN cursor [COUNT n] or STORE destination [PX ms]")

func setQuery(c *Call, args [][]byte) error {
	keys, rest, err := setKeysArg(args)
	if err != nil {
		return err
	}
	if len(rest) == 0 {
		return resp.Error("ERR syntax error: expected an expression after the keys")
	}
	e, err := query.Parse(rest[0], len(keys))
	if err != nil {
		return err
	}
	switch options := rest[1:]; {
	case len(options) >= 2 && is(options[0], "store"):
		return queryStore(c, e, keys, options[1], options[2:], c.Relock(args))
	case len(options) == 2 && is(options[0], "scan"), len(options) == 4 && is(options[0], "scan") && is(options[2], "count"):
		return queryScan(c, e, keys, options[1:])
	case len(options) == 2 && is(options[0], "has"):
		sets, err := ops.SetReadAll(c.Tx, keys)
		if err == nil {
			plan := e.Plan(sets)
			c.Out.Flag(plan.Has(options[1]))
		}
		return err
	case len(options) == 2 && is(options[0], "random"):
		count, err := rangeArg(options[1], 0, math.MaxInt64, resp.Error("ERR RANDOM must be an integer that is not negative"))
		if err != nil {
			return err
		}
		return replyPlan(c, e, keys, answerSample(count))
	default:
		return queryMembers(c, e, keys, options)
	}
}

func queryMembers(c *Call, e query.Expr, keys, options [][]byte) (err error) {
	answer, limit := answerMembers, int64(query.NoLimit)
	for ; len(options) > 0; options = options[1:] {
		switch {
		case is(options[0], "card"):
			answer = answerCount
		case is(options[0], "limit") && len(options) > 1:
			options = options[1:]
			if limit, err = setLimitArg(options[0]); err != nil {
				return err
			}
		default:
			return errQueryOptions
		}
	}
	return replyPlan(c, e, keys, answer(limit))
}

func queryScan(c *Call, e query.Expr, keys, args [][]byte) error {
	options, err := scanArgs(args, nil)
	if err != nil {
		return err
	}
	sets, err := ops.SetReadAll(c.Tx, keys)
	if err == nil {
		replyMemberPage(c, &options, func(visit func([]byte)) uint64 { return e.Scan(sets, options.cursor, int64(options.count), visit) })
	}
	return err
}

func queryStore(c *Call, e query.Expr, keys [][]byte, destination []byte, options [][]byte, relock keyspace.Relock) (err error) {
	var deadline int64
	switch {
	case len(options) == 2 && is(options[0], "px"):
		if deadline, err = deadlineArg(c, options[1], inMilliseconds, 1); err != nil {
			return resp.Error("ERR invalid expire time in 'squery' command: PX must be a positive number of milliseconds")
		}
	case len(options) > 0:
		return errQueryOptions
	}
	return c.ReplyInt(ops.SetStore(c.Tx, destination, ops.SetQuery(e, keys), deadline, relock))
}
