package vfs

import (
	"syscall"
	"time"
)

func (f *diskFile) allocate(from, to int64) error {
	return f.call("reserve", func(fd int) error { return syscall.Fallocate(fd, 0, from, to-from) })
}

// Syncs that take no longer than quickSync, with less than busyGap between them, are
// cheaper to sit through than to change threads for.
const quickSync, busyGap = time.Millisecond, 10 * time.Millisecond

var started = time.Now()

// Sync leaves out the file's times, which would cost a commit of the file
// system's own journal.
func (f *diskFile) Sync() error {
	began, sync := time.Since(started), syncAside
	if began < time.Duration(f.busyUntil.Swap(0)) {
		sync = syscall.Fdatasync
	}
	err := f.call("sync", sync)
	if ended := time.Since(started); ended-began <= quickSync {
		f.busyUntil.Store(int64(ended + busyGap))
	}
	return err
}
