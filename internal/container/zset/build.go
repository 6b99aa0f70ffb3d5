package zset

import (
	"bytes"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
)

// A Builder makes a sorted set from members that come in order, with no search.
type Builder struct {
	set    ZSet
	limits Limits
	count  int64
	large  largeBuilder
}

// NewBuilder returns a Builder that fills v, which must be empty.
func NewBuilder(v *value.Value, limits Limits) *Builder { return &Builder{set: Of(v), limits: limits} }

// Append adds a new member that comes after all the others.
func (b *Builder) Append(member []byte, score float64) {
	b.count++
	exceeded := b.limits.exceededBy(b.count, member)
	if b.large.set == nil {
		entries, _, bigClass := b.set.packed()
		bigClass = bigClass || exceeded
		e := newEntry(member, score, true)
		if staysPacked(b.count, headerBytes+len(entries)+e.sizeBytes(), bigClass) {
			e.put(b.set.splice(len(entries), len(entries), e.sizeBytes(), b.count, bigClass))
			return
		}
		b.large.set = &large{bigClass: bigClass}
		for member, score := range b.set.All {
			b.large.append(member, score)
		}
	}
	b.large.set.bigClass = b.large.set.bigClass || exceeded
	b.large.append(member, score)
}

// Finish completes the value.
func (b *Builder) Finish() {
	if b.large.set != nil {
		b.set.v.SetLarge(b.large.finish())
	}
}

type largeBuilder struct {
	set   *large
	short table.Loader
	key   bound // of the leaf being filled
	leaf  run
	last  int // the offset of its last entry
	count int64
}

func (b *largeBuilder) append(member []byte, score float64) {
	e, note := b.set.prepare(member, score, new([spelledOutNoteBytes]byte))
	if len(member) > maxShortBytes {
		b.set.long.Put(member, note)
	} else {
		b.short.Add(member, note)
	}
	size := e.sizeBytes()
	if b.count > 0 && len(b.leaf)+size > maxLeafBytes {
		next := b.set.between(b.leaf, b.last, score, member)
		b.flush()
		b.key = next
	}
	b.last = len(b.leaf)
	b.leaf = slices.Grow(b.leaf, size)[:b.last+size]
	e.put(b.leaf[b.last:])
	b.count++
}

func (b *largeBuilder) flush() {
	if b.count > 0 {
		b.set.order.Append(newItem(b.key, bytes.Clone(b.leaf), b.count))
	}
	b.leaf, b.count = b.leaf[:0], 0
}

func (b *largeBuilder) finish() *large {
	b.flush()
	b.set.short = *b.short.Table()
	return b.set
}

// Slice returns a new set of the members of ranks from <= rank < to.
func (z ZSet) Slice(from, to int64, limits Limits) (v value.Value) {
	b := NewBuilder(&v, limits)
	z.Walk(from, to, false, func(member []byte, score float64) bool {
		b.Append(member, score)
		return true
	})
	b.Finish()
	return v
}
