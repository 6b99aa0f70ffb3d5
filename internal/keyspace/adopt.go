package keyspace

// NewSide returns an empty keyspace to fill, unseen, and then pass to Adopt. It has no
// log and no observers, and must not be started.
func (ks *Keyspace) NewSide() *Keyspace {
	side := New(ks.settings, ks.clock, ks.onDue)
	side.seed, side.started = ks.seed, ks.started
	side.age.Store(ks.age.Load())
	return side
}

// WithExtrasOf gives a side the extras of another keyspace, and returns it.
func (ks *Keyspace) WithExtrasOf(other *Keyspace) *Keyspace {
	ks.extras.Store(other.Extras())
	return ks
}

// Adopt replaces all the keys and extras with those of side, which came from NewSide
// and must not be used again. To clients it is a flush and a refill in one step, and
// takes time only for their watches and waits. Walks under way keep the old data. It
// logs nothing.
func (g Global) Adopt(side *Keyspace) {
	tx, ks := g.tx, g.tx.ks
	for i := range ks.shards {
		s, from := &ks.shards[i], &side.shards[i]
		for db := range s.dbs {
			old, t := s.dbs[db].table, from.dbs[db].table
			if old != nil {
				ks.account(s, -old.sizeBytes)
				s.changes.Add(old.count)
			}
			if t != nil {
				ks.account(s, t.sizeBytes)
				s.changes.Add(t.count)
			}
			tx.replaceTable(s, db, t)
		}
		s.soonest.Store(from.soonest.Load())
		s.crossKeyDue.Store(from.crossKeyDue.Load())
		ks.timer.wakeBy(min(from.soonest.Load(), from.crossKeyDue.Load()))
	}
	if targets := side.targets.Load(); targets != nil {
		ks.targets.Store(targets)
	}
	ks.bulkShards.Or(side.bulkShards.Load())
	ks.crossKeyDue.Store(side.crossKeyDue.Load())
	ks.setExtras(side.Extras())
	tx.followSlots()
	tx.announceFlush()
}
