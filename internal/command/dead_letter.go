package command

import (
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func deadLetterCommands() Family {
	const fail, receipts = Write | Fast | Extension | Reaches, "[REASON text] receipt [receipt ...]"
	return Family{Group: "list", Categories: category.List, Rows: []Command{
		{Name: "lnack", Arity: -4, Flags: fail, Keys: oneKey(Updates), Run: listNack, Syntax: "key delay-ms " + receipts, Summary: "Fails leases, so that their elements come back after a delay."},
		{Name: "lbury", Arity: -3, Flags: fail, Keys: oneKey(Updates), Run: listBury, Syntax: "key " + receipts, Summary: "Fails leases for good, so that their elements become dead letters."},
		{
			Name: "lrevive", Arity: -5, Flags: Write | DenyOOM | Extension, Keys: twoKeys(Reads|Deletes, Inserts), Categories: category.Stream, Run: listRevive,
			Syntax: "streamkey key LEFT|RIGHT id [id ...]", Summary: "Moves dead letters from a stream back to a list.",
		},
	}}
}

func listNack(c *Call, args [][]byte) error {
	delayMS, err := leaseTimeArg("delay-ms", args[2], 0)
	if err != nil {
		return err
	}
	return failLeases(c, ops.Failure{DelayMS: delayMS}, args, args[3:])
}

func listBury(c *Call, args [][]byte) error {
	return failLeases(c, ops.Failure{Bury: true}, args, args[2:])
}

// failLeases reads the rest of a command, which is any reason and the receipts, and runs it.
func failLeases(c *Call, f ops.Failure, args, rest [][]byte) error {
	if is(rest[0], "reason") {
		if len(rest) < 3 {
			return resp.Error("ERR syntax error: REASON must be followed by its text and a receipt")
		}
		f.Reason, rest = rest[1], rest[2:]
	}
	if c.Restricted() {
		f.Permit = func(deadKeys [][]byte) error { return c.AuthorizeWrites(args, deadKeys) }
	}
	receipts := new(receiptBuffer).parse(rest)
	return replySettled(c, receipts, ops.ListFail(c.Tx, args[1], f, receipts, c.Relock(args)))
}

func listRevive(c *Call, args [][]byte) error {
	end, err := listEndArg(args[3])
	if err != nil {
		return errLeaseEnd
	}
	ids, rest := streamIDArgs(nil, args[4:])
	if len(rest) > 0 {
		return errStreamID
	}
	revived, err := ops.ListRevive(c.Tx, args[1], args[2], end, ids)
	if err == nil {
		c.Out.Array(int64(len(revived)))
		for _, done := range revived {
			c.Out.Flag(done)
		}
	}
	return err
}
