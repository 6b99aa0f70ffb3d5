package keyspace

import "github.com/sheafdb/sheaf/internal/resp"

// A keyspace is active, or else passive, and then only a log changes it: through
// Apply, or a Runner from NewReplayRunner. Admit refuses every write, and nothing
// expires, is evicted, comes back from a lease or is given to a waiter. Readers
// still do not see a key, member or field that is past its deadline.

// ErrPassive is how Admit refuses a write to a passive keyspace.
const ErrPassive = resp.Error("READONLY You can't write against a read only replica.")

// Reasons is a set of reasons to be passive. Each has one owner.
type Reasons uint32

// The reasons.
const (
	Paused      Reasons = 1 << iota // by CLIENT PAUSE
	Following                       // in a group, and not its serving leader
	HandingOver                     // a leader that is giving its place up
	Replica                         // of a Redis, by REPLICAOF
	CatchingUp                      // with its group, and its data is no state that the group has been in lately

	damaged // by a record that failed
)

// SetPassive adds reasons to be passive, or takes them away. It never waits, so a
// command may call it. Each command keeps the role in which it began; Quiesce waits
// for those under way. Once no reason is left, the timer catches up with what fell
// due, and serves the waiters whose keys were filled.
func (ks *Keyspace) SetPassive(reasons Reasons, on bool) {
	if on {
		ks.role.Or(uint32(reasons))
	} else if was := Reasons(ks.role.And(^uint32(reasons))); was != 0 && was&^reasons == 0 {
		ks.wakeToResume()
	}
}

func (ks *Keyspace) wakeToResume() {
	ks.resumed.Store(true)
	ks.timer.wake()
}

// Passive returns the reasons in force, which are none if the keyspace is active.
func (ks *Keyspace) Passive() Reasons { return Reasons(ks.role.Load()) }

// Quiesce returns once every command that had begun has logged its record and
// unlocked. The caller must hold no lock.
func (ks *Keyspace) Quiesce() {
	r := ks.NewRunner()
	r.lock(All)
	r.Unlock()
}

// Passive reports whether the command began in a passive keyspace, and so may change
// nothing.
func (tx *Tx) Passive() bool { return tx.passive }

// takeUsualRole is takeRole for an active keyspace, and reports whether it is one.
func (tx *Tx) takeUsualRole() bool {
	tx.passive, tx.servesNobody, tx.manifestMode = false, tx.applying, noManifest
	if tx.ks.replicated && tx.held != 0 && tx.Logging() {
		tx.manifestMode = writeManifest
	}
	return tx.ks.role.Load() == 0 && !tx.ks.closed
}

// takeRole fixes what the command that is beginning may do, or fails if it may not run.
func (tx *Tx) takeRole() error {
	ks := tx.ks
	role := ks.Passive()
	tx.passive, tx.servesNobody = role != 0 && !tx.replaying, role != 0 || tx.applying
	switch tx.manifestMode = noManifest; {
	case tx.held == 0:
	case ks.closed:
		return ErrClosed
	case role&damaged != 0:
		return ErrDamaged
	case ks.replicated && tx.Logging():
		tx.manifestMode = writeManifest
	}
	return nil
}

// mustBeActive catches a write that Admit was not asked about. Letting it through
// would leave a copy that differs from its log.
func (tx *Tx) mustBeActive() {
	if tx.passive {
		panic("keyspace: a key was changed in a passive keyspace")
	}
}

// resume offers every waiter its keys, if the keyspace has been passive.
func (r *Runner) resume() {
	if !r.tx.ks.resumed.Swap(false) {
		return
	}
	_ = r.Do(All, func(tx *Tx) error { // one that is closed has nobody to serve
		for i := range tx.ks.shards {
			for _, db := range tx.ks.shards[i].dbs {
				for _, q := range db.waiters {
					tx.signal(q)
				}
			}
		}
		return nil
	})
}

// passOverWaiters leaves the waiters that are ready to a later resume.
func (tx *Tx) passOverWaiters() {
	for i, q := range tx.ready {
		tx.ready[i], q.ready = nil, false
	}
	tx.ready = tx.ready[:0]
}

// Now returns the time that deadlines go by, in Unix milliseconds: the clock's, or
// the floor if that is later.
func (ks *Keyspace) Now() int64 { return max(ks.clock.Now().UnixMilli(), ks.floor.Load()) }

// RaiseClockFloor keeps Now from ever again being before a time. What another node
// has seen expire thus stays expired here, though this clock be slow.
func (ks *Keyspace) RaiseClockFloor(at int64) {
	for old := ks.floor.Load(); old < at && !ks.floor.CompareAndSwap(old, at); {
		old = ks.floor.Load()
	}
}
