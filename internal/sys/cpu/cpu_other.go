//go:build !amd64 || purego

package cpu

import "unsafe"

func prefetch(unsafe.Pointer, uintptr) {}
