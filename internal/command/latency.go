package command

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sheafdb/sheaf/internal/session"
)

func latencyCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "latency|latest", Arity: 2, Flags: Admin | NoScript, Manage: latencyLatest, Summary: "Gives the latest and the worst spike past latency-monitor-threshold."},
		{Name: "latency|history", Arity: 3, Flags: Admin | NoScript, Manage: latencyHistory, Syntax: "command|fast-command", Summary: "Lists an event's recent spikes."},
		{Name: "latency|reset", Arity: -2, Flags: Admin | NoScript, Manage: latencyReset, Syntax: "[event ...]", Summary: "Forgets spikes."},
		{Name: "latency|histogram", Arity: -2, Flags: Admin | NoScript, Manage: latencyHistogram, Syntax: "[command ...]", Summary: "Counts commands' calls by how long they took."},
	}}
}

func latencyHistogram(s *Session, args [][]byte) error {
	named := namedCommands(s.Engine.Table, args)
	usage := slices.DeleteFunc(s.Stats().Usage(), func(u session.Usage) bool {
		return u.Calls == 0 || !slices.ContainsFunc(named, func(c *Command) bool {
			return c == u.Command || c != nil && slices.Contains(c.Subcommands, u.Command)
		})
	})
	s.Out.Map(int64(len(usage)))
	for _, u := range usage {
		var pairs []int64
		var soFar int64
		for i, count := range u.Latency {
			if soFar += count; count > 0 {
				pairs = append(pairs, session.BucketLimit(i).Microseconds(), soFar)
			}
		}
		s.Out.String(u.Command.Name)
		s.Out.Map(2)
		s.Out.String("calls")
		s.Out.Int(u.Calls)
		s.Out.String("histogram_usec")
		s.Out.Map(int64(len(pairs) / 2))
		for _, n := range pairs {
			s.Out.Int(n)
		}
	}
	return nil
}

func latencyLatest(s *Session, _ [][]byte) error {
	byEvent := s.Engine.Spikes()
	s.Out.Array(int64(len(byEvent)))
	for _, event := range slices.Sorted(maps.Keys(byEvent)) {
		series := byEvent[event]
		latest := series.Recent[len(series.Recent)-1]
		s.Out.Array(4)
		s.Out.String(event)
		s.Out.Int(latest.UnixSeconds)
		s.Out.Int(latest.MS)
		s.Out.Int(series.WorstMS)
	}
	return nil
}

func latencyHistory(s *Session, args [][]byte) error {
	recent := s.Engine.Spikes()[string(args[2])].Recent
	s.Out.Array(int64(len(recent)))
	for _, one := range recent {
		s.Out.Array(2)
		s.Out.Int(one.UnixSeconds)
		s.Out.Int(one.MS)
	}
	return nil
}

func latencyReset(s *Session, args [][]byte) error {
	forgotten := s.Engine.ForgetSpikes(func(event string) bool {
		return len(args) == 2 || slices.ContainsFunc(args[2:], func(arg []byte) bool { return is(arg, event) })
	})
	s.Out.Int(int64(forgotten))
	return nil
}

func latencyStatsInfo(s *Session, r *report) {
	for _, u := range s.Stats().Usage() {
		if u.Calls > 0 {
			micros := func(share float64) float64 { return float64(u.Latency.Quantile(share)) / 1e3 }
			r.add("latency_percentiles_usec_"+u.Command.Name, fmt.Sprintf("p50=%.3f,p99=%.3f,p99.9=%.3f", micros(0.5), micros(0.99), micros(0.999)))
		}
	}
}
