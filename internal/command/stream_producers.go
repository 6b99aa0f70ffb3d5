package command

import (
	"cmp"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func streamProducerCommands() Family {
	return Family{Group: "stream", Categories: category.Stream, Rows: []Command{
		{Name: "xcfgset", Arity: -2, Flags: Write | Fast, Keys: oneKey(Updates), Run: streamConfigure,
			Syntax: "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]", Summary: "Sets how long a stream knows a repeat of an idempotent XADD."},
		{Name: "xidmprecord", Arity: 5, Flags: Write | DenyOOM | Fast, Keys: oneKey(Updates), Run: streamRemember,
			Syntax: "key producer token id", Summary: "Gives an entry the token of an idempotent XADD."},
	}}
}

// takeToken reads IDMP producer token, or IDMPAUTO producer, and returns the other arguments.
func takeToken(token *ops.Token, args [][]byte) (rest [][]byte, err error) {
	option := "IDMP"
	if is(args[0], "idmpauto") {
		option = "IDMPAUTO"
	}
	switch {
	case token.Producer != nil:
		return nil, resp.Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	case len(args[1]) == 0:
		return nil, resp.Errorf("ERR syntax error, %s requires a non-empty producer ID", option)
	case option == "IDMPAUTO":
		token.Producer = args[1]
		return args[2:], nil
	case len(args[2]) == 0:
		return nil, resp.Error("ERR syntax error, IDMP requires a non-empty idempotent ID")
	}
	token.Producer, token.Text = args[1], args[2]
	return args[3:], nil
}

// windowPartArg reads one of XCFGSET's numbers into a part that is still 0.
func windowPartArg(part *int64, arg []byte, name string, most int64, unit string) (err error) {
	if *part != 0 {
		return resp.Errorf("ERR %s specified multiple times", name)
	}
	if *part, err = intArg(arg); err == nil && (*part < 1 || *part > most) {
		err = resp.Errorf("ERR %s must be between 1 and %d %s", name, most, unit)
	}
	return err
}

func streamConfigure(c *Call, args [][]byte) error {
	k, err := ops.StreamWrite(c.Tx, args[1])
	var given stream.Window
	for rest := args[2:]; len(rest) > 0 && err == nil; rest = rest[2:] {
		switch {
		case len(rest) > 1 && is(rest[0], "idmp-duration"):
			err = windowPartArg(&given.DurationS, rest[1], "IDMP-DURATION", stream.MaxWindowS, "seconds")
		case len(rest) > 1 && is(rest[0], "idmp-maxsize"):
			err = windowPartArg(&given.Tokens, rest[1], "IDMP-MAXSIZE", stream.MaxWindowTokens, "entries")
		default:
			return errSyntax
		}
	}
	if err != nil {
		return err
	} else if len(args) == 2 {
		return resp.Error("ERR At least one parameter must be specified")
	}
	old := ops.StreamWindow(stream.ProducersOf(&k.Value), c.Tx.Settings())
	ops.StreamSetWindow(c.Tx, k, stream.Window{DurationS: cmp.Or(given.DurationS, old.DurationS), Tokens: cmp.Or(given.Tokens, old.Tokens)})
	return c.ReplyOK(nil)
}

func streamRemember(c *Call, args [][]byte) error {
	id, err := streamIDArg(args[4], 0)
	switch {
	case err != nil:
		return err
	case len(args[2]) == 0:
		return resp.Error("ERR producer ID must be non-empty")
	case len(args[3]) == 0:
		return resp.Error("ERR idempotent ID must be non-empty")
	}
	k, err := ops.StreamWrite(c.Tx, args[1])
	if err != nil {
		return err
	}
	return c.ReplyOK(ops.StreamRemember(c.Tx, k, ops.Token{Producer: args[2], Text: args[3]}, id))
}
