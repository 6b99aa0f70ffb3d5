package console

import (
	"slices"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/process"
)

const (
	sampleInterval = time.Second
	keptSamples    = 600
)

// A sample is the server over one interval.
type sample struct {
	AtMS          int64   `json:"at"`
	PerSecond     float64 `json:"perSecond"`
	MedianUS      float64 `json:"median"`
	P99US         float64 `json:"p99"`
	UsedBytes     int64   `json:"used"`
	ResidentBytes int64   `json:"resident"`
	Clients       int     `json:"clients"`
	Blocked       int64   `json:"blocked"`
}

type history struct {
	mu      sync.Mutex
	samples []sample
	totals  session.Histogram // of all calls, at the last sample
}

func (c *Console) sample() {
	next := sample{
		AtMS: c.keyspace.Clock().Now().UnixMilli(), UsedBytes: c.keyspace.UsedBytes(),
		Clients: c.engine.ClientCount(), Blocked: c.engine.Stats.Blocked.Load(),
	}
	next.ResidentBytes, _ = process.ResidentBytes()
	totals, _ := allCalls(c.engine.Stats.Usage())

	h := &c.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.samples); n > 0 {
		var recent session.Histogram
		var calls int64
		for i := range recent {
			recent[i] = max(totals[i]-h.totals[i], 0) // the counters may have been reset
			calls += recent[i]
		}
		next.PerSecond = float64(calls) * 1000 / float64(max(next.AtMS-h.samples[n-1].AtMS, 1))
		next.MedianUS, next.P99US = float64(recent.Quantile(0.5))/1e3, float64(recent.Quantile(0.99))/1e3
	}
	h.samples, h.totals = appendRecent(h.samples, next, keptSamples), totals
}

func allCalls(usage []session.Usage) (latency session.Histogram, took time.Duration) {
	for _, u := range usage {
		took += u.Took
		for i, count := range u.Latency {
			latency[i] += count
		}
	}
	return latency, took
}

// appendRecent appends, and keeps the latest n.
func appendRecent[T any](series []T, next T, n int) []T {
	return append(series[max(len(series)+1-n, 0):], next)
}

func (h *history) all() []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.samples)
}
