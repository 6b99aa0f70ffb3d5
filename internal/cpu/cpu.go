// Package cpu has the two instructions that the hot path wants and Go does not
// offer: a prefetch, and a cheap clock. Neither changes any result, and without
// assembly both fall back to plain Go.
package cpu

import (
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// Prefetch starts to load the cache lines of s, and does not wait for them.
func Prefetch[T any](s []T) {
	if len(s) > 0 {
		prefetch(unsafe.Pointer(&s[0]), uintptr(len(s))*unsafe.Sizeof(s[0]))
	}
}

// PrefetchAt starts to load the cache line that p points into.
func PrefetchAt[T any](p *T) { prefetch(unsafe.Pointer(p), 1) }

// A rate turns the processor's ticks into time.
type rate struct {
	ticks              int64 // at elapsed
	elapsed            time.Duration
	nanosecondsPerTick float64
}

const (
	// calibrationTime is how long the system's clock is used, while the rate shows.
	calibrationTime = 200 * time.Millisecond
	// A pair of readings further apart than maxReadingTicks was interrupted.
	maxReadingTicks = 100_000
)

var (
	firstTicks, began = ticks(), time.Now()
	calibrated        atomic.Pointer[rate]
	// The kernel uses the counter as its own clock only if it is steady and all
	// cores agree on it.
	steadyTicks = sync.OnceValue(func() bool {
		source, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
		return firstTicks != 0 && string(source) == "tsc\n"
	})
)

// Elapsed returns a monotonic time for measuring short durations, at a fraction of
// the cost of time.Now.
func Elapsed() time.Duration {
	if r := calibrated.Load(); r != nil {
		return r.elapsed + time.Duration(float64(ticks()-r.ticks)*r.nanosecondsPerTick)
	}
	elapsed := time.Since(began)
	if elapsed >= calibrationTime && steadyTicks() {
		calibrate()
	}
	return elapsed
}

func calibrate() {
	before, elapsed, after := ticks(), time.Since(began), ticks()
	if after-before < maxReadingTicks {
		calibrated.CompareAndSwap(nil, &rate{after, elapsed, float64(elapsed) / float64(after-firstTicks)})
	}
}
