package vfs

import "syscall"

func (f *diskFile) allocate(from, to int64) error {
	return f.call("reserve", func(fd int) error { return syscall.Fallocate(fd, 0, from, to-from) })
}
