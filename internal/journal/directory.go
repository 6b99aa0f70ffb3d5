package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const (
	segmentSuffix  = ".log"
	snapshotSuffix = ".snapshot"
	draftSuffix    = ".tmp" // added to either while the file is incomplete
	namePrefix     = "sheaf-"

	// firstNumber is that of the segment which starts from no data. No snapshot has it.
	firstNumber = 1
)

// A fileName is the name of a segment, a snapshot or a draft of one. The journal
// never removes a file with any other kind of name.
type fileName struct {
	number uint64
	suffix string
}

func (n fileName) String() string { return fmt.Sprintf("%s%08d%s", namePrefix, n.number, n.suffix) }

func (n fileName) draft() fileName { return fileName{n.number, n.suffix + draftSuffix} }

func (n fileName) isDraft() bool { return strings.HasSuffix(n.suffix, draftSuffix) }

var suffixes = []string{segmentSuffix, snapshotSuffix, raftSuffix}

func parseName(text string) (fileName, bool) {
	digits, rest, _ := strings.Cut(strings.TrimPrefix(text, namePrefix), ".")
	number, err := strconv.ParseUint(digits, 10, 63)
	name := fileName{number, "." + rest}
	kind := strings.TrimSuffix(name.suffix, draftSuffix)
	return name, err == nil && number >= firstNumber && name.String() == text && slices.Contains(suffixes, kind)
}

type directory struct {
	fs   vfs.FS
	path string
}

func (d *directory) pathOf(name fileName) string { return filepath.Join(d.path, name.String()) }

// list returns the journal's files in order of number.
func (d *directory) list() ([]fileName, error) {
	texts, err := d.fs.List(d.path)
	var names []fileName
	for _, text := range texts {
		if name, ok := parseName(text); ok {
			names = append(names, name)
		}
	}
	slices.SortStableFunc(names, func(a, b fileName) int { return cmp.Compare(a.number, b.number) })
	return names, err
}

// createDraft starts a file that publish will name.
func (d *directory) createDraft(name fileName, header []byte) (vfs.File, error) {
	file, err := d.fs.Create(d.pathOf(name.draft()))
	if err != nil {
		return nil, err
	}
	if _, err := file.WriteAt(header, 0); err != nil {
		d.discard(name.draft(), file)
		return nil, err
	}
	return file, nil
}

// publish makes a draft durable, and then its name.
func (d *directory) publish(name fileName, draft vfs.File) error {
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := d.fs.Rename(d.pathOf(name.draft()), d.pathOf(name)); err != nil {
		return err
	}
	return d.fs.SyncDir(d.path)
}

// discard drops a file that recovery would ignore. Should that fail, the next
// snapshot or start removes it.
func (d *directory) discard(name fileName, file vfs.File) {
	file.Close()
	_ = d.fs.Remove(d.pathOf(name))
}

// removeAll removes the files that unwanted picks.
func (d *directory) removeAll(unwanted func(fileName) bool) error {
	names, err := d.list()
	for _, name := range names {
		if unwanted(name) {
			err = errors.Join(err, d.fs.Remove(d.pathOf(name)))
		}
	}
	return err
}

// unusedPath returns a path in the directory that starts with stem and names nothing.
func (d *directory) unusedPath(stem string) (string, error) {
	taken, err := d.fs.List(d.path)
	name := stem
	for n := 2; slices.Contains(taken, name); n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	return filepath.Join(d.path, name), err
}

// copyOut writes all that content yields to a new file, and syncs that.
func (d *directory) copyOut(path string, content io.Reader) error {
	file, err := d.fs.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = io.Copy(io.NewOffsetWriter(file, 0), content); err == nil {
		err = file.Sync()
	}
	if err != nil {
		_ = d.fs.Remove(path) // half a copy is worth nothing, and the original stays
	}
	return err
}

// HasData reports whether dir holds a snapshot or a log.
func HasData(fsys vfs.FS, dir string) (bool, error) {
	return holds(fsys, dir, func(name fileName) bool { return !name.isDraft() })
}

// HasBegun is HasData, but for the segment that a crash leaves behind if it comes
// while the first snapshot is being written.
func HasBegun(fsys vfs.FS, dir string) (bool, error) {
	return holds(fsys, dir, func(name fileName) bool {
		return name.suffix == snapshotSuffix || name == fileName{firstNumber, segmentSuffix}
	})
}

func holds(fsys vfs.FS, dir string, wanted func(fileName) bool) (bool, error) {
	names, err := (&directory{fsys, dir}).list()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return slices.ContainsFunc(names, wanted), err
}
