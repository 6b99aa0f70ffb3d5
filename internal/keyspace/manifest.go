package keyspace

import (
	"bytes"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
)

// A manifest starts each record of a replicated keyspace, and tells a live copy what
// the effects alone do not: which keys to lock, and which events to raise. It is
// gathered from what the commands really do, so no operation has to declare either.
// It is a run of these entries, each a Byte and its fields.
const (
	manifestKey     = iota // Bytes name: the record uses this key
	manifestAll            // it needs every lock
	manifestEvent          // Byte kind, Uint database, Bytes event: on the last key named
	manifestFlushed        // a database was emptied or swapped
	manifestSlot           // Uint hash slot: it uses keys in that slot's shard, and so outside a cluster in any
)

// maxManifestUses is how many lookups a manifest lists before it asks for every lock
// instead, which so many keys would nearly come to.
const maxManifestUses = 2 * shardCount

// What a Tx is doing about manifests.
type manifestMode uint8

const (
	noManifest    manifestMode = iota
	writeManifest              // it lists its keys and events
	obeyManifest               // it raises no events but the listed ones
)

type manifest struct {
	entries codec.Writer
	// A command that logs nothing and raises no event leaves no trace, so the
	// entries go back to kept when it ends.
	manifestState
	kept manifestState
	// routed is a key that was looked up and is not listed yet, as most commands only read.
	// It was given to Route, and so stays unchanged.
	routed []byte
}

type manifestState struct {
	sizeBytes          int // set only in kept
	nameStart, nameEnd int // of the last key named; the end is 0 if there is none
	uses               int
	all                bool
}

// use notes that a key was looked up.
func (m *manifest) use(name []byte) {
	if m.all || m.isLast(name) {
		return
	}
	if m.uses++; m.uses > maxManifestUses {
		m.useAll()
	} else {
		m.name(name)
	}
}

// useToLog notes the key of an effect.
func (m *manifest) useToLog(name []byte) {
	m.listRouted()
	m.use(name)
	m.keep()
}

func (m *manifest) listRouted() {
	if m.routed != nil {
		m.use(m.routed)
		m.routed = nil
	}
}

func (m *manifest) useAll() {
	if !m.all {
		m.all = true
		m.entries.Byte(manifestAll)
	}
}

func (m *manifest) isLast(name []byte) bool {
	return m.nameEnd != 0 && bytes.Equal(m.entries.Buffered()[m.nameStart:m.nameEnd], name)
}

func (m *manifest) name(name []byte) {
	m.nameEnd = len(m.entries.Byte(manifestKey).Bytes(name).Buffered())
	m.nameStart = m.nameEnd - len(name)
}

func (m *manifest) event(k *Key, event string) {
	if m.listRouted(); !m.isLast(k.name) {
		m.name(k.name)
	}
	m.entries.Byte(manifestEvent).Byte(byte(k.kind)).Uint(uint64(k.db)).Bytes([]byte(event))
	m.keep()
}

func (m *manifest) flushed() {
	m.entries.Byte(manifestFlushed)
	m.keep()
}

func (m *manifest) keep() {
	m.kept = m.manifestState
	m.kept.sizeBytes = len(m.entries.Buffered())
}

func (m *manifest) rewind() {
	m.manifestState, m.routed = m.kept, nil
	m.entries.Truncate(m.kept.sizeBytes)
}

func (m *manifest) reset() {
	m.entries.Reset()
	m.manifestState, m.kept = manifestState{}, manifestState{}
}

// prependTo puts what has been kept, if anything, in front of a record's effects.
func (m *manifest) prependTo(effects *codec.Writer) {
	if m.rewind(); m.kept.sizeBytes > 0 {
		effects.Prepend(EffectManifest, m.entries.Buffered())
	}
	m.reset()
}

// readManifest checks a manifest, and returns the shards that it asks for. It tells
// observers of the events, as tx's.
func (tx *Tx) readManifest(entries []byte, observers []Observer) (shards Shards, err error) {
	var name []byte
	r := codec.NewReader(entries)
	for r.More() {
		switch entry := r.Byte(); entry {
		case manifestKey:
			name = r.Bytes()
			shards |= tx.ks.ShardsOf(name)
		case manifestSlot:
			if shards |= 1 << (r.Uint() % shardCount); !tx.ks.clustered {
				shards = All
			}
		case manifestAll:
			shards = All
		case manifestEvent:
			kind, db, event := value.Kind(r.Byte()), r.Uint(), r.Bytes()
			if kind > value.Stream || db >= uint64(tx.ks.Databases()) {
				r.Failf("an event is of kind %d in database %d, and the setting databases is %d", uint8(kind), db, tx.ks.Databases())
			}
			for _, o := range observers {
				o.KeyChanged(tx, int(db), name, kind, string(event))
			}
		case manifestFlushed:
			for _, o := range observers {
				o.Flushed(tx)
			}
		default:
			r.Failf("entry %d of the manifest is unknown", entry)
		}
	}
	return shards, r.Err()
}
