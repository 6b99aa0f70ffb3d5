package keyspace

import "github.com/sheafdb/sheaf/internal/sys/pace"

// A lookup does all that is due within its key, however long that takes. So before a
// command starts, the arrears of each bulky key that it names are worked off as the timer
// would, a step for each taking of the locks. The command waits, and the other keys of
// its shards do not.

// bulkBytes is the size below which a value has too few parts to need steps.
const bulkBytes = 16 << 10

func (e *entry) bulky() bool { return e.boxed() && e.sizeBytes() >= bulkBytes }

// mayHaveBulk is false if no table of a locked shard has ever had bulk.
func (tx *Tx) mayHaveBulk() bool { return Shards(tx.ks.bulkShards.Load())&tx.held != 0 }

// stepArrears takes a step for the last of the keys that were given to Route, and reports whether more is due.
func (r *Runner) stepArrears(namedCount uint) (more bool) {
	tx := &r.tx
	for _, at := range r.named[:min(namedCount, uint(len(r.named)))] {
		if tx.held&at.bit() == 0 {
			continue
		}
		t := tx.ks.shards[at.shard].dbs[tx.DB].table
		if t != nil && t.hasBulk && !tx.replaying && t.soonest <= tx.Now() && tx.stepAt(t.segment(at.hash), at.hash) {
			return true
		}
	}
	return false
}

// stepAt takes a step for the first bulky key with a hash that is due, if there is one.
func (tx *Tx) stepAt(s *segment, hash uint32) (more bool) {
	for slot := s.seek(hash); s.slots[slot].hash == hash; slot++ {
		e := s.entry(slot)
		if !e.timed() || s.due[slot] > tx.Now() || !e.bulky() || tx.Hides(e.name()) {
			continue
		}
		defer tx.releaseKeys()
		if tx.passive {
			return tx.concealSome(e.name(), sweepParts)
		}
		return tx.catchUpSome(e.name(), sweepParts)
	}
	return false
}

// clearArrears unlocks and begins again, until a step leaves nothing due. It fails as Begin does.
func (r *Runner) clearArrears(shards Shards, namedCount uint) error {
	var pacer pace.Pacer
	for {
		r.Finish()
		r.Unlock()
		pacer.Step(sweepParts * keySteps)
		r.namedCount = namedCount
		if err := r.begin(shards); err != nil || !r.stepArrears(namedCount) {
			return err
		}
	}
}
