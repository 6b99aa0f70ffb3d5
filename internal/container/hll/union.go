package hll

import (
	"bytes"
	"encoding/binary"
)

// A Union gathers several sketches. The zero Union is empty.
type Union struct {
	ranks    [registerCount]uint8
	hasDense bool
}

// Add takes in one sketch.
func (u *Union) Add(sketch []byte) error {
	if err := CheckHeader(sketch); err != nil {
		return err
	}
	if isDense(sketch) {
		u.addDense(sketch[headerBytes:])
		return nil
	}
	whole := eachRun(sketch, func(first, length int, rank uint8) {
		for i := first; rank > 0 && i < first+length; i++ {
			u.ranks[i] = max(u.ranks[i], rank)
		}
	})
	if !whole {
		return ErrCorrupt
	}
	return nil
}

func (u *Union) addDense(registers []byte) {
	u.hasDense = true
	for ranks := u.ranks[:]; len(ranks) >= 8; ranks, registers = ranks[8:], registers[2*quadBytes:] {
		eight := uint64(spread(loadQuad(registers[quadBytes:])))<<32 | uint64(spread(loadQuad(registers)))
		binary.LittleEndian.PutUint64(ranks, maxBytes(eight, binary.LittleEndian.Uint64(ranks)))
	}
}

// Count estimates how many distinct elements the sketches hold together.
func (u *Union) Count() int64 {
	var ranks histogram
	for _, rank := range &u.ranks {
		ranks[rank&registerMask]++
	}
	return ranks.estimate()
}

// Merged returns a copy of sketch raised to the union, which must have taken it
// in. The copy is dense if any part of the union was, or if it outgrows
// maxSparseBytes.
func (u *Union) Merged(sketch []byte, maxSparseBytes int64) []byte {
	merged, fits := bytes.Clone(sketch), !u.hasDense
	for index := 0; fits && index < registerCount; index++ {
		if rank := u.ranks[index]; rank > 0 {
			var result outcome
			merged, result = raiseSparse(merged, index, rank, maxSparseBytes)
			fits = result != outgrown
		}
	}
	if !fits {
		merged = u.denseWithHeader(sketch)
	}
	merged[staleAt] |= staleBit
	return merged
}

func (u *Union) denseWithHeader(header []byte) []byte {
	dense := make([]byte, denseBytes)
	copy(dense, header[:headerBytes])
	dense[encodingAt] = encodingDense
	for quad := range registerCount / 4 {
		storeQuad(dense[headerBytes+quad*quadBytes:], gather(binary.LittleEndian.Uint32(u.ranks[quad*4:])))
	}
	return dense
}
