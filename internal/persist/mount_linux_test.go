package persist_test

import (
	"fmt"
	"syscall"
	"testing"
)

// mountSmallDisk returns a directory on a file system of its own, or skips the test.
func mountSmallDisk(t *testing.T, sizeBytes int64) string {
	path := t.TempDir()
	if err := syscall.Mount("tmpfs", path, "tmpfs", 0, fmt.Sprint("size=", sizeBytes)); err != nil {
		t.Skip("cannot mount a tmpfs: ", err)
	}
	t.Cleanup(func() { must(0, syscall.Unmount(path, syscall.MNT_DETACH)) })
	return path
}
