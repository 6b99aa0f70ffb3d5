package command

import (
	"math"

	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/value"
	"github.com/sheafdb/sheaf/internal/zset"
)

func init() {
	const (
		keys    = "numkeys key [key ...]"
		weighed = keys + " [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT]"
	)
	sources, storing := Keys{CountAt: 1}, Keys{First: 1, Last: 1, Step: 1, CountAt: 2}
	difference := func(inputs []zset.Input, _ zset.Aggregate) zset.Result { return zset.Difference(inputs) }
	register(zsetGroup, []Command{
		{Name: "zunion", Arity: -3, Flags: ReadOnly, Keys: sources, run: zsetCombine(zset.Union, takesWeights), Syntax: weighed + " [WITHSCORES]", Summary: "Returns the union of sorted sets and sets."},
		{Name: "zinter", Arity: -3, Flags: ReadOnly, Keys: sources, run: zsetCombine(zset.Intersect, takesWeights), Syntax: weighed + " [WITHSCORES]", Summary: "Returns the intersection of sorted sets and sets."},
		{Name: "zdiff", Arity: -3, Flags: ReadOnly, Keys: sources, run: zsetCombine(difference, 0), Syntax: keys + " [WITHSCORES]", Summary: "Returns the members of the first key that are in no other."},
		{Name: "zunionstore", Arity: -4, Flags: Write | DenyOOM, Keys: storing, run: zsetCombineAndStore(zset.Union, takesWeights), Syntax: "destination " + weighed, Summary: "Stores the union of sorted sets and sets."},
		{Name: "zinterstore", Arity: -4, Flags: Write | DenyOOM, Keys: storing, run: zsetCombineAndStore(zset.Intersect, takesWeights), Syntax: "destination " + weighed, Summary: "Stores the intersection of sorted sets and sets."},
		{Name: "zdiffstore", Arity: -4, Flags: Write | DenyOOM, Keys: storing, run: zsetCombineAndStore(difference, 0), Syntax: "destination " + keys, Summary: "Stores the members of the first key that are in no other."},
		{Name: "zintercard", Arity: -3, Flags: ReadOnly, Keys: sources, run: zsetIntersectCount, Syntax: keys + " [LIMIT limit]", Summary: "Counts the intersection of sorted sets and sets."},
	})
}

type zsetCombiner func(inputs []zset.Input, aggregate zset.Aggregate) zset.Result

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
func (s *Session) zsetQueryArgs(args [][]byte, syntax zsetSyntax) (*zsetQuery, error) {
	numKeys, err := intArg(args[0])
	switch {
	case err != nil:
		return nil, err
	case numKeys < 1:
		return nil, resp.Errorf("ERR at least 1 input key is needed for '%s' command", s.command.Name)
	case numKeys >= int64(len(args)):
		return nil, errSyntax
	}
	q := &zsetQuery{keys: args[1 : 1+numKeys]}
	for _, key := range q.keys {
		kind, v := value.ZSet, new(value.Value)
		if k, _ := s.tx.Read(key, value.None); k != nil {
			kind, *v = k.Kind(), k.Value
			s.tx.Release(k)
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
func (q *zsetQuery) answer(s *Session, write func(w *resp.Writer)) {
	var sizeBytes, members int64
	for i, v := range q.values {
		sizeBytes, members = sizeBytes+v.SizeBytes(), members+q.inputs[i].Len()
	}
	if members <= streamElements && sizeBytes <= maxInlineReplyBytes {
		write(&s.out)
		return
	}
	var taken views
	for i, v := range q.values {
		*v = *taken.of(q.keys[i], v)
	}
	s.stream(taken.sizeBytes, write)
}

func zsetCombine(combine zsetCombiner, syntax zsetSyntax) handler {
	return func(s *Session, args [][]byte) error {
		q, err := s.zsetQueryArgs(args[1:], syntax|takesWithScores)
		if err == nil {
			q.answer(s, func(w *resp.Writer) {
				result := combine(q.inputs, q.aggregate)
				nested := startPairs(w, result.Len(), q.withScores)
				result.All(func(member []byte, score float64) bool { return writeScored(w, member, score, q.withScores, nested) })
			})
		}
		return err
	}
}

func zsetCombineAndStore(combine zsetCombiner, syntax zsetSyntax) handler {
	return func(s *Session, args [][]byte) error {
		q, err := s.zsetQueryArgs(args[2:], syntax)
		if err != nil {
			return err
		}
		result := combine(q.inputs, q.aggregate).Build(ops.ZSetLimits(s.tx.Settings()))
		return s.replyInt(ops.StoreResult(s.tx, args[1], value.ZSet, result, s.command.Name))
	}
}

func zsetIntersectCount(s *Session, args [][]byte) error {
	q, err := s.zsetQueryArgs(args[1:], takesLimit)
	if err == nil {
		q.answer(s, func(w *resp.Writer) { w.Int(zset.IntersectCount(q.inputs, q.limit)) })
	}
	return err
}
