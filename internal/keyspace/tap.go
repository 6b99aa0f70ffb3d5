package keyspace

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/slot"
)

// A Batch gathers effects into a record for another group of the cluster to Relay. The keys
// of an effect share a slot, and so a shard on every node. Its manifest therefore names one slot
// for each shard, and no events.
type Batch struct {
	shards           Shards
	entries, effects codec.Writer
}

// Log is Tx.Log for the batch.
func (b *Batch) Log(code byte, key []byte) *codec.Writer {
	b.use(key)
	return b.effects.Byte(code).Bytes(key)
}

func (b *Batch) use(key []byte) {
	if s := slot.Of(key); b.shards&ShardOfSlot(s) == 0 {
		b.shards |= ShardOfSlot(s)
		b.entries.Byte(manifestSlot).Uint(uint64(s))
	}
}

// Full reports whether the batch has all that should be applied under one lock.
func (b *Batch) Full() bool { return len(b.effects.Buffered()) >= 32<<10 }

// Take empties the batch, and returns its record, or nil if it has no effects.
func (b *Batch) Take() []byte {
	if b.shards == 0 {
		return nil
	}
	var head codec.Writer
	record := slices.Concat(head.Byte(EffectManifest).Bytes(b.entries.Buffered()).Buffered(), b.effects.Buffered())
	b.shards = 0
	b.entries.Reset()
	b.effects.Reset()
	return record
}

// ErrTapOverflowed ends a Tap whose reader has fallen too far behind.
var ErrTapOverflowed = errors.New("the keys change faster than the changes can be passed on")

// A Tap collects the effects that are logged on the keys of some slots, in each key's order.
type Tap struct {
	slots      *slot.Set
	limitBytes int

	mu        sync.Mutex
	open      Batch
	records   [][]byte
	sizeBytes int // past the limit, it stays there
}

// A tapped is where an effect lies among a Tx's. The end is 0 until the next effect begins.
type tapped struct{ start, end int }

// Tap starts the keyspace's one tap, or with nil slots ends it.
func (g Global) Tap(slots *slot.Set, limitBytes int) *Tap {
	if g.tx.ks.tap = nil; slots != nil {
		g.tx.ks.tap = &Tap{slots: slots, limitBytes: limitBytes}
	}
	return g.tx.ks.tap
}

// Log is Tx.Log for an effect on no key, though it may have a name in a key's place.
func (g Global) Log(code byte, name []byte) *codec.Writer {
	tx := g.tx
	before := len(tx.tapped)
	w := tx.Log(code, name)
	tx.tapped = tx.tapped[:before]
	return w
}

// noteForTap is called as an effect begins.
func (tx *Tx) noteForTap(key []byte) {
	at := len(tx.effects.Buffered())
	if n := len(tx.tapped); n > 0 && tx.tapped[n-1].end == 0 {
		tx.tapped[n-1].end = at
	}
	if tx.ks.tap.slots.Has(slot.Of(key)) {
		tx.tapped = append(tx.tapped, tapped{start: at})
	}
}

// feedTap is called as a record ends.
func (tx *Tx) feedTap() {
	t, effects := tx.ks.tap, tx.effects.Buffered()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, at := range tx.tapped {
		effect := effects[at.start:]
		if at.end != 0 {
			effect = effects[at.start:at.end]
		}
		if t.sizeBytes += len(effect); t.sizeBytes > t.limitBytes {
			t.open, t.records = Batch{}, nil
			break
		}
		t.open.use(codec.NewReader(effect[1:]).Bytes())
		if t.open.effects.Raw(effect); t.open.Full() {
			t.records = append(t.records, t.open.Take())
		}
	}
	tx.tapped = tx.tapped[:0]
}

// Backlog returns the size of what Take would.
func (t *Tap) Backlog() (sizeBytes int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sizeBytes > t.limitBytes {
		err = ErrTapOverflowed
	}
	return t.sizeBytes, err
}

// Take returns the records that have gathered since the last call.
func (t *Tap) Take() (records [][]byte, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sizeBytes > t.limitBytes {
		return nil, ErrTapOverflowed
	}
	if records, t.records, t.sizeBytes = t.records, nil, 0; t.open.shards != 0 {
		records = append(records, t.open.Take())
	}
	return records, nil
}

// Relay is Apply in a keyspace that leads, for a record from a Batch, which it then logs as it is. It
// calls check first, under the record's locks. If that or the log refuses, nothing has changed.
func (a *Applier) Relay(record []byte, check func() error) error {
	r := a.runner
	return a.apply(record, func() (err error) {
		for first, shards := time.Now(), r.tx.held; err == nil; err = r.Begin(shards) {
			if err = check(); err == nil {
				err = r.tx.ks.sink.Admit(len(record), true)
			}
			if err == nil {
				r.tx.claimed = len(record)
				return nil
			} else if !r.AwaitRoom(err, first) {
				break
			}
		}
		r.Finish()
		r.Unlock()
		return err
	})
}

// Await is Runner.Await, for what has been relayed.
func (a *Applier) Await(cancel <-chan struct{}) error { return a.runner.Await(cancel) }
