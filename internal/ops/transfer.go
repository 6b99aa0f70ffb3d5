package ops

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Keys go to another group of a cluster as effects. A small one is put whole. A large one would
// make a large record, and hold its shard while it was decoded. So its encoding is pushed, in
// parts, on a list of the same name, which nobody sees, and effectUnpack turns that into the value.

// ClusterExtra names the extra that holds a group's place in its cluster. It is part of the stored format.
const ClusterExtra = "cluster"

// ErrClusterData stops a node that would serve a cluster's data as if it were all there is.
var ErrClusterData = errors.New("the data is that of a group in a cluster, so the node needs cluster-enabled yes")

// maxWholeBytes is the size from which a value goes in parts.
const maxWholeBytes = 64 << 10

// A Packer turns a walk's items into records, which it passes to Send.
type Packer struct {
	Send  func(record []byte) error
	batch keyspace.Batch
}

// Pack uses an item up. If it went in parts, they have all been sent, and are ready for Unpack.
func (p *Packer) Pack(item *keyspace.Item) (inParts bool, err error) {
	if item.Value.SizeBytes() < maxWholeBytes {
		types[item.Kind].Encode(&item.Value, p.batch.Log(effectPut, item.Name).Byte(byte(item.Kind)).Int(item.Deadline))
		if p.batch.Full() {
			err = p.Flush()
		}
		return false, err
	}
	w := codec.NewWriter(partWriter{p, item.Name})
	types[item.Kind].Encode(&item.Value, w)
	return true, w.Flush()
}

// Flush sends what has gathered.
func (p *Packer) Flush() error {
	if record := p.batch.Take(); record != nil {
		return p.Send(record)
	}
	return nil
}

type partWriter struct {
	*Packer
	key []byte
}

func (w partWriter) Write(part []byte) (int, error) {
	w.batch.Log(effectListPush, w.key).Byte(byte(list.Right)).List([][]byte{part})
	return len(part), w.Flush()
}

var errNoParts = errors.New("the parts of a value are missing")

// PartsOf returns a clone of the parts under a key.
func PartsOf(tx *keyspace.Tx, key []byte) (value.Value, error) {
	k := tx.Peek(key)
	if k == nil || k.Kind() != value.List {
		return value.Value{}, errNoParts
	}
	return k.Value.Clone(), nil
}

// Unpack decodes what PartsOf returned, and needs no lock.
func Unpack(parts value.Value, kind value.Kind, settings *config.Settings) (v value.Value, err error) {
	if TypeOf(kind) == nil {
		return v, fmt.Errorf("kind %d is unknown", uint8(kind))
	}
	next, stop := iter.Pull(list.Of(&parts).All())
	defer stop()
	var pacer pace.Pacer
	r := codec.NewChunkReader(func() ([]byte, error) {
		if part, ok := next(); ok {
			pacer.Step(len(part))
			return bytes.Clone(part), nil
		}
		return nil, io.EOF
	})
	if types[kind].Decode(r, &v, settings); r.More() {
		r.Failf("there are bytes after the end of a value")
	}
	return v, r.Err()
}

// PlaceUnpacked puts what Unpack returned in the place of its parts.
func PlaceUnpacked(tx *keyspace.Tx, key []byte, kind value.Kind, v value.Value, deadline int64) {
	Place(tx, key, kind, v, deadline, "")
	tx.Log(effectUnpack, key).Byte(byte(kind)).Int(deadline)
}

func replayUnpack(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
	kind, deadline := value.Kind(r.Byte()), ReadDeadline(r)
	parts, err := PartsOf(tx, key)
	if err != nil || r.Err() != nil {
		return err
	}
	v, err := Unpack(parts, kind, tx.Settings())
	if err == nil {
		PlaceUnpacked(tx, key, kind, v, deadline)
	}
	return err
}

// Discard is Delete for a key that belongs to another group, and raises no event.
func Discard(tx *keyspace.Tx, key []byte) {
	if k, _ := tx.Write(key, value.None); k != nil {
		tx.Remove(k, "")
		tx.Release(k)
		tx.Log(keyspace.EffectDelete, key)
	}
}
