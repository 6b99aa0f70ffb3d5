package keyspace

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// tick is the grain of a key's idle time.
const tick = 100 * time.Millisecond

// A timer is the goroutine that catches up keys nobody looks at. Segments, tables
// and shards each know a time before which nothing in them is due, so it sleeps
// until the soonest and goes straight there: pending deadlines cost nothing.
type timer struct {
	alarm   atomic.Int64 // it wakes no later than this
	poke    chan struct{}
	swept   func(took time.Duration)
	life    context.Context // until stop
	end     context.CancelFunc
	running sync.WaitGroup
}

func (t *timer) init() {
	t.alarm.Store(never)
	t.poke, t.swept = make(chan struct{}, 1), func(time.Duration) {}
	t.life, t.end = context.WithCancel(context.Background())
}

func (t *timer) wakeBy(at int64) {
	if lower(&t.alarm, at) {
		t.wake()
	}
}

func (t *timer) wake() { poke(t.poke) }

// poke fills a channel of one place, unless it is full.
func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (t *timer) stop() {
	t.end()
	t.running.Wait()
}

// WatchSweeps has swept told how long each step of the timer held its shard. Call it before Start.
func (ks *Keyspace) WatchSweeps(swept func(took time.Duration)) { ks.timer.swept = swept }

// Start begins to catch keys up as they fall due. Call it once recovery is over.
func (ks *Keyspace) Start() {
	ks.timer.running.Go(ks.runTimer)
	ks.startQueueSearch()
}

func (ks *Keyspace) nextSweep(s *shard) int64 { return ks.whenActive(s.soonest.Load()) }

// whenActive returns when the timer is to do work that is due at a time.
func (ks *Keyspace) whenActive(at int64) int64 {
	if ks.Passive() != 0 {
		return never
	}
	return at
}

func (ks *Keyspace) runTimer() {
	r := ks.NewRunner()
	var pacer pace.Pacer
	for {
		ks.timer.alarm.Store(never)
		r.resume()
		now := ks.clock.Now()
		ks.age.Store(uint32(max(now.Sub(ks.started), 0) / tick))
		next := now.Add(tick).UnixMilli()
		for i := range ks.shards {
			s := &ks.shards[i]
			if ks.nextSweep(s) <= max(now.UnixMilli(), ks.floor.Load()) {
				r.sweep(i, &pacer)
			}
			next = min(next, ks.nextSweep(s))
		}
		r.sweepCrossKey(now.UnixMilli(), &pacer)
		next = min(next, ks.whenActive(ks.crossKeyDue.Load()))
		_ = r.Await(ks.timer.life.Done()) // it has nobody to tell, and a group's log may work again
		lower(&ks.timer.alarm, next)
		wakeAt := time.UnixMilli(next)
		sleep := ks.clock.AfterFunc(wakeAt.Sub(ks.clock.Now()), ks.timer.wake)
		if !ks.clock.Now().Before(wakeAt) { // more is due, or the clock jumped while the call was being set
			ks.timer.wake()
		} else {
			pacer = pace.Pacer{}
		}
		select {
		case <-ks.timer.poke:
			sleep.Stop()
		case <-ks.timer.life.Done():
			sleep.Stop()
			return
		}
	}
}

// sweepCrossKey takes some of the steps that are due by now.
func (r *Runner) sweepCrossKey(now int64, pacer *pace.Pacer) {
	ks := r.tx.ks
	for steps, more := 0, true; more && steps < sweepParts && ks.whenActive(ks.crossKeyDue.Load()) <= now; steps++ {
		more, _ = r.stepCrossKey(now, pacer) // a keyspace that is closed has nothing to do
	}
}

// keySteps is the work of catching up or visiting a key, in a pacer's steps.
const keySteps = 8

// sweep goes once through a shard's most overdue table, locking it for one segment
// at a time. A value with much that is due takes several sweeps, so that other
// shards are not kept waiting.
func (r *Runner) sweep(shardIndex int, pacer *pace.Pacer) {
	s := &r.tx.ks.shards[shardIndex]
	for cursor := uint64(0); cursor < hashSpace && r.tx.ks.timer.life.Err() == nil; {
		if r.open(1<<shardIndex) != nil {
			return
		}
		if r.tx.passive {
			r.Finish()
			r.Unlock()
			return
		}
		if cursor == 0 {
			_, r.tx.DB = s.soonestDue()
		}
		began := time.Now()
		cursor = r.tx.catchUpSegment(shardIndex, cursor)
		r.Finish()
		if cursor == hashSpace {
			soonest, _ := s.soonestDue()
			s.soonest.Store(soonest)
		}
		r.Unlock()
		r.tx.ks.timer.swept(time.Since(began))
		pacer.Step(sweepParts * keySteps)
	}
}
