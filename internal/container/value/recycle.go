package value

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A full cache drops a key for each that it gains. Were the old block left to the
// collector, all the keys would have to be marked again for every few megabytes of
// churn, or the heap be far larger than the data. So evicted blocks wait here for
// Renew, which otherwise pays one load for it.

const (
	binStepBytes     = 16
	minRecycledBytes = 2 * binStepBytes
	maxRecycledBytes = 1 << 10
)

// A bin holds blocks of one of the allocator's sizes, as pointers to their first bytes.
type bin struct {
	sizeBytes int
	stocked   atomic.Bool // as far as is known: an empty Pool is slow to say so
	blocks    sync.Pool
}

// bins has the bin for each size, in steps. Neighbours may share one.
var bins = func() (bySize [maxRecycledBytes/binStepBytes + 1]*bin) {
	last := new(bin)
	for i := range bySize {
		if sizeBytes := max(i*binStepBytes, minRecycledBytes); sizeBytes > last.sizeBytes {
			last = &bin{sizeBytes: cap(allocateNew(sizeBytes))}
		}
		bySize[i] = last
	}
	return bySize
}()

func binFor(sizeBytes int) *bin { return bins[(sizeBytes+binStepBytes-1)/binStepBytes] }

// Recycle offers a whole allocation, to which nothing refers any more, to later values.
func Recycle(block []byte) {
	if cap(block) > maxRecycledBytes {
		return
	}
	if b := binFor(cap(block)); b.sizeBytes == cap(block) {
		b.blocks.Put(unsafe.SliceData(block))
		if !b.stocked.Load() {
			b.stocked.Store(true)
		}
	}
}

// allocate returns zeroed bytes, with the allocator's rounding as spare capacity.
func allocate(sizeBytes int) []byte {
	if sizeBytes <= maxRecycledBytes && sizeBytes > binStepBytes {
		if b := binFor(sizeBytes); b.stocked.Load() {
			if first, found := b.blocks.Get().(*byte); found {
				block := unsafe.Slice(first, b.sizeBytes)
				clear(block)
				return block[:sizeBytes]
			}
			b.stocked.Store(false)
		}
	}
	return allocateNew(sizeBytes)
}

func allocateNew(sizeBytes int) []byte { return slices.Grow([]byte(nil), sizeBytes)[:sizeBytes] }
