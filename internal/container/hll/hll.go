// Package hll counts distinct elements with a HyperLogLog sketch held in the
// bytes of a string.
//
// The format, the hash and the estimator are Redis's, so the same additions give
// the same bytes, and a sketch can move between the two with GET and SET.
//
//	"HYLL"  encoding  3 unused bytes  cached count  registers
//	4 bytes 1 byte                    8 bytes       dense.go or sparse.go
//
// The cached count is little-endian, and its top bit marks it stale.
//
// Anyone can write to a string, so no function trusts the bytes it is given.
// Those that may grow a sketch work like append: they change it in place while
// it fits its capacity, and return the result.
package hll

import (
	"encoding/binary"
	"math/bits"

	"github.com/sheafdb/sheaf/internal/resp"
)

const (
	indexBits     = 14
	registerCount = 1 << indexBits
	// rankBits is what is left of a hash once it has picked a register.
	rankBits = 64 - indexBits

	magic       = "HYLL"
	encodingAt  = 4
	cacheAt     = 8
	headerBytes = 16
	staleAt     = headerBytes - 1
	staleBit    = 0x80

	encodingDense  = 0
	encodingSparse = 1
)

// The texts of these errors are Redis's, which clients match on.
const (
	// ErrNotSketch reports a string without a sketch's header or length.
	ErrNotSketch = resp.Error("WRONGTYPE Key is not a valid HyperLogLog string value.")
	// ErrCorrupt reports sparse runs that don't add up to a whole sketch.
	ErrCorrupt = resp.Error("INVALIDOBJ Corrupted HLL object detected")
)

// New returns an empty sketch whose cached count is stale.
func New() []byte {
	sketch := make([]byte, headerBytes, 2*headerBytes)
	copy(sketch, magic)
	sketch[encodingAt], sketch[staleAt] = encodingSparse, staleBit
	return appendRun(sketch, 0, registerCount)
}

// CheckHeader returns ErrNotSketch for what does not even look like a sketch.
func CheckHeader(sketch []byte) error {
	if len(sketch) < headerBytes || string(sketch[:len(magic)]) != magic ||
		sketch[encodingAt] > encodingSparse || isDense(sketch) && len(sketch) != denseBytes {
		return ErrNotSketch
	}
	return nil
}

func isDense(sketch []byte) bool { return sketch[encodingAt] == encodingDense }

// Add records elements and reports whether the sketch changed. A sparse sketch
// turns dense rather than grow past maxSparseBytes. Damage is found only when an
// element runs into it, so the sketch may have changed even if there is an error.
func Add(sketch []byte, elements [][]byte, maxSparseBytes int64) (_ []byte, changed bool, err error) {
	if err := CheckHeader(sketch); err != nil {
		return sketch, false, err
	}
	for _, element := range elements {
		hash := murmur64(element)
		rank := bits.TrailingZeros64(hash>>indexBits|1<<rankBits) + 1
		var raised bool
		if sketch, raised, err = raise(sketch, int(hash%registerCount), uint8(rank), maxSparseBytes); err != nil {
			break
		}
		changed = changed || raised
	}
	if changed {
		sketch[staleAt] |= staleBit
	}
	return sketch, changed, err
}

// raise lifts a register to rank, unless it is that high already.
func raise(sketch []byte, index int, rank uint8, maxSparseBytes int64) (_ []byte, raised bool, err error) {
	if !isDense(sketch) {
		var result outcome
		switch sketch, result = raiseSparse(sketch, index, rank, maxSparseBytes); result {
		case damaged:
			return sketch, false, ErrCorrupt
		case outgrown:
			if sketch, err = toDense(sketch); err != nil {
				return sketch, false, err
			}
		default:
			return sketch, result == lifted, nil
		}
	}
	return sketch, raiseDense(sketch[headerBytes:], index, rank), nil
}

func toDense(sparse []byte) ([]byte, error) {
	var union Union
	if err := union.Add(sparse); err != nil {
		return sparse, err
	}
	return union.denseWithHeader(sparse), nil
}

// Count estimates how many distinct elements were added, and reports whether the
// answer came from the sketch's cache. If not, Cache saves the work next time.
func Count(sketch []byte) (count int64, cached bool, err error) {
	if err := CheckHeader(sketch); err != nil {
		return 0, false, err
	}
	if sketch[staleAt]&staleBit == 0 {
		return int64(binary.LittleEndian.Uint64(sketch[cacheAt:])), true, nil
	}
	var ranks histogram
	if isDense(sketch) {
		ranks.addDense(sketch[headerBytes:])
	} else if !eachRun(sketch, func(_, length int, rank uint8) { ranks[rank] += length }) {
		return 0, false, ErrCorrupt
	}
	return ranks.estimate(), false, nil
}

// Cache stores in a sketch, whose header must be sound, what Count returned for it.
func Cache(sketch []byte, count int64) {
	binary.LittleEndian.PutUint64(sketch[cacheAt:], uint64(count))
}

// murmur64 is MurmurHash64A with Redis's seed.
func murmur64(data []byte) uint64 {
	const seed, multiplier, shift = 0xadc83b19, 0xc6a4a7935bd1e995, 47
	hash := seed ^ uint64(len(data))*multiplier
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data) * multiplier
		hash = (hash ^ (word^word>>shift)*multiplier) * multiplier
	}
	if len(data) > 0 {
		for i, b := range data {
			hash ^= uint64(b) << (8 * i)
		}
		hash *= multiplier
	}
	hash = (hash ^ hash>>shift) * multiplier
	return hash ^ hash>>shift
}
