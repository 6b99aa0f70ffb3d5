package keyspace

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A class may have one hole, and one more for each bytesPerHole of its pages, up to maxHoles.
const bytesPerHole, maxHoles = 16 << 10, 32

// A vacancy is a block whose key has left. The command that caused it may still be reading
// it, or the block that will move in, so it stays as it is until that command is over.
type vacancy struct {
	table *table
	entry *entry
	at    ref
}

// vacate gives up an entry that no slot refers to any more.
func (tx *Tx) vacate(t *table, e *entry, at ref) {
	if e.boxed() {
		t.crossKey.set(e.box(), 0)
		t.arena.boxes.remove(uint32(at - firstBox))
		return
	}
	e.setKind(value.None)
	tx.vacancies = append(tx.vacancies, vacancy{t, e, at})
}

// retainedVacancies bounds what an idle Runner keeps from a command with many keys.
const retainedVacancies = 16

// openVacancies makes holes of them. That ends the life of every byte borrowed from a small key.
func (tx *Tx) openVacancies() {
	var pacer pace.Pacer
	for i := range tx.vacancies {
		v := &tx.vacancies[i]
		v.open(tx.ks)
		*v = vacancy{}
		pacer.Step(keySteps)
	}
	if tx.vacancies = tx.vacancies[:0]; cap(tx.vacancies) > retainedVacancies {
		tx.vacancies = nil
	}
}

// open clears what the key has left, so that a stale borrower fails in any test.
func (v *vacancy) open(ks *Keyspace) {
	number := v.entry.class
	if number == 0 { // it was popped while an earlier vacancy was opened
		return
	}
	clear(v.entry.block()[headerBytes:])
	c := v.table.arena.classes[number]
	c.holes = append(c.holes, v.at)
	if limit := min(1+c.totalBytes/bytesPerHole, maxHoles); len(c.holes) > limit {
		v.table.closeHoles(ks, c, classBytes(number), (limit+1)/2)
	}
}

// closeHoles pops blocks until a class has only so many holes, and moves their keys into the others.
func (t *table) closeHoles(ks *Keyspace, c *class, sizeBytes, kept int) {
	a := &t.arena
	for i := range min(len(c.holes)-kept, c.usedBytes/sizeBytes) { // so that the slots' cache misses overlap
		hash := ks.locate(a.at(c.last(sizeBytes) - ref(i*sizeBytes/grainBytes)).name()).hash
		t.segment(hash).prefetch(hash)
	}
	for ; len(c.holes) > kept; a.pop(c, sizeBytes) {
		from := c.last(sizeBytes)
		last := a.at(from)
		if last.kind() != value.None {
			to := c.takeHole()
			t.replace(ks.locate(last.name()).hash, last, to)
			copy(a.at(to).block(), last.block())
		} else if i := slices.Index(c.holes, from); i >= 0 { // else it is a vacancy that is yet to be opened
			c.holes = slices.Delete(c.holes, i, i+1)
		}
		clear(last.block())
	}
}
