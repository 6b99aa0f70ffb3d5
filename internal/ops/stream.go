package ops

import (
	"errors"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// Errors of streams.
const (
	ErrStreamIDTooLow  = resp.Error("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	ErrStreamExhausted = resp.Error("ERR The stream has exhausted the last possible ID, unable to add more items")
	ErrEntryTooLarge   = resp.Error("ERR Elements are too large to be stored")
)

var streamType = Type{
	Len:      func(v *value.Value) int64 { return stream.Of(v).Len() },
	Encoding: func(v *value.Value) string { return stream.Of(v).Encoding() },
	Layout:   func(v *value.Value) []value.Fact { return stream.Of(v).Layout() },
	Check:    stream.Check,
	Encode:   stream.Encode,
	Decode:   func(r *codec.Reader, v *value.Value, _ *config.Settings) { stream.Decode(r, v) },
	Due:      streamDue,
}

// StreamRead returns a stream for reading, or nil if the key is missing.
func StreamRead(tx *keyspace.Tx, key []byte) (*stream.Stream, error) {
	k, err := tx.Read(key, value.Stream)
	if k == nil {
		return nil, err
	}
	defer tx.Release(k)
	return stream.Of(&k.Value), nil
}

// A StreamAddition is an entry to add.
type StreamAddition struct {
	ID stream.ID
	// AutoID takes the whole ID from the clock; AutoSeq chooses its sequence number.
	AutoID, AutoSeq bool
	Fields          [][]byte
	MustExist       bool
	// Trim follows the addition, if Trims.
	Trim  stream.Trim
	Trims bool
	// Token makes the addition idempotent, if it has a Producer.
	Token Token
}

// StreamAdd adds an entry and returns its ID, or the zero ID if the stream must
// exist and doesn't. A repeat adds nothing, and returns the first one's ID.
func StreamAdd(tx *keyspace.Tx, key []byte, a *StreamAddition) (id stream.ID, err error) {
	k, err := tx.Create(key, value.Stream)
	if err != nil || a.MustExist && k.IsNew() {
		return id, err
	}
	if a.Token.Producer != nil {
		if id, repeated := stopRepeat(tx, k, a); repeated {
			return id, nil
		}
	}
	last := stream.Of(&k.Value).History().LastID
	next, ok := last.Next()
	switch id = a.ID; {
	case !ok:
		return id, ErrStreamExhausted
	case stream.EntryBytes(a.Fields) > stream.MaxEntryBytes:
		return id, ErrEntryTooLarge
	case a.AutoID:
		if id = (stream.ID{MS: uint64(tx.Now())}); id.Less(next) {
			id = next
		}
	case a.AutoSeq && id.MS == last.MS:
		id.Seq = next.Seq
	}
	limits := stream.Limits{NodeEntries: tx.Settings().StreamNodeMaxEntries, NodeBytes: tx.Settings().StreamNodeMaxBytes}
	if err := appendEntry(tx, k, id, limits, a.Fields); err != nil {
		return id, err
	}
	if a.Token.Producer != nil {
		remember(tx, k, a.Token, id)
	}
	if a.Trims {
		trimEntries(tx, k, &a.Trim)
	}
	return id, nil
}

func appendEntry(tx *keyspace.Tx, k *keyspace.Key, id stream.ID, limits stream.Limits, fields [][]byte) error {
	if !stream.Of(&k.Value).Append(id, fields, limits) {
		return ErrStreamIDTooLow
	}
	tx.Changed(k, "xadd")
	stream.WriteID(tx.Log(effectStreamAdd, k.Name()), id).Int(limits.NodeEntries).Int(limits.NodeBytes).List(fields)
	return nil
}

// StreamTrim removes old entries, and returns how many.
func StreamTrim(tx *keyspace.Tx, key []byte, trim stream.Trim) (int64, error) {
	k, err := tx.Write(key, value.Stream)
	if k == nil {
		return 0, err
	}
	return trimEntries(tx, k, &trim), nil
}

func trimEntries(tx *keyspace.Tx, k *keyspace.Key, trim *stream.Trim) (count int64) {
	s := stream.Of(&k.Value)
	if trim.References != stream.KeepReferences {
		return discardEntries(tx, k, s.Surplus(*trim), trim.References)
	}
	count = s.Excess(*trim)
	dropEntries(tx, k, count)
	return count
}

func dropEntries(tx *keyspace.Tx, k *keyspace.Key, count int64) {
	if count > 0 {
		stream.Of(&k.Value).DropOldest(count)
		tx.Changed(k, "xtrim")
		tx.Log(effectStreamDrop, k.Name()).Int(count)
	}
}

// StreamDelete removes entries from a stream key that came from Write, and
// returns how many there were.
func StreamDelete(tx *keyspace.Tx, k *keyspace.Key, ids []stream.ID) (count int64) {
	for _, id := range ids {
		if stream.Of(&k.Value).Delete(id) {
			count++
		}
	}
	if count > 0 {
		tx.Changed(k, "xdel")
		writeIDs(tx.Log(effectStreamDelete, k.Name()), ids)
	}
	return count
}

// StreamSetHistory changes what a stream remembers. A negative EntriesAdded or a
// zero MaxDeletedID leaves that part as it is.
func StreamSetHistory(tx *keyspace.Tx, key []byte, h stream.History) error {
	k, err := StreamWrite(tx, key)
	if err != nil {
		return err
	}
	s := stream.Of(&k.Value)
	if h.LastID.Less(s.History().MaxDeletedID) {
		return resp.Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	}
	if h.EntriesAdded < 0 {
		h.EntriesAdded = s.History().EntriesAdded
	}
	if h.MaxDeletedID == (stream.ID{}) {
		h.MaxDeletedID = s.History().MaxDeletedID
	}
	if err := s.SetHistory(h); errors.Is(err, stream.ErrLastIDTooLow) {
		return resp.Error("ERR The ID specified in XSETID is smaller than the target stream top item")
	} else if err != nil {
		return resp.Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	tx.ChangedQuietly(k)
	tx.Notify(k, "xsetid")
	w := stream.WriteID(tx.Log(effectStreamHistory, key), h.LastID)
	stream.WriteID(w, h.MaxDeletedID).Int(h.EntriesAdded)
	return nil
}

// StreamWrite is Write for a stream that must exist.
func StreamWrite(tx *keyspace.Tx, key []byte) (*keyspace.Key, error) {
	k, err := tx.Write(key, value.Stream)
	if k == nil && err == nil {
		err = ErrNoSuchKey
	}
	return k, err
}
