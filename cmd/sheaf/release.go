//go:build purego

package main

import "runtime/debug"

// releaseMemory collects, and returns the free pages to the system.
func releaseMemory() { debug.FreeOSMemory() }
