package ops

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// Effects on keys of any kind, and their fields.
const (
	effectDeadline = keyEffects + iota // Int deadline, 0 for none
	effectRename                       // Bytes new name
	effectCopy                         // Uint database, Bytes new name
	effectMove                         // Uint database
	effectFlush                        // no key
	effectFlushAll                     // no key
	effectSwap                         // no key; Uint database, Uint database
	effectPut                          // Byte kind, Int deadline, the value as in a snapshot
	effectExtra                        // the key is the extra's name; Bytes data
	effectUnpack                       // Byte kind, Int deadline; see transfer.go
)

// ErrSameObject is the error of copying or moving a key onto itself.
const ErrSameObject = resp.Error("ERR source and destination objects are the same")

// Delete removes a key, and reports whether there was one.
func Delete(tx *keyspace.Tx, key []byte) bool {
	k, _ := tx.Write(key, value.None)
	if k == nil {
		return false
	}
	tx.Remove(k, "del")
	tx.Release(k)
	tx.Log(keyspace.EffectDelete, key)
	return true
}

// Put stores v under a key, in place of whatever it held, and logs the whole
// value. A deadline of 0 is none. v must not be empty, unless its kind allows it.
func Put(tx *keyspace.Tx, key []byte, kind value.Kind, v value.Value, deadline int64, event string) *keyspace.Key {
	k := Place(tx, key, kind, v, deadline, event)
	if w := tx.Log(effectPut, key); w != nil {
		clone := k.Value.Clone()
		types[kind].Encode(&clone, w.Byte(byte(kind)).Int(deadline))
	}
	return k
}

// Place is Put without the logging, for loading a snapshot and for an operation
// that logs how it made the value.
func Place(tx *keyspace.Tx, key []byte, kind value.Kind, v value.Value, deadline int64, event string) *keyspace.Key {
	k := tx.Replace(key, kind, v)
	tx.Changed(k, event)
	if deadline != 0 {
		tx.SetDeadline(k, deadline)
	}
	return k
}

// StoreResult puts a value that a command has worked out under a key, or deletes
// the key if the value is empty, and returns its length. It logs the value whole.
func StoreResult(tx *keyspace.Tx, key []byte, kind value.Kind, v value.Value, event string) (int64, error) {
	length := types[kind].Len(&v)
	if length == 0 {
		Delete(tx, key)
		return 0, nil
	}
	if tx.Logging() {
		if err := tx.Admit(int(v.SizeBytes())); err != nil {
			return 0, err
		}
	}
	Put(tx, key, kind, v, 0, event)
	return length, nil
}

// A Condition restricts when a deadline is changed. The zero Condition is always.
type Condition uint8

// Conditions may be combined. No deadline counts as later than any.
const (
	IfNone Condition = 1 << iota
	IfSome
	IfLater
	IfSooner
)

// Allows reports whether a deadline, 0 for none, may be changed to next.
func (c Condition) Allows(present, next int64) bool {
	switch {
	case c&IfNone != 0 && present != 0, c&IfSome != 0 && present == 0:
		return false
	case c&IfLater != 0:
		return present != 0 && next > present
	case c&IfSooner != 0:
		return present == 0 || next < present
	}
	return true
}

// Expire gives a key a deadline, or deletes it if that has passed, and reports
// whether it did either.
func Expire(tx *keyspace.Tx, key []byte, deadline int64, when Condition) bool {
	k, _ := tx.Write(key, value.None)
	if k == nil || !when.Allows(k.Deadline(), deadline) {
		return false
	}
	if tx.HasPassed(deadline) {
		return Delete(tx, key)
	}
	setDeadline(tx, k, deadline, "expire")
	return true
}

// Persist takes a key's deadline away, and reports whether it had one.
func Persist(tx *keyspace.Tx, key []byte) bool {
	k, _ := tx.Write(key, value.None)
	if k == nil || k.Deadline() == 0 {
		return false
	}
	setDeadline(tx, k, 0, "persist")
	return true
}

func setDeadline(tx *keyspace.Tx, k *keyspace.Key, deadline int64, event string) {
	tx.SetDeadline(k, deadline)
	tx.Changed(k, event)
	tx.Log(effectDeadline, k.Name()).Int(deadline)
}

// Rename gives a key another name, and reports whether it did.
func Rename(tx *keyspace.Tx, key, newName []byte, overwrite bool) (bool, error) {
	taken := tx.Peek(newName) != nil
	k, _ := tx.Write(key, value.None)
	if k == nil {
		return false, ErrNoSuchKey
	}
	if bytes.Equal(key, newName) || taken && !overwrite {
		return false, nil
	}
	kind, deadline := k.Kind(), k.Deadline()
	Place(tx, newName, kind, tx.Take(k, "rename_from"), deadline, "rename_to")
	tx.Log(effectRename, key).Bytes(newName)
	return true, nil
}

// inDatabase runs f with another database selected.
func inDatabase(tx *keyspace.Tx, db int, f func()) {
	selected := tx.DB
	tx.DB = db
	f()
	tx.DB = selected
}

func existsIn(tx *keyspace.Tx, db int, key []byte) (exists bool) {
	inDatabase(tx, db, func() { exists = tx.Peek(key) != nil })
	return exists
}

// Copy copies a key to a name in a database, in constant time, and reports
// whether it did.
func Copy(tx *keyspace.Tx, key []byte, db int, newName []byte, overwrite bool) (bool, error) {
	if db == tx.DB && bytes.Equal(key, newName) {
		return false, ErrSameObject
	}
	taken := existsIn(tx, db, newName)
	k, _ := tx.Read(key, value.None)
	if k == nil || taken && !overwrite {
		return false, nil
	}
	var made *keyspace.Key
	inDatabase(tx, db, func() { made = Place(tx, newName, k.Kind(), k.Value.Clone(), k.Deadline(), "copy_to") })
	tx.Log(effectCopy, key).Uint(uint64(db)).Bytes(newName)
	if adjust := types[k.Kind()].Copied; adjust != nil && !tx.Replaying() {
		inDatabase(tx, db, func() { adjust(tx, made) })
	}
	return true, nil
}

// Move moves a key to a database that lacks it, and reports whether it did.
func Move(tx *keyspace.Tx, key []byte, db int) (bool, error) {
	if db == tx.DB {
		return false, ErrSameObject
	}
	taken := existsIn(tx, db, key)
	k, _ := tx.Write(key, value.None)
	if k == nil || taken {
		return false, nil
	}
	kind, deadline := k.Kind(), k.Deadline()
	v := tx.Take(k, "move_from")
	inDatabase(tx, db, func() { Place(tx, key, kind, v, deadline, "move_to") })
	tx.Log(effectMove, key).Uint(uint64(db))
	return true, nil
}

// Flush empties the selected database. It needs every lock, as do FlushAll, Swap
// and SetExtra.
func Flush(tx *keyspace.Tx) {
	tx.Global().Flush(tx.DB)
	tx.Global().Log(effectFlush, nil)
}

// FlushAll empties every database.
func FlushAll(tx *keyspace.Tx) {
	tx.Global().Flush(keyspace.EveryDatabase)
	tx.Global().Log(effectFlushAll, nil)
}

// Swap exchanges two databases.
func Swap(tx *keyspace.Tx, a, b int) {
	tx.Global().Swap(a, b)
	tx.Global().Log(effectSwap, nil).Uint(uint64(a)).Uint(uint64(b))
}

// SetExtra stores a copy of data among the keyspace's extras; empty data deletes
// the name.
func SetExtra(tx *keyspace.Tx, name string, data []byte) {
	tx.Global().SetExtra(name, bytes.Clone(data))
	tx.Global().Log(effectExtra, []byte(name)).Bytes(data)
}

// ErrTooFewDatabases is how ReadDatabase fails.
const ErrTooFewDatabases = resp.Error("too few databases")

// ReadDatabase reads a database's number, and fails r if the keyspace has too few.
func ReadDatabase(tx *keyspace.Tx, r *codec.Reader) int {
	db := r.Uint()
	if count := tx.Keyspace().Databases(); db >= uint64(count) {
		r.Failf("%w: the data uses database %d, but the setting databases is %d", ErrTooFewDatabases, db, count)
		return 0
	}
	return int(db)
}

// ReadDeadline reads a key's deadline, 0 for none, and fails r if it is negative.
func ReadDeadline(r *codec.Reader) int64 {
	deadline := r.Int()
	if deadline < 0 {
		r.Failf("a key has the deadline %d", deadline)
		return 0
	}
	return deadline
}
