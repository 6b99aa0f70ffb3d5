package keyspace

// bit returns the set of its one shard.
func (at address) bit() Shards { return 1 << (at.shard % shardCount) }

// A route is a key's name with where it lives, kept so that it is hashed once.
type route struct {
	name []byte
	at   address
}

// isFor reports that name is the very slice that was hashed.
func (r *route) isFor(name []byte) bool {
	return len(name) == len(r.name) && len(name) > 0 && &name[0] == &r.name[0]
}

// Expect says which keys the next commands are likely to give to Route, in order, and
// starts to load them. names must stay unchanged until the next call, which may be
// with none. It changes no result.
func (r *Runner) Expect(names [][]byte) {
	clear(r.expected)
	r.expected, r.passed = r.expected[:0], 0
	for _, name := range names[:min(len(names), MaxExpected)] {
		r.expected = append(r.expected, route{name, r.tx.ks.locate(name)})
	}
	if len(names) > 1 {
		r.prefetch()
	}
}

// Route returns the shard of a key, and remembers where the key lives so that
// the command need not hash it again. name must stay unchanged until Finish. Give it all
// of a command's keys or none.
func (r *Runner) Route(name []byte) Shards {
	for r.passed < len(r.expected) && !r.expected[r.passed].isFor(name) {
		r.passed++
	}
	if r.tx.routed.name = name; r.passed < len(r.expected) {
		r.tx.routed.at = r.expected[r.passed].at
	} else {
		r.tx.routed.at = r.tx.ks.locate(name)
	}
	r.named[r.namedCount%uint(len(r.named))] = r.tx.routed.at
	r.namedCount++
	return r.tx.routed.at.bit()
}

func (tx *Tx) locate(name []byte) address {
	at, routed := tx.routed.at, tx.routed.isFor(name)
	if !routed {
		at = tx.ks.locate(name)
	}
	if tx.held&at.bit() == 0 {
		panic(errUnlocked)
	}
	switch {
	case tx.manifestMode != writeManifest:
	case routed && tx.manifest.routed == nil:
		tx.manifest.routed = name
	default:
		tx.manifest.use(name)
	}
	return at
}
