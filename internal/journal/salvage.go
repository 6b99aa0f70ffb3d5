package journal

import (
	"io"
	"log/slog"
	"math"
	"path/filepath"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// Salvage is Open for a directory that may be damaged. It loads what it can: the
// snapshot but for its damaged stretches, and the log up to its first damaged
// frame. If the report shows any losses, the caller must either
// close the journal, or call KeepCopy and publish a snapshot with the log off.
func Salvage(fsys vfs.FS, dir string, loader Loader, logger *slog.Logger) (*Journal, Report, error) {
	j, report, err := openOwn(fsys, dir, loader, logger, true)
	if len(report.Losses) > 0 && err == nil {
		j.mended = true // the snapshot replaces every file, and until then they stay as found
	}
	return j, report, err
}

// KeepCopy copies the journal's files to a new directory inside its own, and returns its path.
func (j *Journal) KeepCopy() (string, error) {
	dir, err := j.unusedPath("before-repair")
	if err != nil {
		return "", err
	}
	if err := j.fs.MakeDir(dir); err != nil {
		return "", err
	}
	for _, name := range j.found.names {
		file, err := j.fs.Open(j.pathOf(name))
		if err != nil {
			return "", err
		}
		err = j.copyOut(filepath.Join(dir, name.String()), io.NewSectionReader(file, 0, math.MaxInt64))
		file.Close()
		if err != nil {
			return "", err
		}
	}
	return dir, j.fs.SyncDir(dir)
}
