//go:build !purego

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

// blockingFdatasync makes the system call between two of the runtime's private functions.
// The first gives this goroutine's processor to another thread at once. After an ordinary
// call the runtime does that only when its monitor next looks, up to 20 ms later, and on
// one core no client is served until then. Between the two nothing may grow the stack or
// allocate. Go promises to keep both, unchanged: see go.dev/issue/67401.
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
