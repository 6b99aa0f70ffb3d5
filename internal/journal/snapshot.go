package journal

import (
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/vfs"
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
	journal *Journal
	name    fileName
	frames  frameWriter
	content *codec.Writer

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
	s := &Snapshot{journal: j, name: fileName{j.number, snapshotSuffix}}
	header, framer := newHeader(snapshotMagic, j.number)
	file, err := j.createDraft(s.name, header)
	if err != nil {
		return nil, err
	}
	s.frames = frameWriter{file: file, framer: framer, kind: frameEntries, end: headerBytes}
	s.content = codec.NewWriter(&s.frames)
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
	if s.frames.kind == frameMore || len(s.content.Buffered()) >= groupBytes {
		_ = s.content.Flush() // the writer keeps its error
		s.frames.kind = frameEntries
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
	s.frames.file.Close()
	j.log.rebase(s.detached)
	if err := j.removeAll(func(name fileName) bool { return name.number < s.name.number }); err != nil {
		j.logger.Warn("could not remove files that the new snapshot replaces", "error", err)
	}
	if s.detached {
		err = j.log.Sync()
	}
	return s.frames.end, err
}

func (s *Snapshot) finish() error {
	if err := s.content.Flush(); err != nil {
		return err
	}
	s.frames.kind = frameEnd
	if _, err := s.frames.Write(nil); err != nil {
		return err
	}
	// Be done with the segments before the cut, which are about to be removed.
	if s.next != nil && !s.detached {
		if err := s.journal.log.Sync(); err != nil {
			return err
		}
	}
	return s.journal.publish(s.name, s.frames.file)
}

// Abort gives up. A log that was sound stays so; one that was off or broken does too.
func (s *Snapshot) Abort() {
	j := s.journal
	j.discard(s.name.draft(), s.frames.file)
	switch {
	case s.detached:
		j.log.dropDetached()
		_ = j.fs.Remove(j.pathOf(s.next.name)) // as in discard
	case s.next != nil && !s.cut:
		j.discard(s.next.name, s.next.file)
	}
}

// A frameWriter writes each chunk of a snapshot's content as a frame.
type frameWriter struct {
	file vfs.File
	framer
	frame       []byte
	kind        byte // of the next frame
	end, synced int64
}

func (w *frameWriter) Write(chunk []byte) (int, error) {
	var head [frameHeadBytes]byte
	w.frame = append(append(w.frame[:0], head[:]...), chunk...)
	w.seal(w.frame, w.kind, w.end, 0)
	if _, err := w.file.WriteAt(w.frame, w.end); err != nil {
		return 0, err
	}
	w.kind, w.end = frameMore, w.end+int64(len(w.frame))
	if w.end-w.synced >= syncEveryBytes {
		w.synced = w.end
		return len(chunk), w.file.Sync()
	}
	return len(chunk), nil
}
