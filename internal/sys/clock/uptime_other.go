//go:build !linux

package clock

import "time"

var began = time.Now()

// Uptime reads Go's monotonic clock, which may stand still while the machine is suspended.
func Uptime() time.Duration { return time.Since(began) }
