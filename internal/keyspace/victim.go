package keyspace

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

// A policy is maxmemory-policy, taken apart.
type policy struct {
	order       evictionOrder
	volatile    bool // only keys with a deadline may go
	onlyChanges bool // reading a key does not make it younger
}

type evictionOrder uint8

const (
	noEviction evictionOrder = iota
	byAge                    // since the last use, or the last change
	byFrequency
	byDeadline
	byChance
)

func policyOf(s *config.Settings) policy {
	p := policy{volatile: strings.HasPrefix(s.MaxMemoryPolicy, "volatile")}
	switch _, order, _ := strings.Cut(s.MaxMemoryPolicy, "-"); order {
	case "lru", "lrm":
		p.order, p.onlyChanges = byAge, order == "lrm"
	case "lfu":
		p.order = byFrequency
	case "ttl":
		p.order = byDeadline
	case "random":
		p.order = byChance
	}
	return p
}

// covers reports whether the key in a slot may be evicted.
func (p policy) covers(s *segment, slot int) bool {
	return !p.volatile || s.dueAt(slot) != 0 && s.deadline(slot) != 0
}

// population is how many of a table's keys it covers.
func (p policy) population(t *table) int64 {
	if p.volatile {
		return t.volatile
	}
	return t.count
}

// stamp returns what the key in a slot is judged by.
func (p policy) stamp(s *segment, slot int) int64 {
	switch p.order {
	case byDeadline:
		return s.deadline(slot)
	case byChance:
		return 0
	default:
		return int64(s.slots[slot].access)
	}
}

// merit returns how much a key deserves to go.
func (tx *Tx) merit(p policy, stamp int64) int64 {
	switch p.order {
	case byAge:
		return int64(tx.idle(uint32(stamp)))
	case byFrequency:
		return -tx.frequency(uint32(stamp))
	case byDeadline:
		return -stamp
	default:
		return rand.Int64()
	}
}

// A candidate is a sampled key. It is known by its place, so sampling copies no name.
type candidate struct {
	at           address
	db           int32
	stamp, merit int64
	entry        *entry // only to prefetch
}

// An evictor approximates the policy, a batch of victims at a time. It samples
// maxmemory-samples keys for each victim, and keeps the best. Each table gives its share
// of the sample as one run of neighbouring slots; the hash has already shuffled them.
type evictor struct {
	mu         sync.Mutex // never held along with a shard
	policy     policy
	victims    []candidate // best last
	room       []candidate // for the next sample; nil while one is being taken
	population int64       // the keys that the policy covered at the last sample
}

const (
	// A batch is small beside the population, so that it is used before it is stale.
	maxBatchVictims = 256
	batchShare      = 32
	minSample       = 16
)

func (r *Runner) nextVictim(p policy) (candidate, error) {
	ev := &r.tx.ks.evictor
	for p.order != noEviction {
		ev.mu.Lock()
		if last := len(ev.victims) - 1; last >= 0 && ev.policy == p {
			victim := ev.victims[last]
			if ev.victims = ev.victims[:last]; last > 0 {
				cpu.PrefetchAt(ev.victims[last-1].entry)
			}
			ev.mu.Unlock()
			return victim, nil
		}
		room, expected := ev.room, ev.population
		ev.room = nil
		ev.mu.Unlock()

		perVictim := int(r.tx.ks.settings.Get().MaxMemorySamples)
		if p.order == byChance {
			perVictim = 1
		}
		batch := int(min(expected/batchShare+1, maxBatchVictims))
		found, population, err := r.sample(p, room[:0], max(batch*perVictim, minSample), expected)
		if err != nil {
			return candidate{}, err
		}
		if population == 0 {
			break
		}
		if population > 2*expected || population < expected/2 {
			found = found[:0] // the tables' shares were wrong, and are now known
		}
		best := keepBest(found, min(batch, (len(found)+perVictim-1)/perVictim))

		ev.mu.Lock()
		ev.policy, ev.victims, ev.room, ev.population = p, append(ev.victims[:0], best...), found, population
		ev.mu.Unlock()
	}
	return candidate{}, ErrOutOfMemory
}

// sample appends about size candidates if the population is as expected, and counts it. It
// locks one shard at a time.
func (r *Runner) sample(p policy, found []candidate, size int, expected int64) (_ []candidate, population int64, err error) {
	for shard := 0; shard < shardCount && err == nil; shard++ {
		err = r.Do(1<<shard, func(tx *Tx) error {
			for db := range tx.ks.shards[shard].dbs {
				t := tx.ks.shards[shard].dbs[db].table
				if t == nil {
					continue
				}
				covered := p.population(t)
				if population += covered; covered > 0 && population <= 2*expected {
					share := min((covered*int64(size)+rand.Int64N(expected))/expected, covered)
					found = tx.sampleTable(p, found, t, int(share), candidate{at: address{shard: uint16(shard)}, db: int32(db)})
				}
			}
			return nil
		})
	}
	return found, population, err
}

// sampleTable appends a run of count keys, which the table must have, from a random place.
// c says which table it is.
func (tx *Tx) sampleTable(p policy, found []candidate, t *table, count int, c candidate) []candidate {
	for cursor := rand.Uint32(); count > 0; {
		s := t.segment(cursor)
		start := s.seek(cursor)
		if p.volatile && s.due == nil {
			start = len(s.slots)
		}
		for slot := start; slot < len(s.slots) && count > 0; slot++ {
			if c.at.hash = s.slots[slot].hash; c.at.hash != 0 && p.covers(s, slot) {
				c.stamp, c.entry = p.stamp(s, slot), s.entry(slot)
				c.merit = tx.merit(p, c.stamp)
				found, count = append(found, c), count-1
			}
		}
		_, end := s.span(cursor)
		cursor = uint32(end) // wraps round
	}
	return found
}

// keepBest returns the n candidates of most merit, best last. It reorders found.
func keepBest(found []candidate, n int) []candidate {
	cut := len(found) - n
	for low, high := 0, len(found)-1; low < high && n > 0; { // Hoare's selection
		pivot, i, j := found[low+rand.IntN(high-low+1)].merit, low, high
		for i <= j {
			for found[i].merit < pivot {
				i++
			}
			for found[j].merit > pivot {
				j--
			}
			if i <= j {
				found[i], found[j] = found[j], found[i]
				i, j = i+1, j-1
			}
		}
		if j < cut {
			low = i
		}
		if cut < i {
			high = j
		}
	}
	best := found[cut:]
	slices.SortFunc(best, func(a, b candidate) int { return cmp.Compare(a.merit, b.merit) })
	return best
}
