//go:build purego

package vfs

import "syscall"

func syncAside(fd int) error { return syscall.Fdatasync(fd) }
