package journal

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// InGroup reports whether dir is that of a member of a group.
func InGroup(fsys vfs.FS, dir string) (bool, error) {
	return holds(fsys, dir, func(name fileName) bool { return name.suffix == raftSuffix })
}

// OpenRaft locks a directory, which it creates if need be, and reads and checks all of its
// log. If writable is set it sets a torn tail aside and readies the log for more. The
// files of a lone server stay until the first Rebase.
func OpenRaft(fsys vfs.FS, dir string, writable bool, logger *slog.Logger) (*RaftLog, Report, error) {
	l := &RaftLog{directory: &directory{fsys, filepath.Clean(dir)}, logger: logger, snapshots: firstNumber}
	l.budget = func(Demand) error { return nil }
	var err error
	if writable {
		err = fsys.MakeDir(l.path)
	}
	if err == nil {
		l.lock, err = fsys.Lock(l.path)
	}
	if err != nil {
		return nil, Report{}, err
	}
	c := &raftRecovery{recovery: recovery{directory: l.directory, logger: logger, progress: newProgress(logger)}, log: l}
	if err = c.run(); err == nil && writable {
		err = c.mend()
	}
	if err != nil {
		l.lock.Close()
		return nil, c.Report, err
	}
	return l, c.Report, nil
}

// A raftRecovery reads the segments of a RaftLog.
type raftRecovery struct {
	recovery
	log *RaftLog
	// anchored says that the term of the entry before the first is known.
	anchored bool
}

func (c *raftRecovery) run() (err error) {
	l := c.log
	if c.names, err = c.list(); err != nil {
		return err
	}
	l.restart(0, 0)
	var next uint64 // as the last segment names it
	for _, name := range c.names {
		if l.snapshots = max(l.snapshots, name.number); name.suffix != raftSuffix {
			continue
		}
		if n := len(l.segments); n > 0 && l.segments[n-1].number+1 != name.number {
			return c.missing(l.segments[n-1].number + 1)
		}
		if next, err = c.readSegment(name); err != nil {
			return err
		}
	}
	if next != 0 {
		return c.missing(next)
	}
	return c.anchor()
}

func (c *raftRecovery) missing(number uint64) error {
	return &Damage{c.pathOf(fileName{number, raftSuffix}), 0, "the file is missing"}
}

// anchor joins the entries to the base.
func (c *raftRecovery) anchor() error {
	l := c.log
	switch {
	case len(l.places) == 0 || l.before == l.base.Index && !c.anchored:
		l.before, l.terms[0] = l.base.Index, termRun{l.base.Index, l.base.Term}
	case l.before > l.base.Index || l.last() < l.base.Index:
		return c.missing(l.segments[0].number - 1)
	case !c.anchored:
		l.dropThrough(l.before + 1)
	}
	if l.vote.Commit = max(l.vote.Commit, l.base.Index); l.vote.Commit > l.last() {
		return c.missing(l.segments[0].number - 1)
	}
	return nil
}

func (c *raftRecovery) readSegment(name fileName) (next uint64, err error) {
	r, err := openFile(c.fs, c.pathOf(name), raftMagic)
	if r != nil {
		defer r.close()
	}
	if err == nil && r.number != name.number {
		err = r.damage(12, "the file was written as number %d: give it that name again", r.number)
	}
	for ended := false; err == nil && !ended; {
		c.progress(r)
		start := r.offset
		kind, payload, failure := r.next()
		if stop, ok := errors.AsType[*Damage](failure); ok {
			ended, err = true, c.judgeTail(r, stop)
		} else if err = failure; err == nil && kind == frameNext && len(payload) == 8 {
			ended, next = true, le.Uint64(payload)
		} else if err == nil {
			if failure := c.note(kind, payload, placeOf(name.number, start)); failure != nil {
				err = r.damage(start, "a frame of kind %q makes no sense: %v", kind, failure)
			}
		}
	}
	if err != nil {
		return 0, err
	}
	c.replayed = append(c.replayed, &segment{name: name, framer: r.framer, end: r.offset, synced: r.claim})
	c.log.segments = append(c.log.segments, segmentSize{name.number, r.offset})
	c.Segments++
	c.LogBytes += r.offset
	return next, nil
}

func (c *raftRecovery) note(kind byte, payload []byte, at place) error {
	l, r := c.log, codec.NewReader(payload)
	switch kind {
	case frameVote:
		l.vote = Vote{r.Uint(), r.Uint(), r.Uint()}
	case frameBase:
		l.base.Identity, l.base.Snapshot = bytes.Clone(r.Bytes()), r.Uint()
		l.base.Index, l.base.Term, l.base.Roster = r.Uint(), r.Uint(), bytes.Clone(r.Bytes())
		if r.Bool() {
			l.restart(l.base.Index, l.base.Term)
			l.vote.Commit, c.anchored = l.base.Index, true
		}
	case frameEntry:
		e, commit, err := parseEntry(payload)
		if err != nil {
			return err
		}
		if e.Index > 0 && !c.anchored && (len(l.places) == 0 || e.Index <= l.before) {
			l.restart(e.Index-1, 0) // what came before has been removed
		}
		if e.Index <= l.before || e.Index > l.last()+1 {
			return fmt.Errorf("entry %d follows entry %d", e.Index, l.last())
		}
		l.add(e.Index, e.Term, at)
		l.vote.Commit = max(l.vote.Commit, commit)
		c.Records++
	default:
		return errors.New("the kind is unknown")
	}
	return r.Err()
}

// mend makes the directory hold exactly what was read, durably, and opens its last segment.
func (c *raftRecovery) mend() (err error) {
	l := c.log
	if len(c.replayed) == 0 {
		return c.removeAll(fileName.isDraft)
	}
	for _, tail := range c.Torn {
		if err := c.setAside(tail); err != nil {
			return err
		}
	}
	if err := c.fs.SyncDir(c.path); err != nil {
		return err
	}
	for _, s := range c.replayed {
		if err := c.finishReplayed(s); err != nil {
			return err
		}
	}
	if err := l.removeAllBut(l.base.Snapshot); err != nil {
		return err
	}
	s := c.replayed[len(c.replayed)-1]
	if s.file, err = c.fs.Edit(c.pathOf(s.name)); err == nil {
		l.current, s.reserved = s, s.end
	}
	return err
}
