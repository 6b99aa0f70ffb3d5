package keyspace

// A command with long work to do on huge keys steps aside: it clones them, unlocks,
// works on the clones, and locks again to put the result in place. It takes effect
// at that last moment, so it is right only if the keys have not changed, which a
// Watch tells. To make that the usual case, writers that name one of the keys give
// way: they queue, unlocked, for the watch's turn. The command holds that while it is
// aside, and then each of them does while it takes its locks. Readers go on.
//
// Giving way is a courtesy, and nothing's correctness rests on it. Expiry, eviction
// or a script's undeclared key may still change a key, and then the command starts
// over under its locks, and so takes twice as long.

// A Relock takes the running command's locks again, with whatever checks let it
// start. It is nil for a command that must not unlock: one in a transaction, a
// script or a replay.
type Relock func(r *Runner) error

// StepAside runs work with no lock held, and reports whether the named keys stayed
// unchanged meanwhile. The command must have changed nothing yet, and work must use
// only clones. Afterwards every Key is void, and the time has moved on.
func (tx *Tx) StepAside(names [][]byte, relock Relock, work func()) (unchanged bool, err error) {
	r := tx.runner
	w := Watch{wire: &tripwire{turn: make(turn, 1)}}
	own := w.wire.turn
	for _, name := range names {
		w.Add(tx, name)
	}
	own <- struct{}{}
	tx.ks.crowd.Add(1)
	impatient := r.Impatient
	r.Impatient = false // only under the locks can the watch be taken away
	defer func() {
		r.Unwatch(&w)
		<-own
		tx.ks.crowd.Add(-1)
		r.Impatient, r.lastTurn = impatient, own
	}()
	r.Finish()
	r.Unlock()
	work()
	err = r.relock(relock)
	return err == nil && !w.Tripped(tx), err
}

// Holds reports whether all the shards are locked.
func (tx *Tx) Holds(shards Shards) bool { return tx.held&shards == shards }

// RestartWith begins the running command again, with more shards locked than relock
// asks for. The command must have changed nothing yet. Afterwards every Key is void.
func (tx *Tx) RestartWith(more Shards, relock Relock) error {
	r := tx.runner
	r.Finish()
	r.widened = more
	defer func() { r.widened = 0 }()
	return relock(r)
}

// Crowded reports whether a writer that has just begun should call GiveWay.
func (r *Runner) Crowded() bool { return r.tx.ks.crowd.Load() != 0 && !r.relocking }

// GiveWay returns once no command is aside with any of the named keys. It unlocks
// while it waits, so the command must have done nothing yet. It fails as Begin does.
func (r *Runner) GiveWay(names [][]byte, relock Relock) (err error) {
	for err == nil {
		t := r.turnFor(names)
		if t == nil {
			break
		}
		r.tx.ks.crowd.Add(1)
		r.Finish()
		r.Unlock()
		if err = ErrBusy; r.tx.ks.scripts.take(t, r.Impatient) {
			err = r.relock(relock)
			<-t
		}
		r.tx.ks.crowd.Add(-1)
	}
	return err
}

// turnFor returns a turn to wait for, or nil. One that stepped aside first goes
// behind those that it held up, or a pipeline of long commands would starve them.
func (r *Runner) turnFor(names [][]byte) turn {
	if t := r.lastTurn; t != nil {
		r.lastTurn = nil
		return t
	}
	for _, name := range names {
		for wire := range r.tx.ks.shards[r.tx.locate(name).shard].dbs[r.tx.DB].watches[string(name)] {
			if wire.turn != nil {
				return wire.turn
			}
		}
	}
	return nil
}

func (r *Runner) relock(relock Relock) error {
	r.relocking = true
	defer func() { r.relocking = false }()
	return relock(r)
}
