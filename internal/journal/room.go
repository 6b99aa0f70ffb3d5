package journal

import (
	"cmp"
	"errors"
	"slices"
	"syscall"
)

// flushesWanted is for how many calls of Flush a refused claim keeps the disk counted as full.
const flushesWanted = 50

// A Demand is the log's wish for more of the disk.
type Demand struct {
	TakeBytes   int64 // by which a file would grow
	UnusedBytes int64 // of the log's room, then, that records have yet to fill
	LogBytes    int64 // as in Status
	// Adds says that the room is for writes that may add data.
	Adds bool
}

// A Postponement is an answer to a Demand that a snapshot is about to change. It is no fault.
type Postponement struct{ Ended <-chan struct{} }

func (Postponement) Error() string {
	return syscall.ENOSPC.Error() + " until the log has been compacted"
}

// Over returns Ended.
func (p Postponement) Over() <-chan struct{} { return p.Ended }

// IsFull reports whether an error means that the disk has no room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// FreeBytes returns how much room the directory's disk has left.
func (j *Journal) FreeBytes() (int64, error) { return j.fs.FreeBytes(j.path) }

// SetBudget has the log ask before it takes more of the disk, and refuse writes with any error
// that it gets. Call it before the log is shared. budget must not call the log.
func (l *Log) SetBudget(budget func(Demand) error) { l.budget = budget }

// Admit claims room on the disk for claimBytes of records, until Unclaim, or returns the error
// to refuse the write with. Small records need claim nothing: see marginBytes.
func (l *Log) Admit(claimBytes int, adds bool) error {
	limit := &l.limit
	if adds {
		limit = &l.addLimit
	}
	for {
		if claimBytes != 0 {
			l.claimed.Add(int64(claimBytes))
		}
		if l.spokenFor() < limit.Load() {
			return nil
		}
		l.Unclaim(claimBytes) // or one that can never fit would have others refused meanwhile
		l.writing.Lock()
		err := l.makeRoom(int64(claimBytes), adds)
		if err != nil && l.full != nil {
			l.wantedBytes, l.wantedFlushes = max(l.wantedBytes, min(int64(claimBytes), maxReserveBytes)), flushesWanted
		}
		l.writing.Unlock()
		if err != nil {
			return &refusal{err}
		}
	}
}

// Unclaim gives back what Admit claimed. Call it after the Append that the room was for.
func (l *Log) Unclaim(claimBytes int) { l.claimed.Add(-int64(claimBytes)) }

// spokenFor returns the position that the log may reach with no further Admit. A record is
// appended before its claim ends, so this order of reading can count it twice, but not miss it.
func (l *Log) spokenFor() uint64 {
	claimed := l.claimed.Load()
	return l.appended.Load() + uint64(claimed)
}

// tail returns the segment that the next record will go to, and the position that its end stands for.
func (l *Log) tail() (*segment, uint64) {
	for _, b := range slices.Backward(l.queue) {
		if b.next != nil {
			return b.next, b.position
		}
	}
	return l.current, l.written
}

// makeRoom reserves room for all that is spoken for and extraBytes more, generously if it may.
func (l *Log) makeRoom(extraBytes int64, adds bool) error {
	if l.stalled.Load() {
		return cmp.Or(l.fault(), errOff)
	}
	s, position := l.tail()
	least := s.end + marginBytes + int64(l.spokenFor()-position) + extraBytes + 1
	var err error
	if least > s.granted && l.grow(s, least+s.stepBytes(), true) != nil {
		err = l.grow(s, least, true)
	}
	if _, postponed := errors.AsType[Postponement](err); !postponed && (err != nil || extraBytes >= l.wantedBytes) {
		l.setFault(&l.full, err)
	}
	if err != nil && !adds {
		err = l.grow(s, least, false)
	}
	l.publish()
	return err
}

// retryRoom ends the fault of a full disk if there is room again.
func (l *Log) retryRoom() {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.wantedFlushes = max(l.wantedFlushes-1, 0); l.wantedFlushes == 0 || l.full == nil {
		l.wantedBytes = 0
	}
	if l.full != nil {
		_ = l.makeRoom(max(l.wantedBytes, minReserveBytes), true) // the fault is kept
	}
}

func (l *Log) grow(s *segment, sizeBytes int64, adds bool) error {
	return s.grow(sizeBytes, adds, l.sizeBytes(), l.budget)
}

func (s *segment) grow(sizeBytes int64, adds bool, logBytes int64, budget func(Demand) error) error {
	if err := budget(Demand{max(sizeBytes-s.reserved, 0), sizeBytes - s.end, logBytes, adds}); err != nil {
		return err
	}
	if sizeBytes > s.reserved {
		if err := s.file.Reserve(s.reserved, sizeBytes); err != nil {
			s.shed()
			return err
		}
		s.reserved = sizeBytes
	}
	if adds {
		s.granted = sizeBytes
	}
	return nil
}

// GiveUp stops trying to write records that the disk has no room for, if there are any. They
// land with the next snapshot instead, which may be far smaller.
func (l *Log) GiveUp() {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.broken == nil && IsFull(l.failing) {
		l.setFault(&l.broken, l.failing)
	}
}
