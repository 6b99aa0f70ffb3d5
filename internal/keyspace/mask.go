package keyspace

import "github.com/sheafdb/sheaf/internal/container/value"

// conceal is what a passive keyspace does with a key that is due, in place of
// settling it. It returns what a reader is to see, which may be nothing.
func (tx *Tx) conceal(k *Key, limit int) *Key {
	if k.deadline == 0 || k.deadline > tx.Now() {
		if tx.ks.onDue(tx, k, Due{Limit: limit}); k.entry != nil {
			return k
		}
	}
	tx.Release(k)
	return nil
}

// concealSome is catchUpSome for a passive keyspace.
func (tx *Tx) concealSome(name []byte, limit int) (more bool) {
	k := tx.conceal(tx.reload(tx.newHandle(name, tx.locate(name))), limit)
	if k == nil {
		return false
	}
	db := k.database
	return db.table.masks[k.entry] != nil && tx.hasPartsDue(k)
}

// A mask is a clone of a value, less some or all of the parts that have expired. That of
// a bulky value is kept until the value changes other than by expiry, so each part is
// hidden once, however many read it and however far behind the log is.
type mask struct {
	value   value.Value
	anyLeft bool
}

// Mask is for a DueFunc in a passive keyspace. It gives k its mask, from which hide has
// removed what has expired, up to the Limit, and hides the key if nothing is left.
func (tx *Tx) Mask(k *Key, hide func(clone *value.Value) (anyLeft bool)) {
	db := k.database
	m := db.table.masks[k.entry]
	if m == nil {
		if m = (&mask{k.Value.Clone(), true}); k.entry.bulky() {
			db.table.keepMask(k.entry, m)
		}
	}
	m.anyLeft = m.anyLeft && hide(&m.value)
	if k.Value = m.value; !m.anyLeft {
		k.entry = nil
	}
}

// PartsExpired is ChangedQuietly for a value that has lost only parts whose deadlines
// were at or before a time.
func (tx *Tx) PartsExpired(k *Key, through int64) {
	db := k.database
	m := db.table.masks[k.entry]
	if tx.ChangedQuietly(k); m != nil && k.entry.bulky() && through <= tx.Now() {
		db.table.keepMask(k.entry, m)
	}
}

func (t *table) keepMask(e *entry, m *mask) {
	if t.masks == nil {
		t.masks = map[*entry]*mask{}
	}
	t.masks[e] = m
}

func (t *table) dropMask(e *entry) {
	if t.masks == nil {
		return
	}
	if delete(t.masks, e); len(t.masks) == 0 {
		t.masks = nil
	}
}
