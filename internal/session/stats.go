package session

import (
	"maps"
	"math/bits"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/acl"
)

// Stats counts what clients have done since the start, or the last CONFIG RESETSTAT.
type Stats struct {
	Connections, RejectedConnections  atomic.Int64
	InputBytes, OutputBytes           atomic.Int64
	QueryLimitDrops, OutputLimitDrops atomic.Int64
	AuthFailures, EvictedClients      atomic.Int64
	// Denials counts refusals of commands, keys and channels, by acl.Reason.
	Denials [acl.DeniedAuth]atomic.Int64
	// These are numbers of clients now: those that wait, and those that watch keys.
	Blocked, BlockedWithTimeout, Watching atomic.Int64

	backlogged atomic.Int64
	rows       []*Command                     // by id
	commands   []atomic.Pointer[commandStats] // by id; nil until used

	mu         sync.Mutex
	errors     map[string]int64 // by code
	errorCount int64
	rates      rates
	peakBytes  int64
	slow       SlowTotals
}

// Backlogged notes that a connection has begun (+1) or ceased (-1) to have output
// queued. While none has, no client needs watching.
func (st *Stats) Backlogged(change int64) { st.backlogged.Add(change) }

// latencyBuckets is the size of a histogram whose bucket i counts the calls that
// took less than 1024 << i nanoseconds, and no less than half that.
const latencyBuckets = 32

type commandStats struct {
	nanoseconds, rejected, failed atomic.Int64
	latency                       [latencyBuckets]atomic.Int64
}

func (st *Stats) of(c *Command) *commandStats {
	slot := &st.commands[c.ID]
	for {
		if stats := slot.Load(); stats != nil {
			return stats
		}
		slot.CompareAndSwap(nil, new(commandStats))
	}
}

// A Usage is one command's counters.
type Usage struct {
	Command                 *Command
	Calls, Rejected, Failed int64
	Took                    time.Duration
	Latency                 Histogram
}

// Usage returns the counters of every command that has been used.
func (st *Stats) Usage() (all []Usage) {
	for id := range st.commands {
		if stats := st.commands[id].Load(); stats != nil {
			u := Usage{Command: st.rows[id], Rejected: stats.rejected.Load(), Failed: stats.failed.Load(), Took: time.Duration(stats.nanoseconds.Load())}
			for i := range u.Latency {
				u.Latency[i] = stats.latency[i].Load()
				u.Calls += u.Latency[i]
			}
			all = append(all, u)
		}
	}
	return all
}

// Calls returns the number of commands run.
func (st *Stats) Calls() (total int64) {
	for _, u := range st.Usage() {
		total += u.Calls
	}
	return total
}

// A tally gathers one batch's calls, so that cores share counters once a batch
// rather than once a command.
type tally struct {
	used int
	rows [6]tallyRow
}

type tallyRow struct {
	command       *Command
	bucket, calls int32
	took          time.Duration
}

func (t *tally) add(st *Stats, c *Command, took time.Duration) {
	bucket := int32(min(bits.Len64(uint64(took)>>10), latencyBuckets-1))
	for i := range t.rows[:t.used] {
		if row := &t.rows[i]; row.command == c && row.bucket == bucket {
			row.calls++
			row.took += took
			return
		}
	}
	if t.used == len(t.rows) {
		t.flush(st)
	}
	t.rows[t.used] = tallyRow{c, bucket, 1, took}
	t.used++
}

func (t *tally) flush(st *Stats) {
	for _, row := range t.rows[:t.used] {
		stats := st.of(row.command)
		stats.nanoseconds.Add(int64(row.took))
		stats.latency[row.bucket].Add(int64(row.calls))
	}
	t.used = 0
}

// Scripts can make up error codes, so their number and size are bounded.
const maxErrorCodes, maxErrorCodeBytes = 128, 32

func (st *Stats) countError(text string) {
	code, _, _ := strings.Cut(text, " ")
	if code == "" || len(code) > maxErrorCodeBytes || strings.ContainsFunc(code, func(r rune) bool { return r <= ' ' || r > '~' || r == ':' }) {
		code = "ERR"
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.errorCount++
	if st.errors == nil {
		st.errors = map[string]int64{}
	}
	if _, known := st.errors[code]; known {
		st.errors[code]++
	} else if len(st.errors) < maxErrorCodes {
		st.errors[strings.Clone(code)] = 1
	}
}

// SlowTotals sum up the commands that were slow enough for the slow log.
type SlowTotals struct {
	Count         int64
	Took, Longest time.Duration
}

func (st *Stats) countSlow(took time.Duration) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.slow = SlowTotals{st.slow.Count + 1, st.slow.Took + took, max(st.slow.Longest, took)}
}

// Slow returns the totals of slow commands.
func (st *Stats) Slow() SlowTotals {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.slow
}

// rates are the speeds over the last patrol interval, and the totals at its end.
type rates struct {
	at                    time.Duration
	calls, input, output  int64
	callsPerSecond        float64
	inputKBps, outputKBps float64
}

func (st *Stats) sample(now time.Duration, usedBytes int64) {
	next := rates{at: now, calls: st.Calls(), input: st.InputBytes.Load(), output: st.OutputBytes.Load()}
	st.mu.Lock()
	defer st.mu.Unlock()
	perSecond := func(total, before int64) float64 {
		return float64(max(total-before, 0)) / max(now-st.rates.at, time.Millisecond).Seconds()
	}
	next.callsPerSecond = perSecond(next.calls, st.rates.calls)
	next.inputKBps = perSecond(next.input, st.rates.input) / 1024
	next.outputKBps = perSecond(next.output, st.rates.output) / 1024
	st.rates, st.peakBytes = next, max(st.peakBytes, usedBytes)
}

// Reset sets the counters to zero.
func (st *Stats) Reset() {
	for _, counter := range []*atomic.Int64{
		&st.Connections, &st.RejectedConnections, &st.InputBytes, &st.OutputBytes,
		&st.QueryLimitDrops, &st.OutputLimitDrops, &st.AuthFailures, &st.EvictedClients,
	} {
		counter.Store(0)
	}
	for i := range st.Denials {
		st.Denials[i].Store(0)
	}
	for i := range st.commands {
		st.commands[i].Store(nil)
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.errors, st.errorCount, st.peakBytes, st.rates = nil, 0, 0, rates{at: st.rates.at}
	st.slow = SlowTotals{}
}

// Rates returns the speeds over about the last second.
func (st *Stats) Rates() (callsPerSecond, inputKBps, outputKBps float64) {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.rates.callsPerSecond, st.rates.inputKBps, st.rates.outputKBps
}

// Errors returns the number of error replies, and a copy of their counts by code.
func (st *Stats) Errors() (total int64, byCode map[string]int64) {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.errorCount, maps.Clone(st.errors)
}

// PeakBytes returns the most memory that the data was seen to take, which is now usedBytes.
func (st *Stats) PeakBytes(usedBytes int64) int64 {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.peakBytes = max(st.peakBytes, usedBytes)
	return st.peakBytes
}

// Stats returns the Engine's counters, with this session's latest calls in them.
func (s *Session) Stats() *Stats {
	s.meter.tally.flush(&s.Engine.Stats)
	return &s.Engine.Stats
}
