package ops

import (
	"fmt"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

var keyReplayers = replayTable{
	keyspace.EffectSelect: func(tx *keyspace.Tx, _ []byte, r *codec.Reader) error {
		tx.DB = ReadDatabase(tx, r)
		return nil
	},
	keyspace.EffectManifest: func(*keyspace.Tx, []byte, *codec.Reader) error { return nil }, // only an Applier needs it
	keyspace.EffectDelete: func(tx *keyspace.Tx, key []byte, _ *codec.Reader) error {
		Delete(tx, key)
		return nil
	},
	effectDeadline: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		k, _ := tx.Write(key, value.None)
		if k == nil {
			return ErrNoSuchKey
		}
		setDeadline(tx, k, ReadDeadline(r), "expire")
		return nil
	},
	effectRename: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		_, err := Rename(tx, key, r.Bytes(), true)
		return err
	},
	effectCopy: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		_, err := Copy(tx, key, ReadDatabase(tx, r), r.Bytes(), true)
		return err
	},
	effectMove: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		_, err := Move(tx, key, ReadDatabase(tx, r))
		return err
	},
	effectFlush: func(tx *keyspace.Tx, _ []byte, _ *codec.Reader) error {
		Flush(tx)
		return nil
	},
	effectFlushAll: func(tx *keyspace.Tx, _ []byte, _ *codec.Reader) error {
		FlushAll(tx)
		return nil
	},
	effectSwap: func(tx *keyspace.Tx, _ []byte, r *codec.Reader) error {
		Swap(tx, ReadDatabase(tx, r), ReadDatabase(tx, r))
		return nil
	},
	effectExtra: func(tx *keyspace.Tx, name []byte, r *codec.Reader) error {
		if s := tx.Settings(); string(name) == ClusterExtra && s.InGroup() && !s.ClusterEnabled {
			return ErrClusterData
		}
		SetExtra(tx, string(name), r.Bytes())
		return nil
	},
	effectPut:    replayPut,
	effectUnpack: replayUnpack,
}

func replayPut(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
	kind, deadline := value.Kind(r.Byte()), ReadDeadline(r)
	if TypeOf(kind) == nil {
		return fmt.Errorf("kind %d is unknown", uint8(kind))
	}
	if tx.StoredKind(key) == value.None && !tx.Logging() { // a small value is then built in the draft, and needs no allocation
		k, _ := tx.Create(key, kind)
		if types[kind].Decode(r, &k.Value, tx.Settings()); r.Err() == nil {
			if tx.Changed(k, "restore"); deadline != 0 {
				tx.SetDeadline(k, deadline)
			}
		}
		return nil
	}
	var v value.Value
	if types[kind].Decode(r, &v, tx.Settings()); r.Err() == nil {
		Put(tx, key, kind, v, deadline, "restore")
	}
	return nil
}
