package command

import "github.com/sheafdb/sheaf/internal/ops"

func init() {
	register("hyperloglog", []Command{
		{Name: "pfadd", Arity: -2, Flags: Write | DenyOOM | Fast, Keys: oneKey, run: hllAdd, Syntax: "key [element ...]", Summary: "Adds elements to a HyperLogLog."},
		{Name: "pfcount", Arity: -2, Flags: ReadOnly, Keys: allKeys, run: hllCount, Syntax: "key [key ...]", Summary: "Estimates how many distinct elements HyperLogLogs hold together."},
		{Name: "pfmerge", Arity: -2, Flags: Write | DenyOOM, Keys: allKeys, run: hllMerge, Syntax: "destination [source ...]", Summary: "Merges HyperLogLogs into one."},
	})
}

func hllAdd(s *Session, args [][]byte) error { return s.replyFlag(ops.HLLAdd(s.tx, args[1], args[2:])) }

func hllCount(s *Session, args [][]byte) error { return s.replyInt(ops.HLLCount(s.tx, args[1:])) }

func hllMerge(s *Session, args [][]byte) error { return s.replyOK(ops.HLLMerge(s.tx, args[1:])) }
