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
	return ReplaceChecked(path, write, func(string) error { return nil })
}

// ReplaceChecked is ReplaceFile that first has check read what was written, under another name.
func ReplaceChecked(path string, write func(io.Writer) error, check func(draft string) error) error {
	replace := func() error {
		draft := draftOf(path)
		return WriteFile(Disk{}, path, draft, func(out io.Writer) error {
			if err := write(out); err != nil {
				return err
			}
			return check(draft)
		})
	}
	old, err := os.Stat(path)
	if err != nil {
		return replace()
	}
	if !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if err := replace(); err != nil {
		return err
	}
	if owner, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(path, int(owner.Uid), int(owner.Gid))
	}
	return os.Chmod(path, old.Mode().Perm())
}
