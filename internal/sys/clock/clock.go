// Package clock is where Sheaf gets the time, so that tests can control it.
package clock

import "time"

// A Clock tells the time and runs functions later.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f once d has passed. f must not block.
	AfterFunc(d time.Duration, f func()) Timer
}

// A Timer is a pending call.
type Timer interface {
	// Stop cancels the call, and reports whether it was still pending.
	Stop() bool
}

// System is the machine's clock.
type System struct{}

// Now returns the current time.
func (System) Now() time.Time { return time.Now() }

// AfterFunc calls f in its own goroutine once d has passed.
func (System) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }
