package command

import (
	"errors"
	"math"
	"strings"

	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

// keyAfterSubcommand is where XGROUP and XINFO have their key.
var keyAfterSubcommand = Keys{First: 2, Last: 2, Step: 1}

func init() {
	key := keyAfterSubcommand
	register("stream", []Command{
		{Name: "xgroup|create", Arity: -5, Flags: Write | DenyOOM, Keys: key, run: groupCreate, Syntax: "key group id|$ [MKSTREAM] [ENTRIESREAD count]", Summary: "Adds a consumer group that reads on from an ID."},
		{Name: "xgroup|setid", Arity: -5, Flags: Write, Keys: key, run: groupSetID, Syntax: "key group id|$ [ENTRIESREAD count]", Summary: "Changes where a group reads on from."},
		{Name: "xgroup|destroy", Arity: 4, Flags: Write, Keys: key, run: groupDestroy, Syntax: "key group", Summary: "Removes a group with its pending entries."},
		{Name: "xgroup|createconsumer", Arity: 5, Flags: Write | DenyOOM, Keys: key, run: groupAddConsumer, Syntax: "key group consumer", Summary: "Adds a consumer to a group."},
		{Name: "xgroup|delconsumer", Arity: 5, Flags: Write, Keys: key, run: groupRemoveConsumer, Syntax: "key group consumer", Summary: "Removes a consumer with its pending entries."},
		{Name: "xack", Arity: -4, Flags: Write | Fast, Keys: oneKey, run: groupAck, Syntax: "key group id [id ...]", Summary: "Acknowledges entries, so that they are no longer pending."},
		{Name: "xclaim", Arity: -6, Flags: Write | Fast, Keys: oneKey, run: groupClaim,
			Syntax:  "key group consumer min-idle-ms id [id ...] [IDLE ms] [TIME unix-ms] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
			Summary: "Takes over pending entries that have waited long enough."},
		{Name: "xautoclaim", Arity: -6, Flags: Write | Fast, Keys: oneKey, run: groupAutoClaim,
			Syntax: "key group consumer min-idle-ms start [COUNT count] [JUSTID]", Summary: "Finds and takes over pending entries that have waited long enough."},
	})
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
func (s *Session) managedGroup(args [][]byte) (ops.Group, error) {
	g, err := ops.OpenGroup(s.tx, args[2], args[3])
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

func groupCreate(s *Session, args [][]byte) error {
	place, makeStream, err := groupOptionArgs(args)
	if err != nil {
		return err
	}
	switch k, err := s.tx.Write(args[2], value.Stream); {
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
	return s.replyOK(ops.GroupCreate(s.tx, args[2], args[3], place))
}

func groupSetID(s *Session, args [][]byte) error {
	place, _, err := groupOptionArgs(args)
	if err != nil {
		return err
	}
	g, err := s.managedGroup(args)
	if err == nil && len(args) > 7 {
		err = badSubcommandOptions(args)
	}
	if err == nil && !place.AtEnd {
		place.LastID, err = looseStreamIDArg(args[4], 0)
	}
	if err == nil {
		g.Move(place)
	}
	return s.replyOK(err)
}

func groupDestroy(s *Session, args [][]byte) error {
	g, err := ops.OpenGroup(s.tx, args[2], args[3])
	switch {
	case errors.Is(err, ops.ErrNoSuchKey):
		return errGroupNeedsKey
	case errors.Is(err, ops.ErrNoGroup):
		return s.replyFlag(false, nil)
	case err == nil:
		g.Destroy()
	}
	return s.replyFlag(true, err)
}

func groupAddConsumer(s *Session, args [][]byte) error {
	g, err := s.managedGroup(args)
	return s.replyFlag(err == nil && g.AddConsumer(ops.Visit{Consumer: args[4], NowMS: s.tx.Now()}), err)
}

func groupRemoveConsumer(s *Session, args [][]byte) error {
	g, err := s.managedGroup(args)
	if err != nil {
		return err
	}
	return s.replyInt(g.RemoveConsumer(args[4]), nil)
}

func groupAck(s *Session, args [][]byte) error {
	g, err := ops.OpenGroup(s.tx, args[1], args[2])
	if isMissingGroup(err) {
		return s.replyInt(0, nil)
	} else if err != nil {
		return err
	}
	ids, rest := streamIDArgs(make([]stream.ID, 0, 16), args[3:])
	if len(rest) > 0 {
		return errStreamID
	}
	return s.replyInt(g.Ack(ids), nil)
}

func (s *Session) groupToClaimIn(args [][]byte) (ops.Group, error) {
	g, err := ops.OpenGroup(s.tx, args[1], args[2])
	if isMissingGroup(err) {
		err = noKeyOrGroup(args[1], args[2], "")
	}
	return g, err
}

func (s *Session) claimNumberArg(arg []byte, what string) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok {
		return 0, resp.Errorf("ERR Invalid %s argument for %s", what, s.command.Title())
	}
	return n, nil
}

// claimTermsArg returns the usual terms, with the least idle time that arg gives.
func (s *Session) claimTermsArg(arg []byte) (terms stream.Claim, err error) {
	terms = stream.Claim{NowMS: s.tx.Now(), TimeMS: s.tx.Now(), Count: -1}
	terms.MinIdleMS, err = s.claimNumberArg(arg, "min-idle-time")
	return terms, err
}

func (s *Session) claimOptionArgs(terms *stream.Claim, args [][]byte) (lastID stream.ID, err error) {
	for len(args) > 0 && err == nil {
		taken := 2
		switch option, hasValue := args[0], len(args) > 1; {
		case is(option, "force"):
			terms.Force, taken = true, 1
		case is(option, "justid"):
			terms.Uncounted, taken = true, 1
		case is(option, "idle") && hasValue:
			terms.TimeMS, err = s.claimNumberArg(args[1], "IDLE option")
			terms.TimeMS = terms.NowMS - terms.TimeMS
		case is(option, "time") && hasValue:
			terms.TimeMS, err = s.claimNumberArg(args[1], "TIME option")
		case is(option, "retrycount") && hasValue:
			terms.Count, err = s.claimNumberArg(args[1], "RETRYCOUNT option")
		case is(option, "lastid") && hasValue:
			lastID, err = streamIDArg(args[1], 0)
		default:
			return lastID, resp.Errorf("ERR Unrecognized XCLAIM option '%s'", clip(option, maxEchoBytes))
		}
		args = args[taken:]
	}
	if terms.TimeMS < 0 || terms.TimeMS > terms.NowMS { // the client's clock may be off
		terms.TimeMS = terms.NowMS
	}
	return lastID, err
}

func (s *Session) replyClaimed(g *ops.Group, ids []stream.ID, justIDs bool) {
	if justIDs {
		writeStreamIDs(&s.out, ids)
	} else {
		s.replyEntries(entryList{from: g.Stream, ids: ids})
	}
}

func groupClaim(s *Session, args [][]byte) error {
	g, err := s.groupToClaimIn(args)
	if err != nil {
		return err
	}
	terms, err := s.claimTermsArg(args[4])
	if err != nil {
		return err
	}
	ids, options := streamIDArgs(nil, args[5:])
	lastID, err := s.claimOptionArgs(&terms, options)
	if err == nil {
		s.replyClaimed(&g, g.Claim(args[3], terms, lastID, ids), terms.Uncounted)
	}
	return err
}

func groupAutoClaim(s *Session, args [][]byte) error {
	const maxCount = math.MaxInt64 / 16
	terms, err := s.claimTermsArg(args[4])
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
	g, err := s.groupToClaimIn(args)
	if err != nil {
		return err
	}
	claimed, dropped, next := g.Sweep(args[3], terms, from, count)
	s.out.Array(3)
	writeStreamID(&s.out, next)
	s.replyClaimed(&g, claimed, terms.Uncounted)
	writeStreamIDs(&s.out, dropped)
	return nil
}
