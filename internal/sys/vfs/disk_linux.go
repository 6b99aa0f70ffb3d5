package vfs

import "syscall"

func (f *diskFile) allocate(from, to int64) error {
	return f.call("reserve", func(fd int) error { return syscall.Fallocate(fd, 0, from, to-from) })
}

// Sync leaves out the file's times, which would cost a commit of the file
// system's own journal.
func (f *diskFile) Sync() error { return f.call("sync", syscall.Fdatasync) }
