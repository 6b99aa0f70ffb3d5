package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func latencyCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "latency|latest", Arity: 2, Flags: Admin | NoScript, Manage: latencyLatest, Summary: "Gives the latest and the worst spike past latency-monitor-threshold."},
		{Name: "latency|history", Arity: 3, Flags: Admin | NoScript, Manage: latencyHistory, Syntax: "event", Summary: "Lists the recent spikes of command, fast-command or expire-cycle."},
		{Name: "latency|graph", Arity: 3, Flags: Admin | NoScript, Manage: latencyGraph, Syntax: "event", Summary: "Draws an event's recent spikes as text."},
		{Name: "latency|doctor", Arity: 2, Flags: Admin | NoScript, Manage: latencyDoctor, Summary: "Sums up the spikes, and says where to look next."},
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

// latencyGraph has Redis's heading, and then a bar for each spike, oldest first.
func latencyGraph(s *Session, args [][]byte) error {
	const width = 50
	series, found := s.Engine.Spikes()[string(args[2])]
	if !found {
		return resp.Errorf("ERR No samples available for event '%s'", echoed(args[2]))
	}
	low, high := series.Range()
	text := fmt.Appendf(nil, "%s - high %d ms, low %d ms (all time high %d ms)\n", args[2], high, low, series.WorstMS)
	for _, one := range series.Recent {
		bar := strings.Repeat("#", int(max(one.MS*width/high, 1)))
		text = fmt.Appendf(text, "%s %7d ms %s\n", time.Unix(one.UnixSeconds, 0).UTC().Format(time.RFC3339), one.MS, bar)
	}
	s.Out.Verbatim("txt", string(text))
	return nil
}

var latencyAdvice = map[string]string{
	session.CommandEvent:     "SLOWLOG GET names the commands.",
	session.FastCommandEvent: "These do little work, so they waited for a lock or a processor: look for a script or a long command at the same time.",
	session.ExpireEvent:      "Expiry works in short steps, so the machine was probably short of processors or memory.",
}

func latencyDoctor(s *Session, _ [][]byte) error {
	var text []byte
	byEvent, settings := s.Engine.Spikes(), s.Tx.Settings()
	for _, event := range slices.Sorted(maps.Keys(byEvent)) {
		series := byEvent[event]
		low, high := series.Range()
		text = fmt.Appendf(text, "%s: recent spikes: %d, from %d to %d ms; the worst ever took %d ms. %s\n",
			event, len(series.Recent), low, high, series.WorstMS, latencyAdvice[event])
	}
	switch thresholdMS := settings.LatencyThresholdMS; {
	case thresholdMS == 0:
		text = append(text, "The latency monitor is off. CONFIG SET latency-monitor-threshold 10 records what takes 10 ms or more.\n"...)
	case len(byEvent) == 0:
		text = fmt.Appendf(text, "Nothing has taken %d ms or more.\n", thresholdMS)
	case settings.SlowLogThresholdUS < 0 || settings.SlowLogThresholdUS/1000 > thresholdMS:
		text = fmt.Appendf(text, "The slow log misses some of these. CONFIG SET slowlog-log-slower-than %d makes it keep all.\n", thresholdMS*1000)
	}
	s.Out.Verbatim("txt", string(text))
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
