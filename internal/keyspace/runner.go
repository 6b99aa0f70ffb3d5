package keyspace

// A Runner takes one goroutine's commands through their lives, and lends each of
// them its Tx. It is meant to be kept and reused: once warm, it allocates nothing.
//
//	r.Begin(shards)   lock, unless the last command left them locked
//	...               one command, transaction or script, on r.Tx()
//	r.Finish()        serve waiters; Begin may follow at once
//	r.Unlock()        log, unlock, wake
//	r.Await(cancel)   before telling anyone what was seen
type Runner struct {
	tx Tx

	// Impatient makes Begin give up, with ErrBusy, behind a busy script.
	Impatient bool

	exclusive bool // it holds the script latch
	relocking bool
	lastTurn  turn // from when it last stepped aside

	named      [8]address // the keys given to Route, unless there were more
	namedCount uint
	widened    Shards // see RestartWith

	expected []route // the keys given to Expect
	passed   int     // how many of those Route has left behind
}

// NewRunner returns a Runner that holds no lock.
func (ks *Keyspace) NewRunner() *Runner {
	r := new(Runner)
	r.tx = Tx{ks: ks, runner: r}
	r.tx.takeSettings()
	return r
}

// NewReplayRunner returns a Runner for recovery and import. Under it nothing falls
// due, so what it does depends on its input alone.
func (ks *Keyspace) NewReplayRunner() *Runner {
	r := ks.NewRunner()
	r.tx.replaying = true
	return r
}

// Tx returns the view that r's commands get, which is always the same one. It
// reaches keys only from Begin to Finish.
func (r *Runner) Tx() *Tx { return &r.tx }

// Begin starts a command that uses keys in the given shards. If it fails, with
// ErrBusy or ErrClosed, nothing is locked.
func (r *Runner) Begin(shards Shards) error {
	tx, ks := &r.tx, r.tx.ks
	if tx.held != 0 && (shards|r.widened)&^tx.held == 0 && !r.exclusive && !tx.mayHaveBulk() && ks.crossKeyDue.Load() == never && tx.takeUsualRole() {
		tx.now, tx.censusEpoch = 0, 0 // the next command of a pipeline
		tx.followSettings()
		return nil
	}
	namedCount := r.namedCount // which unlocking forgets
	err := r.begin(shards)
	if err == nil && tx.mayHaveBulk() && r.stepArrears(namedCount) {
		return r.clearArrears(shards, namedCount)
	}
	return err
}

// begin is Begin without regard to arrears.
func (r *Runner) begin(shards Shards) error {
	err := r.open(shards)
	if err != nil || r.tx.ks.crossKeyDue.Load() == never || shards == 0 || !r.mustCatchUp(shards) {
		return err
	}
	if err := r.catchUp(r.tx.Now()); err != nil {
		return err
	}
	return r.open(shards)
}

// open is begin without regard to cross-key work.
func (r *Runner) open(shards Shards) error {
	if shards |= r.widened; r.exclusive || r.tx.held&shards != shards {
		r.Unlock()
		if !r.acquire(shards, r.Impatient) {
			r.tx.routed.name, r.namedCount = nil, 0
			return ErrBusy
		}
	}
	return r.prepare()
}

// prepare readies a command once the shards it named are locked.
func (r *Runner) prepare() error {
	if !r.tx.takeUsualRole() {
		if err := r.tx.takeRole(); err != nil {
			r.Finish()
			r.Unlock()
			return err
		}
	}
	r.tx.now, r.tx.censusEpoch = 0, 0
	r.tx.followSettings()
	return nil
}

// Next separates the commands of a transaction or a script. Every Key is void
// after it, and so are bytes borrowed from keys.
func (r *Runner) Next() {
	r.tx.releaseKeys()
	if len(r.tx.vacancies) > 0 {
		r.tx.openVacancies()
	}
	r.tx.followSettings()
}

// Finish ends the command, and serves the waiters that it made ready. It includes Next.
func (r *Runner) Finish() {
	r.tx.insisting = false
	switch {
	case len(r.tx.ready) == 0:
	case r.tx.servesNobody || r.tx.ks.closed:
		r.tx.passOverWaiters()
	default:
		r.tx.serveWaiters()
	}
	r.Next()
	r.tx.routed.name, r.namedCount = nil, 0
}

// retainedHandles bounds what an idle Runner keeps from a command with many keys.
const retainedHandles = 16

// Unlock logs the effects gathered since the locks were taken as one record,
// releases the locks, and wakes the waiters that were served. Bytes borrowed from
// keys are void after it. It does nothing if nothing is locked.
func (r *Runner) Unlock() {
	if r.tx.held == 0 {
		return
	}
	r.tx.looked = true
	if r.tx.beforeUnlock != nil {
		for _, f := range r.tx.beforeUnlock {
			f()
		}
		r.tx.beforeUnlock = nil
	}
	if len(r.tx.vacancies) > 0 {
		r.tx.openVacancies()
	}
	r.tx.endRecord()
	r.release()
	if r.exclusive {
		r.exclusive = false
		r.tx.ks.scripts.leave()
	}
	if len(r.tx.woken) > 0 {
		r.tx.wakeWaiters()
	}
	if len(r.tx.handles) > retainedHandles {
		r.tx.handles = nil
	}
}

// Locked reports whether r holds any lock.
func (r *Runner) Locked() bool { return r.tx.held != 0 }

// Do runs f as one whole command on the given shards, and unlocks.
func (r *Runner) Do(shards Shards, f func(tx *Tx) error) error {
	if err := r.Begin(shards); err != nil {
		return err
	}
	defer r.Unlock()
	defer r.Finish()
	return f(&r.tx)
}

// Look is Do for an f that only measures, and need not wait for dead letters that are due.
func (r *Runner) Look(shards Shards, f func(tx *Tx) error) error {
	if err := r.open(shards); err != nil {
		return err
	}
	defer r.Unlock()
	defer r.Finish()
	return f(&r.tx)
}
