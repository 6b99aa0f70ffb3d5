package journal

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// A frameRun is frames that go to a segment in one write.
type frameRun struct {
	segment *segment
	bytes   []byte
}

// add appends a frame whose payload is head and then tail, and returns its offset.
func (run *frameRun) add(kind byte, head, tail []byte) (offset int64) {
	var room [frameHeadBytes]byte
	start, s := len(run.bytes), run.segment
	run.bytes = append(append(append(run.bytes, room[:]...), head...), tail...)
	offset = s.end + int64(start)
	s.seal(run.bytes[start:], kind, offset, s.synced)
	return offset
}

func appendUints(to []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		to = binary.AppendUvarint(to, n)
	}
	return to
}

func (run *frameRun) addVote(v Vote) {
	var head [3 * binary.MaxVarintLen64]byte
	run.add(frameVote, appendUints(head[:0], v.Term, v.For, v.Commit), nil)
}

func (run *frameRun) addEntry(e Entry, commit uint64) (offset int64) {
	var head [3*binary.MaxVarintLen64 + 1]byte
	return run.add(frameEntry, append(appendUints(head[:0], e.Index, e.Term, min(commit, e.Index)), e.Kind), e.Data)
}

func (run *frameRun) addBase(b Base, anew bool) {
	var w codec.Writer
	w.Bytes(b.Identity).Uint(b.Snapshot).Uint(b.Index).Uint(b.Term).Bytes(b.Roster).Bool(anew)
	run.add(frameBase, w.Buffered(), nil)
}

// write appends the frames that fill adds to the current segment, and returns it. After
// a failure the next frames go to the same place, and cover what part got through.
func (l *RaftLog) write(fill func(*frameRun)) (*segment, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	s := l.current
	if s == nil {
		return nil, ErrClosed
	}
	run := frameRun{s, l.frames[:0]}
	if fill(&run); cap(run.bytes) <= maxSpareBytes {
		l.frames = run.bytes
	}
	if _, err := s.file.WriteAt(run.bytes, s.end); err != nil {
		return nil, err
	}
	defer l.publishRoom()
	s.end += int64(len(run.bytes))
	if s.reserved = max(s.reserved, s.end); len(run.bytes) < primeBytes/16 {
		s.prime()
	}
	return s, nil
}

// writeDurably is write and a sync. Then it repeats the vote, for the sake of the claim
// in that frame: without one, damage to the others would pass for a torn tail.
func (l *RaftLog) writeDurably(v Vote, fill func(*frameRun)) error {
	s, err := l.write(fill)
	if err != nil {
		return err
	}
	if err := s.file.Sync(); err != nil {
		return l.fail(err)
	}
	_, _ = l.write(func(run *frameRun) { // what was synced is safe regardless
		s.synced = s.end
		run.addVote(v)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.vote, l.segments[len(l.segments)-1].sizeBytes = v, s.end
	return nil
}

// Append puts a hard state and entries on the disk. The entries are consecutive, and
// replace any from their first index on. If only the commit index has moved, nothing is
// written yet. After an error other than ErrSyncFailed, it may be called again.
func (l *RaftLog) Append(v Vote, entries []Entry) error {
	old := l.Vote()
	voted := v.Term != old.Term || v.For != old.For
	if !voted && len(entries) == 0 {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.vote = v
		return nil
	}
	places := make([]place, len(entries))
	err := l.writeDurably(v, func(run *frameRun) {
		if voted { // no entry may outlive the news of its term
			run.addVote(Vote{v.Term, v.For, old.Commit})
		}
		for i, e := range entries {
			places[i] = placeOf(run.segment.name.number, run.addEntry(e, v.Commit))
		}
	})
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, e := range entries {
		l.add(e.Index, e.Term, places[i])
	}
	return nil
}

// Claim repeats in the segment's header how much is synced, so that the loss of the
// file's end is noticed too. The owner calls it about once a second.
func (l *RaftLog) Claim() {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.current != nil {
		_ = l.current.claim() // the frames have claims of their own
	}
}

// Rebase durably makes b the base, and removes the snapshot that it replaces. Its entry
// must be in the log, unless anew is set: then every entry is dropped, and v is the hard
// state. After an error other than ErrSyncFailed, it may be called again.
func (l *RaftLog) Rebase(b Base, anew bool, v Vote) error {
	old := l.Base()
	v.Commit = max(v.Commit, b.Index)
	if old.Identity == nil {
		if err := l.begin(b, v); err != nil {
			return err
		}
	} else if err := l.writeDurably(v, func(run *frameRun) {
		run.addVote(Vote{v.Term, v.For, l.Vote().Commit})
		run.addBase(b, anew)
	}); err != nil {
		return err
	}
	l.mu.Lock()
	if l.base, l.vote = b, v; anew {
		l.restart(b.Index, b.Term)
	}
	l.mu.Unlock()
	l.DropSnapshot(old.Snapshot)
	return nil
}

// begin makes the first segment. From then on the directory is a group's, and what a lone
// server left in it is void.
func (l *RaftLog) begin(b Base, v Vote) error {
	s, err := l.createRaftSegment(firstNumber, b, v)
	if err != nil {
		return err
	}
	l.switchTo(s)
	if err := l.removeAllBut(b.Snapshot); err != nil {
		l.logger.Warn("could not remove the files of the lone server", "error", err)
	}
	return nil
}

// removeAllBut removes every file except Raft's segments and one snapshot.
func (l *RaftLog) removeAllBut(snapshot uint64) error {
	return l.removeAll(func(name fileName) bool {
		return name.suffix != raftSuffix && name != fileName{snapshot, snapshotSuffix}
	})
}

func (l *RaftLog) createRaftSegment(number uint64, b Base, v Vote) (*segment, error) {
	name := fileName{number, raftSuffix}
	header, framer := newHeader(raftMagic, number)
	s := &segment{name: name, framer: framer}
	run := frameRun{s, header}
	run.addVote(v)
	run.addBase(b, false)
	s.end = int64(len(run.bytes))
	s.reserved, s.synced, s.claimed = s.end, s.end, s.end
	copy(run.bytes[claimOffset:], appendClaim(nil, s.end))
	err := vfs.WriteFile(l.fs, l.pathOf(name), l.pathOf(name.draft()), func(out io.Writer) error {
		_, err := out.Write(run.bytes)
		return err
	})
	if err == nil {
		s.file, err = l.fs.Edit(l.pathOf(name))
	}
	return s, err
}

func (l *RaftLog) switchTo(s *segment) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current, l.segments = s, append(l.segments, segmentSize{s.name.number, s.end})
	l.publishRoom()
}

// Rotate starts a new segment if the current one has reached sizeBytes. Up to keepBytes of
// reserved room stay so. After an error other than ErrSyncFailed, the log goes on as it was.
func (l *RaftLog) Rotate(sizeBytes, keepBytes int64) error {
	l.writing.Lock()
	old := l.current
	if old == nil || old.end < sizeBytes {
		l.writing.Unlock()
		return nil
	}
	roomBytes, addRoomBytes := old.reserved-old.end, old.granted-old.end
	l.writing.Unlock()
	s, err := l.createRaftSegment(old.name.number+1, l.Base(), l.Vote())
	if err == nil {
		s.reserved, s.granted = s.end+min(roomBytes, keepBytes+marginBytes), s.end+min(addRoomBytes, keepBytes+marginBytes)
		if s.reserved > s.end {
			err = s.file.Reserve(s.end, s.reserved)
		}
		if err == nil {
			_, err = l.write(func(run *frameRun) { run.add(frameNext, le.AppendUint64(nil, s.name.number), nil) })
		}
		if err != nil {
			s.file.Close()
		}
	}
	if err != nil {
		// Were the new segment to outlive a crash, its vote would undo every later one.
		if undoing := l.removeDurably(s.name); undoing != nil {
			return l.fail(errors.Join(err, undoing))
		}
		return err
	}
	l.switchTo(s)
	if err := old.finish(); err != nil {
		return l.fail(err)
	}
	return nil
}

func (l *RaftLog) removeDurably(name fileName) error {
	names, err := l.list()
	if err == nil && slices.Contains(names, name) {
		err = l.fs.Remove(l.pathOf(name))
	}
	if err != nil {
		return err
	}
	return l.fs.SyncDir(l.path)
}

// Compact removes the segments that hold nothing after an index, or after the base's if
// that is earlier.
func (l *RaftLog) Compact(through uint64) error {
	for {
		l.mu.Lock()
		through = min(through, l.base.Index)
		oldest := l.segments[0].number
		count := slices.IndexFunc(l.places, func(p place) bool { return !p.isIn(oldest) })
		if count < 0 {
			count = len(l.places)
		}
		end := l.before + uint64(count)
		if len(l.segments) == 1 || count > 0 && end > through {
			l.mu.Unlock()
			return nil
		}
		l.dropThrough(end)
		l.mu.Unlock()
		// One at a time, so that no crash leaves a gap.
		if err := l.removeDurably(fileName{oldest, raftSuffix}); err != nil {
			return err
		}
		l.mu.Lock()
		l.segments = l.segments[1:]
		l.mu.Unlock()
	}
}
