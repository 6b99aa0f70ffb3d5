package session

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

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

// spikes is the latency monitor: for each event, the worst duration in each of the
// latest seconds that had one past the threshold.
type spikes struct {
	mu      sync.Mutex
	byEvent map[string]*SpikeSeries
}

const maxSpikes = 160

// The latency monitor's events.
const (
	CommandEvent     = "command"
	FastCommandEvent = "fast-command"
	ExpireEvent      = "expire-cycle" // a step of the timer, for which it holds a shard
)

// NoteLatency records an event, if it took as long as latency-monitor-threshold.
func (e *Engine) NoteLatency(event string, took time.Duration) {
	if threshold := e.settings.Get().LatencyThresholdMS; threshold > 0 && took.Milliseconds() >= threshold {
		e.spikes.add(event, e.keyspace.Clock().Now(), took)
	}
}

func (m *spikes) add(event string, at time.Time, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byEvent == nil {
		m.byEvent = map[string]*SpikeSeries{}
	}
	series := m.byEvent[event]
	if series == nil {
		series = new(SpikeSeries)
		m.byEvent[event] = series
	}
	next := Spike{at.Unix(), took.Milliseconds()}
	series.WorstMS = max(series.WorstMS, next.MS)
	if n := len(series.Recent); n > 0 && series.Recent[n-1].UnixSeconds == next.UnixSeconds {
		series.Recent[n-1].MS = max(series.Recent[n-1].MS, next.MS)
	} else {
		series.Recent = append(series.Recent[max(n+1-maxSpikes, 0):], next)
	}
}

// A SpikeSeries is the latency monitor's record of one event.
type SpikeSeries struct {
	Recent  []Spike
	WorstMS int64
}

// Range returns the least and the greatest of the recent spikes.
func (s SpikeSeries) Range() (lowMS, highMS int64) {
	lowMS = s.WorstMS
	for _, one := range s.Recent {
		lowMS, highMS = min(lowMS, one.MS), max(highMS, one.MS)
	}
	return lowMS, highMS
}

// A Spike is the worst duration in one second.
type Spike struct{ UnixSeconds, MS int64 }

// Spikes returns a copy of the latency monitor's records, by event.
func (e *Engine) Spikes() map[string]SpikeSeries {
	e.spikes.mu.Lock()
	defer e.spikes.mu.Unlock()
	all := map[string]SpikeSeries{}
	for event, series := range e.spikes.byEvent {
		all[event] = SpikeSeries{slices.Clone(series.Recent), series.WorstMS}
	}
	return all
}

// ForgetSpikes drops the records of the events that match, and counts them.
func (e *Engine) ForgetSpikes(matches func(event string) bool) int {
	m := &e.spikes
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(m.byEvent)
	maps.DeleteFunc(m.byEvent, func(event string, _ *SpikeSeries) bool { return matches(event) })
	return before - len(m.byEvent)
}
