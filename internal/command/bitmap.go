package command

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/container/bitmap"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("bitmap", []Command{
		{Name: "getbit", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey, run: bitGet, Syntax: "key offset", Summary: "Returns one bit of a string."},
		{Name: "setbit", Arity: 4, Flags: Write | DenyOOM, Keys: oneKey, run: bitSet, Syntax: "key offset 0|1", Summary: "Sets one bit of a string, and returns the old one."},
		{Name: "bitcount", Arity: -2, Flags: ReadOnly, Keys: oneKey, run: bitCount, Syntax: "key [start end [BYTE|BIT]]", Summary: "Counts the bits that are set."},
		{Name: "bitpos", Arity: -3, Flags: ReadOnly, Keys: oneKey, run: bitFind, Syntax: "key 0|1 [start [end [BYTE|BIT]]]", Summary: "Finds the first clear or set bit."},
		{Name: "bitop", Arity: -4, Flags: Write | DenyOOM, Keys: Keys{First: 2, Last: -1, Step: 1}, run: bitCombine,
			Syntax: "AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE destination key [key ...]", Summary: "Combines strings bit by bit, and stores the result."},
		{Name: "bitfield", Arity: -2, Flags: Write | DenyOOM, Keys: oneKey, run: bitFields,
			Syntax:  "key [GET type offset|SET type offset value|INCRBY type offset increment|OVERFLOW WRAP|SAT|FAIL ...]",
			Summary: "Reads and changes integers of any width within a string."},
		{Name: "bitfield_ro", Arity: -2, Flags: ReadOnly | Fast, Keys: oneKey, run: bitFields, Syntax: "key [GET type offset ...]", Summary: "Reads integers of any width within a string."},
	})
}

// bitOffsetArg reads an offset that counts units of so many bits.
func (s *Session) bitOffsetArg(arg []byte, unitBits int64) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok || n < 0 || n > math.MaxInt64/unitBits || ops.CheckStringSize(s.tx, n*unitBits/8, 1) != nil {
		return 0, resp.Error("ERR bit offset is not an integer or out of range")
	}
	return n * unitBits, nil
}

func bitGet(s *Session, args [][]byte) error {
	offset, err := s.bitOffsetArg(args[2], 1)
	if err != nil {
		return err
	}
	content, _, err := ops.StringRead(s.tx, args[1])
	return s.replyFlag(bitmap.Get(content, offset), err)
}

func bitSet(s *Session, args [][]byte) error {
	offset, err := s.bitOffsetArg(args[2], 1)
	if err != nil {
		return err
	}
	bit, err := rangeArg(args[3], 0, 1, resp.Error("ERR bit is not an integer or out of range"))
	if err != nil {
		return err
	}
	steps := []ops.FieldStep{{Field: bitmap.Field{Offset: offset, Bits: 1}, Verb: ops.FieldSet, Operand: bit}}
	err = ops.BitmapApply(s.tx, args[1], steps)
	return s.replyInt(steps[0].Result, err)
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

func bitCount(s *Session, args [][]byte) error {
	if len(args) == 3 {
		return errSyntax
	}
	r, err := bitRangeArgs(args[2:], false)
	if err != nil {
		return err
	}
	content, _, err := ops.StringRead(s.tx, args[1])
	return s.replyInt(bitmap.Count(content, r), err)
}

func bitFind(s *Session, args [][]byte) error {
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
	content, found, err := ops.StringRead(s.tx, args[1])
	if !found { // a missing key is endless zeros
		return s.replyInt(-bit, err)
	}
	return s.replyInt(bitmap.Find(content, bit == 1, r, len(args) < 5), nil)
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

func bitCombine(s *Session, args [][]byte) error {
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
	return s.replyInt(ops.BitmapCombine(s.tx, args[2], operator, sources))
}

// fieldArgs reads a type such as i16 or u8, and an offset in bits or, after #, in fields.
func (s *Session) fieldArgs(kind, offset []byte) (f bitmap.Field, err error) {
	width, ok := resp.ParseInt(kind[min(1, len(kind)):])
	if f.Signed = ok && kind[0] == 'i'; !ok || width < 1 || width > 64 || !f.Signed && (kind[0] != 'u' || width == 64) {
		return f, resp.Error("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	}
	f.Bits = uint8(width)
	offset, inFields := bytes.CutPrefix(offset, []byte("#"))
	if !inFields {
		width = 1
	}
	f.Offset, err = s.bitOffsetArg(offset, width)
	return f, err
}

// fieldStepArgs appends to steps those that args describe.
func (s *Session) fieldStepArgs(steps []ops.FieldStep, args [][]byte) (_ []ops.FieldStep, err error) {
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
		if step.Field, err = s.fieldArgs(args[1], args[2]); err == nil && taken == 4 {
			step.Operand, err = intArg(args[3])
		}
		if err != nil {
			return nil, err
		}
		steps, args = append(steps, step), args[taken:]
	}
	return steps, nil
}

func bitFields(s *Session, args [][]byte) error {
	steps, err := s.fieldStepArgs(make([]ops.FieldStep, 0, 8), args[2:])
	if err != nil {
		return err
	}
	if s.command.Flags&ReadOnly != 0 && slices.ContainsFunc(steps, func(step ops.FieldStep) bool { return step.Verb != ops.FieldGet }) {
		return resp.Error("ERR BITFIELD_RO only supports the GET subcommand")
	}
	if err := ops.BitmapApply(s.tx, args[1], steps); err != nil {
		return err
	}
	s.out.Array(int64(len(steps)))
	for _, step := range steps {
		if step.Failed {
			s.out.Null()
		} else {
			s.out.Int(step.Result)
		}
	}
	return nil
}
