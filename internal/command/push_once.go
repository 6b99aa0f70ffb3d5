package command

import (
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func pushOnceCommands() Family {
	const flags, syntax = Write | DenyOOM | Fast | Extension, "key idset id window-ms [PX ms|PXAT unix-ms] element"
	keys := twoKeys(Inserts, Inserts)
	return Family{Group: "list", Categories: category.List | category.Set, Rows: []Command{
		{Name: "lpushonce", Arity: -6, Flags: flags, Keys: keys, Run: listPushOnce(list.Left), Syntax: syntax, Summary: "Pushes an element on the left, unless its id was seen lately."},
		{Name: "rpushonce", Arity: -6, Flags: flags, Keys: keys, Run: listPushOnce(list.Right), Syntax: syntax, Summary: "Pushes an element on the right, unless its id was seen lately."},
	}}
}

func listPushOnce(end list.End) handler {
	return func(c *Call, args [][]byte) (err error) {
		p := ops.PushOnce{Key: args[1], IDSet: args[2], ID: args[3], Element: args[len(args)-1], End: end, Scheduled: len(args) == 8}
		if len(args) != 6 && !p.Scheduled {
			return resp.Error("ERR syntax error: after window-ms, expected [PX ms|PXAT unix-ms] and one element")
		}
		if p.WindowMS, err = leaseTimeArg("window-ms", args[4], 1); err == nil && p.Scheduled {
			p.DueMS, err = dueArgs(c, args[5], args[6])
		}
		if err != nil {
			return err
		}
		return c.ReplyFlag(ops.ListPushOnce(c.Tx, &p))
	}
}
