package keyspace

import (
	"cmp"
	"container/heap"
	"slices"
)

// A crossKeyHeap holds a table's values that will change another key when they fall
// due, such as lists with a lease on its last try, soonest first.
type crossKeyHeap []*box

func (h crossKeyHeap) Len() int           { return len(h) }
func (h crossKeyHeap) Less(i, j int) bool { return h[i].crossKeyDue < h[j].crossKeyDue }

func (h crossKeyHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = int32(i), int32(j)
}

func (h *crossKeyHeap) Push(b any) {
	b.(*box).heapIndex = int32(len(*h))
	*h = append(*h, b.(*box))
}

func (h *crossKeyHeap) Pop() any {
	last := len(*h) - 1
	b := (*h)[last]
	if *h = slices.Delete(*h, last, last+1); last < cap(*h)/8 {
		*h = slices.Clone(*h)
	}
	return b
}

// set says when b changes another key; 0 is never, and takes it out.
func (h *crossKeyHeap) set(b *box, at int64) {
	if b.crossKeyDue != 0 {
		heap.Remove(h, int(b.heapIndex))
	}
	if b.crossKeyDue = at; at != 0 {
		heap.Push(h, b)
	}
}

// eachDue visits the values at and below index that are due by now.
func (h crossKeyHeap) eachDue(index int, now int64, visit func(b *box)) {
	if index < len(h) && h[index].crossKeyDue <= now {
		visit(h[index])
		h.eachDue(2*index+1, now, visit)
		h.eachDue(2*index+2, now, visit)
	}
}

// settleCrossKey settles every value that is due to change another key, soonest
// first, and finds when the next one is.
func (tx *Tx) settleCrossKey() {
	type dueKey struct {
		db   int
		name []byte
		at   int64
	}
	var due []dueKey
	tx.eachTable(func(db int, t *table) {
		t.crossKey.eachDue(0, tx.Now(), func(b *box) { due = append(due, dueKey{db, b.name, b.crossKeyDue}) })
	})
	slices.SortFunc(due, func(a, b dueKey) int { return cmp.Compare(a.at, b.at) })
	selected := tx.DB
	for _, key := range due {
		tx.DB = key.db
		tx.Peek(key.name)
		tx.releaseKeys()
	}
	tx.DB = selected
	next := int64(never)
	tx.eachTable(func(_ int, t *table) {
		if len(t.crossKey) > 0 {
			next = min(next, t.crossKey[0].crossKeyDue)
		}
	})
	tx.ks.crossKeyDue.Store(next)
	tx.serveWaiters()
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
