package ops

import (
	"maps"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// sourceExtra names the extra that holds a Source. It and these fields are part of the
// stored format:
//
//	Byte stage, Bytes address, Bytes history, Int offset, Uint database
const sourceExtra = "replica:source"

// A Source is the Redis that a store follows, and how far. It changes in the same record as
// the data that it describes, so a restart or a group's next leader goes on from there.
type Source struct {
	Stage   Stage
	Address string
	// History is the source's replication ID, or empty if the data matches no point of one.
	History string
	Offset  int64
	DB      int // that the source's stream has selected
}

// A Stage is where a store stands with a Source.
type Stage uint8

// The stages.
const (
	NoSource  Stage = iota
	Following       // the data is whole, though it may be old
	Loading         // following, and the data is only a part of the source's snapshot
	TakenOver       // by REPLICAOF NO ONE
)

// Follows reports whether the store is a replica.
func (s Source) Follows() bool { return s.Stage == Following || s.Stage == Loading }

// SourceOf returns the Source among extras, or the zero one.
func SourceOf(extras *keyspace.Extras) Source {
	r := codec.NewReader(extras.ByName[sourceExtra])
	s := Source{Stage(r.Byte()), string(r.Bytes()), string(r.Bytes()), r.Int(), int(r.Uint())}
	if r.Err() != nil || s.DB < 0 {
		return Source{}
	}
	return s
}

// SetSource stores s. Every shard must be locked.
func SetSource(tx *keyspace.Tx, s Source) {
	var w codec.Writer
	if s.Stage != NoSource {
		w.Byte(byte(s.Stage)).Bytes([]byte(s.Address)).Bytes([]byte(s.History)).Int(s.Offset).Uint(uint64(s.DB))
	}
	SetExtra(tx, sourceExtra, w.Buffered())
}

// WithoutSource returns extras fit for a copy that is to lead a life of its own.
func WithoutSource(extras *keyspace.Extras) *keyspace.Extras {
	rest := maps.Clone(extras.ByName)
	delete(rest, sourceExtra)
	return &keyspace.Extras{ByName: rest}
}
