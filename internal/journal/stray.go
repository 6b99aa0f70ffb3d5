package journal

import (
	"errors"
	"fmt"
	"path/filepath"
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
		switch path := filepath.Join(d.path, name); d.magicOf(path) {
		case snapshotMagic:
			return fmt.Errorf("%s %w, and the directory holds no other data. Run `sheaf restore %[1]s --dir %[3]s`, or move it away to start empty",
				path, ErrStray, d.path)
		case segmentMagic:
			return fmt.Errorf("%s %w, and the directory holds no other data. Give it its name again, or move it away to start empty", path, ErrStray)
		}
	}
	return err
}

// magicOf returns the first bytes of a file, or "" for what cannot be read as one.
func (d *directory) magicOf(path string) string {
	file, err := d.fs.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	var magic [len(snapshotMagic)]byte
	n, _ := file.ReadAt(magic[:], 0)
	return string(magic[:n])
}
