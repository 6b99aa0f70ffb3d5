package command

import (
	"math"
	"math/big"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func stringCounterCommands() Family {
	return Family{Group: "string", Categories: category.String, Rows: []Command{
		{Name: "incr", Arity: 2, Flags: Write | DenyOOM | Fast, Keys: oneKey(Reads | Updates), Run: increment(+1), Syntax: "key", Summary: "Adds one to a counter."},
		{Name: "decr", Arity: 2, Flags: Write | DenyOOM | Fast, Keys: oneKey(Reads | Updates), Run: increment(-1), Syntax: "key", Summary: "Takes one from a counter."},
		{Name: "incrby", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey(Reads | Updates), Run: increment(+1), Syntax: "key increment", Summary: "Adds to a counter."},
		{Name: "decrby", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey(Reads | Updates), Run: increment(-1), Syntax: "key decrement", Summary: "Takes from a counter."},
		{Name: "incrbyfloat", Arity: 3, Flags: Write | DenyOOM | Fast, Keys: oneKey(Reads | Updates), Run: incrementFloat, Syntax: "key increment", Summary: "Adds a decimal number to a counter."},
		{
			Name: "increx", Arity: -2, Flags: Write | DenyOOM | Fast, Keys: oneKey(Reads | Updates), Run: incrementWithin,
			Syntax:  "key [BYINT integer|BYFLOAT float] [SATURATE] [LBOUND low] [UBOUND high] [" + lifetimeSyntax + "|PERSIST] [ENX]",
			Summary: "Adds to a counter within bounds, and changes its time to live.",
		},
	}}
}

func increment(sign int64) handler {
	return func(c *Call, args [][]byte) (err error) {
		by := int64(1)
		if len(args) == 3 {
			if by, err = intArg(args[2]); err != nil {
				return err
			}
		}
		if sign < 0 && by == math.MinInt64 {
			return resp.Error("ERR decrement would overflow")
		}
		return c.ReplyInt(ops.Increment(c.Tx, args[1], sign*by))
	}
}

func incrementFloat(c *Call, args [][]byte) error {
	sum, err := ops.IncrementFloat(c.Tx, args[1], args[2])
	if err == nil {
		c.Out.Bulk(sum)
	}
	return err
}

const errBoundsCross = resp.Error("ERR LBOUND can't be greater than UBOUND")

// counterOptions are what follows the key in INCREX. A word is nil if not given.
type counterOptions struct {
	byInt                     int64
	byFloat                   *big.Float
	hasStep, saturate, ifNone bool
	low, high                 []byte
	persist                   bool
	unit                      timeUnit
	lifetime                  []byte
}

func counterArgs(rest [][]byte) (o counterOptions, err error) {
	for o.byInt = 1; len(rest) > 0 && err == nil; rest = rest[1:] {
		switch word := rest[0]; {
		case is(word, "saturate") && !o.saturate:
			o.saturate = true
		case is(word, "enx") && !o.ifNone && !o.persist:
			o.ifNone = true
		case is(word, "persist") && !o.ifNone && !o.persist && o.lifetime == nil:
			o.persist = true
		case len(rest) > 1:
			rest = rest[1:]
			err = o.take(word, rest[0])
		default:
			err = errSyntax
		}
	}
	return o, err
}

// take reads an option that has an argument.
func (o *counterOptions) take(word, arg []byte) error {
	var ok bool
	switch unit, isUnit := timeUnitArg(word); {
	case isUnit && o.lifetime == nil && !o.persist:
		o.unit, o.lifetime = unit, arg
	case is(word, "lbound") && o.low == nil:
		o.low = arg
	case is(word, "ubound") && o.high == nil:
		o.high = arg
	case is(word, "byint") && !o.hasStep:
		if o.byInt, o.hasStep = resp.ParseInt(arg); !o.hasStep {
			return resp.Error("ERR Increment is not an integer or out of range")
		}
	case is(word, "byfloat") && !o.hasStep:
		if o.byFloat, ok = ops.ParseLongFloat(arg); !ok {
			return resp.Error("ERR Increment is not a valid float")
		} else if o.byFloat.IsInf() {
			return resp.Error("ERR BYFLOAT increment cannot be Infinity")
		}
		o.hasStep = true
	default:
		return errSyntax
	}
	return nil
}

// readBounds replaces the bounds of a step with those that were given.
func readBounds[N int64 | *big.Float](o *counterOptions, step *ops.Step[N], parse func([]byte) (N, bool), problem string) error {
	var ok bool
	if o.low != nil {
		if step.Low, ok = parse(o.low); !ok {
			return resp.Error("ERR LBOUND " + problem)
		}
	}
	if o.high != nil {
		if step.High, ok = parse(o.high); !ok {
			return resp.Error("ERR UBOUND " + problem)
		}
	}
	return nil
}

// renewal is the last of the options to be checked, after whether the bounds cross.
func (o *counterOptions) renewal(c *Call, boundsCross bool) (r ops.Renewal, err error) {
	switch r.Persist = o.persist; {
	case boundsCross:
		err = errBoundsCross
	case o.lifetime != nil:
		r.Deadline, err = deadlineArg(c, o.lifetime, o.unit, 1)
	case o.ifNone:
		err = resp.Error("ERR ENX flag requires an expiration")
	}
	if o.ifNone {
		r.When = ops.IfNone
	}
	return r, err
}

func incrementWithin(c *Call, args [][]byte) error {
	o, err := counterArgs(args[2:])
	if err != nil {
		return err
	} else if o.byFloat != nil {
		return incrementFloatWithin(c, args[1], &o)
	}
	step := ops.Step[int64]{By: o.byInt, Low: math.MinInt64, High: math.MaxInt64, Saturate: o.saturate}
	if err := readBounds(&o, &step, resp.ParseInt, "is not an integer or out of range"); err != nil {
		return err
	}
	renewal, err := o.renewal(c, step.Low > step.High)
	if err != nil {
		return err
	}
	counter, moved, err := ops.IncrementWithin(c.Tx, args[1], step, renewal)
	return replyOutcomes(c, []int64{counter, moved}, err)
}

func incrementFloatWithin(c *Call, key []byte, o *counterOptions) error {
	high := ops.MaxLongFloat()
	step := ops.Step[*big.Float]{By: o.byFloat, Low: new(big.Float).Neg(high), High: high, Saturate: o.saturate}
	if err := readBounds(o, &step, ops.ParseLongFloat, "is not a valid float"); err != nil {
		return err
	}
	renewal, err := o.renewal(c, step.Low.Cmp(step.High) > 0)
	if err != nil {
		return err
	}
	counter, moved, err := ops.IncrementFloatWithin(c.Tx, key, step, renewal)
	if err == nil {
		c.Out.Array(2)
		writeDecimal(&c.Out, counter)
		writeDecimal(&c.Out, moved)
	}
	return err
}

// writeDecimal writes a number that may have more digits than a float64.
func writeDecimal(w *resp.Writer, text []byte) {
	if w.RESP3 {
		w.Buf = append(append(append(w.Buf, ','), text...), "\r\n"...)
	} else {
		w.Bulk(text)
	}
}
