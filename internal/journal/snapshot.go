package journal

import "github.com/sheafdb/sheaf/internal/sys/vfs"

// A Snapshot is one being written to the directory. Call Cut, then Entry for each
// entry, and then Publish; or Abort at any point.
type Snapshot struct {
	*SnapshotWriter
	journal *Journal
	name    fileName
	file    vfs.File

	next          *segment // for the log after the snapshot, if that is to be on
	cut, detached bool
}

// BeginSnapshot creates the files for a snapshot. With logged set, the log is on
// after it, and sound even if it was broken. That must be so if it is on now,
// unless this is a rehearsal.
func (j *Journal) BeginSnapshot(logged bool) (*Snapshot, error) {
	if err := j.prepare(); err != nil {
		return nil, err
	}
	if err := j.log.Flush(); err != nil && !j.log.Status().NeedsSnapshot {
		return nil, err
	}
	j.number++
	name := fileName{j.number, snapshotSuffix}
	file, err := j.fs.Create(j.pathOf(name.draft()))
	if err != nil {
		return nil, err
	}
	s := &Snapshot{SnapshotWriter: NewSnapshotWriter(vfs.NewWriter(file), j.number), journal: j, name: name, file: file}
	if logged {
		if s.next, err = j.createSegment(j.number); err != nil {
			s.Abort()
			return nil, err
		}
	}
	return s, nil
}

// Cut marks the instant that the snapshot shows. Nothing may be appended to the
// log during the call, which does no I/O.
func (s *Snapshot) Cut() {
	if s.cut = true; s.next != nil {
		s.detached = s.journal.log.cut(s.next)
	}
}

// Publish puts the snapshot on the disk, removes the files that it replaces, and
// returns its size. If it fails, it has aborted.
func (s *Snapshot) Publish() (sizeBytes int64, err error) {
	j := s.journal
	if err := s.finish(); err != nil {
		s.Abort()
		return 0, err
	}
	s.file.Close()
	j.log.rebase(s.detached)
	if err := j.removeAll(func(name fileName) bool { return name.number < s.name.number }); err != nil {
		j.logger.Warn("could not remove files that the new snapshot replaces", "error", err)
	}
	if s.detached {
		err = j.log.Sync()
	}
	return s.end, err
}

func (s *Snapshot) finish() error {
	if _, err := s.Finish(); err != nil {
		return err
	}
	// Write the segments before the cut to their end, since they are about to be removed.
	if s.next != nil && !s.detached {
		if err := s.journal.log.Flush(); err != nil {
			return err
		}
	}
	return s.journal.publish(s.name, s.file)
}

// Rehearse ends a snapshot that was never cut as Publish would, but keeps nothing of it.
func (s *Snapshot) Rehearse() error {
	defer s.Abort()
	if _, err := s.Finish(); err != nil {
		return err
	}
	return s.file.Sync()
}

// Abort gives up. A log that was sound stays so; one that was off or broken does too.
func (s *Snapshot) Abort() {
	j := s.journal
	j.discard(s.name.draft(), s.file)
	switch {
	case s.detached:
		j.log.dropDetached()
		_ = j.fs.Remove(j.pathOf(s.next.name)) // as in discard
	case s.next != nil && !s.cut:
		j.discard(s.next.name, s.next.file)
	}
}
