package keyspace

import "github.com/sheafdb/sheaf/internal/container/value"

// StoredKind returns the kind stored under a name, or value.None, without doing
// what is due to it. A DueFunc can thus ask about a key that might write back.
func (tx *Tx) StoredKind(name []byte) value.Kind {
	at := tx.locate(name)
	if t := tx.ks.shards[at.shard].dbs[tx.DB].table; t != nil {
		if _, e := t.segment(at.hash).find(at.hash, name); e != nil {
			return e.kind()
		}
	}
	return value.None
}

// CountOnce takes back what a change to k added to Stats.Changes, for a change that
// was the other half of one just counted.
func (tx *Tx) CountOnce(k *Key) { k.shard.changes.Add(-1) }
