package rdb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// A stream is a series of nodes, then its StreamState. A node is a base ID as a
// string of 16 bytes, and a listpack:
//
//	live entries, deleted entries, number of shared fields, shared fields..., 0
//
// and for each entry
//
//	flags, ms - base ms, sequence - base sequence,
//	values... if it has the shared fields, or else: number of fields, field, value...
//	the number of cells since flags
const (
	entryDeleted = 1
	entryShares  = 2
)

// Shared fields are stored once and delivered with every entry, so a small
// hostile node could stand for gigabytes. So could a compressed one with a great
// many empty fields. Real streams stay far below this.
const (
	maxStreamRatio   = 256
	streamSlackBytes = 64 << 20
	// fieldBytes is what it takes to gather a field and its value, their text apart.
	fieldBytes = 80
)

// StreamID identifies an entry of a stream.
type StreamID struct{ MS, Seq uint64 }

// Compare orders IDs as a stream does.
func (id StreamID) Compare(other StreamID) int {
	return cmp.Or(cmp.Compare(id.MS, other.MS), cmp.Compare(id.Seq, other.Seq))
}

// StreamState is all of a stream but its entries.
type StreamState struct {
	LastID       StreamID
	MaxDeletedID StreamID
	EntriesAdded uint64
	Groups       []Group
	// Idempotence is zero in the formats from before it.
	Idempotence Idempotence
}

// Idempotence is how a stream ignores an XADD that its producer repeats.
type Idempotence struct {
	DurationS, MaxTokens uint64
	Producers            []Producer
	Added, Repeated      uint64
}

// DefaultIdempotence is that of a new stream, by Redis's default settings.
var DefaultIdempotence = Idempotence{DurationS: 100, MaxTokens: 100}

// Producer has the tokens that one producer has given to entries, oldest first.
type Producer struct {
	Name   []byte
	Tokens []Token
}

// Token names an entry for its producer.
type Token struct {
	Text  []byte
	Entry StreamID
}

// Group is a consumer group.
type Group struct {
	Name        []byte
	LastID      StreamID
	EntriesRead int64 // -1 if unknown
	Uncounted   bool  // the format is from before groups kept EntriesRead
	Consumers   []Consumer
	Pending     []Pending // in order of ID
	Released    []int     // the indexes of those Pending that have no consumer, in order of release
}

// Consumer is a member of a Group. Times are Unix milliseconds.
type Consumer struct {
	Name     []byte
	SeenMS   int64
	ActiveMS int64 // -1 if never
}

// Pending is an entry that was delivered and not acknowledged.
type Pending struct {
	ID          StreamID
	Consumer    int // an index into the group's Consumers, or NoConsumer
	DeliveredMS int64
	Deliveries  uint64
}

// NoConsumer is the consumer of an entry that XNACK has released.
const NoConsumer = -1

// unassigned is the consumer of a pending entry until its own is read.
const unassigned = -2

var (
	errStreamNode   = errors.New("a node of a stream is damaged")
	errStreamCounts = errors.New("a stream's length or last ID disagrees with its entries")
	errStreamGroup  = errors.New("a consumer group's pending entries disagree with its consumers")
	errStreamSize   = fmt.Errorf("a stream expands to more than %d times its size", maxStreamRatio)
)

// streamProgress is what the entries read so far come to.
type streamProgress struct {
	startOffset int64
	entries     uint64
	bytes       int64
	last        StreamID
}

func (s *source) streamID() StreamID { return StreamID{s.length(), s.length()} }

func (s *source) rawStreamID() StreamID { return StreamID{s.big(8), s.big(8)} }

func (v *Value) stream() {
	progress := streamProgress{startOffset: v.offset()}
	v.times(func() { v.streamNode(&progress) })

	state := &v.Stream
	length := v.length()
	state.LastID, state.EntriesAdded = v.streamID(), length
	if v.rdbType >= typeStreamCounted {
		v.streamID() // the first ID, which the entries tell
		state.MaxDeletedID, state.EntriesAdded = v.streamID(), v.length()
	}
	if length != progress.entries || state.EntriesAdded < length || state.LastID.Compare(progress.last) < 0 {
		v.fail(errStreamCounts)
	}
	v.times(func() { state.Groups = append(state.Groups, v.group()) })
	if v.rdbType >= typeStreamProducers {
		state.Idempotence = v.idempotence()
	}
}

func (v *Value) idempotence() Idempotence {
	state := Idempotence{DurationS: v.length(), MaxTokens: v.length()}
	v.times(func() {
		p := Producer{Name: bytes.Clone(v.string())}
		v.times(func() { p.Tokens = append(p.Tokens, Token{bytes.Clone(v.string()), v.streamID()}) })
		state.Producers = append(state.Producers, p)
	})
	state.Added, state.Repeated = v.length(), v.length()
	return state
}

func (v *Value) streamNode(progress *streamProgress) {
	key := v.string()
	if len(key) != 16 {
		v.fail(errStreamNode)
		return
	}
	base := StreamID{binary.BigEndian.Uint64(key), binary.BigEndian.Uint64(key[8:])}
	cells := listpack(v.string())
	live := cells.number()
	cells.number()
	var shared []cell
	for n := v.fieldCount(&cells, progress); n > 0 && cells.err() == nil; n-- {
		shared = append(shared, cells.next())
	}
	cells.number()

	for v.err == nil && cells.more() {
		flags := cells.number()
		id := StreamID{base.MS + uint64(cells.number()), base.Seq + uint64(cells.number())}
		if flags&entryShares != 0 {
			for _, field := range shared {
				v.add(field)
				v.add(cells.next())
			}
		} else {
			for n := v.fieldCount(&cells, progress); n > 0 && cells.err() == nil; n-- {
				v.add(cells.next())
				v.add(cells.next())
			}
		}
		cells.number()
		v.fail(cells.err())
		if flags&entryDeleted != 0 {
			v.batch.Items = v.batch.Items[:0]
		} else {
			v.countEntry(id, progress)
			live--
		}
		v.flush()
	}
	if cells.err() != nil || live != 0 {
		v.fail(errStreamNode)
	}
}

func (v *Value) allowedBytes(progress *streamProgress) int64 {
	return streamSlackBytes + maxStreamRatio*(v.offset()-progress.startOffset)
}

// fieldCount reads how many fields follow.
func (v *Value) fieldCount(cells *block, progress *streamProgress) int64 {
	count := cells.number()
	if count > v.allowedBytes(progress)/fieldBytes {
		v.fail(errStreamSize)
		return 0
	}
	return count
}

// countEntry checks the entry that the batch holds.
func (v *Value) countEntry(id StreamID, progress *streamProgress) {
	if len(v.batch.Items) == 0 || id.Compare(progress.last) <= 0 {
		v.fail(errStreamNode)
	}
	for _, item := range v.batch.Items {
		progress.bytes += int64(len(item))
	}
	if progress.bytes > v.allowedBytes(progress) {
		v.fail(errStreamSize)
	}
	v.batch.ID, progress.last = id, id
	progress.entries++
}

func (v *Value) group() Group {
	g := Group{Name: bytes.Clone(v.string()), LastID: v.streamID(), EntriesRead: -1}
	if g.Uncounted = v.rdbType < typeStreamCounted; !g.Uncounted {
		g.EntriesRead = max(-1, int64(v.length()))
	}
	v.times(func() {
		p := Pending{ID: v.rawStreamID(), Consumer: unassigned, DeliveredMS: int64(v.little(8)), Deliveries: v.length()}
		if n := len(g.Pending); n > 0 && p.ID.Compare(g.Pending[n-1].ID) <= 0 {
			v.fail(errStreamGroup)
		}
		g.Pending = append(g.Pending, p)
	})
	v.times(func() {
		c := Consumer{Name: bytes.Clone(v.string()), SeenMS: int64(v.little(8))}
		if c.ActiveMS = c.SeenMS; v.rdbType >= typeStreamActive {
			c.ActiveMS = int64(v.little(8))
		}
		g.Consumers = append(g.Consumers, c)
		v.times(func() { v.assignPending(&g, len(g.Consumers)-1) })
	})
	if v.rdbType >= typeStreamReleased {
		v.times(func() { g.Released = append(g.Released, v.assignPending(&g, NoConsumer)) })
	}
	if slices.ContainsFunc(g.Pending, func(p Pending) bool { return p.Consumer == unassigned }) {
		v.fail(errStreamGroup)
	}
	return g
}

// assignPending gives the pending entry whose ID comes next to a consumer, and
// returns its index.
func (v *Value) assignPending(g *Group, consumer int) int {
	i, found := slices.BinarySearchFunc(g.Pending, v.rawStreamID(), func(p Pending, id StreamID) int { return p.ID.Compare(id) })
	if !found || g.Pending[i].Consumer != unassigned {
		v.fail(errStreamGroup)
		return 0
	}
	g.Pending[i].Consumer = consumer
	return i
}
