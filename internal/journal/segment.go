package journal

import (
	"errors"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const (
	// marginBytes of reserved room are kept from commands. They are for what
	// cannot be refused, such as the expiry of a key that is being read.
	marginBytes = 32 << 10
	// Room is reserved in steps of a quarter of the segment, within these bounds.
	minReserveBytes = 32 << 10
	maxReserveBytes = 16 << 20
	// primeBytes is how far ahead prime writes.
	primeBytes = 256 << 10
)

// A segment is a log file open for writing. Log.writing guards it.
type segment struct {
	name fileName
	file vfs.File
	framer
	end      int64 // where the next frame goes
	reserved int64 // the size of the file, at least
	primed   int64 // the file has been written this far, if only with zeros
	synced   int64 // what the next frame may claim
	claimed  int64 // what the header claims
}

func (d *directory) createSegment(number uint64) (*segment, error) {
	name := fileName{number, segmentSuffix}
	header, framer := newHeader(segmentMagic, number)
	draft, err := d.createDraft(name, header)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	var file vfs.File
	if err = d.publish(name, draft); err == nil {
		file, err = d.fs.Edit(d.pathOf(name)) // so that errors give the final name
	}
	if err != nil {
		_, _ = d.fs.Remove(d.pathOf(name.draft())), d.fs.Remove(d.pathOf(name)) // as in discard
		return nil, err
	}
	return &segment{name: name, file: file, framer: framer, end: headerBytes, reserved: headerBytes}, nil
}

// write appends a frame. After a failure the same frame must be written again,
// so that it covers whatever part of it got through.
func (s *segment) write(kind byte, frame []byte) error {
	s.seal(frame, kind, s.end, s.synced)
	if _, err := s.file.WriteAt(frame, s.end); err != nil {
		return err
	}
	s.end += int64(len(frame))
	s.reserved = max(s.reserved, s.end)
	return nil
}

// roomBytes is how much may be admitted without reserving more.
func (s *segment) roomBytes() int64 { return s.reserved - s.end - marginBytes }

// reserve makes roomBytes exceed needBytes, generously if the disk allows.
func (s *segment) reserve(needBytes int64) (err error) {
	if s.roomBytes() > needBytes {
		return nil
	}
	least := s.end + marginBytes + needBytes + 1
	for _, size := range []int64{least + min(max(s.end/4, minReserveBytes), maxReserveBytes), least} {
		if err = s.file.Reserve(s.reserved, size); err == nil {
			s.reserved = size
			break
		}
	}
	return err
}

// prime writes zeros ahead of the frames. A file system notes the first write to
// a reserved block in its own journal, and a sync has to wait for that note.
// After priming, one sync in hundreds does.
func (s *segment) prime() {
	if s.primed < s.end {
		s.primed = min(s.end+primeBytes, s.reserved)
		_ = vfs.WriteZeros(s.file, s.end, s.primed) // only speed depends on it
	}
}

// claim repeats in the header how much is synced. A claim in a frame is lost
// along with the end of the file; this one is not.
func (s *segment) claim() error {
	if s.claimed == s.synced {
		return nil
	}
	_, err := s.file.WriteAt(appendClaim(nil, s.synced), claimOffset)
	if err == nil {
		s.claimed = s.synced
	}
	return err
}

// finish closes a segment whose predecessors are all synced. It leaves the file
// without spare room and claiming its whole length, so it can have no torn tail.
func (s *segment) finish() error {
	err := s.file.Truncate(s.end)
	if err == nil {
		err = s.file.Sync()
	}
	if err == nil {
		s.synced = s.end
		err = s.claim()
	}
	if err == nil {
		err = s.file.Sync()
	}
	return errors.Join(err, s.file.Close())
}
