package keyspace

// A cursor is a shard's number above a position in that shard's hash order, which
// no growth or shrinking of a table disturbs.
const endOfScan = shardCount * hashSpace

// Scan visits about count keys of the selected database, from a cursor, and
// returns the next cursor; the first and the last are 0. A full scan visits once
// each key that was there throughout.
func (g Global) Scan(cursor uint64, count int, visit func(k *Key)) uint64 {
	next, _ := g.tx.runner.Scan(cursor, count, visit) // only locking can fail
	return next
}

// Scan is Global's, but unless r holds every lock already it unlocks, and then locks one
// shard at a time. What visit is lent is good until it returns.
func (r *Runner) Scan(cursor uint64, count int, visit func(k *Key)) (next uint64, err error) {
	roams := r.tx.held != All
	if roams {
		defer r.Unlock()
	}
	for more := true; more && cursor < endOfScan; {
		if roams {
			if err := r.Begin(1 << (cursor / hashSpace)); err != nil {
				return 0, err
			}
		}
		cursor, count, more = r.tx.scanShard(cursor, count, visit)
		if roams {
			r.Finish()
		}
	}
	if cursor >= endOfScan {
		return 0, nil
	}
	return cursor, nil
}

// scanShard visits about count keys of the cursor's shard, and says how many the page
// still lacks. A page that is full goes on past empty shards, so that the last is known as such.
func (tx *Tx) scanShard(cursor uint64, count int, visit func(k *Key)) (next uint64, lacking int, more bool) {
	base, t := cursor&^(hashSpace-1), tx.ks.shards[cursor/hashSpace].dbs[tx.DB].table
	switch {
	case t == nil || t.count == 0:
		return base + hashSpace, count, true
	case count <= 0:
		return cursor, count, false
	}
	names := tx.names[:0]
	next = t.scan(cursor-base, func(s *segment, slot int) bool {
		names = append(names, s.entry(slot).name())
		return len(names) < count
	})
	for _, name := range names {
		if k := tx.Peek(name); k != nil {
			visit(k)
			tx.Release(k)
		}
	}
	if clear(names); cap(names) <= splitCount {
		tx.names = names
	}
	return base + next, count - len(names), next == hashSpace
}
