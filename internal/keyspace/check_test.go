package keyspace

import (
	"fmt"
	"slices"
)

// Check verifies every table's invariants and the memory account.
func (tx *Tx) Check() (err error) {
	counted := emptyBytes + int64(shardCount*tx.ks.Databases())*databaseBytes
	tx.eachTable(func(db int, t *table) {
		if problem := t.check(tx.ks); problem != nil {
			err = fmt.Errorf("database %d: %w", db, problem)
		}
		counted += t.sizeBytes
	})
	for i := range tx.ks.shards {
		counted -= tx.ks.shards[i].pendingBytes
	}
	if err == nil && counted != tx.ks.UsedBytes() {
		err = fmt.Errorf("the tables have %d bytes, but the account has %d", counted, tx.ks.UsedBytes())
	}
	return err
}

func (t *table) check(ks *Keyspace) error {
	var count, volatile, sizeBytes int64
	var last uint32
	var held [classCount]int
	deepest := 0
	for _, s := range slices.Compact(slices.Clone(t.directory)) {
		if sizeBytes += s.sizeBytes(); s.depth == t.depth {
			deepest++
		}
		for slot, p := range s.slots {
			hash := p.hash
			if hash == 0 {
				if p != (place{}) || s.dueAt(slot) != 0 {
					return fmt.Errorf("free slot %d is not clear", slot)
				}
				continue
			}
			e, due := s.entry(slot), s.dueAt(slot)
			held[e.class]++
			switch _, found := t.segment(hash).find(hash, e.name()); {
			case hash < last || hash != ks.locate(e.name()).hash || found != e:
				return fmt.Errorf("%q is out of place", e.name())
			case (due != 0) != e.timed(), due != 0 && due < max(s.soonest, t.soonest):
				return fmt.Errorf("%q is scheduled wrongly", e.name())
			}
			if last, count, sizeBytes = hash, count+1, sizeBytes+e.sizeBytes(); s.deadline(slot) != 0 {
				volatile++
			}
		}
	}
	got, want := [4]int64{t.count, t.volatile, t.sizeBytes, int64(t.deepest)}, [4]int64{count, volatile, sizeBytes, int64(deepest)}
	if got != want {
		return fmt.Errorf("keys, deadlines, bytes and deepest segments are noted as %d but are %d", got, want)
	}
	return t.arena.check(held)
}

// check is given how many entries of each class the slots refer to.
func (a *arena) check(held [classCount]int) error {
	counts, pages := [classCount]int{a.boxes.len()}, 0
	for _, page := range a.pages.items {
		if page == fillerPage {
			pages++
		}
	}
	for number, c := range a.classes {
		if c == nil || len(c.pages) == 0 {
			continue
		}
		usedBytes := c.usedBytes
		for _, page := range c.pages[:len(c.pages)-1] {
			usedBytes += int(page.sizeBytes)
		}
		if counts[number], pages = usedBytes/classBytes(uint8(number))-len(c.holes), pages+len(c.pages); len(c.holes) > maxHoles {
			return fmt.Errorf("class %d has %d holes", number, len(c.holes))
		}
	}
	if counts != held || pages != a.pages.len() {
		return fmt.Errorf("the arena has %d entries in %d of %d pages, and the slots %d", counts, pages, a.pages.len(), held)
	}
	return nil
}

// fillerPage takes up a page's number, and belongs to no class.
var fillerPage = new(byte)

// FillArenas leaves the tables that exist no room for another page.
func (tx *Tx) FillArenas() {
	tx.eachTable(func(_ int, t *table) {
		for t.arena.pages.len() < maxPages {
			t.arena.pages.put(fillerPage)
		}
	})
}

func (tx *Tx) eachTable(visit func(db int, t *table)) {
	tx.mustHoldAll()
	for i := range tx.ks.shards {
		for db := range tx.ks.shards[i].dbs {
			if t := tx.ks.shards[i].dbs[db].table; t != nil {
				visit(db, t)
			}
		}
	}
}
