package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// A member of a group keeps Raft's log in place of a Log. Its segments have the same
// header, frames and claims, and these payloads, in package codec's fields:
//
//	V vote    Uint term, Uint whom it voted for, Uint commit index
//	A entry   Uint index, Uint term, Uint commit index, Byte kind, then the data
//	B base    Bytes identity, Uint snapshot number, Uint index, Uint term, Bytes roster,
//	          Bool: the entries before this frame are void
//	N next    the number of the next segment, as u64
//
// Nothing is overwritten. An entry whose index is not past the last one replaces that
// suffix of the log. Each segment opens with a V and a B, so that earlier ones can go.
// An entry carries the commit index so that no crash can keep a change of membership
// and forget that the one before it was committed.
const (
	raftMagic  = "SHEAFRFT"
	raftSuffix = ".raft"

	frameVote  = 'V'
	frameEntry = 'A'
	frameBase  = 'B'
)

// Errors of a RaftLog.
var (
	// ErrCompacted means that an entry has been dropped in favour of a snapshot.
	ErrCompacted = errors.New("the entry is no longer in the log")
	// ErrSyncFailed marks the fault after which a RaftLog must not be written again.
	ErrSyncFailed = errors.New("the log could not be synced")
	// ErrInGroup is why a group's directory does not open as a lone server's.
	ErrInGroup = errors.New("it belongs to a member of a group, which starts with members, join, announce or cluster-enabled. `sheaf backup` copies its data")
)

// An Entry is one of Raft's.
type Entry struct {
	Index, Term uint64
	Kind        byte
	Data        []byte
}

// A Vote is Raft's hard state.
type Vote struct{ Term, For, Commit uint64 }

// A Base is what the entries of a RaftLog build on.
type Base struct {
	// Identity says who the node is, and Roster who was in its group at Index.
	Identity, Roster []byte
	// Snapshot is the number of the file that holds the data as of Index, or 0 for none.
	Snapshot    uint64
	Index, Term uint64
}

// A RaftLog is the open directory of a member of a group. One goroutine at a time may
// call Append, Rebase and Compact; the other methods are safe for concurrent use.
// Locks are taken in this order: writing, mu. Neither is held across a sync.
type RaftLog struct {
	*directory
	logger *slog.Logger
	lock   io.Closer

	writing sync.Mutex
	current *segment // nil until there is a base
	frames  []byte   // kept from one write to the next
	budget  func(Demand) error
	// room is how much may be written with no further Reserve, and addRoom the same
	// for writes that add data.
	room, addRoom atomic.Int64

	mu sync.Mutex
	entryIndex
	vote      Vote
	base      Base
	segments  []segmentSize // oldest first
	snapshots uint64        // the highest number that one has had
}

type segmentSize struct {
	number    uint64
	sizeBytes int64
}

// An entryIndex says where each entry lies, in eight bytes an entry.
type entryIndex struct {
	before uint64    // the index before the first entry
	places []place   // of the entries from before+1 on
	terms  []termRun // from before on
}

// A place is a segment's number, modulo 2^24, above an offset in it.
type place uint64

const offsetBits = 40

func placeOf(segment uint64, offset int64) place { return place(segment<<offsetBits | uint64(offset)) }

func (p place) offset() int64 { return int64(p & (1<<offsetBits - 1)) }

func (p place) isIn(segment uint64) bool { return p>>offsetBits == placeOf(segment, 0)>>offsetBits }

type termRun struct{ from, term uint64 }

func (x *entryIndex) last() uint64 { return x.before + uint64(len(x.places)) }

func (x *entryIndex) restart(index, term uint64) {
	*x = entryIndex{before: index, terms: []termRun{{index, term}}}
}

// runOf returns the position in terms of the run that has an index.
func (x *entryIndex) runOf(index uint64) int {
	return sort.Search(len(x.terms), func(i int) bool { return x.terms[i].from > index }) - 1
}

// add notes an entry whose index is past before, and at most one past the last.
func (x *entryIndex) add(index, term uint64, at place) {
	if index <= x.last() {
		x.places, x.terms = x.places[:index-1-x.before], x.terms[:x.runOf(index-1)+1]
	}
	if x.places = append(x.places, at); x.terms[len(x.terms)-1].term != term {
		x.terms = append(x.terms, termRun{index, term})
	}
}

func (x *entryIndex) dropThrough(index uint64) {
	x.places, x.terms = slices.Clone(x.places[index-x.before:]), x.terms[x.runOf(index):]
	x.before = index
}

// Vote returns the hard state as last appended.
func (l *RaftLog) Vote() Vote {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.vote
}

// Base returns the latest base. Its Identity is nil in a directory that has had none.
func (l *RaftLog) Base() Base {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.base
}

// Bounds returns the indexes of the first and the last entry. With no entry, first is last+1.
func (l *RaftLog) Bounds() (first, last uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.before + 1, l.last()
}

// Term returns the term of an entry, or of the one before the first.
func (l *RaftLog) Term(index uint64) (term uint64, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if index < l.before || index > l.last() {
		return 0, false
	}
	return l.terms[l.runOf(index)].term, true
}

// BytesAfter returns the size of the log after an index, or of all of it if that is earlier.
func (l *RaftLog) BytesAfter(index uint64) (sizeBytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if index = max(index, l.before); index >= l.last() {
		return 0
	}
	from := l.places[index-l.before]
	for _, s := range slices.Backward(l.segments) {
		if sizeBytes += s.sizeBytes; from.isIn(s.number) {
			break
		}
	}
	return sizeBytes - from.offset()
}

// Entries reads the entries from index from to before index to, which must have been
// appended. It stops before the one that takes their data past maxBytes, unless that is
// the first.
func (l *RaftLog) Entries(from, to uint64, maxBytes int) ([]Entry, error) {
	var entries []Entry
	var r *reader
	defer func() {
		if r != nil {
			r.close()
		}
	}()
	for index := from; index < to; index++ {
		number, offset, err := l.find(index)
		if err == nil && (r == nil || r.number != number) {
			if r != nil {
				r.close()
			}
			if r, err = openFile(l.fs, l.pathOf(fileName{number, raftSuffix}), raftMagic); err != nil {
				_, _, gone := l.find(index)
				err = cmp.Or(gone, err)
			}
		}
		if err != nil {
			return nil, err
		}
		r.offset = offset
		kind, payload, err := r.next()
		if err != nil {
			return nil, err
		}
		e, _, err := parseEntry(payload)
		if kind != frameEntry || err != nil || e.Index != index {
			return nil, r.damage(offset, "entry %d is not where it was written", index)
		}
		if maxBytes -= len(e.Data); maxBytes < 0 && index > from {
			break
		}
		e.Data = slices.Clone(e.Data)
		entries = append(entries, e)
	}
	return entries, nil
}

func (l *RaftLog) find(index uint64) (segment uint64, offset int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if index > l.before && index <= l.last() {
		at := l.places[index-l.before-1]
		for _, s := range slices.Backward(l.segments) {
			if at.isIn(s.number) {
				return s.number, at.offset(), nil
			}
		}
	}
	return 0, 0, ErrCompacted
}

func parseEntry(payload []byte) (e Entry, commit uint64, err error) {
	r := codec.NewReader(payload)
	e.Index, e.Term, commit, e.Kind = r.Uint(), r.Uint(), r.Uint(), r.Byte()
	e.Data = r.Rest()
	return e, commit, r.Err()
}

// SnapshotPath returns where the snapshot with a number lies.
func (l *RaftLog) SnapshotPath(number uint64) string {
	return l.pathOf(fileName{number, snapshotSuffix})
}

// A RaftSnapshot is a snapshot file that is being written. End it with Publish or Abort.
type RaftSnapshot struct {
	io.Writer
	Number uint64

	directory *directory
	file      vfs.File
}

// CreateSnapshot starts a snapshot file. It means nothing, and is removed at the next start,
// until Rebase names it.
func (l *RaftLog) CreateSnapshot() (*RaftSnapshot, error) {
	l.mu.Lock()
	l.snapshots++
	s := &RaftSnapshot{Number: l.snapshots, directory: l.directory}
	l.mu.Unlock()
	var err error
	if s.file, err = l.createDraft(s.name(), nil); err != nil {
		return nil, err
	}
	s.Writer = vfs.NewWriter(s.file)
	return s, nil
}

func (s *RaftSnapshot) name() fileName { return fileName{s.Number, snapshotSuffix} }

// Publish makes the file durable. If it fails, it has aborted.
func (s *RaftSnapshot) Publish() error {
	if err := s.directory.publish(s.name(), s.file); err != nil {
		s.Abort()
		return err
	}
	s.file.Close()
	return nil
}

// Abort removes the file.
func (s *RaftSnapshot) Abort() {
	s.directory.discard(s.name().draft(), s.file)
	_ = s.directory.fs.Remove(s.directory.pathOf(s.name())) // as in discard
}

// DropSnapshot removes a snapshot, unless it is the base's.
func (l *RaftLog) DropSnapshot(number uint64) {
	if number != 0 && number != l.Base().Snapshot {
		_ = l.fs.Remove(l.SnapshotPath(number)) // the next start tries again
	}
}

// Close unlocks the directory. All that was appended is on the disk already.
func (l *RaftLog) Close() (err error) {
	l.writing.Lock()
	s := l.current
	l.current = nil
	l.writing.Unlock()
	if s != nil {
		err = s.finish()
	}
	return errors.Join(err, l.lock.Close())
}

// fail gives up a segment whose sync failed.
func (l *RaftLog) fail(cause error) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.current != nil {
		l.current.file.Close()
		l.current = nil
	}
	return fmt.Errorf("%w: %w", ErrSyncFailed, cause)
}
