//go:build !purego

package cpu

import "unsafe"

//go:noescape
func prefetch(p unsafe.Pointer, sizeBytes uintptr)
