package command

import (
	"math"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func setExpiryCommands() Family {
	const members = " MEMBERS n member [member ...]"
	const when = " [NX|XX|GT|LT]" + members
	const write, read = Write | Fast | Extension, ReadOnly | Fast | Extension
	return Family{Group: "set", Categories: category.Set, Rows: []Command{
		{Name: "sexpire", Arity: -6, Flags: write, Keys: oneKey(Updates), Run: setExpire(inSeconds), Syntax: "key seconds" + when, Summary: "Sets members' time to live."},
		{Name: "spexpire", Arity: -6, Flags: write, Keys: oneKey(Updates), Run: setExpire(inMilliseconds), Syntax: "key ms" + when, Summary: "Sets members' time to live, in milliseconds."},
		{Name: "sexpireat", Arity: -6, Flags: write, Keys: oneKey(Updates), Run: setExpire(atSeconds), Syntax: "key unix-seconds" + when, Summary: "Sets when members expire."},
		{Name: "spexpireat", Arity: -6, Flags: write, Keys: oneKey(Updates), Run: setExpire(atMilliseconds), Syntax: "key unix-ms" + when, Summary: "Sets when members expire, in milliseconds."},
		{Name: "sttl", Arity: -5, Flags: read, Keys: oneKey(Reads), Run: setTimeToLive(inSeconds), Syntax: "key" + members, Summary: "Returns members' time to live; -1 for none, -2 for no member."},
		{Name: "spttl", Arity: -5, Flags: read, Keys: oneKey(Reads), Run: setTimeToLive(inMilliseconds), Syntax: "key" + members, Summary: "Returns members' time to live, in milliseconds."},
		{Name: "sexpiretime", Arity: -5, Flags: read, Keys: oneKey(Reads), Run: setTimeToLive(atSeconds), Syntax: "key" + members, Summary: "Returns when members expire."},
		{Name: "spexpiretime", Arity: -5, Flags: read, Keys: oneKey(Reads), Run: setTimeToLive(atMilliseconds), Syntax: "key" + members, Summary: "Returns when members expire, in milliseconds."},
		{Name: "spersist", Arity: -5, Flags: write, Keys: oneKey(Updates), Run: setPersist, Syntax: "key" + members, Summary: "Keeps members from expiring."},
		{
			Name: "saddex", Arity: -5, Flags: write | DenyOOM, Keys: oneKey(Inserts | Updates), Run: setAddExpiring,
			Syntax:  "key [MNX|MXX] [EX seconds|PX ms|EXAT unix-seconds|PXAT unix-ms|KEEPTTL]" + members,
			Summary: "Adds members and sets their time to live.",
		},
	}}
}

const errMembersMissing = resp.Error("ERR Mandatory argument MEMBERS is missing or not at the right position")

// membersArg reads MEMBERS n member ..., and offers option the arguments before and
// after, from each option on. option returns how many it took, or 0 for one it
// doesn't know; it may be nil.
func membersArg(args [][]byte, option func(rest [][]byte) (int, error)) (members [][]byte, err error) {
	for taken := 0; len(args) > 0; args = args[taken:] {
		taken = 0
		switch {
		case is(args[0], "members") && members == nil && len(args) > 1:
			count, err := rangeArg(args[1], 1, math.MaxInt64, resp.Error("ERR Parameter `numMembers` should be greater than 0"))
			if err != nil {
				return nil, err
			}
			if count > int64(len(args)-2) {
				return nil, errMemberCount
			}
			members, taken = args[2:2+count], 2+int(count)
		case option != nil:
			if taken, err = option(args); err != nil {
				return nil, err
			}
		}
		switch {
		case taken > 0:
		case members != nil:
			return nil, errMemberCount
		case option == nil:
			return nil, errMembersMissing
		default:
			return nil, resp.Errorf("ERR unknown argument: %s", echoed(args[0]))
		}
	}
	if members == nil {
		return nil, errMembersMissing
	}
	return members, nil
}

const errMemberCount = resp.Error("ERR The `nummembers` parameter must match the number of arguments")

// memberDeadlineArg reads a member's deadline. It never returns 0, which means none.
func memberDeadlineArg(c *Call, arg []byte, unit timeUnit) (int64, error) {
	if n, ok := resp.ParseInt(arg); ok && n < 0 {
		return 0, resp.Error("ERR invalid expire time, must be >= 0")
	}
	deadline, err := deadlineArg(c, arg, unit, 0)
	if deadline > set.MaxDeadline {
		err = resp.Errorf("ERR invalid expire time in '%s' command", c.Command.Name)
	}
	return max(deadline, 1), err
}

func replyOutcomes(c *Call, outcomes []int64, err error) error {
	if err == nil {
		c.Out.Array(int64(len(outcomes)))
		for _, outcome := range outcomes {
			c.Out.Int(outcome)
		}
	}
	return err
}

func setExpire(unit timeUnit) handler {
	return func(c *Call, args [][]byte) error {
		deadline, err := memberDeadlineArg(c, args[2], unit)
		if err != nil {
			return err
		}
		var when ops.Condition
		members, err := membersArg(args[3:], func(rest [][]byte) (int, error) {
			switch condition := conditionArg(rest[0]); {
			case condition == 0:
				return 0, nil
			case when != 0:
				return 0, resp.Error("ERR Multiple condition flags specified")
			default:
				when = condition
				return 1, nil
			}
		})
		if err != nil {
			return err
		}
		outcomes, err := ops.SetExpire(c.Tx, args[1], members, deadline, when)
		return replyOutcomes(c, outcomes, err)
	}
}

func setTimeToLive(unit timeUnit) handler {
	return func(c *Call, args [][]byte) error {
		members, err := membersArg(args[2:], nil)
		if err != nil {
			return err
		}
		deadlines, err := ops.SetDeadlines(c.Tx, args[1], members)
		return replyDeadlines(c, deadlines, unit, err)
	}
}

// replyDeadlines replies with the deadlines of members or fields in a unit, rounded up.
func replyDeadlines(c *Call, times []int64, unit timeUnit, err error) error {
	for i, ms := range times {
		if ms > 0 {
			if !unit.absolute {
				ms -= c.Tx.Now()
			}
			times[i] = (ms + unit.ms - 1) / unit.ms
		}
	}
	return replyOutcomes(c, times, err)
}

func setPersist(c *Call, args [][]byte) error {
	members, err := membersArg(args[2:], nil)
	if err != nil {
		return err
	}
	outcomes, err := ops.SetPersist(c.Tx, args[1], members)
	return replyOutcomes(c, outcomes, err)
}

func setAddExpiring(c *Call, args [][]byte) error {
	var o ops.SetAddOptions
	members, err := membersArg(args[2:], func(rest [][]byte) (taken int, err error) {
		unit, isUnit := timeUnitArg(rest[0])
		switch ifNone, keep := is(rest[0], "mnx"), is(rest[0], "keepttl"); {
		case ifNone || is(rest[0], "mxx"):
			if o.IfNone || o.IfAll {
				return 0, resp.Error("ERR Only one of MXX or MNX arguments can be specified")
			}
			o.IfNone, o.IfAll = ifNone, !ifNone
			return 1, nil
		case (keep || isUnit) && (o.KeepDeadlines || o.Deadline != 0):
			return 0, resp.Error("ERR Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified")
		case keep:
			o.KeepDeadlines = true
			return 1, nil
		case isUnit && len(rest) > 1:
			o.Deadline, err = memberDeadlineArg(c, rest[1], unit)
			return 2, err
		}
		return 0, nil
	})
	if err != nil {
		return err
	}
	return c.ReplyFlag(ops.SetAddExpiring(c.Tx, args[1], members, o))
}
