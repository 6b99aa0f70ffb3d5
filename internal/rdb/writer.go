package rdb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// A stream's node ends where Redis's default settings would end it.
const (
	nodeEntries = 100
	nodeBytes   = 4096
)

// A Writer writes an RDB file, or the inside of a payload. It uses the plain form
// of each type, which a server packs by its own settings as it loads. Its first
// error sticks until Close.
//
// A value is one call of String, Collection, ExpiringHash or Stream; in a file, a call of Key
// comes before it.
type Writer struct {
	out     io.Writer // nil in a payload
	buf     []byte
	crc     uint64
	err     error
	version int
	db      int
	key     []byte
	soonest int64 // the first deadline in the hash being written
}

// NewWriter begins a file of a Writable version.
func NewWriter(out io.Writer, version int) *Writer {
	header := "REDIS%04d"
	if version == ValkeyVersion {
		header = "VALKEY%03d"
	}
	return &Writer{out: out, buf: fmt.Appendf(nil, header, version), version: version, db: -1}
}

// Version returns the version that is being written.
func (w *Writer) Version() int { return w.version }

// Library writes the source of a function library.
func (w *Writer) Library(source []byte) {
	w.buf = append(w.buf, opLibrary)
	w.Item(source)
}

// Key names the next value. expireAtMS is a Unix time, or 0 for never.
func (w *Writer) Key(db int, key []byte, expireAtMS int64) {
	if db != w.db {
		w.db, w.buf = db, append(w.buf, opSelect)
		w.length(uint64(db))
	}
	if expireAtMS != 0 {
		w.buf = append(w.buf, opExpireMS)
		w.little(uint64(expireAtMS))
	}
	w.key = key
}

func (w *Writer) begin(rdbType byte) {
	if w.buf = append(w.buf, rdbType); w.out != nil {
		w.Item(w.key)
	}
}

// String writes a string value.
func (w *Writer) String(text []byte) {
	w.begin(typeString)
	w.Item(text)
}

// Collection begins a list, set, hash or sorted set. For each of its count
// elements there follows an Item; a hash has a second, and a sorted set a Score.
func (w *Writer) Collection(kind value.Kind, count int64) {
	w.begin([...]byte{value.List: typeList, value.Set: typeSet, value.Hash: typeHash, value.ZSet: typeZSet}[kind])
	w.length(uint64(count))
}

// ExpiringHash begins a hash whose first deadline is soonest, in a version from
// FieldExpiryVersion on. For each of its count fields there follows an ExpiringField.
func (w *Writer) ExpiringHash(count, soonest int64) {
	if w.soonest = soonest; w.version == ValkeyVersion {
		w.begin(typeHashTimedEarly)
	} else {
		w.begin(typeHashTimed)
		w.little(uint64(soonest))
	}
	w.length(uint64(count))
}

// ExpiringField writes a field. Its deadline is a Unix time in milliseconds, or 0 for never.
func (w *Writer) ExpiringField(field, val []byte, deadline int64) {
	if w.version != ValkeyVersion {
		w.length(uint64(max(deadline-w.soonest+1, 0)))
	}
	w.Item(field)
	if w.Item(val); w.version == ValkeyVersion {
		w.little(uint64(cmp.Or(deadline, -1)))
	}
}

// Item writes an element, member, field or value.
func (w *Writer) Item(item []byte) {
	w.length(uint64(len(item)))
	if w.out != nil && len(w.buf)+len(item) > windowBytes {
		w.flush()
		if len(item) > windowBytes {
			w.write(item)
			return
		}
	}
	w.buf = append(w.buf, item...)
}

// Score writes the score of the last Item.
func (w *Writer) Score(score float64) { w.little(math.Float64bits(score)) }

// Err returns the first error, so that a long job can stop early.
func (w *Writer) Err() error { return w.err }

// Close ends a file.
func (w *Writer) Close() error {
	w.buf = append(w.buf, opEnd)
	w.flush()
	w.little(w.crc)
	w.flush()
	return w.err
}

func (w *Writer) flush() {
	w.write(w.buf)
	w.buf = w.buf[:0]
}

func (w *Writer) write(data []byte) {
	if w.err == nil {
		w.crc = checksum(w.crc, data)
		_, w.err = w.out.Write(data)
	}
}

func (w *Writer) little(n uint64) { w.buf = binary.LittleEndian.AppendUint64(w.buf, n) }

func (w *Writer) length(n uint64) {
	switch {
	case n < 1<<6:
		w.buf = append(w.buf, byte(n))
	case n < 1<<14:
		w.buf = append(w.buf, length14|byte(n>>8), byte(n))
	case n <= math.MaxUint32:
		w.buf = binary.BigEndian.AppendUint32(append(w.buf, length32), uint32(n))
	default:
		w.buf = binary.BigEndian.AppendUint64(append(w.buf, length64), n)
	}
}

func (w *Writer) streamID(id StreamID) {
	w.length(id.MS)
	w.length(id.Seq)
}

func appendRawID(buf []byte, id StreamID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(buf, id.MS), id.Seq)
}

// Stream writes a stream. It walks entries twice, since the number of nodes comes
// before them. Each entry is fields and values in turn.
//
// Only NewestVersion has a place for Idempotence, or for released entries. In the
// others those are pending for the consumer whose name is empty, and as claimable.
func (w *Writer) Stream(entries iter.Seq2[StreamID, [][]byte], state StreamState) {
	switch w.version {
	case OldVersion:
		w.begin(typeStreamCounted)
	case NewestVersion:
		w.begin(typeStreamReleased)
	default:
		w.begin(typeStreamActive)
	}
	var nodes, length uint64
	var first StreamID
	var fill nodeFill
	for id, entry := range entries {
		if fill.startsNode(entry) {
			nodes++
		}
		if length++; length == 1 {
			first = id
		}
	}
	w.length(nodes)

	var node nodeBuilder
	node.body.padded, node.whole.padded = w.version == OldVersion, w.version == OldVersion
	fill = nodeFill{}
	for id, entry := range entries {
		if fill.startsNode(entry) {
			node.writeTo(w)
			node.start(id, entry)
		}
		node.add(id, entry)
	}
	node.writeTo(w)

	w.length(length)
	w.streamID(state.LastID)
	w.streamID(first)
	w.streamID(state.MaxDeletedID)
	w.length(state.EntriesAdded)
	w.length(uint64(len(state.Groups)))
	for _, g := range state.Groups {
		w.group(g)
	}
	if w.version == NewestVersion {
		w.idempotence(state.Idempotence)
	}
}

func (w *Writer) idempotence(state Idempotence) {
	w.length(cmp.Or(state.DurationS, DefaultIdempotence.DurationS))
	w.length(cmp.Or(state.MaxTokens, DefaultIdempotence.MaxTokens))
	w.length(uint64(len(state.Producers)))
	for _, p := range state.Producers {
		w.Item(p.Name)
		w.length(uint64(len(p.Tokens)))
		for _, token := range p.Tokens {
			w.Item(token.Text)
			w.streamID(token.Entry)
		}
	}
	w.length(state.Added)
	w.length(state.Repeated)
}

func (w *Writer) group(g Group) {
	heir := NoConsumer // of the released entries
	if len(g.Released) > 0 && w.version != NewestVersion {
		if heir = slices.IndexFunc(g.Consumers, func(c Consumer) bool { return len(c.Name) == 0 }); heir < 0 {
			heir, g.Consumers = len(g.Consumers), append(slices.Clip(g.Consumers), Consumer{ActiveMS: -1})
		}
	}
	w.Item(g.Name)
	w.streamID(g.LastID)
	w.length(uint64(g.EntriesRead))
	w.length(uint64(len(g.Pending)))
	owned := make([][]StreamID, len(g.Consumers))
	for _, p := range g.Pending {
		w.buf = appendRawID(w.buf, p.ID)
		w.little(uint64(p.DeliveredMS))
		w.length(p.Deliveries)
		if p.Consumer == NoConsumer {
			p.Consumer = heir
		}
		if p.Consumer != NoConsumer {
			owned[p.Consumer] = append(owned[p.Consumer], p.ID)
		}
	}
	w.length(uint64(len(g.Consumers)))
	for i, c := range g.Consumers {
		w.Item(c.Name)
		w.little(uint64(c.SeenMS))
		if w.version != OldVersion {
			w.little(uint64(c.ActiveMS))
		}
		w.length(uint64(len(owned[i])))
		for _, id := range owned[i] {
			w.buf = appendRawID(w.buf, id)
		}
	}
	if w.version == NewestVersion {
		w.length(uint64(len(g.Released)))
		for _, i := range g.Released {
			w.buf = appendRawID(w.buf, g.Pending[i].ID)
		}
	}
}

// nodeFill decides where a stream's nodes begin.
type nodeFill struct{ entries, bytes int }

func (f *nodeFill) startsNode(entry [][]byte) bool {
	size := 0
	for _, item := range entry {
		size += len(item) + 2
	}
	if f.entries == nodeEntries || f.bytes+size > nodeBytes {
		*f = nodeFill{}
	}
	f.entries++
	f.bytes += size
	return f.entries == 1
}

// nodeBuilder gathers one node of a stream. The fields of its first entry are the
// shared ones.
type nodeBuilder struct {
	base        StreamID
	shared      [][]byte
	entries     int64
	body, whole listpackBuilder
}

func (n *nodeBuilder) start(id StreamID, entry [][]byte) {
	n.base, n.shared, n.entries = id, n.shared[:0], 0
	for pair := range slices.Chunk(entry, 2) {
		n.shared = append(n.shared, bytes.Clone(pair[0]))
	}
	n.body.reset()
}

func (n *nodeBuilder) add(id StreamID, entry [][]byte) {
	shares := len(entry) == 2*len(n.shared)
	for i := 0; shares && i < len(n.shared); i++ {
		shares = bytes.Equal(n.shared[i], entry[2*i])
	}
	before := n.body.count
	if shares {
		n.body.number(entryShares)
	} else {
		n.body.number(0)
	}
	n.body.number(int64(id.MS - n.base.MS))
	n.body.number(int64(id.Seq - n.base.Seq))
	if !shares {
		n.body.number(int64(len(entry) / 2))
	}
	for i, item := range entry {
		if !shares || i%2 == 1 {
			n.body.text(item)
		}
	}
	n.body.number(int64(n.body.count - before))
	n.entries++
}

func (n *nodeBuilder) writeTo(w *Writer) {
	if n.entries == 0 {
		return
	}
	n.whole.reset()
	n.whole.number(n.entries)
	n.whole.number(0)
	n.whole.number(int64(len(n.shared)))
	for _, field := range n.shared {
		n.whole.text(field)
	}
	n.whole.number(0)
	n.whole.append(&n.body)
	w.Item(appendRawID(nil, n.base))
	w.Item(n.whole.finish())
}
