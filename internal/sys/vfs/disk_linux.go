package vfs

import (
	"syscall"
	"time"
)

func (f *diskFile) allocate(from, to int64) error {
	return f.call("reserve", func(fd int) error { return syscall.Fallocate(fd, 0, from, to-from) })
}

// quickSync is the longest sync that is cheaper to sit through than to change threads for.
const quickSync = time.Millisecond

// Sync leaves out the file's times, which would cost a commit of the file
// system's own journal.
func (f *diskFile) Sync() error {
	began, sync := time.Now(), syncAside
	if f.syncsQuickly.Load() {
		sync = syscall.Fdatasync
	}
	err := f.call("sync", sync)
	f.syncsQuickly.Store(time.Since(began) <= quickSync)
	return err
}
