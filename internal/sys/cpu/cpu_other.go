//go:build !amd64 || purego

package cpu

import "unsafe"

func prefetch(unsafe.Pointer, uintptr) {}

// ticks returns 0, for no counter.
func ticks() int64 { return 0 }
