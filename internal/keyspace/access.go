package keyspace

import (
	"math/rand/v2"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
)

// A slot's access field is the keyspace's age, in ticks, at its last use. Under
// an LFU policy the low byte is a logarithmic count of uses instead, which leaves
// the age to within half a minute. Under an LRM policy only a change counts as use.
const (
	frequencyMask  = 0xff
	firstFrequency = 5 // so that a new key is not the first to go
)

// CountsFrequency reports whether keys record how often they are used, rather
// than exactly when.
func CountsFrequency(s *config.Settings) bool { return policyOf(s).order == byFrequency }

func (tx *Tx) firstAccess() uint32 {
	if tx.policy.order == byFrequency {
		return tx.ks.age.Load()&^frequencyMask | firstFrequency
	}
	return tx.ks.age.Load()
}

func (k *Key) place() *place { return k.database.table.placeOf(k.at.hash, k.entry) }

// touch notes a use of a key that has just been looked up.
func (tx *Tx) touch(k *Key) {
	if k.access != tx.ks.age.Load() || tx.policy.order == byFrequency {
		tx.noteUse(k)
	}
}

func (tx *Tx) noteUse(k *Key) {
	if tx.NoTouch || tx.policy.onlyChanges {
		return
	}
	access := tx.ks.age.Load()
	if tx.policy.order == byFrequency {
		count := tx.frequency(k.access)
		if count < frequencyMask && rand.Int64N(max(count-firstFrequency, 0)*tx.settings.LFULogFactor+1) == 0 {
			count++
		}
		access = access&^frequencyMask | uint32(count)
	}
	if k.access != access { // a read leaves the cache line clean if it can
		k.place().access = access
	}
}

func (tx *Tx) idle(access uint32) time.Duration {
	return time.Duration(max(int32(tx.ks.age.Load()-access), 0)) * tick
}

func (tx *Tx) frequency(access uint32) int64 {
	count := int64(access & frequencyMask)
	if minutes := tx.settings.LFUDecayMinutes; minutes > 0 {
		count -= int64(tx.idle(access&^frequencyMask)/time.Minute) / minutes
	}
	return max(count, 0)
}

// Idle returns how long ago a stored key was used.
func (tx *Tx) Idle(k *Key) time.Duration { return tx.idle(k.place().access) }

// Frequency returns a stored key's count of uses, under an LFU policy.
func (tx *Tx) Frequency(k *Key) int64 { return tx.frequency(k.place().access) }

// SetIdle makes a stored key look last used idle ago, unless the policy is LFU.
func (tx *Tx) SetIdle(k *Key, idle time.Duration) {
	if tx.policy.order != byFrequency {
		k.place().access = tx.ks.age.Load() - uint32(min(idle/tick, 1<<30))
	}
}

// SetFrequency sets a stored key's count of uses, if the policy is LFU.
func (tx *Tx) SetFrequency(k *Key, count uint8) {
	if tx.policy.order == byFrequency {
		k.place().access = tx.ks.age.Load()&^frequencyMask | uint32(count)
	}
}
