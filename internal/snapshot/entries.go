package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"sync"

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
func (l Loader) LoadEntries(r *codec.Reader) error { return l.DecodeEntries(r)() }

// A group is entries that have been decoded.
type group struct {
	keys   keyspace.Intake
	extras []extra
}

type extra struct {
	name string
	data []byte
}

var groups = sync.Pool{New: func() any { return new(group) }}

// DecodeEntries implements journal.EntryDecoder. The entries before a fault are stored.
func (l Loader) DecodeEntries(r *codec.Reader) (store func() error) {
	ks, g := l.runner.Tx().Keyspace(), groups.Get().(*group)
	g.keys.Reset(ks)
	for r.More() {
		if kind := value.Kind(r.Byte()); kind != extraEntry {
			l.decodeKey(r, kind, &g.keys)
		} else if name, data := r.Bytes(), r.Bytes(); r.Err() == nil {
			g.extras = append(g.extras, extra{string(name), bytes.Clone(data)})
		}
	}
	return func() error {
		tx := l.runner.Tx()
		for _, e := range g.extras {
			ops.SetExtra(tx, e.name, e.data)
		}
		err := tx.Global().Store(&g.keys, l.storeKey)
		g.keys.Reset(nil)
		g.extras = nil
		groups.Put(g)
		return l.explain(cmp.Or(err, r.Err()))
	}
}

// decodeKey fails through r.
func (l Loader) decodeKey(r *codec.Reader, kind value.Kind, keys *keyspace.Intake) {
	tx, kindOps := l.runner.Tx(), ops.TypeOf(kind) // of tx, only the keyspace may be read here
	db, name, deadline := ops.ReadDatabase(tx, r), r.Bytes(), ops.ReadDeadline(r)
	if kindOps == nil {
		r.Failf("kind %d is unknown", uint8(kind))
	}
	if r.Err() != nil {
		return
	}
	in := keys.Add(name)
	in.DB, in.Kind, in.Deadline = db, kind, deadline
	if kindOps.Decode(r, &in.Value, tx.Keyspace().Settings().Get()); r.Err() != nil {
		keys.DropLast()
	}
}

func (l Loader) storeKey(in *keyspace.Incoming) error {
	tx := l.runner.Tx()
	k, err := tx.Create(in.Name, in.Kind)
	if err != nil || !k.IsNew() {
		return fmt.Errorf("the key %.100q comes twice", in.Name)
	}
	k.Value = in.Value
	if tx.ChangedQuietly(k); in.Deadline != 0 {
		tx.SetDeadline(k, in.Deadline)
	}
	return nil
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
