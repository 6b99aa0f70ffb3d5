package ops

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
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

// Dump returns DUMP's payload of a clone, which it may use up. A value with parts
// that Redis lacks is given in Sheaf's own encoding.
func Dump(kind value.Kind, clone *value.Value) []byte {
	if BeyondRedis(kind, clone) == "" {
		return rdb.NewPayload(func(w *rdb.Writer) { WriteRDB(w, kind, clone) })
	}
	var w codec.Writer
	types[kind].Encode(clone, &w)
	return rdb.NativePayload(kind, w.Buffered())
}

// BeyondRedis says what WriteRDB would lose of a value, or returns "".
func BeyondRedis(kind value.Kind, v *value.Value) string {
	switch {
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
		writeRDBStream(w, stream.Of(v), &pacer)
	}
}

func writeRDBStream(w *rdb.Writer, s *stream.Stream, pacer *pace.Pacer) {
	history := s.History()
	state := rdb.StreamState{
		LastID: rdb.StreamID(history.LastID), MaxDeletedID: rdb.StreamID(history.MaxDeletedID), EntriesAdded: uint64(history.EntriesAdded),
	}
	for name, g := range s.Groups() {
		group := rdb.Group{Name: []byte(name), LastID: rdb.StreamID(g.LastID), EntriesRead: g.EntriesRead}
		positions := map[string]int{}
		for name, c := range g.Consumers() {
			positions[name] = len(group.Consumers)
			group.Consumers = append(group.Consumers, rdb.Consumer{Name: []byte(name), SeenMS: c.SeenMS, ActiveMS: c.ActiveMS})
		}
		for id, d := range g.Pending(stream.ID{}, nil) {
			pacer.Step(1)
			group.Pending = append(group.Pending,
				rdb.Pending{ID: rdb.StreamID(id), Consumer: positions[d.Consumer], DeliveredMS: d.TimeMS, Deliveries: uint64(d.Count)})
		}
		state.Groups = append(state.Groups, group)
	}
	var fields [][]byte
	var copies []byte // an entry lends out one pair at a time
	keep := func(b []byte) []byte {
		copies = append(copies, b...)
		return copies[len(copies)-len(b):]
	}
	w.Stream(func(yield func(rdb.StreamID, [][]byte) bool) {
		for entry := range s.All() {
			fields, copies = fields[:0], copies[:0]
			for range entry.Pairs {
				name, val := entry.Next()
				fields = append(fields, keep(name), keep(val))
			}
			if pacer.Step(len(fields)); !yield(rdb.StreamID(entry.ID), fields) {
				return
			}
		}
	}, state)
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
	zset     zset.Loader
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
		return setStreamState(stream.Of(l.v), state)
	case l.kind == value.Hash && !l.hash.Finish(), l.kind == value.ZSet && !l.zset.Finish(l.v, ZSetLimits(l.settings)):
		return errRepeated
	}
	return checkNotEmpty(l.kind, l.v)
}

func setStreamState(s *stream.Stream, state *rdb.StreamState) error {
	err := s.SetHistory(stream.History{
		LastID: stream.ID(state.LastID), MaxDeletedID: stream.ID(state.MaxDeletedID), EntriesAdded: int64(state.EntriesAdded),
	})
	if err != nil {
		return err
	}
	for _, g := range state.Groups {
		if g.Uncounted {
			g.EntriesRead = s.AddedUpTo(stream.ID(g.LastID))
		}
		group, created := s.CreateGroup(g.Name, stream.ID(g.LastID), g.EntriesRead)
		consumers := make([]*stream.Consumer, len(g.Consumers))
		for i := 0; i < len(consumers) && created; i++ {
			consumers[i], created = group.Join(g.Consumers[i].Name, g.Consumers[i].SeenMS)
			consumers[i].ActiveMS = g.Consumers[i].ActiveMS
		}
		if !created {
			return errRepeated
		}
		for _, p := range g.Pending {
			group.Assign(stream.ID(p.ID), consumers[p.Consumer], p.DeliveredMS, int64(min(p.Deliveries, 1<<63-1)))
		}
	}
	return nil
}
