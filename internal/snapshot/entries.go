package snapshot

import (
	"errors"
	"fmt"
	"iter"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// A snapshot's content is a run of entries, in package codec's fields.
//
//	a key      Byte kind (1 to 6), Uint database, Bytes name, Int deadline, the value as its kind encodes it
//	an extra   Byte 0, Bytes name, Bytes data
const extraEntry = value.None

func writeEntries(to EntryWriter, extras *keyspace.Extras, items iter.Seq[*keyspace.Item]) error {
	for name, data := range extras.ByName {
		to.Entry().Byte(byte(extraEntry)).Bytes([]byte(name)).Bytes(data)
	}
	for item := range items {
		w := to.Entry().Byte(byte(item.Kind)).Uint(uint64(item.DB)).Bytes(item.Name).Int(item.Deadline)
		if ops.TypeOf(item.Kind).Encode(&item.Value, w); w.Err() != nil {
			return w.Err()
		}
	}
	return nil
}

// A Loader fills a keyspace, for as long as Fill runs. It is a journal.Loader.
type Loader struct{ runner *keyspace.Runner }

// LoadEntries adds the entries that r yields.
func (l Loader) LoadEntries(r *codec.Reader) error {
	for r.More() {
		if kind := value.Kind(r.Byte()); kind != extraEntry {
			l.loadKey(r, kind)
		} else if name, data := r.Bytes(), r.Bytes(); r.Err() == nil {
			ops.SetExtra(l.runner.Tx(), string(name), data)
		}
	}
	return l.explain(r.Err())
}

// loadKey fails through r.
func (l Loader) loadKey(r *codec.Reader, kind value.Kind) {
	tx, kindOps := l.runner.Tx(), ops.TypeOf(kind)
	defer l.runner.Next()
	tx.DB = ops.ReadDatabase(tx, r)
	name, deadline := r.Bytes(), ops.ReadDeadline(r)
	k, err := tx.Create(name, kind)
	switch {
	case r.Err() != nil:
		return
	case kindOps == nil:
		r.Failf("kind %d is unknown", uint8(kind))
		return
	case err != nil || !k.IsNew():
		r.Failf("the key %.100q comes twice", name)
		return
	}
	if kindOps.Decode(r, &k.Value, tx.Settings()); r.Err() != nil {
		return
	}
	if tx.ChangedQuietly(k); deadline != 0 {
		tx.SetDeadline(k, deadline)
	}
}

// Replay applies a log record.
func (l Loader) Replay(record []byte) error { return l.explain(ops.Replay(l.runner, record)) }

// explain marks the errors that a change of settings could cure.
func (l Loader) explain(err error) error {
	if errors.Is(err, ops.ErrTooFewDatabases) && l.runner.Tx().Keyspace().Databases() < config.MaxDatabases {
		return fmt.Errorf("%w: %w", journal.ErrUnsuited, err)
	}
	return err
}
