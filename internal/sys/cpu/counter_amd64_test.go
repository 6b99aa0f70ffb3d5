//go:build !purego

package cpu

import (
	"testing"
	"time"
)

func TestTheCounterAgreesWithTheSystemClock(t *testing.T) {
	if !steadyTicks() {
		t.Skip("the kernel does not trust the time-stamp counter, so Elapsed does not use it")
	}
	for calibrated.Load() == nil {
		Elapsed()
		time.Sleep(time.Millisecond)
	}
	// Each reading is bracketed, so a pause of any length cannot fail the test.
	for range 50 {
		time.Sleep(time.Millisecond)
		before, got, after := time.Since(began), Elapsed(), time.Since(began)
		if slack := after / 100; got < before-slack || got > after+slack {
			t.Fatalf("it read %v between %v and %v", got, before, after)
		}
	}
}
