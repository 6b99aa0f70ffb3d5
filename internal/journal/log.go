package journal

import (
	"encoding/binary"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// A Log takes records and tells when they are safe. Its methods are safe for
// concurrent use.
//
// A position counts the bytes of records since the journal was opened. Append
// only copies to a buffer. The first caller of Await to find its record still
// there becomes the scribe of a round: it lets the other ready clients append, writes the
// whole buffer as one frame, syncs if the policy asks, and wakes the rest.
type Log struct {
	logger *slog.Logger
	budget func(Demand) error

	appended atomic.Uint64
	released atomic.Uint64 // clients may hear of everything up to here
	limit    atomic.Uint64 // Admit has nothing to do below this position
	addLimit atomic.Uint64 // the same, for writes that add data
	claimed  atomic.Int64
	always   atomic.Bool
	stalled  atomic.Bool // a round is futile: only Flush or a snapshot can help

	mu      sync.Mutex
	buffer  []byte        // room for a frame head, then records
	news    chan struct{} // closed when waiters should look again; nil if there are none
	inRound bool
	closed  bool
	gather  gatherer

	syncing sync.Mutex // held across a sync, which writes go on beside
	writing sync.Mutex // guards the rest
	files
}

func newLog(logger *slog.Logger) *Log {
	l := &Log{logger: logger, budget: func(Demand) error { return nil }, buffer: make([]byte, frameHeadBytes)}
	l.publish()
	return l
}

// Append copies a record to the log and returns the position after it. The
// record will be recovered whole or not at all.
func (l *Log) Append(record []byte) (position uint64) {
	l.mu.Lock()
	before := len(l.buffer)
	l.buffer = append(binary.AppendUvarint(l.buffer, uint64(len(record))), record...)
	position = l.appended.Add(uint64(len(l.buffer) - before))
	l.gather.records.Add(1)
	l.mu.Unlock()
	return position
}

// Await returns once the log up to position is in the kernel or, after
// SetSyncAlways(true), on the disk. It waits out a fault.
func (l *Log) Await(position uint64, cancel <-chan struct{}) error {
	for l.released.Load() < position {
		l.mu.Lock()
		switch {
		case l.released.Load() >= position:
			l.mu.Unlock()
		case l.closed:
			l.mu.Unlock()
			return ErrClosed
		case !l.inRound && !l.stalled.Load():
			l.inRound = true
			l.mu.Unlock()
			l.runRound()
		default:
			if l.news == nil {
				l.news = make(chan struct{})
			}
			news := l.news
			l.mu.Unlock()
			select {
			case <-news:
			case <-cancel:
				return ErrCanceled
			}
		}
	}
	return nil
}

// runRound writes for everybody. A failure is kept in the log, for Admit and Status to tell.
func (l *Log) runRound() {
	if l.always.Load() {
		l.gather.forSync()
		began := time.Now()
		_ = l.sync()
		l.gather.syncTook = time.Since(began)
	} else {
		l.gather.forWrite()
		_ = l.flush()
	}
	l.mu.Lock()
	l.inRound = false
	l.wakeLocked()
	l.mu.Unlock()
}

func (l *Log) wake() {
	l.mu.Lock()
	l.wakeLocked()
	l.mu.Unlock()
}

func (l *Log) wakeLocked() {
	if l.news != nil {
		close(l.news)
		l.news = nil
	}
}

// SetSyncAlways chooses whether Await waits for the disk or only for the kernel.
func (l *Log) SetSyncAlways(always bool) { l.always.Store(always) }

// Flush hands the kernel the records that nobody is waiting for. It also tries a
// failed write again, so the owner calls it several times a second.
func (l *Log) Flush() error {
	defer l.wake()
	l.retryRoom()
	if l.always.Load() {
		return l.sync()
	}
	return l.flush()
}

// Sync puts every record appended so far on the disk.
func (l *Log) Sync() error {
	defer l.wake()
	if err := l.sync(); err != nil {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	switch {
	case l.current == nil || l.broken != nil:
		return l.broken
	case l.detached:
		return errDetached
	}
	return l.current.claim()
}

// Status describes a Log.
type Status struct {
	SizeBytes    int64 // of the segments since the last snapshot
	PendingBytes int64 // of the records that clients may not yet hear of
	// Fault is why writes are being refused, or nil.
	Fault error
	// Stuck means that the fault holds up records that were admitted.
	Stuck bool
	// NeedsSnapshot means that only a new snapshot can clear the fault.
	NeedsSnapshot bool
}

// Status returns the present state.
func (l *Log) Status() Status {
	l.writing.Lock()
	defer l.writing.Unlock()
	return Status{
		SizeBytes:     l.sizeBytes(),
		PendingBytes:  int64(l.appended.Load() - l.released.Load()),
		Fault:         l.fault(),
		Stuck:         l.failing != nil,
		NeedsSnapshot: l.broken != nil,
	}
}

func (l *Log) sizeBytes() int64 {
	if l.current == nil {
		return l.earlierBytes
	}
	return l.earlierBytes + l.current.end
}
