package keyspace

import "github.com/sheafdb/sheaf/internal/sys/pace"

// Compact moves every packed value that is too big for an arena to new memory. Go's collector
// moves nothing, so after most keys are deleted each survivor pins a few pages. The copies fill
// the holes of some, and the next collection frees the rest. It locks for moments at a time.
func (ks *Keyspace) Compact() {
	r := ks.NewRunner()
	var pacer pace.Pacer
	for shard := range ks.shards {
		for db := range ks.Databases() {
			for from := 0; r.compactStep(shard, db, from); from += compactedBoxes {
				pacer.Step(batchItems)
			}
		}
	}
}

const compactedBoxes = 16

func (r *Runner) compactStep(shard, db, from int) (more bool) {
	r.lock(1 << shard)
	defer r.Unlock()
	t := r.tx.ks.shards[shard].dbs[db].table
	if t == nil {
		return false
	}
	boxes := t.arena.boxes.items
	for i := from; i < min(from+compactedBoxes, len(boxes)); i++ {
		if e := boxes[i]; e != nil && e.box().value.Large() == nil {
			v := &e.box().value
			v.SetPacked(append(make([]byte, 0, cap(v.Packed())), v.Packed()...))
		}
	}
	return from+compactedBoxes < len(boxes)
}
