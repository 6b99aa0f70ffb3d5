package hll

import (
	"encoding/binary"
	"slices"
)

// Sparse registers are runs of equal rank, each holding its length less one:
//
//	00llllll           up to 64 zeros
//	01llllll llllllll  up to 16384 zeros
//	1rrrrrll           up to 4 registers of rank r+1
const (
	longZeros = 0x40
	ranked    = 0x80

	maxShortZeros = 64
	maxRankedRun  = 4
	maxSparseRank = 32

	// joinSteps is how far Redis looks for runs to join after a change. Looking
	// further would be valid, but would give other bytes.
	joinSteps = 5
)

// readRun decodes the run that b starts with. Its size is 0 if b ends too soon.
func readRun(b []byte) (rank uint8, length, sizeBytes int) {
	switch {
	case len(b) == 0:
		return 0, 0, 0
	case b[0] >= ranked:
		return b[0]>>2&0x1f + 1, int(b[0]&3) + 1, 1
	case b[0] < longZeros:
		return 0, int(b[0]) + 1, 1
	case len(b) < 2:
		return 0, 0, 0
	}
	return 0, (int(b[0]&^longZeros)<<8 | int(b[1])) + 1, 2
}

func appendRun(b []byte, rank uint8, length int) []byte {
	switch {
	case length == 0:
		return b
	case rank > 0:
		return append(b, ranked|(rank-1)<<2|byte(length-1))
	case length <= maxShortZeros:
		return append(b, byte(length-1))
	}
	return append(b, longZeros|byte((length-1)>>8), byte(length-1))
}

// eachRun visits the runs of a sparse sketch, and reports whether they cover
// every register exactly. It never visits one that reaches past the last.
func eachRun(sketch []byte, visit func(first, length int, rank uint8)) bool {
	first := 0
	for runs := sketch[headerBytes:]; len(runs) > 0; {
		rank, length, size := readRun(runs)
		if size == 0 || first+length > registerCount {
			return false
		}
		visit(first, length, rank)
		first, runs = first+length, runs[size:]
	}
	return first == registerCount
}

type outcome uint8

const (
	unchanged outcome = iota
	lifted
	outgrown // only a dense sketch can take the change
	damaged
)

func raiseSparse(sketch []byte, index int, rank uint8, maxBytes int64) ([]byte, outcome) {
	if rank > maxSparseRank {
		return sketch, outgrown
	}
	previous, at, skip := findRun(sketch, index)
	old, length, size := readRun(sketch[at:])
	if size == 0 {
		return sketch, damaged
	}
	if old >= rank {
		return sketch, unchanged
	}
	split := appendRun(make([]byte, 0, 5), old, skip)
	split = appendRun(split, rank, 1)
	split = appendRun(split, old, length-skip-1)
	if growth := len(split) - size; growth > 0 && int64(len(sketch)+growth) > maxBytes {
		return sketch, outgrown
	}
	return joinRuns(slices.Replace(sketch, at, at+size, split...), previous), lifted
}

// findRun returns the offsets of the run that holds a register and of the run
// before, and how many registers of its run precede it.
func findRun(sketch []byte, index int) (previous, at, skip int) {
	previous, at, skip = headerBytes, headerBytes, index
	for {
		for at+8 <= len(sketch) {
			length, ok := lengthOfEightRuns(binary.LittleEndian.Uint64(sketch[at:]))
			if !ok || skip < length {
				break
			}
			previous, at, skip = at+7, at+8, skip-length
		}
		for range 8 {
			_, length, size := readRun(sketch[at:])
			if size == 0 || skip < length {
				return previous, at, skip
			}
			previous, at, skip = at, at+size, skip-length
		}
	}
}

// lengthOfEightRuns adds up eight one-byte runs without a branch for each, which
// would mostly be mispredicted. It returns false if a two-byte run is among them.
func lengthOfEightRuns(runs uint64) (length int, ok bool) {
	const eachByte, eachPair = 0x0101010101010101, 0x0001000100010001
	isZeros := ^runs >> 7 & eachByte
	lengths := runs & (isZeros*0x3c | eachByte*3)
	pairs := lengths&(eachPair*0xff) + lengths>>8&(eachPair*0xff)
	return int(pairs*eachPair>>48) + 8, runs>>6&isZeros == 0
}

// joinRuns joins neighbours of equal rank among the few runs that start at an offset.
func joinRuns(sketch []byte, at int) []byte {
	for range joinSteps {
		rank, length, size := readRun(sketch[at:])
		nextRank, nextLength, _ := readRun(sketch[at+size:])
		if rank == 0 || rank != nextRank || length+nextLength > maxRankedRun {
			at += size
			continue
		}
		sketch[at] += byte(nextLength)
		sketch = slices.Delete(sketch, at+1, at+2)
	}
	return sketch
}
