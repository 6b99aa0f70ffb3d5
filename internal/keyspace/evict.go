package keyspace

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// An evictor approximates the policy by sampling. The best candidates of earlier
// rounds stay in its pool, which brings a few samples close to the true order.
type evictor struct {
	mu     sync.Mutex
	policy string
	pool   []candidate // best last
}

type candidate struct {
	db    int
	name  []byte
	merit int64 // how much it deserves to go
}

const (
	poolCandidates = 16
	// maxEvictions bounds what one command evicts for others' sake, as after
	// maxmemory is lowered. It may go ahead once it has freed more than it needs.
	maxEvictions = 1000
)

// OverLimit reports whether memory is past maxmemory.
func (ks *Keyspace) OverLimit() bool {
	limit := ks.settings.Get().MaxMemoryBytes
	return limit != 0 && ks.usedBytes.Load() > limit
}

// MakeRoom evicts keys, as the policy says, while memory is past maxmemory, and
// returns ErrOutOfMemory if it cannot. A passive keyspace evicts nothing. Call it
// between commands: it unlocks.
func (r *Runner) MakeRoom(sizeBytes int) error {
	selected, start := r.tx.DB, r.tx.ks.usedBytes.Load()
	defer func() { r.tx.DB = selected }()
	var pacer pace.Pacer
	for evicted := 0; r.tx.ks.OverLimit() && r.tx.ks.Passive() == 0; evicted++ {
		if evicted >= maxEvictions && start-r.tx.ks.usedBytes.Load() > 2*int64(sizeBytes) {
			break
		}
		victim, err := r.pickVictim()
		if err != nil {
			return err
		}
		if err := r.Do(r.tx.ks.ShardsOf(victim.name), func(tx *Tx) error { return tx.evict(victim) }); err != nil {
			return err
		}
		pacer.Step(8 * keySteps)
	}
	return nil
}

func (tx *Tx) evict(victim candidate) error {
	if tx.passive {
		return nil
	}
	if err := tx.AdmitRemoval(len(victim.name)); err != nil {
		return err
	}
	tx.DB = victim.db
	k := tx.Peek(victim.name)
	if k == nil || k.deadline == 0 && strings.HasPrefix(tx.settings.MaxMemoryPolicy, "volatile") {
		return nil
	}
	tx.preserve(k)
	tx.ks.shards[k.at.shard].evicted.Add(1)
	tx.Remove(k, "evicted")
	tx.Log(EffectDelete, victim.name)
	return nil
}

func (r *Runner) pickVictim() (candidate, error) {
	settings := r.tx.ks.settings.Get()
	scope, order, evicts := strings.Cut(settings.MaxMemoryPolicy, "-")
	if !evicts {
		return candidate{}, ErrOutOfMemory
	}
	samples := int(settings.MaxMemorySamples)
	if order == "random" {
		samples = 1
	}
	var found []candidate
	for i, start := 0, rand.IntN(shardCount); i < shardCount && len(found) < samples; i++ {
		shardIndex := (start + i) % shardCount
		err := r.Do(1<<shardIndex, func(tx *Tx) error {
			found = tx.sampleShard(found, &tx.ks.shards[shardIndex], scope == "volatile", order)
			return nil
		})
		if err != nil {
			return candidate{}, err
		}
	}
	if len(found) == 0 {
		return candidate{}, ErrOutOfMemory
	}
	return r.tx.ks.evictor.best(settings.MaxMemoryPolicy, found), nil
}

// sampleShard adds a candidate from each of the shard's databases.
func (tx *Tx) sampleShard(found []candidate, s *shard, volatile bool, order string) []candidate {
	for db := range s.dbs {
		t := s.dbs[db].table
		if t == nil || t.count == 0 || volatile && t.volatile == 0 {
			continue
		}
		segment, slot := t.sample(volatile)
		e := segment.entries[slot]
		c := candidate{db: db, name: bytes.Clone(e.name())}
		switch order {
		case "lru":
			c.merit = int64(tx.idle(e.access)/tick) - int64(tx.ks.age.Load())
		case "lfu":
			c.merit = -tx.frequency(e)
		case "ttl":
			c.merit = -segment.deadline(slot)
		default:
			c.merit = rand.Int64()
		}
		found = append(found, c)
	}
	return found
}

func (ev *evictor) best(policy string, found []candidate) candidate {
	ev.mu.Lock()
	defer ev.mu.Unlock()
	if ev.policy != policy {
		ev.policy, ev.pool = policy, nil
	}
	pool := append(ev.pool, found...)
	slices.SortFunc(pool, func(a, b candidate) int { return cmp.Compare(a.merit, b.merit) })
	last := len(pool) - 1
	ev.pool = slices.Clone(pool[max(last-poolCandidates, 0):last])
	return pool[last]
}
