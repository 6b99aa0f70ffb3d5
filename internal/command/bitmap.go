package command

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/bitmap"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func bitmapCommands() Family {
	return Family{Group: "bitmap", Categories: category.Bitmap, Rows: []Command{
		{Name: "getbit", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: bitGet, Syntax: "key offset", Summary: "Returns one bit of a string."},
		{Name: "setbit", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey(Reads | Updates), Run: bitSet, Syntax: "key offset 0|1", Summary: "Sets one bit of a string, and returns the old one."},
		{Name: "bitcount", Arity: -2, Flags: ReadOnly, Keys: oneKey(Reads), Run: bitCount, Syntax: "key [start end [BYTE|BIT]]", Summary: "Counts the bits that are set."},
		{Name: "bitpos", Arity: -3, Flags: ReadOnly, Keys: oneKey(Reads), Run: bitFind, Syntax: "key 0|1 [start [end [BYTE|BIT]]]", Summary: "Finds the first clear or set bit."},
		{Name: "bitop", Arity: -4, Flags: Write | DenyOOM, Keys: keyAt(2, Overwrites).And(keysFrom(3, Reads)), Run: bitCombine,
			Syntax: "AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE destination key [key ...]", Summary: "Combines strings bit by bit, and stores the result."},
		{Name: "bitfield", Arity: -2, Flags: Write | DenyOOM, Keys: Keys{{First: 1, Last: 1, Step: 1, Mode: Reads | Updates, ModeOf: bitFieldsMode}}, Run: bitFields,
			Syntax:  "key [GET type offset|[OVERFLOW WRAP|SAT|FAIL] <SET type offset value|INCRBY type offset increment> ...]",
			Summary: "Reads and changes integers of any width within a string."},
		{Name: "bitfield_ro", Arity: -2, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: bitFields, Syntax: "key [GET type offset ...]", Summary: "Reads integers of any width within a string."},
	}}
}

// bitOffsetArg reads an offset that counts units of so many bits.
func bitOffsetArg(c *Call, arg []byte, unitBits int64) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok || n < 0 || n > math.MaxInt64/unitBits || ops.CheckStringSize(c.Tx, n*unitBits/8, 1) != nil {
		return 0, resp.Error("ERR bit offset is not an integer or out of range")
	}
	return n * unitBits, nil
}

func bitGet(c *Call, args [][]byte) error {
	offset, err := bitOffsetArg(c, args[2], 1)
	if err != nil {
		return err
	}
	content, _, err := ops.StringRead(c.Tx, args[1])
	return c.ReplyFlag(bitmap.Get(content, offset), err)
}

func bitSet(c *Call, args [][]byte) error {
	offset, err := bitOffsetArg(c, args[2], 1)
	if err != nil {
		return err
	}
	bit, err := rangeArg(args[3], 0, 1, resp.Error("ERR bit is not an integer or out of range"))
	if err != nil {
		return err
	}
	steps := []ops.FieldStep{{Field: bitmap.Field{Offset: offset, Bits: 1}, Verb: ops.FieldSet, Operand: bit}}
	err = ops.BitmapApply(c.Tx, args[1], steps)
	return c.ReplyInt(steps[0].Result, err)
}

// bitRangeArgs reads [start [end [BYTE|BIT]]]. If both the end and the unit are
// bad, unitFirst says which error to give.
func bitRangeArgs(args [][]byte, unitFirst bool) (r bitmap.Range, err error) {
	if r = bitmap.Whole; len(args) > 3 {
		return r, errSyntax
	}
	if len(args) > 0 {
		r.Start, err = intArg(args[0])
	}
	if err != nil {
		return r, err
	}
	if len(args) > 1 {
		r.End, err = intArg(args[1])
	}
	if len(args) > 2 && (err == nil || unitFirst) {
		if r.InBits = is(args[2], "bit"); !r.InBits && !is(args[2], "byte") {
			err = errSyntax
		}
	}
	return r, err
}

func bitCount(c *Call, args [][]byte) error {
	if len(args) == 3 {
		return errSyntax
	}
	r, err := bitRangeArgs(args[2:], false)
	if err != nil {
		return err
	}
	content, _, err := ops.StringRead(c.Tx, args[1])
	return c.ReplyInt(bitmap.Count(content, r), err)
}

func bitFind(c *Call, args [][]byte) error {
	bit, err := intArg(args[2])
	if err != nil {
		return err
	}
	if bit != 0 && bit != 1 {
		return resp.Error("ERR The bit argument must be 1 or 0.")
	}
	r, err := bitRangeArgs(args[3:], true)
	if err != nil {
		return err
	}
	content, found, err := ops.StringRead(c.Tx, args[1])
	if !found { // a missing key is endless zeros
		return c.ReplyInt(-bit, err)
	}
	return c.ReplyInt(bitmap.Find(content, bit == 1, r, len(args) < 5), nil)
}

var (
	bitOperators = []string{
		bitmap.And: "and", bitmap.Or: "or", bitmap.Xor: "xor", bitmap.Not: "not",
		bitmap.Diff: "diff", bitmap.Diff1: "diff1", bitmap.AndOr: "andor", bitmap.One: "one",
	}
	fieldVerbs     = []string{ops.FieldGet: "get", ops.FieldSet: "set", ops.FieldAdd: "incrby"}
	fieldOverflows = []string{bitmap.Wrap: "wrap", bitmap.Saturate: "sat", bitmap.Fail: "fail"}
)

// wordIndex returns which of the words arg is, or -1.
func wordIndex(arg []byte, words []string) int {
	return slices.IndexFunc(words, func(word string) bool { return is(arg, word) })
}

func bitCombine(c *Call, args [][]byte) error {
	index, sources := wordIndex(args[1], bitOperators), args[3:]
	operator := bitmap.Operator(index)
	switch {
	case index < 0:
		return errSyntax
	case operator == bitmap.Not && len(sources) > 1:
		return resp.Error("ERR BITOP NOT must be called with a single source key.")
	case (operator == bitmap.Diff || operator == bitmap.Diff1 || operator == bitmap.AndOr) && len(sources) < 2:
		return resp.Errorf("ERR BITOP %s must be called with at least two source keys.", strings.ToUpper(bitOperators[index]))
	}
	return c.ReplyInt(ops.BitmapCombine(c.Tx, args[2], operator, sources))
}

// fieldArgs reads a type such as i16 or u8, and an offset in bits or, after #, in fields.
func fieldArgs(c *Call, kind, offset []byte) (f bitmap.Field, err error) {
	width, ok := resp.ParseInt(kind[min(1, len(kind)):])
	if f.Signed = ok && kind[0] == 'i'; !ok || width < 1 || width > 64 || !f.Signed && (kind[0] != 'u' || width == 64) {
		return f, resp.Error("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	}
	f.Bits = uint8(width)
	offset, inFields := bytes.CutPrefix(offset, []byte("#"))
	if !inFields {
		width = 1
	}
	f.Offset, err = bitOffsetArg(c, offset, width)
	return f, err
}

// fieldStepArgs appends to steps those that args describe.
func fieldStepArgs(c *Call, steps []ops.FieldStep, args [][]byte) (_ []ops.FieldStep, err error) {
	for overflow := bitmap.Wrap; len(args) > 0; {
		if is(args[0], "overflow") && len(args) > 1 {
			index := wordIndex(args[1], fieldOverflows)
			if index < 0 {
				return nil, resp.Error("ERR Invalid OVERFLOW type specified")
			}
			overflow, args = bitmap.Overflow(index), args[2:]
			continue
		}
		verb, taken := wordIndex(args[0], fieldVerbs), 4
		step := ops.FieldStep{Verb: ops.FieldVerb(verb), Overflow: overflow}
		if step.Verb == ops.FieldGet {
			taken = 3
		}
		if verb < 0 || len(args) < taken {
			return nil, errSyntax
		}
		if step.Field, err = fieldArgs(c, args[1], args[2]); err == nil && taken == 4 {
			step.Operand, err = intArg(args[3])
		}
		if err != nil {
			return nil, err
		}
		steps, args = append(steps, step), args[taken:]
	}
	return steps, nil
}

// bitFieldsMode has a BITFIELD only read if it is well formed and all its steps are GET.
func bitFieldsMode(args [][]byte) session.KeyMode {
	for rest := args[2:]; len(rest) > 0; {
		switch {
		case is(rest[0], "get") && len(rest) >= 3:
			rest = rest[3:]
		case is(rest[0], "overflow") && len(rest) >= 2:
			rest = rest[2:]
		default:
			return Reads | Updates
		}
	}
	return Reads
}

func bitFields(c *Call, args [][]byte) error {
	steps, err := fieldStepArgs(c, make([]ops.FieldStep, 0, 8), args[2:])
	if err != nil {
		return err
	}
	if c.Command.Flags&ReadOnly != 0 && slices.ContainsFunc(steps, func(step ops.FieldStep) bool { return step.Verb != ops.FieldGet }) {
		return resp.Error("ERR BITFIELD_RO only supports the GET subcommand")
	}
	if err := ops.BitmapApply(c.Tx, args[1], steps); err != nil {
		return err
	}
	c.Out.Array(int64(len(steps)))
	for _, step := range steps {
		if step.Failed {
			c.Out.Null()
		} else {
			c.Out.Int(step.Result)
		}
	}
	return nil
}
