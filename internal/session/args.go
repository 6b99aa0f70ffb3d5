package session

import "slices"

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
