package command

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

func init() {
	register("server", []Command{
		{Name: "latency|latest", Arity: 2, Flags: Admin | NoScript, run: latencyLatest, Summary: "Gives the latest and the worst spike past latency-monitor-threshold."},
		{Name: "latency|history", Arity: 3, Flags: Admin | NoScript, run: latencyHistory, Syntax: "command|fast-command", Summary: "Lists an event's recent spikes."},
		{Name: "latency|reset", Arity: -2, Flags: Admin | NoScript, run: latencyReset, Syntax: "[event ...]", Summary: "Forgets spikes."},
		{Name: "latency|histogram", Arity: -2, Flags: Admin | NoScript, run: latencyHistogram, Syntax: "[command ...]", Summary: "Counts commands' calls by how long they took."},
	})
	addInfo("Latencystats", func(s *Session, r *report) {
		for _, u := range s.engine.Stats.Usage() {
			if u.Calls > 0 {
				micros := func(share float64) float64 { return float64(u.Latency.Quantile(share)) / 1e3 }
				r.add("latency_percentiles_usec_"+u.Command.Name, fmt.Sprintf("p50=%.3f,p99=%.3f,p99.9=%.3f", micros(0.5), micros(0.99), micros(0.999)))
			}
		}
	})
}

// A Histogram counts calls by duration. Bucket i has those shorter than
// BucketLimit(i) that no earlier bucket has.
type Histogram [latencyBuckets]int64

// BucketLimit returns the upper bound of a Histogram's bucket.
func BucketLimit(i int) time.Duration { return 1024 << i }

// Quantile returns the bound below which that share of the calls lie, or 0 if
// there are none. It is at most twice the true figure, or about a microsecond.
func (h *Histogram) Quantile(share float64) time.Duration {
	var total int64
	for _, count := range h {
		total += count
	}
	wanted := int64(math.Ceil(share * float64(total)))
	for i, count := range h {
		if wanted -= count; count > 0 && wanted <= 0 {
			return BucketLimit(i)
		}
	}
	return 0
}

func latencyHistogram(s *Session, args [][]byte) error {
	s.tally.flush(&s.engine.Stats)
	named := namedCommands(args)
	usage := slices.DeleteFunc(s.engine.Stats.Usage(), func(u Usage) bool {
		return u.Calls == 0 || !slices.ContainsFunc(named, func(c *Command) bool {
			return c == u.Command || c != nil && slices.Contains(c.Subcommands, u.Command)
		})
	})
	s.out.Map(int64(len(usage)))
	for _, u := range usage {
		var pairs []int64
		var soFar int64
		for i, count := range u.Latency {
			if soFar += count; count > 0 {
				pairs = append(pairs, BucketLimit(i).Microseconds(), soFar)
			}
		}
		s.out.String(u.Command.Name)
		s.out.Map(2)
		s.out.String("calls")
		s.out.Int(u.Calls)
		s.out.String("histogram_usec")
		s.out.Map(int64(len(pairs) / 2))
		for _, n := range pairs {
			s.out.Int(n)
		}
	}
	return nil
}

// spikes is the latency monitor: for each event, the worst duration in each of the
// latest seconds that had one past the threshold.
type spikes struct {
	mu      sync.Mutex
	byEvent map[string]*spikeSeries
}

type spikeSeries struct {
	recent  []spike
	worstMS int64
}

type spike struct{ unixSeconds, ms int64 }

const maxSpikes = 160

func (m *spikes) add(c *Command, at time.Time, took time.Duration) {
	event := "command"
	if c.Flags&Fast != 0 {
		event = "fast-command"
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byEvent == nil {
		m.byEvent = map[string]*spikeSeries{}
	}
	series := m.byEvent[event]
	if series == nil {
		series = new(spikeSeries)
		m.byEvent[event] = series
	}
	next := spike{at.Unix(), took.Milliseconds()}
	series.worstMS = max(series.worstMS, next.ms)
	if n := len(series.recent); n > 0 && series.recent[n-1].unixSeconds == next.unixSeconds {
		series.recent[n-1].ms = max(series.recent[n-1].ms, next.ms)
	} else {
		series.recent = append(series.recent[max(n+1-maxSpikes, 0):], next)
	}
}

func latencyLatest(s *Session, _ [][]byte) error {
	m := &s.engine.spikes
	m.mu.Lock()
	defer m.mu.Unlock()
	s.out.Array(int64(len(m.byEvent)))
	for _, event := range slices.Sorted(maps.Keys(m.byEvent)) {
		series := m.byEvent[event]
		latest := series.recent[len(series.recent)-1]
		s.out.Array(4)
		s.out.String(event)
		s.out.Int(latest.unixSeconds)
		s.out.Int(latest.ms)
		s.out.Int(series.worstMS)
	}
	return nil
}

func latencyHistory(s *Session, args [][]byte) error {
	m := &s.engine.spikes
	m.mu.Lock()
	defer m.mu.Unlock()
	var recent []spike
	if series := m.byEvent[string(args[2])]; series != nil {
		recent = series.recent
	}
	s.out.Array(int64(len(recent)))
	for _, one := range recent {
		s.out.Array(2)
		s.out.Int(one.unixSeconds)
		s.out.Int(one.ms)
	}
	return nil
}

func latencyReset(s *Session, args [][]byte) error {
	m := &s.engine.spikes
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(m.byEvent)
	maps.DeleteFunc(m.byEvent, func(event string, _ *spikeSeries) bool {
		return len(args) == 2 || slices.ContainsFunc(args[2:], func(arg []byte) bool { return is(arg, event) })
	})
	s.out.Int(int64(before - len(m.byEvent)))
	return nil
}
