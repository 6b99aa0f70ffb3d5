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
	calibrationTime = 20 * time.Millisecond
	// A pair of readings further apart than maxReadingTicks was interrupted.
	maxReadingTicks = 100_000
)

var (
	began, firstTicks, firstExact = readBoth()
	calibrated                    atomic.Pointer[rate]
	// The kernel uses the counter as its own clock only if it is steady and all
	// cores agree on it.
	steadyTicks = sync.OnceValue(func() bool {
		source, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
		return firstTicks != 0 && firstExact && string(source) == "tsc\n"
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
	if now, count, exact := readBoth(); exact {
		elapsed := now.Sub(began)
		calibrated.CompareAndSwap(nil, &rate{count, elapsed, float64(elapsed) / float64(count-firstTicks)})
	}
}

// readBoth reads the two clocks, and reports whether that was at one moment.
func readBoth() (now time.Time, count int64, exact bool) {
	for try := 0; try < 3 && !exact; try++ {
		before := ticks()
		now, count = time.Now(), ticks()
		exact = count-before < maxReadingTicks
	}
	return now, count, exact
}
