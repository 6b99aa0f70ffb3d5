package ops

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// This file turns values into Redis's format and back. It needs no lock: it works
// on a clone, or on a value that no key holds yet.

// ErrEmptyValue is the error of reading a collection that has no element. Old
// servers could leave one in a file.
var ErrEmptyValue = errors.New("the value is empty")

var errRepeated = errors.New("a member, field, group or consumer occurs twice")

// Dump returns DUMP's payload of a clone, which it may use up. It is of the oldest
// version of Redis's that holds the value. A value with parts that Redis lacks is given
// in Sheaf's own encoding.
func Dump(kind value.Kind, clone *value.Value) []byte {
	if version := RDBVersionFor(kind, clone); BeyondRDB(kind, clone, version) == "" {
		return rdb.NewPayloadOf(version, func(w *rdb.Writer) { WriteRDB(w, kind, clone) })
	}
	var w codec.Writer
	types[kind].Encode(clone, &w)
	return rdb.NativePayload(kind, w.Buffered())
}

// RDBVersionFor returns the oldest version of Redis's, from rdb.Version on, that has a
// place for all that Redis would hold of a value.
func RDBVersionFor(kind value.Kind, v *value.Value) int {
	switch {
	case kind == value.Hash && expiry.Of(v).Any():
		return rdb.FieldExpiryVersion
	case kind == value.Stream && (stream.ProducersOf(v) != nil || stream.Of(v).HasReleased()):
		return rdb.NewestVersion
	}
	return rdb.Version
}

// BeyondRDB says what WriteRDB would lose of a value in a version, or returns "".
func BeyondRDB(kind value.Kind, v *value.Value, version int) string {
	switch needed := RDBVersionFor(kind, v); {
	case needed == rdb.FieldExpiryVersion && version < needed:
		return "fields that expire are written without their deadlines, which --rdb-version 12 or 80 keeps"
	case needed == rdb.NewestVersion && version != needed:
		return "XADD's tokens are left out, and released entries go to a consumer with no name; --rdb-version 14 keeps both"
	case kind == value.List && list.Of(v).Total() > list.Of(v).Len():
		return "leased and scheduled elements are written as ready"
	case kind == value.List && list.Of(v).HasTries():
		return "counts of deliveries are left out"
	case kind == value.Set && set.Of(v).Expiring() > 0:
		return "members that expire are written without their deadlines"
	}
	return ""
}

// WriteRDB writes a value.
func WriteRDB(w *rdb.Writer, kind value.Kind, v *value.Value) {
	var pacer pace.Pacer
	item := func(item []byte) bool {
		pacer.Step(1)
		w.Item(item)
		return w.Err() == nil
	}
	switch kind {
	case value.String:
		w.String(str.Of(v).Bytes())
	case value.List:
		l := list.Of(new(v.Clone()))
		l.Flatten(list.Limits{})
		w.Collection(kind, l.Len())
		l.All()(item)
	case value.Set:
		w.Collection(kind, set.Of(v).Len())
		set.Of(v).All(item)
	case value.Hash:
		if deadlines := expiry.Of(v); deadlines.Any() && w.Version() >= rdb.FieldExpiryVersion {
			w.ExpiringHash(hash.Of(v).Len(), deadlines.Soonest())
			hash.Of(v).All(func(field, val []byte) bool {
				pacer.Step(editSteps)
				w.ExpiringField(field, val, deadlines.Get(field))
				return w.Err() == nil
			})
			return
		}
		w.Collection(kind, hash.Of(v).Len())
		hash.Of(v).All(func(field, val []byte) bool { return item(field) && item(val) })
	case value.ZSet:
		// From the highest, which is the cheap order for Redis's skip list.
		z := zset.Of(v)
		w.Collection(kind, z.Len())
		z.Walk(0, z.Len(), true, func(member []byte, score float64) bool {
			more := item(member)
			w.Score(score)
			return more
		})
	case value.Stream:
		writeRDBStream(w, v, &pacer)
	}
}

// Undump reads what DUMP returned on Sheaf, Redis or Valkey.
func Undump(payload []byte, settings *config.Settings) (value.Kind, value.Value, error) {
	p, err := rdb.OpenPayload(payload)
	if err != nil {
		return value.None, value.Value{}, err
	}
	var v value.Value
	if p.Native == nil {
		err = readRDB(&p.Value, &v, settings, new(pace.Pacer).Step)
	} else {
		err = readNative(p, &v, settings)
	}
	return p.Kind, v, err
}

func readNative(p *rdb.Payload, v *value.Value, settings *config.Settings) error {
	if p.Kind != value.List && p.Kind != value.Set {
		return fmt.Errorf("a %s has no payload of Sheaf's own", p.Kind)
	}
	r := codec.NewReader(p.Native)
	if types[p.Kind].Decode(r, v, settings); r.Err() != nil {
		return r.Err()
	}
	if p.Kind == value.List {
		list.Of(v).Reissue(rand.Uint64(), ListLimits(settings))
		if !list.Of(v).HasReceiptsToSpare() {
			return errors.New("a receipt's serial is out of range")
		}
	}
	return checkNotEmpty(p.Kind, v)
}

func checkNotEmpty(kind value.Kind, v *value.Value) error {
	if kind == value.String || kind == value.Stream || types[kind].Len(v) > 0 || kind == value.List && list.Of(v).Total() > 0 {
		return nil
	}
	return ErrEmptyValue
}

// ReadRDB reads a value into the empty v. After an error v is of no use, unless the
// error is a partial rdb.Unsupported. It is for an import, and yields to nobody.
func ReadRDB(in *rdb.Value, v *value.Value, settings *config.Settings) error {
	return readRDB(in, v, settings, func(int) {})
}

func readRDB(in *rdb.Value, v *value.Value, settings *config.Settings, step func(items int)) error {
	l := valueLoader{kind: in.Kind, v: v, settings: settings, step: step, hash: hash.NewLoader(v, HashLimits(settings))}
	err := in.Read(l.add)
	if unsupported, ok := errors.AsType[*rdb.Unsupported](err); err != nil && (!ok || !unsupported.Partial) {
		return err
	}
	return cmp.Or(l.finish(&in.Stream), err)
}

// A valueLoader builds a value from batches.
type valueLoader struct {
	kind     value.Kind
	v        *value.Value
	settings *config.Settings
	step     func(items int)
	hash     hash.Loader
	expiring []expiringField // they get their deadlines once the hash is whole
	zset     zset.Loader
}

type expiringField struct {
	name     []byte
	deadline int64
}

func (l *valueLoader) add(b *rdb.Batch) error {
	l.step(len(b.Items))
	switch l.kind {
	case value.String:
		str.Of(l.v).Set(b.Items[0])
	case value.List:
		list.Of(l.v).Push(list.Right, b.Items, ListLimits(l.settings))
	case value.Set:
		if set.Of(l.v).Add(SetLimits(l.settings), b.Items...) != int64(len(b.Items)) {
			return errRepeated
		}
	case value.Hash:
		l.hash.Add(b.Items...)
		for i, deadline := range b.Deadlines {
			if deadline != 0 {
				l.expiring = append(l.expiring, expiringField{bytes.Clone(b.Items[2*i]), deadline})
			}
		}
	case value.ZSet:
		l.zset.Add(b.Items, b.Scores)
	case value.Stream:
		limits := stream.Limits{NodeEntries: l.settings.StreamNodeMaxEntries, NodeBytes: l.settings.StreamNodeMaxBytes}
		if stream.EntryBytes(b.Items) > stream.MaxEntryBytes || !stream.Of(l.v).Append(stream.ID(b.ID), b.Items, limits) {
			return errors.New("an entry of a stream is too large, or out of order")
		}
	}
	return nil
}

func (l *valueLoader) finish(state *rdb.StreamState) error {
	switch {
	case l.kind == value.Stream:
		return setStreamState(l.v, state, l.settings)
	case l.kind == value.Hash && !l.hash.Finish(), l.kind == value.ZSet && !l.zset.Finish(l.v, ZSetLimits(l.settings)):
		return errRepeated
	}
	for _, field := range l.expiring { // Valkey's may be later than Redis allows
		l.step(editSteps)
		expiry.Of(l.v).Set(field.name, max(1, min(field.deadline, expiry.MaxDeadline)))
	}
	return checkNotEmpty(l.kind, l.v)
}
