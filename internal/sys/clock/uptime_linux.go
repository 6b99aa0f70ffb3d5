package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Uptime reads a clock that is never set, and that goes on while the machine is suspended,
// as Go's monotonic clock does not.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every kernel that Go runs on has this clock
	return time.Duration(now.Nano())
}
