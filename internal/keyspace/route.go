package keyspace

// A route is a key's name with where it lives, kept so that it is hashed once.
type route struct {
	name []byte
	at   address
}

// isFor reports that name is the very slice that was hashed.
func (r *route) isFor(name []byte) bool {
	return len(name) > 0 && len(name) == len(r.name) && &name[0] == &r.name[0]
}

// Expect says which keys the next commands are likely to give to Route, in order, and
// starts to load them. names must stay unchanged until the next call, which may be
// with none. It changes no result.
func (tx *Tx) Expect(names [][]byte) {
	clear(tx.expected)
	tx.expected, tx.passed = tx.expected[:0], 0
	for _, name := range names[:min(len(names), MaxExpected)] {
		tx.expected = append(tx.expected, route{name, tx.ks.locate(name)})
	}
	if len(names) > 1 {
		tx.prefetch()
	}
}

// Route returns the shard of a key, and remembers where the key lives so that
// the command need not hash it again. name must stay unchanged until Finish.
func (tx *Tx) Route(name []byte) Shards {
	for tx.passed < len(tx.expected) && !tx.expected[tx.passed].isFor(name) {
		tx.passed++
	}
	if tx.routed.name = name; tx.passed < len(tx.expected) {
		tx.routed.at = tx.expected[tx.passed].at
	} else {
		tx.routed.at = tx.ks.locate(name)
	}
	return 1 << tx.routed.at.shard
}

func (tx *Tx) locate(name []byte) address {
	at := tx.routed.at
	if !tx.routed.isFor(name) {
		at = tx.ks.locate(name)
	}
	if tx.held&(1<<at.shard) == 0 {
		panic("keyspace: a key was used without its lock")
	}
	return at
}
