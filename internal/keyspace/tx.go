package keyspace

import (
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
)

// A Tx is one goroutine's access to the keyspace. It is meant to be kept and
// reused: once warm, it allocates nothing.
//
//	tx.Begin(shards)   lock, unless the last command left them locked
//	...                one command, transaction or script
//	tx.Finish()        serve waiters; Begin may follow at once
//	tx.Unlock()        log, unlock, wake
//	tx.Await(cancel)   before telling anyone what was seen
type Tx struct {
	// DB is the selected database.
	DB int
	// Impatient makes Begin give up, with ErrBusy, behind a busy script.
	Impatient bool
	// NoTouch keeps lookups from counting as use, for eviction.
	NoTouch bool
	// Client identifies who is acting, for observers. It is 0 for nobody.
	Client int64

	ks        *Keyspace
	settings  *config.Settings
	held      Shards
	exclusive bool // it holds the script gate
	replaying bool
	now       int64 // 0 until asked for

	routed   route   // the last key given to Route
	expected []route // the keys given to Expect
	passed   int     // how many of those Route has left behind

	handles      []*Key
	handlesInUse int
	// A small block that a deleted key left behind becomes spare once the
	// command that may still read it is over. A queue that keeps running empty
	// thus allocates nothing.
	freed, spare []byte

	effects     codec.Writer
	effectsDB   int
	dueBytes    int    // how much of the effects is the work of time, not of a command
	scriptStart int    // how much of them came before the last BeginScript
	insisting   bool   // since Insist
	wrote       bool   // since the last Await
	changed     Shards // since the last record
	seen        uint64 // the log position that covers all it has read or written

	dueNames [][]byte // room for settleSegment

	relocking bool
	lastTurn  turn // from when it last stepped aside

	ready []*waitQueue
	woken []*Waiter
}

// NewTx returns a Tx that holds no lock.
func (ks *Keyspace) NewTx() *Tx { return &Tx{ks: ks, settings: ks.settings.Get()} }

// NewReplayTx returns a Tx for recovery and import. Under it nothing falls due,
// so what it does depends on its input alone.
func (ks *Keyspace) NewReplayTx() *Tx {
	tx := ks.NewTx()
	tx.replaying = true
	return tx
}

// Keyspace returns the keyspace that tx belongs to.
func (tx *Tx) Keyspace() *Keyspace { return tx.ks }

// Settings returns the settings in force.
func (tx *Tx) Settings() *config.Settings { return tx.settings }

// Replaying reports whether tx came from NewReplayTx.
func (tx *Tx) Replaying() bool { return tx.replaying }

// HasPassed reports whether a key that is given this deadline should go at once. In
// replay none should, since a later command may yet move the deadline.
func (tx *Tx) HasPassed(deadline int64) bool {
	return deadline <= 0 || !tx.replaying && deadline <= tx.Now()
}

// Now returns the time in Unix milliseconds. It stands still from Begin to Finish.
func (tx *Tx) Now() int64 {
	if tx.now == 0 {
		tx.now = tx.ks.clock.Now().UnixMilli()
	}
	return tx.now
}

// Begin starts a command that uses keys in the given shards. If it fails, with
// ErrBusy or ErrClosed, nothing is locked.
func (tx *Tx) Begin(shards Shards) error {
	if tx.exclusive || tx.held&shards != shards {
		tx.Unlock()
		if !tx.acquire(shards, tx.Impatient) {
			tx.routed.name = nil
			return ErrBusy
		}
	}
	return tx.prepare()
}

// prepare readies a command once the shards it named are locked.
func (tx *Tx) prepare() error {
	if tx.held != 0 && tx.ks.closed {
		tx.Finish()
		tx.Unlock()
		return ErrClosed
	}
	tx.settings, tx.now = tx.ks.settings.Get(), 0
	if due := tx.ks.crossKeyDue.Load(); due != never && tx.held != 0 && !tx.replaying && due <= tx.Now() {
		// Some value is about to write to another key. That key's readers must
		// see it too, so whoever comes first does it for everybody.
		if tx.held != All {
			return tx.Begin(All)
		}
		tx.settleCrossKey()
	}
	return nil
}

// Next separates the commands of a transaction or a script. Every Key is void
// after it.
func (tx *Tx) Next() {
	for _, k := range tx.handles[:tx.handlesInUse] {
		*k = Key{}
	}
	tx.handlesInUse = 0
	tx.settings = tx.ks.settings.Get()
}

// Finish ends the command, and serves the waiters that it made ready. Bytes
// borrowed from values are void after it.
func (tx *Tx) Finish() {
	tx.insisting = false
	if len(tx.ready) > 0 && !tx.ks.closed {
		tx.serveWaiters()
	}
	tx.Next()
	if tx.freed != nil {
		tx.spare, tx.freed = tx.freed, nil
	}
	tx.routed.name = nil
}

// retainedHandles bounds what an idle Tx keeps from a command with many keys.
const retainedHandles = 16

// Unlock logs the effects gathered since the locks were taken as one record,
// releases the locks, and wakes the waiters that were served. It does nothing if
// nothing is locked.
func (tx *Tx) Unlock() {
	if tx.held == 0 {
		return
	}
	tx.Commit()
	tx.release()
	if tx.exclusive {
		tx.exclusive = false
		tx.ks.scripts.leave()
	}
	if len(tx.woken) > 0 {
		tx.wakeWaiters()
	}
	if len(tx.handles) > retainedHandles {
		tx.handles = nil
	}
}

// Locked reports whether tx holds any lock.
func (tx *Tx) Locked() bool { return tx.held != 0 }

// Do runs f as one whole command on the given shards, and unlocks.
func (tx *Tx) Do(shards Shards, f func() error) error {
	if err := tx.Begin(shards); err != nil {
		return err
	}
	defer tx.Unlock()
	defer tx.Finish()
	return f()
}

func (tx *Tx) mustHoldAll() {
	if tx.held != All {
		panic("keyspace: a whole database was used without every lock")
	}
}
