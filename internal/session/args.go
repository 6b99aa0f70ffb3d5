package session

import (
	"math"
	"slices"
	"time"
)

// SizeOf returns the length of all the arguments.
func SizeOf(args [][]byte) (sizeBytes int) {
	for _, arg := range args {
		sizeBytes += len(arg)
	}
	return sizeBytes
}

// cloneArgs copies arguments out of the read buffer, in two allocations.
func cloneArgs(args [][]byte) [][]byte {
	block, clones := make([]byte, 0, SizeOf(args)), make([][]byte, len(args))
	for i, arg := range args {
		block = append(block, arg...)
		clones[i] = slices.Clip(block[len(block)-len(arg):])
	}
	return clones
}

// Duration returns milliseconds as a duration, or the longest there is.
func Duration(ms int64) time.Duration {
	return time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}
