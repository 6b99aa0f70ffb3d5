package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// A Journal is an open data directory. Its own methods, and those of its
// Snapshot, must be called one at a time; those of its Log need not be.
type Journal struct {
	*directory
	log    *Log
	logger *slog.Logger
	lock   io.Closer // nil while the directory does not exist
	found  *recovery
	mended bool
	number uint64 // the highest that a file has had
}

// Open locks a directory and gives its content to loader. It writes nothing, and
// the directory need not exist. The log is off until Resume or a snapshot.
func Open(fsys vfs.FS, dir string, loader Loader, logger *slog.Logger) (*Journal, Report, error) {
	return openOwn(fsys, dir, loader, logger, false)
}

// OpenToRestore is Open for a directory in which a backup may lie, waiting to become its data.
func OpenToRestore(fsys vfs.FS, dir string, loader Loader, logger *slog.Logger) (*Journal, Report, error) {
	return open(fsys, dir, loader, logger, false)
}

// openOwn refuses a directory that would come up empty beside a stray file.
func openOwn(fsys vfs.FS, dir string, loader Loader, logger *slog.Logger, salvage bool) (*Journal, Report, error) {
	j, report, err := open(fsys, dir, loader, logger, salvage)
	if err == nil && j.lock != nil && report.Snapshot == "" && report.Records == 0 && len(report.Losses) == 0 {
		if err := j.findStray(); err != nil {
			j.lock.Close()
			return nil, report, err
		}
	}
	return j, report, err
}

func open(fsys vfs.FS, dir string, loader Loader, logger *slog.Logger, salvage bool) (*Journal, Report, error) {
	j := &Journal{directory: &directory{fsys, filepath.Clean(dir)}, log: newLog(logger), logger: logger, number: firstNumber}
	j.found = &recovery{directory: j.directory, logger: logger, loader: loader, salvage: salvage, base: firstNumber}
	var err error
	if j.lock, err = fsys.Lock(j.path); errors.Is(err, fs.ErrNotExist) {
		return j, Report{}, nil
	} else if err != nil {
		return nil, Report{}, err
	}
	inGroup, err := InGroup(fsys, dir)
	if inGroup {
		err = fmt.Errorf("cannot open %s: %w", dir, ErrInGroup)
	} else if err == nil {
		err = j.found.run()
	}
	if err != nil {
		j.lock.Close()
		return nil, j.found.Report, err
	}
	for _, name := range j.found.names {
		j.number = max(j.number, name.number)
	}
	j.log.earlierBytes = j.found.LogBytes
	return j, j.found.Report, nil
}

// Log returns the journal's log, which stays the same when turned off and on.
func (j *Journal) Log() *Log { return j.log }

// prepare readies the directory for its first write.
func (j *Journal) prepare() error {
	if j.lock == nil {
		if err := j.create(); err != nil {
			return err
		}
	}
	if !j.mended {
		if err := j.found.mend(); err != nil {
			return err
		}
		j.mended = true
	}
	return nil
}

func (j *Journal) create() error {
	if err := j.fs.MakeDir(j.path); err != nil {
		return err
	}
	lock, err := j.fs.Lock(j.path)
	if err != nil {
		return err
	}
	taken, err := HasData(j.fs, j.path)
	if taken {
		err = fmt.Errorf("another Sheaf has put data in %s since this one started", j.path)
	}
	if err != nil {
		lock.Close()
		return err
	}
	j.lock = lock
	return nil
}

// Resume turns the log on where recovery left off. The data must not have
// changed since Open. A full disk is no error: the log then refuses writes.
func (j *Journal) Resume() error {
	l := j.log
	s, err := j.lastSegment()
	if err == nil {
		l.writing.Lock()
		l.current, l.earlierBytes = s, max(l.earlierBytes-s.end, 0)
		l.publish()
		l.writing.Unlock()
		err = j.leaveOldFormat(s)
	}
	if IsFull(err) {
		l.writing.Lock()
		defer l.writing.Unlock()
		l.setFault(&l.broken, err)
		return nil
	}
	return err
}

// leaveOldFormat goes on in a new segment if s is of an earlier version. The Sheaf that wrote s
// would take newer records in it for damage, and offer to drop them.
func (j *Journal) leaveOldFormat(s *segment) error {
	if len(j.found.replayed) == 0 || s.version == FormatVersion {
		return nil
	}
	j.number++
	next, err := j.createSegment(j.number)
	if err == nil {
		j.log.cut(next)
	}
	return err
}

func (j *Journal) lastSegment() (s *segment, err error) {
	if err := j.prepare(); err != nil {
		return nil, err
	}
	if len(j.found.replayed) == 0 {
		return j.createSegment(j.found.base)
	}
	s = j.found.replayed[len(j.found.replayed)-1]
	if s.file, err = j.fs.Edit(j.pathOf(s.name)); err != nil {
		return nil, err
	}
	s.reserved = s.end
	return s, nil
}

// Suspend turns the log off, once nothing more is being appended. It is off even
// if there is an error, and whoever waited for it is let go.
func (j *Journal) Suspend() error { return j.log.stop(true) }

// Close puts the log on the disk and unlocks the directory.
func (j *Journal) Close() error {
	err := j.log.stop(false)
	if j.lock != nil {
		err = errors.Join(err, j.lock.Close())
	}
	return err
}
