package keyspace

import "github.com/sheafdb/sheaf/internal/sys/pace"

// Compact moves every small key to new memory. Go's collector moves nothing, so
// after most keys are deleted each survivor pins a page. The copies fill the holes of
// a few pages, and the next collection frees the rest. It locks for moments at a time.
func (ks *Keyspace) Compact() {
	r := ks.NewRunner()
	var pacer pace.Pacer
	for shard := range ks.shards {
		for db := range ks.Databases() {
			for cursor := uint64(0); cursor < hashSpace; pacer.Step(batchItems) {
				cursor = r.compactStep(shard, db, cursor)
			}
		}
	}
}

func (r *Runner) compactStep(shard, db int, cursor uint64) (next uint64) {
	r.lock(1 << shard)
	defer r.Unlock()
	t := r.tx.ks.shards[shard].dbs[db].table
	if t == nil {
		return hashSpace
	}
	seen, movedBytes := 0, 0
	return t.scan(cursor, func(s *segment, slot int) bool {
		if e := s.entries[slot]; !e.boxed() {
			s.entries[slot] = e.moved()
			movedBytes += int(e.blockBytes)
		}
		seen++
		return seen < batchItems && movedBytes < 16*batchBytes
	})
}
