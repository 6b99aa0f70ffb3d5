package command

import (
	"cmp"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func zsetAlgebraCommands() Family {
	const (
		keys    = "numkeys key [key ...]"
		weighed = keys + " [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT]"
	)
	return Family{Group: zsetGroup, Categories: category.SortedSet, Rows: []Command{
		{Name: "zunion", Arity: -3, Flags: ReadOnly, Keys: countedKeys(1, Reads), Run: zsetCombine(zsetUnion), Syntax: weighed + " [WITHSCORES]", Summary: "Returns the union of sorted sets and sets."},
		{Name: "zinter", Arity: -3, Flags: ReadOnly, Keys: countedKeys(1, Reads), Run: zsetCombine(zsetIntersection), Syntax: weighed + " [WITHSCORES]", Summary: "Returns the intersection of sorted sets and sets."},
		{Name: "zdiff", Arity: -3, Flags: ReadOnly, Keys: countedKeys(1, Reads), Run: zsetCombine(zsetDifference), Syntax: keys + " [WITHSCORES]", Summary: "Returns the members of the first key that are in no other."},
		{Name: "zunionstore", Arity: -4, Flags: Write | DenyOOM, Keys: oneKey(Overwrites).And(countedKeys(2, Reads)), Run: zsetCombineAndStore(zsetUnion), Syntax: "destination " + weighed, Summary: "Stores the union of sorted sets and sets."},
		{Name: "zinterstore", Arity: -4, Flags: Write | DenyOOM, Keys: oneKey(Overwrites).And(countedKeys(2, Reads)), Run: zsetCombineAndStore(zsetIntersection), Syntax: "destination " + weighed, Summary: "Stores the intersection of sorted sets and sets."},
		{Name: "zdiffstore", Arity: -4, Flags: Write | DenyOOM, Keys: oneKey(Overwrites).And(countedKeys(2, Reads)), Run: zsetCombineAndStore(zsetDifference), Syntax: "destination " + keys, Summary: "Stores the members of the first key that are in no other."},
		{Name: "zintercard", Arity: -3, Flags: ReadOnly, Keys: countedKeys(1, Reads), Run: zsetIntersectCount, Syntax: keys + " [LIMIT limit]", Summary: "Counts the intersection of sorted sets and sets."},
	}}
}

// A zsetOperation is a union, an intersection or a difference.
type zsetOperation struct {
	combine func(inputs []zset.Input, aggregate zset.Aggregate) zset.Result
	syntax  zsetSyntax
	// walked returns how many members combine has to go through.
	walked func(inputs []zset.Input) int64
}

var (
	zsetUnion = zsetOperation{zset.Union, takesWeights, func(inputs []zset.Input) (all int64) {
		for _, in := range inputs {
			all += in.Len()
		}
		return all
	}}
	zsetIntersection = zsetOperation{zset.Intersect, takesWeights, func(inputs []zset.Input) int64 {
		return slices.MinFunc(inputs, func(a, b zset.Input) int { return cmp.Compare(a.Len(), b.Len()) }).Len()
	}}
	zsetDifference = zsetOperation{
		combine: func(inputs []zset.Input, _ zset.Aggregate) zset.Result { return zset.Difference(inputs) },
		walked:  func(inputs []zset.Input) int64 { return inputs[0].Len() },
	}
)

// zsetSyntax says which options a command of the algebra has.
type zsetSyntax uint8

const (
	takesWeights zsetSyntax = 1 << iota // and AGGREGATE
	takesWithScores
	takesLimit
)

// A zsetQuery is the operands and options of such a command.
type zsetQuery struct {
	keys       [][]byte
	inputs     []zset.Input
	values     []*value.Value // what the inputs read
	aggregate  zset.Aggregate
	withScores bool
	limit      int64
}

// zsetQueryArgs reads the arguments from numkeys on, and looks the keys up.
func zsetQueryArgs(c *Call, args [][]byte, syntax zsetSyntax) (*zsetQuery, error) {
	numKeys, err := intArg(args[0])
	switch {
	case err != nil:
		return nil, err
	case numKeys < 1:
		return nil, resp.Errorf("ERR at least 1 input key is needed for '%s' command", c.Command.Name)
	case numKeys >= int64(len(args)):
		return nil, errSyntax
	}
	q := &zsetQuery{keys: args[1 : 1+numKeys]}
	for _, key := range q.keys {
		kind, v := value.ZSet, new(value.Value)
		if k, _ := c.Tx.Read(key, value.None); k != nil {
			kind, *v = k.Kind(), k.Value
			c.Tx.Release(k)
		}
		source, err := ops.ZSetSource(kind, v)
		if err != nil {
			return nil, err
		}
		q.inputs, q.values = append(q.inputs, zset.Input{Source: source, Weight: 1}), append(q.values, v)
	}
	return q, q.parseOptions(args[1+numKeys:], syntax)
}

func (q *zsetQuery) parseOptions(rest [][]byte, syntax zsetSyntax) (err error) {
	for len(rest) > 0 && err == nil {
		taken := 2
		switch word := rest[0]; {
		case syntax&takesWeights != 0 && len(rest) > len(q.inputs) && is(word, "weights"):
			for i := range q.inputs {
				var ok bool
				if q.inputs[i].Weight, ok = resp.ParseFloat(rest[1+i]); !ok {
					return resp.Error("ERR weight value is not a float")
				}
			}
			taken = 1 + len(q.inputs)
		case syntax&takesWeights != 0 && len(rest) > 1 && is(word, "aggregate"):
			q.aggregate, err = aggregateArg(rest[1])
		case syntax&takesWithScores != 0 && is(word, "withscores"):
			q.withScores, taken = true, 1
		case syntax&takesLimit != 0 && len(rest) > 1 && is(word, "limit"):
			q.limit, err = rangeArg(rest[1], 0, math.MaxInt64, resp.Error("ERR LIMIT can't be negative"))
		default:
			return errSyntax
		}
		rest = rest[taken:]
	}
	return err
}

func aggregateArg(arg []byte) (zset.Aggregate, error) {
	for aggregate, word := range [...]string{zset.Sum: "sum", zset.Min: "min", zset.Max: "max", zset.Count: "count"} {
		if is(arg, word) {
			return zset.Aggregate(aggregate), nil
		}
	}
	return 0, errSyntax
}

// answer has write work out the reply: at once if the operands are small, and
// otherwise from views of them, with nothing locked.
func (q *zsetQuery) answer(c *Call, write func(w *resp.Writer)) {
	var sizeBytes, members int64
	for i, v := range q.values {
		sizeBytes, members = sizeBytes+v.SizeBytes(), members+q.inputs[i].Len()
	}
	if members <= session.StreamElements && sizeBytes <= maxInlineReplyBytes {
		write(&c.Out)
		return
	}
	c.Stream(replaceWithViews(q.keys, q.values), write)
}

func zsetCombine(op zsetOperation) handler {
	return func(c *Call, args [][]byte) error {
		q, err := zsetQueryArgs(c, args[1:], op.syntax|takesWithScores)
		if err == nil {
			q.answer(c, func(w *resp.Writer) {
				result := op.combine(q.inputs, q.aggregate)
				nested := startPairs(w, result.Len(), q.withScores)
				result.All(func(member []byte, score float64) bool { return writeScored(w, member, score, q.withScores, nested) })
			})
		}
		return err
	}
}

func zsetCombineAndStore(op zsetOperation) handler {
	return func(c *Call, args [][]byte) error {
		return storeDerived(c, args, func() (derivation, error) {
			q, err := zsetQueryArgs(c, args[2:], op.syntax)
			if err != nil {
				return derivation{}, err
			}
			limits := ops.ZSetLimits(c.Tx.Settings())
			return derivation{
				destination: args[1], kind: value.ZSet, event: c.Command.Name, keys: q.keys, sources: q.values, elements: op.walked(q.inputs),
				work: func() (value.Value, error) { return op.combine(q.inputs, q.aggregate).Build(limits), nil },
			}, nil
		})
	}
}

func zsetIntersectCount(c *Call, args [][]byte) error {
	q, err := zsetQueryArgs(c, args[1:], takesLimit)
	if err == nil {
		q.answer(c, func(w *resp.Writer) { w.Int(zset.IntersectCount(q.inputs, q.limit)) })
	}
	return err
}
