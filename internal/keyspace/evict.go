package keyspace

import "github.com/sheafdb/sheaf/internal/sys/pace"

// maxEvictions bounds what one command evicts for others' sake, as after
// maxmemory is lowered. It may go ahead once it has freed more than it needs.
const maxEvictions = 1000

// OverLimit reports whether memory is past maxmemory.
func (ks *Keyspace) OverLimit() bool {
	limit := ks.settings.Get().MaxMemoryBytes
	return limit != 0 && ks.usedBytes.Load() > limit
}

// MakeRoom evicts keys, as the policy says, while memory is past maxmemory, and
// returns ErrOutOfMemory if it cannot. A passive keyspace evicts nothing. Call it
// between commands: it unlocks.
func (r *Runner) MakeRoom(sizeBytes int) error {
	ks := r.tx.ks
	selected, start := r.tx.DB, ks.usedBytes.Load()
	defer func() { r.tx.DB = selected }()
	var pacer pace.Pacer
	for evicted := 0; ks.OverLimit() && ks.Passive() == 0; evicted++ {
		if evicted >= maxEvictions && start-ks.usedBytes.Load() > 2*int64(sizeBytes) {
			break
		}
		if evicted >= maxEvictions && ks.clustered && ks.usedBytes.Load() >= start {
			return ErrOutOfMemory // it is finding only hidden keys
		}
		p := policyOf(ks.settings.Get())
		victim, err := r.nextVictim(p)
		if err != nil {
			return err
		}
		if err := r.Do(1<<victim.at.shard, func(tx *Tx) error { return tx.evict(p, victim) }); err != nil {
			return err
		}
		pacer.Step(keySteps)
	}
	return nil
}

// evict removes a candidate, unless it has been used or has gone since it was sampled.
func (tx *Tx) evict(p policy, victim candidate) error {
	tx.DB = int(victim.db)
	t := tx.ks.shards[victim.at.shard].dbs[tx.DB].table
	if tx.passive || t == nil {
		return nil
	}
	s := t.segment(victim.at.hash)
	slot := s.seek(victim.at.hash)
	for s.slots[slot].hash == victim.at.hash && (!p.covers(s, slot) || p.stamp(s, slot) != victim.stamp) {
		slot++
	}
	if s.slots[slot].hash != victim.at.hash {
		return nil
	}
	name := s.entry(slot).name()
	if err := tx.AdmitRemoval(len(name)); err != nil {
		return err
	}
	if tx.ks.clustered {
		victim.at = tx.ks.locate(name)
	}
	tx.routed = route{name, victim.at}
	k := tx.Peek(name)
	if k == nil {
		return nil
	}
	tx.preserve(k)
	k.shard.evicted.Add(1)
	tx.Remove(k, "evicted")
	tx.Log(EffectDelete, name)
	return nil
}
