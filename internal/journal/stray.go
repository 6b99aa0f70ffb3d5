package journal

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// ErrStray means that a directory has no data, but for a file of Sheaf's under a name that
// recovery does not read. That is far more likely a backup put back than a new store.
var ErrStray = errors.New("is Sheaf's, but has a name that Sheaf does not load")

// findStray returns an error that matches ErrStray if some file is one.
func (d *directory) findStray() error {
	names, err := d.fs.List(d.path)
	for _, name := range names {
		if _, own := parseName(name); own {
			continue
		}
		switch path := filepath.Join(d.path, name); magicOf(d.fs, path) {
		case snapshotMagic:
			return fmt.Errorf("%s %w, and the directory holds no other data. Run `sheaf restore %[1]s --dir %[3]s`, or move it away to start empty",
				path, ErrStray, d.path)
		case segmentMagic:
			return fmt.Errorf("%s %w, and the directory holds no other data. Give it its name again, or move it away to start empty", path, ErrStray)
		}
	}
	return err
}

// IsSnapshot reports whether a path names a file that begins as a snapshot does.
func IsSnapshot(fsys vfs.FS, path string) bool { return magicOf(fsys, path) == snapshotMagic }

// magicOf returns the first bytes of a file, or "" for what cannot be read as one.
func magicOf(fsys vfs.FS, path string) string {
	file, err := fsys.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	var magic [len(snapshotMagic)]byte
	n, _ := file.ReadAt(magic[:], 0)
	return string(magic[:n])
}
