package keyspace

import "maps"

// Extras are named byte strings that are stored with the keys but are not keys,
// such as the source of function libraries. A published Extras never changes, so
// comparing pointers tells whether something built from it is stale.
type Extras struct {
	ByName map[string][]byte
}

// Extras returns the present extras. It takes no lock.
func (ks *Keyspace) Extras() *Extras { return ks.extras.Load() }

// WatchExtras has changed called, with every shard locked, whenever the extras are
// replaced. It must come before the keyspace is shared.
func (ks *Keyspace) WatchExtras(changed func()) { ks.onExtras = append(ks.onExtras, changed) }

func (ks *Keyspace) setExtras(extras *Extras) {
	ks.extras.Store(extras)
	for _, changed := range ks.onExtras {
		changed()
	}
}

// SetExtra stores data, which it keeps, under a name; empty data deletes the
// name. It logs nothing.
func (g Global) SetExtra(name string, data []byte) {
	next := map[string][]byte{}
	maps.Copy(next, g.tx.ks.Extras().ByName)
	if next[name] = data; len(data) == 0 {
		delete(next, name)
	}
	g.tx.ks.setExtras(&Extras{next})
	g.tx.followSlots()
	g.tx.ks.shards[0].changes.Add(1)
	g.tx.changed = All
}
