package vfs

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// ReplaceFile is WriteFile for a file that belongs to a user, on the system's disk.
// One that exists keeps its permissions and the links to it, and its owner if this
// process may give files away.
func ReplaceFile(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	if err != nil {
		return WriteFile(Disk{}, path, "", write)
	}
	if !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if err := WriteFile(Disk{}, path, "", write); err != nil {
		return err
	}
	if owner, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(path, int(owner.Uid), int(owner.Gid))
	}
	return os.Chmod(path, old.Mode().Perm())
}
