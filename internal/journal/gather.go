package journal

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const (
	// After so many rounds without company, a scribe looks for it only now and then.
	patientRounds, probeEvery = 4, 16
	// A scribe waits for the clients it expects no longer than its last sync
	// took, nor than maxWait, nor through a lull in which none comes.
	maxWait, lull = time.Millisecond, 100 * time.Microsecond
)

// A gatherer lets other clients join a round before it starts. Without it, on one
// core, each client would write before the next had run at all. All but records
// belongs to the scribe.
type gatherer struct {
	records atomic.Int64 // appended so far

	counted  int64 // records, as of the last round
	expected int64 // about the most that a recent round had
	alone    int   // rounds in a row without company
	syncTook time.Duration
}

func (g *gatherer) worthwhile() bool {
	g.alone++
	return g.alone <= patientRounds || g.alone%probeEvery == 0
}

// count ends the gathering for a round.
func (g *gatherer) count() {
	total := g.records.Load()
	joined := total - g.counted
	if g.counted, g.expected = total, max(joined, g.expected-1-g.expected/16); joined > 1 {
		g.alone = 0
	}
}

// forWrite lets in the clients that are ready to run. A write is too cheap to wait for more.
func (g *gatherer) forWrite() {
	if g.worthwhile() {
		runtime.Gosched()
	}
	g.count()
}

// forSync also lets in those whose commands are in the network, and waits a little
// for the clients of the last round, who are only now getting their replies. If it
// left them to the next round, there would be twice as many syncs.
func (g *gatherer) forSync() {
	defer g.count()
	if !g.worthwhile() {
		return
	}
	pace.Yield()
	began, seen := time.Now(), g.records.Load()
	for lastArrival := time.Duration(0); seen-g.counted < g.expected; {
		waited := time.Since(began)
		if waited >= min(g.syncTook, maxWait) || waited-lastArrival >= lull {
			return
		}
		if pace.Yield(); g.records.Load() > seen {
			seen, lastArrival = g.records.Load(), time.Since(began)
		}
	}
}
