package vfs

import "golang.org/x/sys/unix"

// Sync is os.File's, which asks the drive to empty its cache (F_FULLFSYNC).

func (f *diskFile) allocate(from, to int64) error {
	request := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: to - from}
	err := f.call("reserve", func(fd int) error { return unix.FcntlFstore(uintptr(fd), unix.F_PREALLOCATE, &request) })
	if err != nil {
		return err
	}
	return f.Truncate(to)
}
