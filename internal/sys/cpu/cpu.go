// Package cpu has what the hot path wants of the processor and Go does not offer. The
// tag purego, or a processor other than amd64, gets plain Go in its place.
package cpu

import "unsafe"

// Prefetch starts to load the cache lines of s, and does not wait for them.
func Prefetch[T any](s []T) {
	if len(s) > 0 {
		prefetch(unsafe.Pointer(&s[0]), uintptr(len(s))*unsafe.Sizeof(s[0]))
	}
}

// PrefetchAt starts to load the cache line that p points into.
func PrefetchAt[T any](p *T) { prefetch(unsafe.Pointer(p), 1) }
