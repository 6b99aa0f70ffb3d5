package keyspace

import "github.com/sheafdb/sheaf/internal/codec"

// A Sink is the log. Positions only grow.
type Sink interface {
	// Admit is asked before each write command, under shard locks. It sets aside room
	// for claimBytes of records, or returns the error to refuse the command with. A
	// small record claims 0. adds is false if the command cannot add data.
	Admit(claimBytes int, adds bool) error
	// Unclaim gives back what Admit set aside, after any Append that it was for.
	Unclaim(claimBytes int)
	// Append copies a record and returns the position after it. It is called
	// under shard locks, and never waits for I/O.
	Append(record []byte) (position uint64)
	// Await returns once all up to position is as safe as the fsync policy
	// promises. It is called with no lock held, and fails only if cancel or the
	// sink closes.
	Await(position uint64, cancel <-chan struct{}) error
}

// A record is a run of effects, each a code, a key and the fields that the code
// calls for. These are the codes that the keyspace writes by itself; package
// ops has the rest. Every record starts in database 0.
const (
	EffectSelect   = 0 // an empty key, then Uint: the database of the effects that follow
	EffectDelete   = 1
	EffectManifest = 255 // only first in a record; a manifest in place of the key
)

// SetSink attaches the log, before the keyspace is shared. Nothing is logged
// until SetLogging.
func (ks *Keyspace) SetSink(sink Sink) { ks.sink = sink }

// Replicate says, before the keyspace is shared, that other nodes follow its log and may
// take its place. Its records then have manifests. What time alone did is awaited like
// any other change, and every Await that follows a lock reaches the Sink, at position 0
// if need be, so that the Sink can vouch for what was read.
func (ks *Keyspace) Replicate() { ks.replicated = true }

// SetLogging turns the log on or off.
func (g Global) SetLogging(on bool) {
	g.tx.endRecord()
	g.tx.ks.logging = on
	if g.tx.manifestMode = noManifest; on && g.tx.ks.replicated {
		g.tx.manifestMode = writeManifest
	}
}

// SetPosition has every shard count as last changed at a position of the log. It is for a
// Sink that tells by the position in which of its roles the data was read.
func (g Global) SetPosition(position uint64) {
	g.tx.ks.era.Add(1)
	for i := range g.tx.ks.shards {
		g.tx.ks.shards[i].position = position
	}
}

// Logging reports whether effects are logged.
func (tx *Tx) Logging() bool { return tx.ks.logging && !tx.applying }

// Log starts an effect on a key of the selected database, and returns the writer
// of its other fields, which is nil and ignores them if the log is off. Log what
// was done after it is done: the lookups on the way may log an expiry first.
func (tx *Tx) Log(code byte, key []byte) *codec.Writer {
	if !tx.Logging() {
		return nil
	}
	return tx.log(code, key)
}

func (tx *Tx) log(code byte, key []byte) *codec.Writer {
	if tx.manifestMode == writeManifest {
		tx.manifest.useToLog(key)
	}
	if tx.ks.tap != nil {
		tx.noteForTap(key)
	}
	if tx.effectsDB != tx.DB {
		tx.effectsDB = tx.DB
		tx.effects.Byte(EffectSelect).Bytes(nil).Uint(uint64(tx.DB))
	}
	return tx.effects.Byte(code).Bytes(key)
}

// Insist has Admit ask for room but refuse nothing, until Finish. It is for the rest
// of a transaction or a script, half of which must not stand.
func (r *Runner) Insist() { r.tx.insisting = true }

// endRecord appends the effects so far as one record, between whole commands.
func (tx *Tx) endRecord() {
	if len(tx.tapped) > 0 {
		tx.feedTap()
	}
	if tx.manifestMode == writeManifest {
		tx.manifest.prependTo(&tx.effects)
	}
	tx.appendRecord(tx.effects.Buffered())
	tx.unclaim()
}

func (tx *Tx) appendRecord(record []byte) {
	changed := tx.changed
	tx.changed, tx.wrote = 0, tx.wrote || changed != 0
	if len(record) == 0 {
		return
	}
	if changed == 0 { // the effect was on no key
		changed = tx.held
	}
	if len(record) == tx.dueBytes && !tx.ks.replicated {
		// Nobody need wait for it, as what came due comes due again after recovery.
		// So reading goes on while the log cannot be written.
		changed = 0
	}
	position := tx.ks.sink.Append(record)
	for ; changed != 0; changed &= changed - 1 {
		tx.ks.shards[changed.first()].position = position
	}
	tx.effects.Reset()
	tx.effectsDB, tx.dueBytes, tx.scriptStart = 0, 0, 0
}

// Await returns once everything that r has read or written is safe in the log.
// Call it, unlocked, before passing any of that on.
func (r *Runner) Await(cancel <-chan struct{}) error {
	if r.tx.wrote {
		r.tx.wrote = false
		r.obeyBrake(cancel)
	}
	position, mustAsk := r.tx.seen, r.tx.looked && r.tx.ks.replicated
	r.tx.seen, r.tx.looked = 0, false
	if position == 0 && !mustAsk {
		return nil
	}
	return r.tx.ks.sink.Await(position, cancel)
}

// A Mark stands for all that a Tx has read or written so far, logged yet or not.
// It goes along with a message to another client, who must not hear of a change
// before the log has it.
type Mark struct {
	shards   Shards
	position uint64
}

// Mark returns where tx stands.
func (tx *Tx) Mark() Mark {
	if tx.held != 0 && tx.ks.logging {
		return Mark{tx.held, tx.seen}
	}
	return Mark{position: tx.seen}
}

// Join returns a Mark that covers both.
func (m Mark) Join(other Mark) Mark {
	return Mark{m.shards | other.shards, max(m.position, other.position)}
}

// Follow makes the next Await cover m. It unlocks, and waits for the marked Tx to
// unlock.
func (r *Runner) Follow(m Mark) {
	r.lock(m.shards)
	r.Unlock()
	r.tx.seen = max(r.tx.seen, m.position)
}
