package ops

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// Errors of consumer groups. Each command has its own words for a missing one.
const (
	ErrNoGroup   = resp.Error("NOGROUP no such consumer group")
	ErrBusyGroup = resp.Error("BUSYGROUP Consumer Group name already exists")
)

// A Group is a consumer group that is open for changes, until the command ends or
// its stream is cloned. As in Redis, they don't trip a WATCH.
type Group struct {
	Stream *stream.Stream

	tx     *keyspace.Tx
	key    *keyspace.Key
	name   []byte
	editor stream.Editor
}

// OpenGroup fails with ErrNoSuchKey or ErrNoGroup if either is missing.
func OpenGroup(tx *keyspace.Tx, key, name []byte) (Group, error) {
	k, err := StreamWrite(tx, key)
	if err != nil {
		return Group{}, err
	}
	s := stream.Of(&k.Value)
	editor, found := s.Edit(name)
	if !found {
		return Group{}, ErrNoGroup
	}
	return Group{s, tx, k, name, editor}, nil
}

// changed accounts for a change to the group, and starts its effect.
func (g *Group) changed(effect byte, event string) *codec.Writer {
	if g.tx.ChangedQuietly(g.key); event != "" {
		g.tx.Notify(g.key, event)
	}
	return g.tx.Log(effect, g.key.Name()).Bytes(g.name)
}

// A GroupPlace is how far a group has read.
type GroupPlace struct {
	LastID      stream.ID
	AtEnd       bool  // use the stream's last ID
	EntriesRead int64 // or stream.Unknown
}

func (p GroupPlace) in(s *stream.Stream) (lastID stream.ID, entriesRead int64) {
	if p.AtEnd {
		p.LastID = s.History().LastID
	}
	return p.LastID, min(p.EntriesRead, s.History().EntriesAdded)
}

// GroupCreate adds a group, and its stream too if that is missing.
func GroupCreate(tx *keyspace.Tx, key, name []byte, place GroupPlace) error {
	k, err := tx.Create(key, value.Stream)
	if err != nil {
		return err
	}
	s := stream.Of(&k.Value)
	lastID, entriesRead := place.in(s)
	if _, created := s.CreateGroup(name, lastID, entriesRead); !created {
		return ErrBusyGroup
	}
	if k.IsNew() {
		tx.Changed(k, "")
	}
	g := Group{tx: tx, key: k, name: name}
	stream.WriteID(g.changed(effectGroupCreate, "xgroup-create"), lastID).Int(entriesRead)
	return nil
}

// Move changes how far the group has read.
func (g *Group) Move(place GroupPlace) {
	g.editor.LastID, g.editor.EntriesRead = place.in(g.Stream)
	stream.WriteID(g.changed(effectGroupMove, "xgroup-setid"), g.editor.LastID).Int(g.editor.EntriesRead)
}

// Destroy removes the group, which ends the wait of its blocked readers.
func (g *Group) Destroy() {
	g.Stream.DestroyGroup(g.name)
	g.changed(effectGroupDestroy, "xgroup-destroy")
	g.tx.Signal(g.key)
}

// A Visit is a consumer's request to its group. The first one creates the consumer.
type Visit struct {
	Consumer []byte
	NowMS    int64
}

// receive returns the visiting consumer, and whether the visit alone changed it.
func (g *Group) receive(v Visit) (c *stream.Consumer, changed bool) {
	c, created := g.editor.Join(v.Consumer, v.NowMS)
	if created {
		g.tx.Notify(g.key, "xgroup-createconsumer")
	}
	changed, c.SeenMS = created || c.SeenMS != v.NowMS, v.NowMS
	return c, changed
}

func (g *Group) visited(effect byte, v Visit) *codec.Writer {
	return g.changed(effect, "").Bytes(v.Consumer).Int(v.NowMS)
}

// AddConsumer reports whether the consumer is new.
func (g *Group) AddConsumer(v Visit) bool {
	if g.editor.Consumer(v.Consumer) != nil {
		return false
	}
	g.Deliver(v, 0, false)
	return true
}

// RemoveConsumer returns how many pending entries went with the consumer.
func (g *Group) RemoveConsumer(name []byte) int64 {
	pending, found := g.editor.Dismiss(name)
	if found {
		g.changed(effectGroupDismiss, "xgroup-delconsumer").Bytes(name)
	}
	return pending
}

// HasNews reports whether there is an entry to Deliver.
func (g *Group) HasNews() bool { return g.Stream.After(g.editor.LastID, 1).Len > 0 }

// Deliver hands out up to limit entries that the group has not had yet.
func (g *Group) Deliver(v Visit, limit int64, noAck bool) stream.Range {
	c, changed := g.receive(v)
	r := g.editor.Deliver(c, limit, noAck, v.NowMS)
	if changed || r.Len > 0 {
		g.visited(effectGroupDeliver, v).Int(r.Len).Bool(noAck)
	}
	return r
}

// Redeliver hands out again up to limit of a consumer's pending entries.
func (g *Group) Redeliver(v Visit, after stream.ID, limit int64) []stream.ID {
	c, changed := g.receive(v)
	ids := g.editor.Redeliver(c, after, limit, v.NowMS)
	if changed || len(ids) > 0 {
		stream.WriteID(g.visited(effectGroupRedeliver, v), after).Int(limit)
	}
	return ids
}

// Ack acknowledges entries, and returns how many were pending.
func (g *Group) Ack(ids []stream.ID) (count int64) {
	for _, id := range ids {
		if g.editor.Ack(id) {
			count++
		}
	}
	if count > 0 {
		writeIDs(g.changed(effectGroupAck, ""), ids)
	}
	return count
}

// Claim takes over the given entries as far as the terms allow, and returns those
// that it did. It also moves the group on to lastID, if that is further.
func (g *Group) Claim(consumer []byte, terms stream.Claim, lastID stream.ID, ids []stream.ID) (claimed []stream.ID) {
	c, _ := g.receive(Visit{consumer, terms.NowMS})
	if g.editor.LastID.Less(lastID) {
		g.editor.LastID = lastID
	}
	for _, id := range ids {
		if took, _ := g.editor.Claim(id, c, terms); took {
			claimed = append(claimed, id)
		}
	}
	if g.logClaim(consumer, terms, ids); len(claimed) > 0 && terms.TimeMS < terms.NowMS {
		g.tx.Signal(g.key) // they may be idle enough for a blocked reader
	}
	return claimed
}

// ClaimIdle takes over up to limit entries that were released or have waited minIdleMS,
// longest first, and returns them as they were.
func (g *Group) ClaimIdle(v Visit, minIdleMS, limit int64) []stream.IdleEntry {
	entries, _ := g.Idle(minIdleMS, limit)
	if len(entries) > 0 {
		ids := make([]stream.ID, len(entries))
		for i, entry := range entries {
			ids[i] = entry.ID
		}
		g.Claim(v.Consumer, stream.Claim{NowMS: v.NowMS, TimeMS: v.NowMS, Count: -1}, stream.ID{}, ids)
	}
	return entries
}

// Idle is stream.Editor's, as of now.
func (g *Group) Idle(minIdleMS, limit int64) (entries []stream.IdleEntry, waitMS int64) {
	before := g.Stream.SizeBytes()
	if entries, waitMS = g.editor.Idle(g.tx.Now(), minIdleMS, limit); g.Stream.SizeBytes() != before {
		g.tx.ChangedQuietly(g.key) // the first look builds an index, which needs no record
	}
	return entries, waitMS
}

// A Release holds the terms on which pending entries are given back to their group.
type Release struct {
	Count  int64 // the delivery count to record; if negative, the present one plus Change
	Change int64
	Force  bool // also take entries that exist and aren't pending
}

// Release leaves entries pending for no consumer, and first in line to be claimed. It
// returns how many.
func (g *Group) Release(terms Release, ids []stream.ID) (count int64) {
	for _, id := range ids {
		d, pending := g.editor.Delivery(id)
		if !pending {
			if _, exists := g.Stream.Get(id); !exists || !terms.Force {
				continue
			}
		}
		if d.Count = max(d.Count+terms.Change, 0); terms.Count >= 0 {
			d.Count = terms.Count
		}
		g.editor.Release(id, d.Count)
		count++
	}
	if count > 0 {
		writeIDs(g.changed(effectGroupRelease, "").Int(terms.Count).Int(terms.Change).Bool(terms.Force), ids)
		g.tx.Signal(g.key)
	}
	return count
}

// AdmitSweep asks the log for room for a Sweep, which logs each ID that it takes.
func (g *Group) AdmitSweep(limit int64) error {
	const idBytes = 20 // at most
	return g.tx.AdmitRemoval(int(min(limit, g.editor.PendingCount())) * idBytes)
}

// Sweep is stream.Editor's, for a consumer given by name.
func (g *Group) Sweep(consumer []byte, terms stream.Claim, from stream.ID, limit int64) (claimed, dropped []stream.ID, next stream.ID) {
	c, changed := g.receive(Visit{consumer, terms.NowMS})
	claimed, dropped, next = g.editor.Sweep(from, c, limit, terms)
	if ids := slices.Concat(claimed, dropped); changed || len(ids) > 0 {
		g.logClaim(consumer, terms, ids)
	}
	return claimed, dropped, next
}

func (g *Group) logClaim(consumer []byte, terms stream.Claim, ids []stream.ID) {
	w := g.visited(effectGroupClaim, Visit{consumer, terms.NowMS})
	w.Int(terms.MinIdleMS).Int(terms.TimeMS).Int(terms.Count).Bool(terms.Uncounted).Bool(terms.Force)
	writeIDs(stream.WriteID(w, g.editor.LastID), ids)
}
