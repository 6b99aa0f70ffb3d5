package vfs

import "testing"

// Like some shared folders, /proc answers a sync with EINVAL.
func TestADirectoryThatCannotBeSyncedIsNoError(t *testing.T) {
	if err := (Disk{}).SyncDir("/proc"); err != nil {
		t.Fatal(err)
	}
}
