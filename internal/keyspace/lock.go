package keyspace

import (
	"sync"
	"sync/atomic"
)

// A turn is held by whoever has filled it. Unlike a mutex it can be given up on, and
// it serves those who wait in the order in which they came.
type turn chan struct{}

// A scriptGate lets a client that waits behind a script give up. A mutex cannot
// be abandoned, so nobody may sleep on a shard that a script holds or is about to
// take: a sleeper holds the gate for reading, a script holds it for writing, and
// whoever finds it shut queues for the turn instead.
type scriptGate struct {
	gate sync.RWMutex
	turn turn // full while a script, or a client that queued behind one, has the turn
	// busySignal is closed while a script is busy.
	busySignal atomic.Pointer[chan struct{}]
	busy       atomic.Bool
}

func (g *scriptGate) init() {
	g.turn = make(turn, 1)
	g.rearm()
}

func (g *scriptGate) rearm() {
	signal := make(chan struct{})
	g.busySignal.Store(&signal)
}

// take waits for a turn. If impatient, it gives up once a script is busy.
func (g *scriptGate) take(t turn, impatient bool) bool {
	select {
	case t <- struct{}{}:
		return true
	default:
	}
	var busy chan struct{}
	if impatient {
		busy = *g.busySignal.Load()
	}
	select {
	case t <- struct{}{}:
		return true
	case <-busy:
		return false
	}
}

func (g *scriptGate) leave() {
	g.calm()
	g.gate.Unlock()
	<-g.turn
}

func (g *scriptGate) calm() {
	if g.busy.Load() {
		g.rearm()
		g.busy.Store(false)
	}
}

// BeginScript is Begin for a command that locks every shard and may keep them
// for long.
func (tx *Tx) BeginScript() error {
	if !tx.exclusive {
		tx.Unlock()
		if !tx.ks.scripts.take(tx.ks.scripts.turn, tx.Impatient) {
			return ErrBusy
		}
		tx.ks.scripts.gate.Lock()
		tx.acquireInOrder(All)
		tx.exclusive = true
	}
	err := tx.prepare()
	tx.scriptStart = len(tx.effects.Buffered())
	return err
}

// Abandon ends the keyspace's service in the middle of a script, as a crash just
// before the script would have: nothing done since BeginScript is logged, and
// nobody gets to see it or save it.
func (tx *Tx) Abandon() {
	tx.commit(tx.effects.Buffered()[:tx.scriptStart])
	tx.effects.Reset()
	tx.ks.logging, tx.ks.closed = false, true
}

// SetBusy says whether the script that tx runs has taken too long. While it has,
// impatient callers of Begin get ErrBusy, those already waiting included. It
// must come after BeginScript; Unlock ends it.
func (tx *Tx) SetBusy(busy bool) {
	g := &tx.ks.scripts
	if !busy {
		g.calm()
	} else if tx.exclusive && !g.busy.Swap(true) {
		close(*g.busySignal.Load())
	}
}

// Busy reports whether a script has taken too long.
func (ks *Keyspace) Busy() bool { return ks.scripts.busy.Load() }

// lock takes the shards for housekeeping, however long that takes.
func (tx *Tx) lock(shards Shards) {
	tx.Unlock()
	tx.acquire(shards, false)
}

// politeTries is how often a caller lets go of what it has while it waits for a
// taken shard. That keeps a long command from holding up other shards through
// those who queue behind it; giving it up after a while prevents starvation.
const politeTries = 2

// acquire locks the shards and all that they reach.
func (tx *Tx) acquire(shards Shards, impatient bool) bool {
	blocker := tx.tryAcquire(shards)
	if blocker == nil {
		return true
	}
	g := &tx.ks.scripts
	if g.gate.TryRLock() {
		defer g.gate.RUnlock()
	} else if g.take(g.turn, impatient) {
		defer func() { <-g.turn }()
	} else {
		return false
	}
	for try := 0; try < politeTries && shards&(shards-1) != 0; try++ {
		blocker.mu.Lock()
		blocker.mu.Unlock() //nolint:staticcheck // only waits for the holder
		if blocker = tx.tryAcquire(shards); blocker == nil {
			return true
		}
	}
	tx.acquireInOrder(shards)
	return true
}

// tryAcquire locks everything without waiting, or else nothing, and returns the
// shard that was taken.
func (tx *Tx) tryAcquire(shards Shards) (blocker *shard) {
	for missing := shards; missing != 0; missing = shards &^ tx.held {
		i := missing.first()
		s := &tx.ks.shards[i]
		if !s.mu.TryLock() {
			tx.release()
			return s
		}
		tx.held |= 1 << i
		shards |= s.reach
	}
	return nil
}

func (tx *Tx) acquireInOrder(shards Shards) {
	for missing := shards; missing != 0; missing = shards &^ tx.held {
		i := missing.first()
		if tx.held>>i != 0 { // a shard reaches one that comes earlier
			tx.release()
			continue
		}
		s := &tx.ks.shards[i]
		s.mu.Lock()
		tx.held |= 1 << i
		shards |= s.reach
	}
}

func (tx *Tx) release() {
	for ; tx.held != 0; tx.held &= tx.held - 1 {
		s := &tx.ks.shards[tx.held.first()]
		tx.seen = max(tx.seen, s.position)
		s.mu.Unlock()
	}
}
