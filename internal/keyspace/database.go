package keyspace

import "math/rand/v2"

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
	tx.noteCount(d)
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
	tx.ks.era.Add(1)
	tx.changed = All
	if tx.manifestMode == writeManifest {
		tx.manifest.flushed()
	}
	for _, o := range tx.observers() {
		o.Flushed(tx)
	}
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
			if rank -= t.count - t.hiddenCount; rank < 0 {
				s, slot := t.sample()
				name := s.entry(slot).name()
				if k := g.tx.Peek(name); k != nil {
					return k
				}
				if g.tx.passive && tries >= maxPassiveTries && !g.tx.Hides(name) {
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
		if slot := rand.IntN(len(s.slots)); s.slots[slot].hash != 0 {
			return s, slot
		}
	}
}
