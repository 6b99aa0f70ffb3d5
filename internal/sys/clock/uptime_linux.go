package clock

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Uptime reads a clock that is never set, and that goes on while the machine is suspended,
// as Go's monotonic clock does not.
func Uptime() time.Duration {
	var now unix.Timespec
	// Every kernel that Go runs on has this clock. An ordinary system call would wake the
	// scheduler's monitor, for each read that a leader answers.
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_BOOTTIME, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}
