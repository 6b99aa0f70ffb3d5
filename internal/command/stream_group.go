package command

import (
	"errors"
	"math"
	"strings"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func streamGroupCommands() Family {
	return Family{Group: "stream", Categories: category.Stream, Rows: []Command{
		{Name: "xgroup|create", Arity: -5, Flags: Write | DenyOOM, Keys: keyAt(2, Inserts), Run: groupCreate, Syntax: "key group id|$ [MKSTREAM] [ENTRIESREAD count]", Summary: "Adds a consumer group that reads on from an ID."},
		{Name: "xgroup|setid", Arity: -5, Flags: Write, Keys: keyAt(2, Updates), Run: groupSetID, Syntax: "key group id|$ [ENTRIESREAD count]", Summary: "Changes where a group reads on from."},
		{Name: "xgroup|destroy", Arity: 4, Flags: Write, Keys: keyAt(2, Deletes), Run: groupDestroy, Syntax: "key group", Summary: "Removes a group with its pending entries."},
		{Name: "xgroup|createconsumer", Arity: 5, Flags: Write | DenyOOM, Keys: keyAt(2, Inserts), Run: groupAddConsumer, Syntax: "key group consumer", Summary: "Adds a consumer to a group."},
		{Name: "xgroup|delconsumer", Arity: 5, Flags: Write, Keys: keyAt(2, Deletes), Run: groupRemoveConsumer, Syntax: "key group consumer", Summary: "Removes a consumer with its pending entries."},
		{Name: "xack", Arity: -4, Flags: Write | Fast, Keys: oneKey(Updates), Run: groupAck, Syntax: "key group id [id ...]", Summary: "Acknowledges entries, so that they are no longer pending."},
		{Name: "xclaim", Arity: -6, Flags: Write | Fast, Keys: oneKey(Reads | Updates), Run: groupClaim,
			Syntax:  "key group consumer min-idle-ms id [id ...] [IDLE ms] [TIME unix-ms] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
			Summary: "Takes over pending entries that have waited long enough."},
		{Name: "xautoclaim", Arity: -6, Flags: Write | Fast, Keys: oneKey(Reads | Deletes), Run: groupAutoClaim,
			Syntax: "key group consumer min-idle-ms start [COUNT count] [JUSTID]", Summary: "Finds and takes over pending entries that have waited long enough."},
	}}
}

const errGroupNeedsKey = resp.Error("ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.")

func isMissingGroup(err error) bool {
	return err != nil && (errors.Is(err, ops.ErrNoSuchKey) || errors.Is(err, ops.ErrNoGroup))
}

func noKeyOrGroup(key, group []byte, context string) error {
	return resp.Errorf("NOGROUP No such key '%s' or consumer group '%s'%s", key, group, context)
}

func noGroupInKey(key, group []byte) error {
	return resp.Errorf("NOGROUP No such consumer group '%s' for key name '%s'", group, key)
}

func badSubcommandOptions(args [][]byte) error {
	return resp.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", args[1], strings.ToUpper(string(args[0])))
}

// managedGroup opens the group that a subcommand of XGROUP names.
func managedGroup(c *Call, args [][]byte) (ops.Group, error) {
	g, err := ops.OpenGroup(c.Tx, args[2], args[3])
	switch {
	case errors.Is(err, ops.ErrNoSuchKey):
		err = errGroupNeedsKey
	case errors.Is(err, ops.ErrNoGroup):
		err = noGroupInKey(args[2], args[3])
	}
	return g, err
}

// groupOptionArgs reads the options of XGROUP CREATE or SETID.
func groupOptionArgs(args [][]byte) (place ops.GroupPlace, makeStream bool, err error) {
	place = ops.GroupPlace{AtEnd: is(args[4], "$"), EntriesRead: stream.Unknown}
	for rest := args[5:]; len(rest) > 0 && err == nil; {
		switch {
		case is(rest[0], "mkstream") && is(args[1], "create"):
			makeStream, rest = true, rest[1:]
		case is(rest[0], "entriesread") && len(rest) > 1:
			if place.EntriesRead, err = intArg(rest[1]); place.EntriesRead < stream.Unknown {
				err = resp.Error("ERR value for ENTRIESREAD must be positive or -1")
			}
			rest = rest[2:]
		default:
			err = badSubcommandOptions(args)
		}
	}
	return place, makeStream, err
}

func groupCreate(c *Call, args [][]byte) error {
	place, makeStream, err := groupOptionArgs(args)
	if err != nil {
		return err
	}
	switch k, err := c.Tx.Write(args[2], value.Stream); {
	case err != nil:
		return err
	case k == nil && !makeStream:
		return errGroupNeedsKey
	case len(args) > 8:
		return badSubcommandOptions(args)
	}
	if !place.AtEnd {
		if place.LastID, err = streamIDArg(args[4], 0); err != nil {
			return err
		}
	}
	return c.ReplyOK(ops.GroupCreate(c.Tx, args[2], args[3], place))
}

func groupSetID(c *Call, args [][]byte) error {
	place, _, err := groupOptionArgs(args)
	if err != nil {
		return err
	}
	g, err := managedGroup(c, args)
	if err == nil && len(args) > 7 {
		err = badSubcommandOptions(args)
	}
	if err == nil && !place.AtEnd {
		place.LastID, err = looseStreamIDArg(args[4], 0)
	}
	if err == nil {
		g.Move(place)
	}
	return c.ReplyOK(err)
}

func groupDestroy(c *Call, args [][]byte) error {
	g, err := ops.OpenGroup(c.Tx, args[2], args[3])
	switch {
	case errors.Is(err, ops.ErrNoSuchKey):
		return errGroupNeedsKey
	case errors.Is(err, ops.ErrNoGroup):
		return c.ReplyFlag(false, nil)
	case err == nil:
		g.Destroy()
	}
	return c.ReplyFlag(true, err)
}

func groupAddConsumer(c *Call, args [][]byte) error {
	g, err := managedGroup(c, args)
	return c.ReplyFlag(err == nil && g.AddConsumer(ops.Visit{Consumer: args[4], NowMS: c.Tx.Now()}), err)
}

func groupRemoveConsumer(c *Call, args [][]byte) error {
	g, err := managedGroup(c, args)
	if err != nil {
		return err
	}
	return c.ReplyInt(g.RemoveConsumer(args[4]), nil)
}

func groupAck(c *Call, args [][]byte) error {
	g, err := ops.OpenGroup(c.Tx, args[1], args[2])
	if isMissingGroup(err) {
		return c.ReplyInt(0, nil)
	} else if err != nil {
		return err
	}
	ids, rest := streamIDArgs(make([]stream.ID, 0, 16), args[3:])
	if len(rest) > 0 {
		return errStreamID
	}
	return c.ReplyInt(g.Ack(ids), nil)
}

func groupToClaimIn(c *Call, args [][]byte) (ops.Group, error) {
	g, err := ops.OpenGroup(c.Tx, args[1], args[2])
	if isMissingGroup(err) {
		err = noKeyOrGroup(args[1], args[2], "")
	}
	return g, err
}

func claimNumberArg(c *Call, arg []byte, what string) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok {
		return 0, resp.Errorf("ERR Invalid %s argument for %s", what, c.Command.Title())
	}
	return n, nil
}

// claimTermsArg returns the usual terms, with the least idle time that arg gives.
func claimTermsArg(c *Call, arg []byte) (terms stream.Claim, err error) {
	terms = stream.Claim{NowMS: c.Tx.Now(), TimeMS: c.Tx.Now(), Count: -1}
	terms.MinIdleMS, err = claimNumberArg(c, arg, "min-idle-time")
	return terms, err
}

func claimOptionArgs(c *Call, terms *stream.Claim, args [][]byte) (lastID stream.ID, err error) {
	for len(args) > 0 && err == nil {
		taken := 2
		switch option, hasValue := args[0], len(args) > 1; {
		case is(option, "force"):
			terms.Force, taken = true, 1
		case is(option, "justid"):
			terms.Uncounted, taken = true, 1
		case is(option, "idle") && hasValue:
			terms.TimeMS, err = claimNumberArg(c, args[1], "IDLE option")
			terms.TimeMS = terms.NowMS - terms.TimeMS
		case is(option, "time") && hasValue:
			terms.TimeMS, err = claimNumberArg(c, args[1], "TIME option")
		case is(option, "retrycount") && hasValue:
			terms.Count, err = claimNumberArg(c, args[1], "RETRYCOUNT option")
		case is(option, "lastid") && hasValue:
			lastID, err = streamIDArg(args[1], 0)
		default:
			return lastID, resp.Errorf("ERR Unrecognized XCLAIM option '%s'", echoed(option))
		}
		args = args[taken:]
	}
	if terms.TimeMS < 0 || terms.TimeMS > terms.NowMS { // the client's clock may be off
		terms.TimeMS = terms.NowMS
	}
	return lastID, err
}

func replyClaimed(c *Call, g *ops.Group, ids []stream.ID, justIDs bool) {
	if justIDs {
		writeStreamIDs(&c.Out, ids)
	} else {
		replyEntries(c, entryList{from: g.Stream, ids: ids})
	}
}

func groupClaim(c *Call, args [][]byte) error {
	g, err := groupToClaimIn(c, args)
	if err != nil {
		return err
	}
	terms, err := claimTermsArg(c, args[4])
	if err != nil {
		return err
	}
	ids, options := streamIDArgs(nil, args[5:])
	lastID, err := claimOptionArgs(c, &terms, options)
	if err == nil {
		replyClaimed(c, &g, g.Claim(args[3], terms, lastID, ids), terms.Uncounted)
	}
	return err
}

func groupAutoClaim(c *Call, args [][]byte) error {
	const maxCount = math.MaxInt64 / 16
	terms, err := claimTermsArg(c, args[4])
	if err != nil {
		return err
	}
	count := int64(100)
	from, err := streamBoundArg(args[5], false)
	for rest := args[6:]; len(rest) > 0 && err == nil; rest = rest[1:] {
		switch {
		case is(rest[0], "justid"):
			terms.Uncounted = true
		case is(rest[0], "count") && len(rest) > 1:
			count, err = rangeArg(rest[1], 1, maxCount, resp.Error("ERR COUNT must be > 0"))
			rest = rest[1:]
		default:
			err = errSyntax
		}
	}
	if err != nil {
		return err
	}
	g, err := groupToClaimIn(c, args)
	if err == nil {
		err = g.AdmitSweep(count)
	}
	if err != nil {
		return err
	}
	claimed, dropped, next := g.Sweep(args[3], terms, from, count)
	c.Out.Array(3)
	writeStreamID(&c.Out, next)
	replyClaimed(c, &g, claimed, terms.Uncounted)
	writeStreamIDs(&c.Out, dropped)
	return nil
}
