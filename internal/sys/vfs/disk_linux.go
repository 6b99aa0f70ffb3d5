package vfs

import (
	"syscall"
	"time"
	_ "unsafe" // for linkname
)

// quickSync is the longest sync that is cheaper to sit through than to change threads for.
const quickSync = time.Millisecond

// Sync leaves out the file's times, which would cost a commit of the file
// system's own journal.
func (f *diskFile) Sync() error {
	began, fdatasync := time.Now(), blockingFdatasync
	if f.syncsQuickly.Load() {
		fdatasync = syscall.Fdatasync
	}
	err := f.call("sync", fdatasync)
	f.syncsQuickly.Store(time.Since(began) <= quickSync)
	return err
}

func (f *diskFile) allocate(from, to int64) error {
	return f.call("reserve", func(fd int) error { return syscall.Fallocate(fd, 0, from, to-from) })
}

// blockingFdatasync first gives the scheduler's processor to another thread. The runtime
// would do so by itself only after up to 20 ms, and on one core no client would be served
// until then. Go promises to keep the two functions: see go.dev/issue/67401.
//
//go:nosplit
func blockingFdatasync(fd int) error {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(syscall.SYS_FDATASYNC, uintptr(fd), 0, 0, 0, 0, 0)
	exitsyscall()
	if errno != 0 {
		return errno
	}
	return nil
}

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
