package journal

import (
	"errors"
	"io"
	"log/slog"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const (
	// groupBytes of entries start a new frame, which is where salvage can pick up.
	groupBytes = 32 << 10
	// BackupNumber is the number of a snapshot that belongs to no directory.
	BackupNumber = firstNumber + 1
)

// A SnapshotWriter writes the bytes of a snapshot file. Call Entry for each entry, and
// then Finish.
type SnapshotWriter struct {
	out     io.Writer
	content *codec.Writer
	onFrame func(frameBytes int) error

	framer
	unsent []byte // the header, until the first frame takes it along
	kind   byte   // of the next frame
	end    int64
}

// NewSnapshotWriter starts a snapshot file with the given number. It writes nothing yet.
func NewSnapshotWriter(out io.Writer, number uint64) *SnapshotWriter {
	w := &SnapshotWriter{out: out, kind: frameEntries, end: headerBytes}
	w.unsent, w.framer = newHeader(snapshotMagic, number)
	w.content = codec.NewWriter(frameWriter{w})
	return w
}

// OnFrame has f called after each frame, unless it is nil. An error ends the writing.
func (w *SnapshotWriter) OnFrame(f func(frameBytes int) error) { w.onFrame = f }

// Entry returns the writer for one more entry. Its Err tells when to give up.
func (w *SnapshotWriter) Entry() *codec.Writer {
	if w.kind == frameMore || len(w.content.Buffered()) >= groupBytes {
		_ = w.content.Flush() // the writer keeps its error
		w.kind = frameEntries
	}
	return w.content
}

// SizeBytes returns how much has been written.
func (w *SnapshotWriter) SizeBytes() int64 { return w.end }

// Finish writes the end, without which no reader accepts the file, and returns its size.
func (w *SnapshotWriter) Finish() (sizeBytes int64, err error) {
	if err := w.content.Flush(); err != nil {
		return 0, err
	}
	w.kind = frameEnd
	err = w.writeFrame(nil)
	return w.end, err
}

func (w *SnapshotWriter) writeFrame(payload []byte) error {
	var head [frameHeadBytes]byte
	data := append(append(w.unsent, head[:]...), payload...)
	frame := data[len(w.unsent):]
	w.seal(frame, w.kind, w.end, 0)
	if _, err := w.out.Write(data); err != nil {
		return err
	}
	w.unsent, w.kind, w.end = data[:0], frameMore, w.end+int64(len(frame))
	if w.onFrame == nil {
		return nil
	}
	return w.onFrame(len(frame))
}

// A frameWriter writes each chunk of a snapshot's content as a frame.
type frameWriter struct{ snapshot *SnapshotWriter }

func (w frameWriter) Write(chunk []byte) (int, error) {
	if err := w.snapshot.writeFrame(chunk); err != nil {
		return 0, err
	}
	return len(chunk), nil
}

// A SnapshotInfo describes a snapshot file.
type SnapshotInfo struct {
	Number    uint64 // that it was written as
	SizeBytes int64
}

// ReadSnapshot gives loader the entries of a snapshot file of any name. With a nil
// loader it only verifies that the file is whole and passes its checksums.
func ReadSnapshot(fsys vfs.FS, path string, loader EntryLoader) (SnapshotInfo, error) {
	r, err := openFile(fsys, path, snapshotMagic)
	if r != nil {
		defer r.close()
	}
	if err != nil {
		return SnapshotInfo{}, err
	}
	if loader != nil {
		err = r.loadEntries(loader, newProgress(slog.New(slog.DiscardHandler)))
	}
	for loader == nil && err == nil {
		if _, _, err = r.nextContent(); errors.Is(err, io.EOF) {
			return SnapshotInfo{r.number, r.size}, nil
		}
	}
	return SnapshotInfo{r.number, r.size}, err
}
