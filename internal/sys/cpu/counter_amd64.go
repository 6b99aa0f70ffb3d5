//go:build !purego

package cpu

import (
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// ticks reads the time-stamp counter.
func ticks() int64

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

// Elapsed returns a time for measuring short durations, more cheaply than time.Since.
//
// It reads the processor's time-stamp counter, and scales that by a rate which it
// measures once against the system's clock. So it drifts from that clock, and is wrong
// if the rate changes, as it may when a virtual machine moves. The read is not fenced,
// so a difference may come out a little below zero. It decides the durations that are
// reported and when a pipeline unlocks, and never a deadline.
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
