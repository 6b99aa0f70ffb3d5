package snapshot

import (
	"runtime/metrics"

	"github.com/sheafdb/sheaf/internal/keyspace"
)

const (
	// A snapshot may pin a fifth of the data's size, or at least this much.
	minPinnedBytes = 8 << 20
	pinnedShare    = 5
	// One that is streamed may pin as much as the data's size, or at least this much.
	minStreamPinnedBytes = 256 << 20
	// pieceBytes is about the most that one change copies of a large value.
	pieceBytes = 64 << 10
)

// A brake slows writers while a snapshot pins too much memory, by letting one of
// them have its reply for each frame that is saved. Readers never notice.
//
// The walk knows the size of the small values that it was handed. What large ones
// have copied, nobody counts; it shows as heap that no key accounts for. In a
// host program that may be the host's own, so the estimate is also held to what
// the changes since the start could have copied.
type brake struct {
	ks   *keyspace.Keyspace
	walk *keyspace.Walk
	// limitBytes, and the levels at the start.
	limitBytes, strayBytes, changes int64

	liveHeap [1]metrics.Sample
	passes   chan struct{} // nil while the brake is off
}

func newBrake(ks *keyspace.Keyspace, walk *keyspace.Walk) *brake {
	b := &brake{ks: ks, walk: walk, limitBytes: max(ks.UsedBytes()/pinnedShare, minPinnedBytes), changes: ks.Stats().Changes}
	b.liveHeap[0].Name = "/gc/heap/live:bytes"
	b.strayBytes = b.stray()
	return b
}

// stray returns the heap that was live at the last collection, beyond the keys'.
func (b *brake) stray() int64 {
	metrics.Read(b.liveHeap[:])
	return max(int64(b.liveHeap[0].Value.Uint64())-b.ks.UsedBytes(), 0)
}

func (b *brake) pinnedBytes() int64 {
	copied := (b.ks.Stats().Changes - b.changes) * pieceBytes
	if copied > b.limitBytes {
		copied = min(copied, b.stray()-b.strayBytes)
	}
	return max(b.walk.BacklogBytes(), copied)
}

// step is called for each frame saved.
func (b *brake) step() {
	switch {
	case b.pinnedBytes() <= b.limitBytes:
		b.release()
	case b.passes == nil:
		b.passes = make(chan struct{}, 1)
		b.ks.SetBrake(b.passes)
	default:
		select {
		case b.passes <- struct{}{}:
		default:
		}
	}
}

func (b *brake) release() {
	if b.passes != nil {
		b.ks.SetBrake(nil)
		close(b.passes)
		b.passes = nil
	}
}
