package keyspace

import "github.com/sheafdb/sheaf/internal/sys/cpu"

const (
	// MaxExpected is the most names that Expect looks at.
	MaxExpected = 16
	// cachedBytes of data are taken to be in the processor's caches already.
	cachedBytes = 4 << 20
	// prefetchedBytes is how much of a small key is loaded.
	prefetchedBytes = 512
)

// prefetch starts to load the expected keys. Finding a cold key waits for memory
// three times in turn; taking each step for several keys together overlaps the waits.
// It changes nothing, and skips a shard that is taken.
func (r *Runner) prefetch() {
	if r.tx.ks.usedBytes.Load() < cachedBytes {
		return
	}
	type probe struct {
		segment *segment
		hash    uint32
		entry   *entry
	}
	var room [MaxExpected]probe
	var borrowed Shards
	probes := room[:0]
	for i := range r.expected {
		at := r.expected[i].at
		s := &r.tx.ks.shards[at.shard]
		if (r.tx.held|borrowed)&at.bit() == 0 {
			if !s.mu.TryLock() {
				continue
			}
			borrowed |= 1 << at.shard
		}
		if t := s.dbs[r.tx.DB].table; t != nil {
			segment := t.segment(at.hash)
			segment.prefetch(at.hash)
			probes = append(probes, probe{segment: segment, hash: at.hash})
		}
	}
	for i := range probes {
		p := &probes[i]
		if slot := p.segment.seek(p.hash); p.segment.slots[slot].hash == p.hash {
			p.entry = p.segment.entry(slot)
			cpu.PrefetchAt(p.entry)
		}
	}
	for _, p := range probes {
		if p.entry != nil && !p.entry.boxed() {
			block := p.entry.block()
			cpu.Prefetch(block[:min(len(block), prefetchedBytes)])
		}
	}
	for ; borrowed != 0; borrowed &= borrowed - 1 {
		r.tx.ks.shards[borrowed.first()].mu.Unlock()
	}
}

// prefetch starts to load the slots that finding or inserting a hash is likely to use.
func (s *segment) prefetch(hash uint32) {
	const likelySlots = 8
	home := s.home(hash)
	cpu.Prefetch(s.slots[home:min(home+likelySlots, len(s.slots))])
}
