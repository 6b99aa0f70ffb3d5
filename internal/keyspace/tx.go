package keyspace

import (
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/digits"
)

// A Tx is a running command's view of the keyspace: it looks keys up, changes them
// and logs what it did. It cannot lock, unlock or wait, which is its Runner's job.
type Tx struct {
	// DB is the selected database.
	DB int
	// NoTouch keeps lookups from counting as use, for eviction.
	NoTouch bool
	// Client identifies who is acting, for observers. It is 0 for nobody.
	Client int64

	ks           *Keyspace
	runner       *Runner
	settings     *config.Settings
	policy       policy // of those settings
	held         Shards
	replaying    bool
	applying     bool // for an Applier
	sending      bool // it is in a step of cross-key work
	passive      bool
	servesNobody bool
	manifestMode manifestMode
	now          int64  // 0 until asked for
	censusEpoch  uint64 // likewise

	routed route // the last key given to Route

	handles      []*Key
	handlesInUse int
	drafting     bool // a Key has been lent draft
	vacancies    []vacancy

	effects     codec.Writer
	effectsDB   int
	dueBytes    int    // how much of the effects is the work of time, not of a command
	scriptStart int    // how much of them came before the last BeginScript
	claimed     int    // bytes of room in the log
	insisting   bool   // since Insist
	wrote       bool   // since the last Await
	looked      bool   // it has held a lock since the last Await
	changed     Shards // since the last record
	seen        uint64 // the log position that covers all it has read or written

	manifest manifest
	tapped   []tapped

	names [][]byte // room for the names of part of a table

	ready []*waitQueue
	woken []*Waiter

	beforeUnlock []func()

	draft [draftBytes]byte
	room  digits.Room
}

// Room lends a place to unpack one element, until it is next called.
func (tx *Tx) Room() *digits.Room { return &tx.room }

// Keyspace returns the keyspace that tx belongs to.
func (tx *Tx) Keyspace() *Keyspace { return tx.ks }

// Settings returns the settings in force.
func (tx *Tx) Settings() *config.Settings { return tx.settings }

// Replaying reports whether tx belongs to a Runner from NewReplayRunner.
func (tx *Tx) Replaying() bool { return tx.replaying }

// HasPassed reports whether a key that is given this deadline should go at once. In
// replay none should, since a later command may yet move the deadline.
func (tx *Tx) HasPassed(deadline int64) bool {
	return deadline <= 0 || !tx.replaying && deadline <= tx.Now()
}

// Now returns the time in Unix milliseconds. It stands still from Begin to Finish.
func (tx *Tx) Now() int64 {
	if tx.now == 0 {
		tx.now = tx.ks.Now()
	}
	return tx.now
}

// releaseKeys makes every Key void.
func (tx *Tx) releaseKeys() {
	for _, k := range tx.handles[:tx.handlesInUse] {
		*k = Key{}
	}
	tx.handlesInUse, tx.drafting = 0, false
	if tx.manifestMode == writeManifest {
		tx.manifest.rewind()
	}
}

// followSettings takes the settings that are in force now.
func (tx *Tx) followSettings() {
	if tx.settings != tx.ks.settings.Get() {
		tx.takeSettings()
	}
}

//go:noinline
func (tx *Tx) takeSettings() {
	tx.settings = tx.ks.settings.Get()
	tx.policy = policyOf(tx.settings)
}

// A Global is a Tx that holds every shard, and so may use whole databases. It is
// good until the command ends.
type Global struct{ tx *Tx }

// Global returns the view of whole databases. It panics unless every shard is locked.
func (tx *Tx) Global() Global {
	tx.mustHoldAll()
	if tx.manifestMode == writeManifest {
		tx.manifest.useAll()
	}
	return Global{tx}
}

func (tx *Tx) mustHoldAll() {
	if tx.held != All {
		panic(errUnlocked)
	}
}
