package keyspace

import "sync/atomic"

// A Census counts one database's keys, those due to expire included.
type Census struct {
	Keys, Volatile  int64
	AverageTTLMS    int64
	Waited, Watched int64 // keys that clients are blocked on, and watch
	Needed          int64 // waited keys whose deletion would end a wait
	Hidden          int64 // in a cluster; they are not among Keys

	deadlineSum float64
}

func (c *Census) add(d *database, keys int64) {
	c.Keys += keys
	c.Waited += int64(len(d.waiters))
	c.Needed += d.needed
	c.Watched += int64(len(d.watches))
	if t := d.table; t != nil {
		c.Volatile += t.volatile
		c.Hidden += t.hiddenCount
		c.deadlineSum += t.deadlineSum
	}
}

func (c *Census) finish(now int64) {
	if c.Volatile > 0 {
		c.AverageTTLMS = int64(min(max(c.deadlineSum/float64(c.Volatile)-float64(now), 0), 1<<62))
	}
	c.Volatile = min(c.Volatile, c.Keys)
}

func (d *database) keys() int64 {
	if d.table == nil {
		return 0
	}
	return d.table.count - d.table.hiddenCount
}

// Census counts the keys of a database.
func (g Global) Census(db int) (c Census) {
	for i := range g.tx.ks.shards {
		d := &g.tx.ks.shards[i].dbs[db]
		c.add(d, d.keys())
	}
	c.finish(g.tx.Now())
	return c
}

// A censusTaker counts the keys of one instant, though it locks one shard at a time.
//
// That instant is when it starts a new epoch. A command reads the epoch once, with all its
// locks held. If it reads the old one, the taker has to wait for each of those locks and
// sees all that it did. If it reads the new one, it first leaves the taker a note of each
// count that it changes, and the taker sees nothing that it did.
type censusTaker struct {
	turn  turn
	epoch atomic.Uint64 // never 0
}

// A countNote is how many keys a shard's database had when an epoch began.
type countNote struct {
	epoch uint64
	keys  int64
}

// noteCount is called before d gains or loses keys.
func (tx *Tx) noteCount(d *database) {
	if tx.censusEpoch == 0 {
		tx.censusEpoch = tx.ks.census.epoch.Load()
	}
	if d.note.epoch != tx.censusEpoch {
		d.note = countNote{tx.censusEpoch, d.keys()}
	}
}

// Census counts the databases from first on, one for each of counts. Keys is exact for
// one instant; the rest are as each shard had them in its turn. It unlocks, unless r holds
// every lock already.
func (r *Runner) Census(first int, counts []Census) error {
	ks := r.tx.ks
	if r.tx.held == All {
		for i := range counts {
			counts[i] = r.tx.Global().Census(first + i)
		}
		return nil
	}
	if r.tx.now = 0; r.mustCatchUp(All) {
		if err := r.catchUp(r.tx.Now()); err != nil {
			return err
		}
	}
	r.Unlock()
	if !ks.scripts.take(ks.census.turn, r.Impatient) {
		return ErrBusy
	}
	defer func() { <-ks.census.turn }()
	epoch := ks.census.epoch.Add(1)
	clear(counts)
	for shard := range ks.shards {
		if err := r.open(1 << shard); err != nil {
			return err
		}
		for i := range counts {
			if d := &ks.shards[shard].dbs[first+i]; d.note.epoch == epoch {
				counts[i].add(d, d.note.keys)
			} else {
				counts[i].add(d, d.keys())
			}
		}
	}
	r.Unlock()
	for i := range counts {
		counts[i].finish(r.tx.Now())
	}
	return nil
}
