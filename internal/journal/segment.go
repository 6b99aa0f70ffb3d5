package journal

import (
	"errors"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const (
	// marginBytes of reserved room are kept from commands. They are for what
	// cannot be refused, such as the expiry of a key that is being read, and for
	// the small records that claim nothing: 256 bytes from each of 64 writers.
	marginBytes = 48 << 10
	// Room is reserved in steps of a quarter of the segment, within these bounds.
	minReserveBytes = 32 << 10
	maxReserveBytes = 16 << 20
	// primeBytes is how far ahead prime writes.
	primeBytes = 256 << 10
)

// A segment is a log file open for writing. Log.writing guards it.
type segment struct {
	name    fileName
	version uint32 // of its format, if it was replayed
	file    vfs.File
	framer
	end      int64 // where the next frame goes
	reserved int64 // the size of the file, at least
	granted  int64 // how much of that writes that add data may use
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

// limit returns the position up to which records may be admitted, if the segment's end stands
// for one position and its room ends at an offset. It is 0 if the margin is not whole.
func (s *segment) limit(position uint64, roomEnd int64) uint64 {
	if roomBytes := roomEnd - s.end - marginBytes; roomBytes > 0 {
		return position + uint64(roomBytes)
	}
	return 0
}

// stepBytes is how much to reserve beyond what is needed.
func (s *segment) stepBytes() int64 { return min(max(s.end/4, minReserveBytes), maxReserveBytes) }

// shed gives back what a write or a reservation took before it ran out of room.
func (s *segment) shed() {
	_ = s.file.Truncate(s.reserved) // only room depends on it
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
