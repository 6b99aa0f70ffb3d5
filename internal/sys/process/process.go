// Package process asks the operating system about the running process.
package process

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

// CPUTime returns the processor time used so far.
func CPUTime() (user, system time.Duration) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano())
}

// ResidentBytes returns the memory that is in RAM. Only Linux tells.
func ResidentBytes() (sizeBytes int64, ok bool) {
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, false
	}
	var virtualPages, residentPages int64
	_, err = fmt.Sscan(string(text), &virtualPages, &residentPages)
	return residentPages * int64(os.Getpagesize()), err == nil
}

// Executable returns the path of the program, or nothing if the system does not tell.
var Executable = sync.OnceValue(func() string {
	path, _ := os.Executable()
	return path
})
