package command

import (
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/ops"
)

func hllCommands() Family {
	return Family{Group: "hyperloglog", Categories: category.HyperLogLog, Rows: []Command{
		{Name: "pfadd", Arity: -2, Flags: Write | DenyOOM | Fast, Keys: oneKey(Inserts), Run: hllAdd, Syntax: "key [element ...]", Summary: "Adds elements to a HyperLogLog."},
		{Name: "pfcount", Arity: -2, Flags: ReadOnly | Spreads, Keys: allKeys(Reads | Rewrites), Run: hllCount, Syntax: "key [key ...]", Summary: "Estimates how many distinct elements HyperLogLogs hold together."},
		{Name: "pfmerge", Arity: -2, Flags: Write | DenyOOM, Keys: oneKey(Reads | Inserts).And(keysFrom(2, Reads)), Run: hllMerge, Syntax: "destination [source ...]", Summary: "Merges HyperLogLogs into one."},
	}}
}

func hllAdd(c *Call, args [][]byte) error { return c.ReplyFlag(ops.HLLAdd(c.Tx, args[1], args[2:])) }

func hllCount(c *Call, args [][]byte) error { return c.ReplyInt(ops.HLLCount(c.Tx, args[1:])) }

func hllMerge(c *Call, args [][]byte) error { return c.ReplyOK(ops.HLLMerge(c.Tx, args[1:])) }
