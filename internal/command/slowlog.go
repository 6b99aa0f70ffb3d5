package command

import (
	"math"
	"strconv"

	"github.com/sheafdb/sheaf/internal/resp"
)

func slowlogCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "slowlog|get", Arity: -2, Flags: Admin, Manage: slowLogGet, Syntax: "[count]", Summary: "Returns the latest slow commands: 10, or all for -1."},
		{Name: "slowlog|len", Arity: 2, Flags: Admin, Manage: slowLogLength, Summary: "Counts the slow log's entries."},
		{Name: "slowlog|reset", Arity: 2, Flags: Admin, Manage: slowLogReset, Summary: "Empties the slow log."},
	}}
}

func slowLogGet(s *Session, args [][]byte) (err error) {
	count := int64(10)
	if len(args) > 3 {
		return badSubcommandOptions(args)
	}
	if len(args) == 3 {
		if count, err = rangeArg(args[2], -1, math.MaxInt64, resp.Error("ERR count should be greater than or equal to -1")); err != nil {
			return err
		}
	}
	calls := s.Engine.SlowCalls(int(count & math.MaxInt64))
	s.Out.Array(int64(len(calls)))
	for _, call := range calls {
		s.Out.Array(6)
		s.Out.Int(call.ID)
		s.Out.Int(call.At.Unix())
		s.Out.Int(call.Took.Microseconds())
		s.Out.Strings(call.Args...)
		s.Out.String(call.Addr)
		s.Out.String(call.Name)
	}
	return nil
}

func slowLogLength(s *Session, _ [][]byte) error {
	s.Out.Int(int64(len(s.Engine.SlowCalls(math.MaxInt))))
	return nil
}

func slowLogReset(s *Session, _ [][]byte) error {
	s.Engine.ResetSlowCalls()
	s.Out.OK()
	return nil
}

func slowlogInfo(s *Session, r *report) {
	slow := s.Engine.Stats.Slow()
	r.add("slowlog_commands_count", slow.Count)
	r.add("slowlog_commands_time_ms_max", strconv.FormatFloat(slow.Longest.Seconds()*1000, 'f', 2, 64))
	r.add("slowlog_commands_time_ms_sum", strconv.FormatFloat(slow.Took.Seconds()*1000, 'f', 2, 64))
}
