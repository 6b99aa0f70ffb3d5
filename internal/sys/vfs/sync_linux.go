//go:build !purego

package vfs

import (
	"syscall"
	_ "unsafe" // for linkname
)

// syncAside is fdatasync, but gives up the goroutine's processor first. In an ordinary
// system call the runtime keeps it until its monitor has looked twice, which may take 20 ms;
// with one processor, no client is served meanwhile. Nothing here may grow the stack.
//
//go:nosplit
func syncAside(fd int) error {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(syscall.SYS_FDATASYNC, uintptr(fd), 0, 0, 0, 0, 0)
	exitsyscall()
	if errno != 0 {
		return errno
	}
	return nil
}

// The runtime keeps these two open to packages outside it: see go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
