package keyspace

import (
	"sync"
	"sync/atomic"
)

// A turn is held by whoever has filled it. Unlike a mutex it can be given up on, and
// it serves those who wait in the order in which they came.
type turn chan struct{}

// A scriptLatch lets a client that waits behind a script give up. A mutex cannot
// be abandoned, so nobody may sleep on a shard that a script holds or is about to
// take: a sleeper holds the latch for reading, a script holds it for writing, and
// whoever finds it shut queues for the turn instead.
type scriptLatch struct {
	latch sync.RWMutex
	turn  turn // full while a script, or a client that queued behind one, has the turn
	// busySignal is closed while a script is busy.
	busySignal atomic.Pointer[chan struct{}]
	busy       atomic.Bool
}

func (l *scriptLatch) init() {
	l.turn = make(turn, 1)
	l.rearm()
}

func (l *scriptLatch) rearm() {
	signal := make(chan struct{})
	l.busySignal.Store(&signal)
}

// take waits for a turn. If impatient, it gives up once a script is busy.
func (l *scriptLatch) take(t turn, impatient bool) bool {
	select {
	case t <- struct{}{}:
		return true
	default:
	}
	var busy chan struct{}
	if impatient {
		busy = *l.busySignal.Load()
	}
	select {
	case t <- struct{}{}:
		return true
	case <-busy:
		return false
	}
}

func (l *scriptLatch) leave() {
	l.calm()
	l.latch.Unlock()
	<-l.turn
}

func (l *scriptLatch) calm() {
	if l.busy.Load() {
		l.rearm()
		l.busy.Store(false)
	}
}

// A Script is a command that BeginScript began. It is good until Unlock.
type Script struct{ runner *Runner }

// BeginScript is Begin for a command that locks every shard and may keep them
// for long.
func (r *Runner) BeginScript() (Script, error) {
	if r.tx.now = 0; r.tx.ks.crossKeyDue.Load() != never && r.mustCatchUp(All) {
		if err := r.catchUp(r.tx.Now()); err != nil {
			return Script{}, err
		}
	}
	if !r.exclusive {
		r.Unlock()
		if !r.tx.ks.scripts.take(r.tx.ks.scripts.turn, r.Impatient) {
			return Script{}, ErrBusy
		}
		r.tx.ks.scripts.latch.Lock()
		r.acquireInOrder(All)
		r.exclusive = true
	}
	err := r.prepare()
	if r.tx.manifestMode == writeManifest {
		r.tx.endRecord() // Abandon could not cut a manifest short
	}
	r.tx.scriptStart = len(r.tx.effects.Buffered())
	return Script{r}, err
}

// Abandon ends the keyspace's service in the middle of a script, as a crash just
// before the script would have: nothing done since BeginScript is logged, and
// nobody gets to see it or save it.
func (s Script) Abandon() {
	tx := &s.runner.tx
	tx.appendRecord(tx.effects.Buffered()[:tx.scriptStart])
	tx.effects.Reset()
	tx.manifestMode, tx.tapped = noManifest, nil
	tx.ks.logging, tx.ks.closed = false, true
}

// SetBusy says whether the script has taken too long. While it has,
// impatient callers of Begin get ErrBusy, those already waiting included. Unlock
// ends it.
func (s Script) SetBusy(busy bool) {
	l := &s.runner.tx.ks.scripts
	if !busy {
		l.calm()
	} else if s.runner.exclusive && !l.busy.Swap(true) {
		close(*l.busySignal.Load())
	}
}

// Busy reports whether a script has taken too long.
func (ks *Keyspace) Busy() bool { return ks.scripts.busy.Load() }

// lock takes the shards for housekeeping, however long that takes.
func (r *Runner) lock(shards Shards) {
	r.Unlock()
	r.acquire(shards, false)
}

// politeTries is how often a caller lets go of what it has while it waits for a
// taken shard. That keeps a long command from holding up other shards through
// those who queue behind it; giving it up after a while prevents starvation.
const politeTries = 2

// acquire locks the shards and all that they reach.
func (r *Runner) acquire(shards Shards, impatient bool) bool {
	blocker := r.tryAcquire(shards)
	if blocker == nil {
		return true
	}
	l := &r.tx.ks.scripts
	if l.latch.TryRLock() {
		defer l.latch.RUnlock()
	} else if l.take(l.turn, impatient) {
		defer func() { <-l.turn }()
	} else {
		return false
	}
	for try := 0; try < politeTries && shards&(shards-1) != 0; try++ {
		blocker.mu.Lock()
		blocker.mu.Unlock() //nolint:staticcheck // only waits for the holder
		if blocker = r.tryAcquire(shards); blocker == nil {
			return true
		}
	}
	r.acquireInOrder(shards)
	return true
}

// tryAcquire locks everything without waiting, or else nothing, and returns the
// shard that was taken.
func (r *Runner) tryAcquire(shards Shards) (blocker *shard) {
	for missing := shards; missing != 0; missing = shards &^ r.tx.held {
		i := missing.first()
		s := &r.tx.ks.shards[i]
		if !s.mu.TryLock() {
			r.release()
			return s
		}
		r.tx.held |= 1 << i
		shards |= s.reach
	}
	return nil
}

func (r *Runner) acquireInOrder(shards Shards) {
	for missing := shards; missing != 0; missing = shards &^ r.tx.held {
		i := missing.first()
		if r.tx.held>>i != 0 { // a shard reaches one that comes earlier
			r.release()
			continue
		}
		s := &r.tx.ks.shards[i]
		s.mu.Lock()
		r.tx.held |= 1 << i
		shards |= s.reach
	}
}

func (r *Runner) release() {
	for ; r.tx.held != 0; r.tx.held &= r.tx.held - 1 {
		s := &r.tx.ks.shards[r.tx.held.first()]
		r.tx.seen = max(r.tx.seen, s.position)
		s.mu.Unlock()
	}
}
