package journal

import (
	"bytes"
	"errors"
	"io"
	"runtime"

	"github.com/sheafdb/sheaf/internal/codec"
)

// An EntryDecoder is an EntryLoader that can do most of its work on several groups at once.
type EntryDecoder interface {
	EntryLoader
	// DecodeEntries is the first part of LoadEntries, and may run beside any other call.
	// store is the rest: it is called for one group at a time, in order, until it fails.
	DecodeEntries(r *codec.Reader) (store func() error)
}

const (
	// One goroutine stores what the others decode, and cannot keep up with more than so many.
	maxDecoders = 8
	// framesAhead of its decoder is how far a group of large values may be read.
	framesAhead = 32
)

// A decoding is a group of entries that a goroutine of its own is working on.
type decoding struct {
	frames chan frameAt // closed after the last
	done   chan struct{}
	// Once done:
	store  func() error
	offset int64 // of the last frame that was looked at

	failure error // of reading the frame after its last
}

type frameAt struct {
	payload []byte
	offset  int64
}

func startDecoding(decoder EntryDecoder) *decoding {
	d := &decoding{frames: make(chan frameAt, framesAhead), done: make(chan struct{})}
	go func() {
		defer close(d.done)
		d.store = decoder.DecodeEntries(codec.NewChunkReader(func() ([]byte, error) {
			frame, ok := <-d.frames
			if !ok {
				return nil, io.EOF
			}
			d.offset = frame.offset
			return frame.payload, nil
		}))
	}()
	return d
}

// loadEntries feeds the loader from r.offset to the end of the snapshot. However many
// cores it uses, the same entries are stored and the same fault is reported.
func (r *reader) loadEntries(loader EntryLoader, progress func(*reader)) error {
	if decoder, ok := loader.(EntryDecoder); ok && runtime.GOMAXPROCS(0) > 1 {
		return r.loadAbreast(decoder, 2*min(runtime.GOMAXPROCS(0), maxDecoders), progress)
	}
	return r.loadInTurn(loader, progress)
}

// loadAbreast is loadEntries with up to width groups under way.
func (r *reader) loadAbreast(decoder EntryDecoder, width int, progress func(*reader)) error {
	var underWay []*decoding
	defer func() {
		for _, d := range underWay {
			<-d.done
		}
	}()
	payload, _, failure := r.nextContent()
	for failure == nil || len(underWay) > 0 {
		if failure == nil && len(underWay) < width {
			d := startDecoding(decoder)
			underWay = append(underWay, d)
			for goesOn := true; goesOn; payload, goesOn, failure = r.nextContent() {
				select {
				case d.frames <- frameAt{bytes.Clone(payload), r.offset - int64(len(payload)) - frameHeadBytes}:
				case <-d.done: // it has met a fault
				}
				progress(r)
			}
			close(d.frames)
			d.failure = failure
			continue
		}
		d := underWay[0]
		<-d.done
		underWay = underWay[1:]
		if err := d.store(); isOwnFault(err, d.failure) {
			return blame(r, d.offset, "an entry cannot be loaded", err)
		}
	}
	if errors.Is(failure, io.EOF) {
		return nil
	}
	return failure
}

// isOwnFault reports whether a loader has failed, and not just run into a frame that could not be read.
func isOwnFault(err, failure error) bool {
	return err != nil && (failure == nil || errors.Is(failure, io.EOF) || !errors.Is(err, io.ErrUnexpectedEOF))
}

// loadInTurn is loadEntries a group at a time. Most groups are one frame, so they share one buffer.
func (r *reader) loadInTurn(loader EntryLoader, progress func(*reader)) error {
	var first []byte
	payload, _, failure := r.nextContent()
	for failure == nil {
		first = append(first[:0], payload...)
		start, begun := r.offset-int64(len(payload))-frameHeadBytes, false // of the frame being read
		err := loader.LoadEntries(codec.NewChunkReader(func() ([]byte, error) {
			if progress(r); !begun {
				begun = true
				return first, nil
			}
			offset, goesOn := r.offset, false
			if payload, goesOn, failure = r.nextContent(); !goesOn {
				return nil, io.EOF
			}
			start = offset
			return bytes.Clone(payload), nil
		}))
		if isOwnFault(err, failure) {
			return blame(r, start, "an entry cannot be loaded", err)
		}
	}
	if errors.Is(failure, io.EOF) {
		return nil
	}
	return failure
}

// nextContent is next for a snapshot, and returns io.EOF at its end. goesOn says
// that the payload continues the one before.
func (r *reader) nextContent() (payload []byte, goesOn bool, err error) {
	start := r.offset
	kind, payload, err := r.next()
	switch {
	case err != nil:
		return nil, false, err
	case kind == frameEntries || kind == frameMore:
		return payload, kind == frameMore, nil
	case kind != frameEnd:
		return nil, false, r.damage(start, "a frame of unknown kind %q", kind)
	case r.offset != r.size:
		return nil, false, r.damage(r.offset, "there are bytes after the end")
	}
	return nil, false, io.EOF
}
