//go:build !amd64 || purego

package cpu

import "time"

var began = time.Now()

// Elapsed returns a time for measuring short durations. It reads only the monotonic
// clock, where time.Now reads two.
func Elapsed() time.Duration { return time.Since(began) }
