//go:build !purego

package main

import (
	"runtime"
	"runtime/debug"
)

// releaseMemory collects, and returns the free pages to the system.
//
// The runtime does not preempt that, so with one processor it is given a second meanwhile,
// and the kernel shares the core between the two threads. Each change stops the world, and
// after the first Go no longer follows changes to the cores that the process may use.
func releaseMemory() {
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(2)
		defer runtime.GOMAXPROCS(1)
	}
	debug.FreeOSMemory()
}
