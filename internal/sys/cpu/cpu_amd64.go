//go:build !purego

package cpu

import "unsafe"

//go:noescape
func prefetch(p unsafe.Pointer, sizeBytes uintptr)

// ticks reads the time-stamp counter.
func ticks() int64
