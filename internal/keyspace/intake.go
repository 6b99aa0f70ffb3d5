package keyspace

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// An Intake is keys on their way in from a file. Filling one needs no lock, so several
// goroutines can each fill their own, and storing it overlaps the tables' cache misses.
type Intake struct {
	ks     *Keyspace
	keys   []Incoming
	drafts []byte // each key's name, and its value if that is small
	lent   bool   // the room after those is the last key's
}

// An Incoming is a key of an Intake.
type Incoming struct {
	Name     []byte
	Value    value.Value
	Deadline int64
	DB       int
	Kind     value.Kind

	at address
}

// Reset empties the intake, for keys that are to go to ks.
func (n *Intake) Reset(ks *Keyspace) {
	clear(n.keys)
	n.ks, n.keys, n.drafts, n.lent = ks, n.keys[:0], n.drafts[:0], false
}

// Len returns the number of keys.
func (n *Intake) Len() int { return len(n.keys) }

// Add copies in a name, and returns its key to fill, which is good until the next call.
// The Value is empty.
func (n *Intake) Add(name []byte) *Incoming {
	n.endDraft()
	n.drafts = slices.Grow(append(n.drafts, name...), draftBytes)
	end := len(n.drafts)
	n.keys = append(n.keys, Incoming{Name: n.drafts[end-len(name) : end : end], at: n.ks.locate(name)})
	in := &n.keys[len(n.keys)-1]
	startDraft(&in.Value, (*[draftBytes]byte)(n.drafts[end:end+draftBytes]), name)
	n.lent = true
	return in
}

// endDraft leaves the last key only as much of its room as it has used.
func (n *Intake) endDraft() {
	if !n.lent {
		return
	}
	n.lent = false
	v := &n.keys[len(n.keys)-1].Value
	if packed := v.Packed(); cap(packed) == draftBytes {
		v.SetPacked(slices.Clip(packed))
		n.drafts = n.drafts[:len(n.drafts)+len(packed)]
	}
}

// DropLast takes back the last Add.
func (n *Intake) DropLast() {
	n.keys[len(n.keys)-1] = Incoming{}
	n.keys, n.lent = n.keys[:len(n.keys)-1], false
}

// Store calls store for each key of the intake, in order, with its database selected, until
// that fails. Every Key is void after each call.
func (g Global) Store(n *Intake, store func(in *Incoming) error) error {
	const ahead = 8
	tx := g.tx
	n.endDraft()
	defer func() { tx.routed.name = nil }()
	for i := range n.keys {
		if i+ahead < len(n.keys) {
			tx.prefetchSlot(&n.keys[i+ahead])
		}
		in := &n.keys[i]
		tx.DB, tx.routed = in.DB, route{in.Name, in.at}
		err := store(in)
		if tx.releaseKeys(); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) prefetchSlot(in *Incoming) {
	if t := tx.ks.shards[in.at.shard].dbs[in.DB].table; t != nil {
		t.segment(in.at.hash).prefetch(in.at.hash)
	}
}
