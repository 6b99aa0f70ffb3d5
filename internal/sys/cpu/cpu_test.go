package cpu

import (
	"testing"
	"time"
)

func TestElapsedAgreesWithTheSystemClock(t *testing.T) {
	// Each reading is bracketed, so a pause of any length cannot fail the test.
	for time.Since(began) < 2*calibrationTime {
		before, got, after := time.Since(began), Elapsed(), time.Since(began)
		if slack := after / 20; got < before-slack || got > after+slack {
			t.Fatalf("it read %v between %v and %v", got, before, after)
		}
	}
}
