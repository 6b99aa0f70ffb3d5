package ops

import (
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// What became of one entry in StreamRemove or Group.Remove, as the commands reply.
const (
	EntryMissing = -1
	EntryDeleted = 1
	EntryWanted  = 2
)

// A removal deletes entries one by one, with regard to the groups, and is logged at its end.
type removal struct {
	stream                *stream.Stream
	refs                  stream.References
	deleted, unreferenced []stream.ID
	pacer                 pace.Pacer
}

func (r *removal) remove(id stream.ID) (outcome int64) {
	switch r.pacer.Step(editSteps * (1 + int(r.stream.GroupCount()))); {
	case r.refs == stream.OnlyAcknowledged && r.stream.Wanted(id):
		return EntryWanted
	case r.refs == stream.DeleteReferences && r.stream.Unreference(id):
		r.unreferenced = append(r.unreferenced, id)
	}
	if !r.stream.Delete(id) {
		return EntryMissing
	}
	r.deleted = append(r.deleted, id)
	return EntryDeleted
}

func (r *removal) finish(tx *keyspace.Tx, k *keyspace.Key) {
	if len(r.unreferenced) > 0 {
		tx.ChangedQuietly(k)
		writeIDs(tx.Log(effectStreamUnreference, k.Name()), r.unreferenced)
	}
	if len(r.deleted) > 0 {
		tx.Changed(k, "xdel")
		writeIDs(tx.Log(effectStreamDelete, k.Name()), r.deleted)
	}
}

// StreamRemove deletes entries from a stream key that came from Write, as far as refs
// allow, and returns what became of each.
func StreamRemove(tx *keyspace.Tx, k *keyspace.Key, ids []stream.ID, refs stream.References) (outcomes []int64) {
	r := removal{stream: stream.Of(&k.Value), refs: refs}
	for _, id := range ids {
		outcomes = append(outcomes, r.remove(id))
	}
	r.finish(tx, k)
	return outcomes
}

// Remove acknowledges entries, and is StreamRemove for those that were pending. The
// rest count as missing, and one that was deleted before counts as deleted.
func (g *Group) Remove(ids []stream.ID, refs stream.References) (outcomes []int64) {
	r, anyPending := removal{stream: g.Stream, refs: refs}, false
	for _, id := range ids {
		outcome := int64(EntryMissing)
		if g.editor.Ack(id) {
			outcome, anyPending = max(r.remove(id), EntryDeleted), true
		}
		outcomes = append(outcomes, outcome)
	}
	if anyPending {
		writeIDs(g.changed(effectGroupAck, ""), ids)
	}
	r.finish(g.tx, g.key)
	return outcomes
}

func unreferenceEntries(tx *keyspace.Tx, k *keyspace.Key, ids []stream.ID) {
	r := removal{unreferenced: ids}
	for _, id := range ids {
		stream.Of(&k.Value).Unreference(id)
	}
	r.finish(tx, k)
}

func discardEntries(tx *keyspace.Tx, k *keyspace.Key, through stream.ID, refs stream.References) int64 {
	count := stream.Of(&k.Value).DiscardThrough(through, refs)
	if count > 0 {
		tx.Changed(k, "xtrim")
		stream.WriteID(tx.Log(effectStreamDiscard, k.Name()), through).Byte(byte(refs))
	}
	return count
}
