package ops

import (
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// Effects on streams, and their fields. An id is two Uints, ids are a Uint count
// and that many, and a visit is Bytes consumer, Int now. The fields of an effect
// on a group follow the Bytes of its name.
const (
	effectStreamAdd     = streamEffects + iota // id, Int node entries, Int node bytes, List fields
	effectStreamDrop                           // Int count of the oldest entries
	effectStreamDelete                         // ids
	effectStreamHistory                        // last id, max deleted id, Int entries added

	effectGroupCreate    // last id, Int entries read
	effectGroupMove      // last id, Int entries read
	effectGroupDestroy   //
	effectGroupDismiss   // Bytes consumer
	effectGroupDeliver   // visit, Int count, Bool no acknowledgement
	effectGroupRedeliver // visit, id to start after, Int limit
	effectGroupAck       // ids
	effectGroupClaim     // visit, Int min idle, Int time, Int count, Bool uncounted, Bool force, last id, ids
	effectGroupRelease   // Int count, Int change, Bool force, ids

	effectStreamUnreference // ids, which leave every pending list
	effectStreamDiscard     // id up to which entries are trimmed, Byte stream.References

	effectStreamWindow   // Int seconds, Int tokens
	effectStreamRemember // Bytes producer, Bytes token, id
	effectStreamRepeat   //
	effectStreamForget   // Int time up to which tokens are forgotten
)

var streamReplayers = replayTable{
	effectStreamAdd: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		k, err := tx.Create(key, value.Stream)
		if err != nil {
			return err
		}
		return appendEntry(tx, k, stream.ReadID(r), stream.Limits{NodeEntries: r.Int(), NodeBytes: r.Int()}, r.List())
	},
	effectStreamDrop:        onStream(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) { dropEntries(tx, k, r.Int()) }),
	effectStreamDelete:      onStream(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) { StreamDelete(tx, k, readIDs(r)) }),
	effectStreamUnreference: onStream(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) { unreferenceEntries(tx, k, readIDs(r)) }),
	effectStreamDiscard: onStream(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) {
		if through, refs := stream.ReadID(r), stream.References(r.Byte()); refs > stream.OnlyAcknowledged {
			r.Failf("the choice for references is unknown")
		} else if r.Err() == nil {
			discardEntries(tx, k, through, refs)
		}
	}),
	effectStreamHistory: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		return StreamSetHistory(tx, key, stream.History{LastID: stream.ReadID(r), MaxDeletedID: stream.ReadID(r), EntriesAdded: r.Int()})
	},
	effectGroupCreate: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		return GroupCreate(tx, key, r.Bytes(), readGroupPlace(r))
	},
	effectGroupMove:      onGroup(func(g Group, r *codec.Reader) { g.Move(readGroupPlace(r)) }),
	effectGroupDestroy:   onGroup(func(g Group, _ *codec.Reader) { g.Destroy() }),
	effectGroupDismiss:   onGroup(func(g Group, r *codec.Reader) { g.RemoveConsumer(r.Bytes()) }),
	effectGroupDeliver:   onGroup(func(g Group, r *codec.Reader) { g.Deliver(readVisit(r), r.Int(), r.Bool()) }),
	effectGroupRedeliver: onGroup(func(g Group, r *codec.Reader) { g.Redeliver(readVisit(r), stream.ReadID(r), r.Int()) }),
	effectGroupAck:       onGroup(func(g Group, r *codec.Reader) { g.Ack(readIDs(r)) }),
	effectGroupClaim: onGroup(func(g Group, r *codec.Reader) {
		v := readVisit(r)
		terms := stream.Claim{NowMS: v.NowMS, MinIdleMS: r.Int(), TimeMS: r.Int(), Count: r.Int(), Uncounted: r.Bool(), Force: r.Bool()}
		g.Claim(v.Consumer, terms, stream.ReadID(r), readIDs(r))
	}),
	effectGroupRelease: onGroup(func(g Group, r *codec.Reader) { g.Release(Release{r.Int(), r.Int(), r.Bool()}, readIDs(r)) }),
}

// onStream makes the replayer of an effect on a stream that must exist.
func onStream(apply func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader)) replayer {
	return func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		k, err := StreamWrite(tx, key)
		if err == nil {
			apply(tx, k, r)
		}
		return err
	}
}

// onGroup makes the replayer of an effect on a group that must exist.
func onGroup(apply func(g Group, r *codec.Reader)) replayer {
	return func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		g, err := OpenGroup(tx, key, r.Bytes())
		if err == nil {
			apply(g, r)
		}
		return err
	}
}

func readGroupPlace(r *codec.Reader) GroupPlace {
	return GroupPlace{LastID: stream.ReadID(r), EntriesRead: r.Int()}
}

func readVisit(r *codec.Reader) Visit { return Visit{r.Bytes(), r.Int()} }

func writeIDs(w *codec.Writer, ids []stream.ID) {
	w.Uint(uint64(len(ids)))
	for _, id := range ids {
		stream.WriteID(w, id)
	}
}

func readIDs(r *codec.Reader) (ids []stream.ID) {
	for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
		ids = append(ids, stream.ReadID(r))
	}
	return ids
}
