//go:build purego

package vfs

import "syscall"

// Sync leaves out the file's times, which would cost a commit of the file
// system's own journal.
func (f *diskFile) Sync() error { return f.call("sync", syscall.Fdatasync) }
