package journal

import (
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const (
	// groupBytes of entries start a new frame, which is where salvage can pick up.
	groupBytes = 32 << 10
	// syncEveryBytes keeps a snapshot from piling up so much in the kernel that
	// writing it out would hold up the log.
	syncEveryBytes = 8 << 20
)

// A Snapshot is one being written. Call Cut, then Entry for each entry, and then
// Commit; or Abort at any point.
type Snapshot struct {
	// Progress, if set, is called after each frame. An error ends the writing.
	Progress func(frameBytes int) error

	journal *Journal
	name    fileName
	content *codec.Writer

	file vfs.File
	framer
	frame       []byte
	kind        byte // of the next frame
	end, synced int64

	next          *segment // for the log after the snapshot, if that is to be on
	cut, detached bool
}

// BeginSnapshot creates the files for a snapshot. With logged set, the log is on
// after it, and sound even if it was broken. That must be so if it is on now.
func (j *Journal) BeginSnapshot(logged bool) (*Snapshot, error) {
	if err := j.prepare(); err != nil {
		return nil, err
	}
	if err := j.log.Flush(); err != nil && !j.log.Status().NeedsSnapshot {
		return nil, err
	}
	j.number++
	name := fileName{j.number, snapshotSuffix}
	header, framer := newHeader(snapshotMagic, j.number)
	file, err := j.createDraft(name, header)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{journal: j, name: name, file: file, framer: framer, kind: frameEntries, end: headerBytes}
	s.content = codec.NewWriter(frameWriter{s})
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

// Entry returns the writer for one more entry. Its Err tells when to give up.
func (s *Snapshot) Entry() *codec.Writer {
	if s.kind == frameMore || len(s.content.Buffered()) >= groupBytes {
		_ = s.content.Flush() // the writer keeps its error
		s.kind = frameEntries
	}
	return s.content
}

// Commit puts the snapshot on the disk, removes the files that it replaces, and
// returns its size. If it fails, it has aborted.
func (s *Snapshot) Commit() (sizeBytes int64, err error) {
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
	if err := s.content.Flush(); err != nil {
		return err
	}
	s.kind = frameEnd
	if err := s.writeFrame(nil); err != nil {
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

func (s *Snapshot) writeFrame(payload []byte) error {
	var head [frameHeadBytes]byte
	s.frame = append(append(s.frame[:0], head[:]...), payload...)
	s.seal(s.frame, s.kind, s.end, 0)
	if _, err := s.file.WriteAt(s.frame, s.end); err != nil {
		return err
	}
	s.kind, s.end = frameMore, s.end+int64(len(s.frame))
	if s.end-s.synced >= syncEveryBytes {
		s.synced = s.end
		if err := s.file.Sync(); err != nil {
			return err
		}
	}
	if s.Progress == nil {
		return nil
	}
	return s.Progress(len(s.frame))
}

// A frameWriter writes each chunk of a snapshot's content as a frame.
type frameWriter struct{ snapshot *Snapshot }

func (w frameWriter) Write(chunk []byte) (int, error) {
	if err := w.snapshot.writeFrame(chunk); err != nil {
		return 0, err
	}
	return len(chunk), nil
}
