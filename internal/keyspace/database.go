package keyspace

import "math/rand/v2"

// A Census counts one database's keys, those due to expire included.
type Census struct {
	Keys, Volatile  int64
	AverageTTLMS    int64
	Waited, Watched int64 // keys that clients are blocked on, and watch
	Needed          int64 // waited keys whose deletion would end a wait
}

// Census counts the keys of a database.
func (g Global) Census(db int) (c Census) {
	var deadlineSum float64
	for i := range g.tx.ks.shards {
		d := &g.tx.ks.shards[i].dbs[db]
		c.Waited += int64(len(d.waiters))
		c.Needed += d.needed
		c.Watched += int64(len(d.watches))
		if t := d.table; t != nil {
			c.Keys += t.count
			c.Volatile += t.volatile
			deadlineSum += t.deadlineSum
		}
	}
	if c.Volatile > 0 {
		c.AverageTTLMS = int64(min(max(deadlineSum/float64(c.Volatile)-float64(g.tx.Now()), 0), 1<<62))
	}
	return c
}

// EveryDatabase asks Flush for them all.
const EveryDatabase = -1

// Flush empties a database in constant time, leaving its memory to the
// collector. It logs nothing.
func (g Global) Flush(db int) {
	for i := range g.tx.ks.shards {
		s := &g.tx.ks.shards[i]
		for number := range s.dbs {
			if t := s.dbs[number].table; t != nil && (db == number || db == EveryDatabase) {
				g.tx.ks.account(s, -t.sizeBytes)
				s.changes.Add(t.count)
				g.tx.replaceTable(s, number, nil)
			}
		}
	}
	g.tx.announceFlush()
}

// Swap exchanges two databases; waiters and watches stay with their numbers. It logs nothing.
func (g Global) Swap(a, b int) {
	for i := range g.tx.ks.shards {
		s := &g.tx.ks.shards[i]
		first, second := s.dbs[a].table, s.dbs[b].table
		g.tx.replaceTable(s, a, second)
		g.tx.replaceTable(s, b, first)
	}
	g.tx.ks.shards[0].changes.Add(1)
	g.tx.announceFlush()
}

func (tx *Tx) replaceTable(s *shard, db int, t *table) {
	d := &s.dbs[db]
	if d.table == t {
		return
	}
	for name, watches := range d.watches {
		if tx.holds(d.table, []byte(name)) || tx.holds(t, []byte(name)) {
			trip(watches)
		}
	}
	for _, q := range d.waiters {
		tx.signal(q)
	}
	d.table = t
	tx.restartQueues(d)
}

func (tx *Tx) holds(t *table, name []byte) bool {
	if t == nil {
		return false
	}
	hash := tx.ks.locate(name).hash
	_, e := t.segment(hash).find(hash, name)
	return e != nil
}

func (tx *Tx) announceFlush() {
	tx.changed = All
	if tx.manifestMode == writeManifest {
		tx.manifest.flushed()
	}
	for _, o := range tx.observers() {
		o.Flushed(tx)
	}
}

// Scan visits about count keys of the selected database, from a cursor, and
// returns the next cursor; the first and the last are 0. A full scan visits once
// each key that was there throughout.
//
// A cursor is a shard's number above a position in that shard's hash order, which
// no growth or shrinking of a table disturbs.
func (g Global) Scan(cursor uint64, count int, visit func(k *Key)) uint64 {
	var names [][]byte
	for cursor < shardCount*hashSpace && len(names) < count {
		base, next := cursor&^(hashSpace-1), uint64(hashSpace)
		if t := g.tx.ks.shards[cursor/hashSpace].dbs[g.tx.DB].table; t != nil {
			next = t.scan(cursor-base, func(s *segment, slot int) bool {
				names = append(names, s.entries[slot].name())
				return len(names) < count
			})
		}
		cursor = base + next
	}
	for _, name := range names {
		if k := g.tx.Peek(name); k != nil {
			visit(k)
			g.tx.Release(k)
		}
	}
	for ; cursor < shardCount*hashSpace && cursor%hashSpace == 0; cursor += hashSpace {
		if t := g.tx.ks.shards[cursor/hashSpace].dbs[g.tx.DB].table; t != nil && t.count > 0 {
			break
		}
	}
	if cursor >= shardCount*hashSpace {
		return 0
	}
	return cursor
}

const maxPassiveTries = 100

// RandomKey returns a key of the selected database, or nil if it is empty. A passive
// keyspace cannot remove the expired keys that it draws, so after maxPassiveTries it
// returns one of those, with only a name, as Redis does.
func (g Global) RandomKey() *Key {
	for tries := 1; ; tries++ {
		keys := g.Census(g.tx.DB).Keys
		if keys == 0 {
			return nil
		}
		rank := rand.Int64N(keys)
		for i := range g.tx.ks.shards {
			t := g.tx.ks.shards[i].dbs[g.tx.DB].table
			if t == nil {
				continue
			}
			if rank -= t.count; rank < 0 {
				s, slot := t.sample()
				name := s.entries[slot].name()
				if k := g.tx.Peek(name); k != nil {
					return k
				}
				if g.tx.passive && tries >= maxPassiveTries {
					return g.tx.newHandle(name, g.tx.locate(name))
				}
				g.tx.releaseKeys()
				break
			}
		}
	}
}

// sample picks an entry at random, though not quite uniformly. The table must have one.
func (t *table) sample() (*segment, int) {
	for {
		s := t.segment(rand.Uint32())
		if slot := rand.IntN(len(s.hashes)); s.hashes[slot] != 0 {
			return s, slot
		}
	}
}
