package vfs

import (
	"crypto/rand"
	"errors"
	"io"
	"path/filepath"
)

// syncEveryBytes keeps a long file from piling up so much in the kernel that writing
// it out would hold up a log on the same disk.
const syncEveryBytes = 8 << 20

type appender struct {
	file        File
	end, synced int64
}

// NewWriter returns a Writer that fills a file from its start, and syncs it now and
// then. The last sync is the caller's.
func NewWriter(file File) io.Writer { return &appender{file: file} }

func (a *appender) Write(data []byte) (int, error) {
	n, err := a.file.WriteAt(data, a.end)
	if a.end += int64(n); err == nil && a.end-a.synced >= syncEveryBytes {
		a.synced, err = a.end, a.file.Sync()
	}
	return n, err
}

func draftOf(path string) string { return path + "." + rand.Text()[:8] + ".tmp" }

// WriteFile durably gives path the content that write writes, or leaves it as it was.
// Meanwhile the content is in draft, which must be an unused name in the same directory;
// if that is empty, one is made up.
func WriteFile(fsys FS, path, draft string, write func(io.Writer) error) error {
	if draft == "" {
		draft = draftOf(path)
	}
	file, err := fsys.Create(draft)
	if err != nil {
		return err
	}
	if err = write(NewWriter(file)); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = fsys.Rename(draft, path)
	}
	if err != nil {
		_ = fsys.Remove(draft) // the first error is the one to tell
		return err
	}
	return fsys.SyncDir(filepath.Dir(path))
}
