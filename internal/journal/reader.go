package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const readAheadBytes = 256 << 10

// A reader takes the frames from one untrusted file.
type reader struct {
	file vfs.File
	path string
	framer
	version uint32
	number  uint64 // as the header has it
	size    int64
	offset  int64 // of the next frame
	claim   int64 // the highest seen so far

	window      []byte // a stretch of the file
	windowStart int64
}

// openReader opens a file and checks its header. Along with a *Damage it returns
// a reader all the same, whose frames check out if the salt was spared.
func (d *directory) openReader(name fileName) (*reader, error) {
	magic := segmentMagic
	if name.suffix == snapshotSuffix {
		magic = snapshotMagic
	}
	r, err := openFile(d.fs, d.pathOf(name), magic)
	if err == nil && r.number != name.number {
		err = r.damage(12, "the file was written as number %d: give it that name again", r.number)
	}
	return r, err
}

// openFile is openReader for a file of any name.
func openFile(fsys vfs.FS, path, magic string) (*reader, error) {
	r := &reader{path: path, offset: headerBytes}
	var err error
	if r.file, err = fsys.Open(r.path); err != nil {
		return nil, err
	}
	if r.size, err = r.file.Size(); err == nil {
		err = r.readHeader(magic)
	}
	if err != nil && !errors.Is(err, ErrDamaged) {
		r.close()
		return nil, err
	}
	return r, err
}

func (r *reader) close() { r.file.Close() }

func (r *reader) damage(offset int64, format string, args ...any) *Damage {
	return &Damage{r.path, offset, fmt.Sprintf(format, args...)}
}

func (r *reader) readHeader(magic string) error {
	if r.size < headerBytes {
		return r.damage(r.size, "the file ends inside its header")
	}
	header, err := r.peek(0, headerBytes)
	if err != nil {
		return err
	}
	r.salt = le.Uint64(header[20:])
	// A claim that fails its checksum was caught being rewritten, or is damaged.
	// It holds no data, and the frames have claims of their own.
	if claim := int64(le.Uint64(header[claimOffset:])); bytes.Equal(header[claimOffset:], appendClaim(nil, claim)) {
		r.claim = max(claim, 0)
	}
	version := le.Uint32(header[8:])
	r.version, r.number = version, le.Uint64(header[12:])
	switch {
	case string(header[:8]) != magic:
		return r.damage(0, "the file does not start with %s", magic)
	case le.Uint32(header[28:]) != checksum(header[:28]):
		return r.damage(0, "the header (format version %d) fails its checksum", version)
	case version > FormatVersion:
		return fmt.Errorf("%s is in a %w, version %d, and this Sheaf reads up to version %d: run a newer Sheaf",
			r.path, ErrNewerFormat, version, FormatVersion)
	}
	return nil
}

// peek returns n bytes that the file is known to have, valid until the next call.
func (r *reader) peek(offset, n int64) ([]byte, error) {
	if offset < r.windowStart || offset+n > r.windowStart+int64(len(r.window)) {
		size := int(min(max(n, readAheadBytes), r.size-offset))
		r.window, r.windowStart = slices.Grow(r.window[:0], size)[:size], offset
		if got, err := r.file.ReadAt(r.window, offset); got < size {
			r.window = r.window[:0]
			if errors.Is(err, io.EOF) {
				err = fmt.Errorf("%s shrank while it was being read", r.path)
			}
			return nil, err
		}
	}
	return r.window[offset-r.windowStart:][:n], nil
}

// next returns the frame at r.offset, valid until the next call, and moves past
// it. Where there is no sound frame it returns a *Damage and stays; whether that
// is really damage is for the caller to judge.
func (r *reader) next() (kind byte, payload []byte, err error) {
	if r.size-r.offset < frameHeadBytes {
		return 0, nil, r.damage(r.offset, "the file ends too soon")
	}
	raw, err := r.peek(r.offset, frameHeadBytes)
	if err != nil {
		return 0, nil, err
	}
	head, ok := r.parse(raw, r.offset)
	if !ok {
		return 0, nil, r.damage(r.offset, "a frame's head fails its checksum")
	}
	r.claim = max(r.claim, head.claim)
	start := r.offset + frameHeadBytes
	if head.length > r.size-start {
		return 0, nil, r.damage(r.offset, "the file ends inside a frame")
	}
	if payload, err = r.peek(start, head.length); err != nil {
		return 0, nil, err
	}
	if checksum(payload) != head.checksum {
		return 0, nil, r.damage(r.offset, "a frame's content fails its checksum")
	}
	r.offset = start + head.length
	return head.kind, payload, nil
}

// search calls found for each sound frame head from an offset on, wherever it
// lies, until found returns false.
func (r *reader) search(from int64, found func(offset int64, head frameHead) bool) error {
	for from+frameHeadBytes <= r.size {
		block, err := r.peek(from, min(readAheadBytes, r.size-from))
		if err != nil {
			return err
		}
		starts := len(block) - frameHeadBytes + 1
		for i := range min(starts, len(trimZeros(block))) {
			if head, ok := r.parse(block[i:], from+int64(i)); ok && !found(from+int64(i), head) {
				return nil
			}
		}
		from += int64(starts)
	}
	return nil
}

// contentEnd returns where the zeros at the end of the file begin, or r.offset if that is later.
func (r *reader) contentEnd() (int64, error) {
	for end := r.size; end > r.offset; end -= readAheadBytes {
		start := max(end-readAheadBytes, r.offset)
		block, err := r.peek(start, end-start)
		if err != nil {
			return 0, err
		}
		if n := len(trimZeros(block)); n > 0 {
			return start + int64(n), nil
		}
	}
	return r.offset, nil
}

func trimZeros(block []byte) []byte {
	var zeros [512]byte
	for bytes.HasSuffix(block, zeros[:]) {
		block = block[:len(block)-len(zeros)]
	}
	return bytes.TrimRight(block, "\x00")
}
