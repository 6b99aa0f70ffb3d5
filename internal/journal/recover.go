package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/codec"
)

// A Loader is given what a directory holds, in order. An error from it means
// that the bytes, though they pass their checksums, make no sense, unless it
// wraps ErrUnsuited.
type Loader interface {
	EntryLoader
	// Replay applies a record, which it must not keep.
	Replay(record []byte) error
}

// An EntryLoader is the part of a Loader that takes a snapshot.
type EntryLoader interface {
	// LoadEntries reads a group of snapshot entries, whose bytes it must not keep,
	// until there are no more.
	LoadEntries(r *codec.Reader) error
}

// A Report tells what was found in a directory.
type Report struct {
	Snapshot      string // its path, if there is one
	SnapshotBytes int64
	Segments      int
	LogBytes      int64
	Records       int64
	Torn          []Tail
	Losses        []Loss // only after Salvage
}

// A Loss is what had to be left out because of some damage.
type Loss struct {
	Damage error
	What   string
}

// A Tail is the end of a segment that a crash left incomplete. None of it was
// known to be on disk.
type Tail struct {
	Path          string
	Offset, Bytes int64
}

// progressInterval is how often a long recovery logs.
var progressInterval = 2 * time.Second

// A recovery reads a directory, and changes nothing in it.
type recovery struct {
	*directory
	loader  Loader
	logger  *slog.Logger
	salvage bool // go on past damage
	Report

	names     []fileName
	base      uint64     // the number of the snapshot, or firstNumber
	replayed  []*segment // not open; synced is what each was known to claim
	unreached []fileName // segments after those, which claim nothing

	unplayable, unplayableLoss int // how many records the loader refused, and where Losses tells of them
	progress                   func(*reader)
}

func (c *recovery) run() (err error) {
	if c.names, err = c.list(); err != nil {
		return err
	}
	c.base, c.progress = firstNumber, newProgress(c.logger)
	for _, name := range slices.Backward(c.names) {
		if name.suffix == snapshotSuffix {
			c.base = name.number
			if err := c.loadSnapshot(name); err != nil {
				return err
			}
			break
		}
	}
	return c.replayLog()
}

// newProgress returns a function that logs how far a reader is, now and then.
func newProgress(logger *slog.Logger) func(*reader) {
	last := time.Now()
	return func(r *reader) {
		if time.Since(last) >= progressInterval {
			last = time.Now()
			logger.Info("loading", "file", r.path, "percent", 100*r.offset/r.size)
		}
	}
}

// tolerate returns nil for damage that is being salvaged, having noted its consequence.
func (c *recovery) tolerate(err error, format string, args ...any) error {
	if !c.salvage || !errors.Is(err, ErrDamaged) {
		return err
	}
	c.Losses = append(c.Losses, Loss{err, fmt.Sprintf(format, args...)})
	return nil
}

// blame turns an error from the loader into damage, unless the data is not at fault.
func blame(r *reader, offset int64, what string, err error) error {
	if errors.Is(err, ErrUnsuited) {
		return fmt.Errorf("%s: %w", r.path, err)
	}
	return r.damage(offset, "%s: %v", what, err)
}

func (c *recovery) open(name fileName) (*reader, error) {
	r, err := c.openReader(name)
	if err = c.tolerate(err, "the header"); err != nil && r != nil {
		r.close()
	}
	return r, err
}

func (c *recovery) loadSnapshot(name fileName) error {
	r, err := c.open(name)
	if err != nil {
		return err
	}
	defer r.close()
	c.Snapshot, c.SnapshotBytes = r.path, r.size
	for {
		err := r.loadEntries(c.loader, c.progress)
		damage, ok := errors.AsType[*Damage](err)
		if !ok || !c.salvage {
			return err
		}
		r.offset = r.size
		if err := r.search(damage.Offset+1, func(offset int64, head frameHead) bool {
			if head.kind != frameMore {
				r.offset = offset
			}
			return head.kind == frameMore
		}); err != nil {
			return err
		}
		_ = c.tolerate(damage, "the keys that lie, wholly or partly, in the %d bytes from there", max(r.offset-damage.Offset, 0))
		if r.offset == r.size {
			return nil
		}
	}
}

func (c *recovery) replayLog() error {
	next := c.base // the segment that the log goes on in, or 0
	// stop is where the log ended, which is damage if a later segment claims anything.
	stop := &Damage{c.pathOf(fileName{next, segmentSuffix}), 0, "the file is missing"}
	for _, name := range c.names {
		var err error
		switch {
		case name.suffix != segmentSuffix || name.number < c.base:
		case name.number == next:
			next, stop, err = c.replaySegment(name)
		default:
			err = c.skipSegment(name, stop)
		}
		if err != nil {
			return err
		}
	}
	// A snapshot may stand alone, but a segment names the next only once that exists.
	if next != 0 && next != c.base {
		return c.tolerate(stop, "whatever it held")
	}
	return nil
}

// replaySegment returns the number of the next segment, or 0, and what to blame if that is not read.
func (c *recovery) replaySegment(name fileName) (next uint64, stop *Damage, err error) {
	r, err := c.open(name)
	if err != nil {
		return 0, nil, err
	}
	defer r.close()
	for stop == nil {
		c.progress(r)
		start := r.offset
		kind, payload, err := r.next()
		switch {
		case errors.As(err, &stop):
			err = c.judgeTail(r, stop)
		case err != nil:
		case kind == frameRecords:
			err = c.replayFrame(r, start, payload)
		case kind == frameNext && len(payload) == 8 && le.Uint64(payload) > name.number:
			next = le.Uint64(payload)
			stop = &Damage{c.pathOf(fileName{next, segmentSuffix}), 0, "the file is missing"}
		default:
			err = c.tolerate(r.damage(start, "a frame of kind %q makes no sense", kind), "that frame")
		}
		if err != nil {
			return 0, nil, err
		}
	}
	c.replayed = append(c.replayed, &segment{name: name, version: r.version, framer: r.framer, end: r.offset, synced: r.claim})
	c.Segments++
	c.LogBytes += r.offset
	return next, stop, nil
}

func (c *recovery) replayFrame(r *reader, start int64, payload []byte) error {
	for len(payload) > 0 {
		length, n := binary.Uvarint(payload)
		if n <= 0 || length > uint64(len(payload)-n) {
			return c.tolerate(r.damage(start, "a record overruns its frame"), "the rest of the frame")
		}
		record := payload[n:][:length:length]
		payload = payload[n+int(length):]
		err := c.loader.Replay(record)
		if err == nil {
			c.Records++
			continue
		}
		// Every later write to a key that was dropped may fail, so one loss stands for them all.
		if c.unplayable++; c.unplayable == 1 {
			c.unplayableLoss = len(c.Losses)
			if err := c.tolerate(blame(r, start, "a record cannot be replayed", err), "the rest of that record"); err != nil {
				return err
			}
		} else {
			c.Losses[c.unplayableLoss].What = fmt.Sprintf("the rest of that record, and of %d more like it", c.unplayable-1)
		}
	}
	return nil
}

// survey reads the claims past r.offset, and returns how many bytes lie there
// before the reserved zeros.
func survey(r *reader) (restBytes int64, err error) {
	end, err := r.contentEnd()
	if err != nil || end == r.offset {
		return 0, err
	}
	return end - r.offset, r.search(r.offset, func(_ int64, head frameHead) bool {
		r.claim = max(r.claim, head.claim)
		return true
	})
}

// judgeTail decides what it means that the frames of a segment stop at r.offset.
func (c *recovery) judgeTail(r *reader, stop *Damage) error {
	restBytes, err := survey(r)
	switch {
	case err != nil:
		return err
	case r.claim > r.offset:
		stop.Reason += fmt.Sprintf(", though the log was synced up to offset %d", r.claim)
		return c.tolerate(stop, "the writes in the %d bytes from there on", max(restBytes, r.claim-r.offset))
	case restBytes > 0:
		c.Torn = append(c.Torn, Tail{r.path, r.offset, restBytes})
	}
	return nil
}

// skipSegment judges a segment that the log does not lead to. A crash leaves one
// behind if it comes between the segment's creation and its first sync.
func (c *recovery) skipSegment(name fileName, stop *Damage) error {
	r, err := c.open(name)
	if err != nil {
		return err
	}
	defer r.close()
	restBytes, err := survey(r)
	switch {
	case err != nil:
		return err
	case r.claim > 0:
		reason := fmt.Sprintf("%s, and %s needs either that or %s", stop.Reason, name, fileName{name.number, snapshotSuffix})
		return c.tolerate(&Damage{stop.Path, stop.Offset, reason}, "the writes in all %d bytes of %s", restBytes, name)
	case restBytes > 0:
		c.Torn = append(c.Torn, Tail{r.path, r.offset, restBytes})
	}
	c.unreached = append(c.unreached, name)
	return nil
}
