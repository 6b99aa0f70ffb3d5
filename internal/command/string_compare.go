package command

import (
	"bytes"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

const comparisonSyntax = "IFEQ value|IFNE value|IFDEQ digest|IFDNE digest"

func stringCompareCommands() Family {
	return Family{Group: "string", Categories: category.String, Rows: []Command{
		{Name: "digest", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Reads), Run: stringDigest, Syntax: "key", Summary: "Returns a string's XXH3 hash, for IFDEQ and IFDNE."},
		{
			Name: "delex", Arity: -2, Flags: Write | Fast, Keys: Keys{{First: 1, Last: 1, Step: 1, Mode: Reads | Deletes, ModeOf: deleteIfMode}}, Run: stringDeleteIf,
			Syntax: "key [" + comparisonSyntax + "]", Summary: "Deletes a key, if it is or is not a given string.",
		},
		{Name: "delifeq", Arity: 3, Flags: Write | Fast | Extension, Keys: oneKey(Reads | Deletes), Run: stringDeleteIfEqual, Syntax: "key value", Summary: "Deletes a key if it is a given string, as in Valkey."},
	}}
}

// A comparator is IFEQ, IFNE, IFDEQ or IFDNE. The zero one is none of them.
type comparator struct{ given, byDigest, unequal bool }

func comparatorArg(arg []byte) comparator {
	byDigest, unequal := is(arg, "ifdeq") || is(arg, "ifdne"), is(arg, "ifne") || is(arg, "ifdne")
	return comparator{byDigest || unequal || is(arg, "ifeq"), byDigest, unequal}
}

const digestBytes = 16

func digestOf(content []byte) []byte { return fmt.Appendf(nil, "%016x", xxh3.Hash(content)) }

// holds compares a key with an operand. A missing key is unequal to anything.
func (by comparator) holds(c *Call, key, operand []byte) (bool, error) {
	k, err := c.Tx.Write(key, value.String)
	switch {
	case k == nil:
		return by.unequal, err
	case !by.byDigest:
		return bytes.Equal(str.Of(&k.Value).Bytes(), operand) != by.unequal, nil
	case len(operand) != digestBytes:
		return false, resp.Errorf("ERR must be exactly %d hexadecimal characters", digestBytes)
	}
	return resp.Is(operand, string(digestOf(str.Of(&k.Value).Bytes()))) != by.unequal, nil
}

func stringDigest(c *Call, args [][]byte) error {
	k, err := c.Tx.Read(args[1], value.String)
	if k != nil {
		c.Out.Bulk(digestOf(str.Of(&k.Value).Bytes()))
	} else if err == nil {
		c.Out.Null()
	}
	return err
}

func deleteIfMode(args [][]byte) session.KeyMode {
	if len(args) > 2 {
		return Reads | Deletes
	}
	return Removes
}

func deleteIf(c *Call, key []byte, by comparator, operand []byte) error {
	holds, err := by.holds(c, key, operand)
	return c.ReplyFlag(err == nil && holds && ops.Delete(c.Tx, key), err)
}

func stringDeleteIf(c *Call, args [][]byte) error {
	if len(args) != 2 && len(args) != 4 {
		return session.WrongArity(c.Command.Name)
	}
	switch k := c.Tx.Peek(args[1]); {
	case k == nil || len(args) == 2:
		return c.ReplyFlag(ops.Delete(c.Tx, args[1]), nil)
	case k.Kind() != value.String:
		return resp.Error("ERR Key should be of string type if conditions are specified")
	case !comparatorArg(args[2]).given:
		return resp.Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
	}
	return deleteIf(c, args[1], comparatorArg(args[2]), args[3])
}

func stringDeleteIfEqual(c *Call, args [][]byte) error {
	return deleteIf(c, args[1], comparator{given: true}, args[2])
}
