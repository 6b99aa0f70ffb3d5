package keyspace

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/slot"
	"github.com/sheafdb/sheaf/internal/sys/cpu"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A Walk yields every key as it stood at one instant, while writers go on.
//
// It moves through each table in hash order. Whoever is about to change a key
// that it has not reached first hands it a clone, and the walk skips that key
// later; it skips keys created meanwhile too. So starting costs nothing, only
// keys that change are copied, and each copy is dropped as soon as it is used. A
// table that is flushed or swapped stays with the walks that hold it.
type Walk struct {
	namesOnly bool
	only      *slot.Set    // nil for every key
	tables    []*tableWalk // those not finished

	mu          sync.Mutex
	handed      []Item
	handedBytes atomic.Int64
}

type tableWalk struct {
	walk      *Walk
	table     *table
	shard, db int
	cursor    uint64
	skip      map[string]struct{}
}

// An Item is a key as it stood when a walk began. It belongs to the receiver.
type Item struct {
	DB       int
	Name     []byte
	Kind     value.Kind
	Deadline int64 // may have passed
	Value    value.Value
}

func (item *Item) copiedBytes() int { return len(item.Name) + len(item.Value.Packed()) }

// Walk starts a walk over all the data. The walk must
// be closed.
func (g Global) Walk() *Walk { return g.tx.startWalk(false) }

// WalkNames starts a walk over the selected database whose items have no Value.
func (g Global) WalkNames() *Walk { return g.tx.startWalk(true) }

func (tx *Tx) startWalk(namesOnly bool) *Walk {
	w := &Walk{namesOnly: namesOnly}
	if namesOnly && tx.ks.hidden != nil {
		w.only = tx.ks.hidden.Others()
	}
	for db := range tx.ks.Databases() {
		for i := range tx.ks.shards {
			if t := tx.ks.shards[i].dbs[db].table; t != nil && t.count > 0 && (!namesOnly || db == tx.DB) {
				tw := &tableWalk{walk: w, table: t, shard: i, db: db}
				t.walks, w.tables = append(t.walks, tw), append(w.tables, tw)
			}
		}
	}
	return w
}

// claim reports whether the walk has yet to reach a key that is changing, and if
// so makes it skip that key.
func (tw *tableWalk) claim(k *Key) bool {
	if only := tw.walk.only; uint64(k.at.hash) < tw.cursor || only != nil && !only.Has(k.at.slot) {
		return false
	}
	if _, claimed := tw.skip[string(k.name)]; claimed {
		return false
	}
	if tw.skip == nil {
		tw.skip = map[string]struct{}{}
	}
	tw.skip[string(k.name)] = struct{}{}
	return true
}

// preserve is called before a stored key changes.
func (tx *Tx) preserve(k *Key) {
	db := k.database
	for _, tw := range db.table.walks {
		if tw.claim(k) {
			w := tw.walk
			item := tw.capture(k.entry, k.deadline, new([]byte))
			w.mu.Lock()
			w.handed = append(w.handed, item)
			w.handedBytes.Add(itemBytes + int64(item.copiedBytes()))
			w.mu.Unlock()
		}
	}
}

func (t *table) noteCreation(k *Key) {
	for _, tw := range t.walks {
		tw.claim(k)
	}
}

// capture copies an entry, its name and a block's value to the end of *copies. A box's value
// gets memory of its own, since a keyspace that is given it would keep all of *copies alive.
func (tw *tableWalk) capture(e *entry, deadline int64, copies *[]byte) Item {
	keep := func(b []byte) []byte {
		*copies = append(*copies, b...)
		return slices.Clip((*copies)[len(*copies)-len(b):])
	}
	item := Item{DB: tw.db, Name: keep(e.name()), Kind: e.kind(), Deadline: deadline}
	var v value.Value
	switch e.load(&v); {
	case tw.walk.namesOnly:
	case e.boxed():
		item.Value = v.Clone()
	default:
		item.Value = value.Of(keep(v.Packed()))
	}
	return item
}

// BacklogBytes returns the size of the copies that writers have handed over and
// the walk has not yet yielded. It leaves out what large values share.
func (w *Walk) BacklogBytes() int64 { return w.handedBytes.Load() }

const (
	itemBytes  = 160 // an Item and its place in a skip set
	batchItems = 256
	batchBytes = 16 << 10
)

// Items yields the keys, in no particular order. It may be used once. It locks
// through r for moments at a time, unless r holds every lock already.
func (w *Walk) Items(r *Runner) iter.Seq[*Item] {
	return func(yield func(*Item) bool) {
		var pacer pace.Pacer
		var batch []Item
		for more := true; more; {
			if more = len(w.tables) > 0; more {
				batch = w.step(r, batch)
			}
			w.mu.Lock()
			batch, w.handed = append(batch, w.handed...), nil
			handedBytes := w.handedBytes.Load()
			w.mu.Unlock()
			for i := range batch {
				item := &batch[i]
				if !yield(item) {
					return
				}
				*item = Item{}
				pacer.Step(keySteps)
			}
			w.handedBytes.Add(-handedBytes)
			batch = batch[:0]
		}
	}
}

// step copies the next few entries of the first unfinished table.
func (w *Walk) step(r *Runner, batch []Item) []Item {
	tw := w.tables[0]
	if r.tx.held != All {
		r.lock(1 << tw.shard)
		defer r.Unlock()
	}
	copies := make([]byte, 0, min(tw.table.sizeBytes, batchBytes))
	looked, copiedBytes := 0, 0
	tw.cursor = tw.table.scan(tw.cursor, func(s *segment, at int) bool {
		e := s.entry(at)
		if ahead := min(at+16, len(s.slots)-1); s.slots[ahead].hash != 0 {
			cpu.PrefetchAt(s.entry(ahead))
		}
		if looked++; w.only != nil && !w.only.Has(slot.Of(e.name())) {
			return looked < searchStep
		}
		if _, skip := tw.skip[string(e.name())]; skip {
			delete(tw.skip, string(e.name()))
		} else {
			batch = append(batch, tw.capture(e, s.deadline(at), &copies))
			copiedBytes += batch[len(batch)-1].copiedBytes()
		}
		return len(batch) < batchItems && copiedBytes < batchBytes*3/4
	})
	if tw.cursor == hashSpace {
		w.dropTable()
	}
	return batch
}

// dropTable lets go of the first table, whose shard must be locked.
func (w *Walk) dropTable() {
	tw := w.tables[0]
	tw.table.walks = slices.DeleteFunc(tw.table.walks, func(other *tableWalk) bool { return other == tw })
	w.tables[0], w.tables = nil, w.tables[1:]
}

// Close ends the walk, finished or not. It locks as Items does.
func (w *Walk) Close(r *Runner) {
	if len(w.tables) > 0 && r.tx.held != All {
		r.lock(All)
		defer r.Unlock()
	}
	for len(w.tables) > 0 {
		w.dropTable()
	}
	w.handedBytes.Store(0)
}
