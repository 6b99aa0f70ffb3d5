//go:build linux || darwin || freebsd

package vfs

import (
	"errors"
	"syscall"
)

// FreeBytes implements FS.
func (Disk) FreeBytes(dir string) (int64, error) {
	var info syscall.Statfs_t
	if err := syscall.Statfs(dir, &info); err != nil {
		return 0, err
	}
	if info.Blocks == 0 { // the file system does not count
		return 0, errors.ErrUnsupported
	}
	return max(int64(info.Bavail)*int64(info.Bsize), 0), nil //nolint:unconvert // the types differ by platform
}
