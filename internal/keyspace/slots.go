package keyspace

import (
	"bytes"
	"slices"

	"github.com/sheafdb/sheaf/internal/slot"
)

// In a cluster, a key's hash slot picks its shard, and there is only database 0. Some slots
// are hidden: those that the node's group does not own, or is handing over. Their keys are on
// their way in or out, and only a replay sees or changes them. They do not expire, are not
// evicted, and nothing within them comes due, until their slots are shown again.

// slotState is a keyspace's part in a cluster. It changes only while every shard is locked.
type slotState struct {
	clustered bool // it never changes
	hidden    *slot.Set
	foreign   *slot.Set // those of the hidden that are not the group's
	hiddenBy  func(*Extras) (hidden, foreign *slot.Set)
	tap       *Tap
}

// tableSlots is what a table knows of the slots of its shard.
type tableSlots struct {
	counts [slot.Count / shardCount]int64
	// parked names the hidden keys that were taken out of the crossKeyHeap.
	parked map[string]struct{}
}

// ShardOfSlot returns the shard that holds a slot's keys.
func ShardOfSlot(s slot.Slot) Shards { return 1 << (s % shardCount) }

// SlotOf returns a key's slot, which costs nothing if the key is the next that r expects.
func (r *Runner) SlotOf(name []byte) slot.Slot {
	for _, expected := range r.expected[r.passed:min(r.passed+2, len(r.expected))] {
		if expected.isFor(name) {
			return expected.at.slot
		}
	}
	return slot.Of(name)
}

// HideBy has choose say which slots are hidden, and which of those are other groups', now and whenever the
// extras are replaced. It is called with every shard locked, and may return nil. A set that it returns never changes.
func (ks *Keyspace) HideBy(choose func(*Extras) (hidden, foreign *slot.Set)) error {
	return ks.NewReplayRunner().Do(All, func(tx *Tx) error {
		ks.hiddenBy = choose
		tx.followSlots()
		return nil
	})
}

// Hides reports whether a key's slot is hidden. Some shard must be locked.
func (tx *Tx) Hides(name []byte) bool { return tx.ks.hidden != nil && tx.ks.hidden.Has(slot.Of(name)) }

// HidesSlot is Hides for a slot.
func (tx *Tx) HidesSlot(s slot.Slot) bool { return tx.ks.hidden.Has(s) }

// followSlots brings the hidden slots in line with the extras.
func (tx *Tx) followSlots() {
	ks := tx.ks
	if ks.hiddenBy == nil {
		return
	}
	before, after := new(slot.Set), new(slot.Set)
	if ks.hidden != nil {
		before = ks.hidden
	}
	if ks.hidden, ks.foreign = ks.hiddenBy(ks.Extras()); ks.hidden != nil {
		after = ks.hidden
	}
	lost, gained := after.Without(before).Len() > 0, before.Without(after).Len() > 0
	for i := range ks.shards {
		d := &ks.shards[i].dbs[0]
		if d.table != nil {
			tx.noteCount(d)
			d.table.hiddenCount = d.table.countIn(i, after)
			tx.unpark(d.table)
		}
		for name, watches := range d.watches {
			if lost && after.Has(slot.Of([]byte(name))) {
				trip(watches)
			}
		}
	}
	if observers := ks.observers.Load(); lost && observers != nil {
		for _, o := range *observers { // no word will come of changes to those keys
			o.Flushed(tx)
		}
	}
	if gained {
		ks.wakeToResume()
	}
}

// countIn returns how many of the keys of a shard's table are in some slots.
func (t *table) countIn(shardIndex int, slots *slot.Set) (keys int64) {
	for i, count := range t.slots.counts {
		if slots.Has(slot.Slot(i*shardCount + shardIndex)) {
			keys += count
		}
	}
	return keys
}

// countKey follows the creation or the removal of a key, in a cluster.
func (tx *Tx) countKey(t *table, k *Key, by int64) {
	if t.slots.counts[k.at.slot/shardCount] += by; tx.ks.hidden.Has(k.at.slot) {
		if t.hiddenCount += by; !tx.replaying {
			panic("keyspace: a key was changed in a hidden slot")
		}
	}
}

// park keeps a hidden value from holding up the cross-key work of others.
func (t *table) park(b *box) {
	if t.slots.parked == nil {
		t.slots.parked = map[string]struct{}{}
	}
	t.slots.parked[string(b.name)] = struct{}{}
	t.crossKey.set(b, 0)
}

func (tx *Tx) unpark(t *table) {
	for name := range t.slots.parked {
		k := tx.newHandle([]byte(name), tx.ks.locate([]byte(name)))
		if tx.reload(k) != nil {
			tx.schedule(k)
		}
		tx.Release(k)
	}
	t.slots.parked = nil
}

// KeysIn returns how many keys a slot has, hidden or not. Its shard must be locked.
func (tx *Tx) KeysIn(s slot.Slot) int64 {
	if !tx.Holds(ShardOfSlot(s)) {
		panic(errUnlocked)
	}
	if t := tx.ks.shards[s%shardCount].dbs[0].table; t != nil {
		return t.slots.counts[s/shardCount]
	}
	return 0
}

// searchStep is how many keys are looked at under one lock, in search of those of some slots.
const searchStep = 512

// SearchSlots calls visit with the names of the keys in some slots, hidden or not, a few at a
// time and under the lock of their shard, until it fails. After each call it unlocks, unless r holds
// every lock already, and calls pause if that is set. A key that is there throughout is visited once.
func (r *Runner) SearchSlots(slots *slot.Set, visit func(tx *Tx, names [][]byte) error, pause func() error) (err error) {
	for i := 0; i < shardCount && err == nil; i++ {
		cursor, visited := uint64(0), false
		step := func(tx *Tx) error {
			t, looked := tx.ks.shards[i].dbs[0].table, 0
			if visited = t != nil && t.countIn(i, slots) > 0; !visited {
				cursor = hashSpace
				return nil
			}
			var names [][]byte
			cursor = t.scan(cursor, func(s *segment, at int) bool {
				if name := s.entry(at).name(); slots.Has(slot.Of(name)) {
					names = append(names, bytes.Clone(name))
				}
				looked++
				return looked < searchStep
			})
			return visit(tx, names)
		}
		for cursor < hashSpace && err == nil {
			if r.tx.held == All {
				err = step(&r.tx)
			} else {
				err = r.Look(1<<i, step)
			}
			if err == nil && pause != nil && visited {
				err = pause()
			}
		}
	}
	return err
}

// WalkSlots starts a walk over the keys of some slots.
func (g Global) WalkSlots(slots *slot.Set) *Walk {
	w := g.tx.startWalk(false)
	w.only = slots
	w.tables = slices.DeleteFunc(w.tables, func(tw *tableWalk) bool {
		idle := tw.table.countIn(tw.shard, slots) == 0
		if idle {
			tw.table.walks = tw.table.walks[:len(tw.table.walks)-1]
		}
		return idle
	})
	return w
}

// WalkOwn is Walk without the keys that belong to other groups of a cluster.
func (g Global) WalkOwn() *Walk {
	if foreign := g.tx.ks.foreign; foreign != nil {
		return g.WalkSlots(foreign.Others())
	}
	return g.Walk()
}

// Era returns a number that changes whenever the data is flushed or replaced, and whenever the
// node starts or stops leading. It does so only while every shard is locked.
func (ks *Keyspace) Era() uint64 { return ks.era.Load() }
