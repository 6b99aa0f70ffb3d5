package group

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// errDeposed ends a wait whose outcome this node will never know. The client is
// disconnected, since an error reply would say that its command did not run.
var errDeposed = errors.New("this node is no longer the leader")

// fullBatchBytes of records close an entry.
const fullBatchBytes = 256 << 10

// A reign is the time in which this node serves as the leader in one term. It takes the
// keyspace's records, and tells when they are committed.
//
// A position counts bytes of records, and goes on from one reign to the next. Every shard
// is at the start or later during a reign, and at 0 otherwise, so a position also tells
// in which reign, if any, something was read.
type reign struct {
	term, start uint64
	life        context.Context // until it is deposed
	end         context.CancelCauseFunc
	ended       atomic.Bool
	// undone says that memory held writes of it that were not committed, and is set before
	// they go. cleared says that nothing in memory is uncommitted any more.
	undone, cleared atomic.Bool
	lease

	// Positions: after the last record, the last that is committed, and the last that is
	// also on this node's disk.
	appended, committed, passed atomic.Uint64
	// changed is the position after the last record, as opposed to a mark.
	changed atomic.Uint64
	records atomic.Int64 // appended so far

	mu sync.Mutex
	// batches are those that the applier has yet to pass. The first ones are committed, the
	// next proposed, and only the last may be open.
	batches                       []*batch
	committedCount, proposedCount int

	// Node.mu guards these.
	lastIndex   uint64 // of the last batch that was proposed
	changeIndex uint64 // no change of members may be proposed until this is applied
}

// A batch is the records that make one entry.
type batch struct {
	data       []byte
	end        uint64 // its last position
	closed     bool
	digest     uint64
	index      uint64 // 0 until it is proposed
	proposedAt time.Duration
	committed  chan struct{}
	// passed, if set, is told where the applier stands once it has passed the entry.
	passed chan<- point
}

func newReign(ctx context.Context, term, index, start uint64) *reign {
	r := &reign{term: term, start: start, lastIndex: index, changeIndex: index}
	r.life, r.end = context.WithCancelCause(ctx)
	r.appended.Store(start)
	r.committed.Store(start)
	r.passed.Store(start)
	return r
}

// backlogBytes returns how much has been executed and is not yet both committed and written here.
func (r *reign) backlogBytes() int64 {
	passed := r.passed.Load()
	return int64(r.appended.Load() - passed)
}

// open returns the batch that takes the next record, and whether it is new.
func (r *reign) open(sizeBytes int) (b *batch, isNew bool) {
	if n := len(r.batches); n > 0 && !r.batches[n-1].closed {
		if b = r.batches[n-1]; len(b.data)+sizeBytes <= fullBatchBytes {
			return b, false
		}
		b.closed = true
	}
	b = &batch{data: make([]byte, maxEntryHeadBytes, maxEntryHeadBytes+max(2*binary.MaxVarintLen32+sizeBytes, 1<<10)), committed: make(chan struct{})}
	r.batches = append(r.batches, b)
	return b, true
}

// append adds a record. It reports whether that began a batch, of which the proposer should hear.
func (r *reign) append(record []byte) (position uint64, began bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b, began := r.open(len(record))
	before := len(b.data)
	b.data = append(binary.AppendUvarint(b.data, uint64(len(record))), record...)
	b.end = r.appended.Add(uint64(len(b.data) - before))
	r.changed.Store(b.end)
	r.records.Add(1)
	return b.end, began
}

// mark ends an entry here, and returns the channel on which the applier reports it. Every
// shard must be locked, so that the entry is exactly what memory holds.
func (r *reign) mark(digest uint64) <-chan point {
	passed := make(chan point, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	b, _ := r.open(0)
	b.end, b.closed, b.digest, b.passed = r.appended.Add(1), true, digest, passed
	return passed
}

// due returns the first batch that is yet to be proposed, or nil. An open batch is not due
// while maxInFlight entries are uncommitted, and gathers more records meanwhile.
func (r *reign) due() *batch {
	if r.proposedCount == len(r.batches) {
		return nil
	}
	if b := r.batches[r.proposedCount]; b.closed || r.proposedCount-r.committedCount < maxInFlight {
		return b
	}
	return nil
}

func (r *reign) mayPropose() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.due() != nil
}

// next closes and returns the batch that is due, if any.
func (r *reign) next() *batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.due()
	if b != nil {
		b.closed = true
	}
	return b
}

func (r *reign) noteProposal(b *batch, index uint64, now time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b.index, b.data, b.proposedAt, r.lastIndex = index, nil, now, index
	r.proposedCount++
}

// noteCommit releases those who wait for entries up to an index. It reports whether
// that may let another batch go.
func (r *reign) noteCommit(index uint64, observe func(proposedAt time.Duration)) (more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.committedCount < r.proposedCount && r.batches[r.committedCount].index <= index {
		b := r.batches[r.committedCount]
		r.committed.Store(b.end)
		close(b.committed)
		observe(b.proposedAt)
		r.committedCount++
		more = r.proposedCount < len(r.batches)
	}
	return more
}

// pass forgets the batch, if any, that became the entry at a point.
func (r *reign) pass(at point) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.committedCount == 0 || r.batches[0].index != at.index {
		return
	}
	b := r.batches[0]
	r.batches[0], r.batches = nil, r.batches[1:]
	r.committedCount--
	r.proposedCount--
	if r.passed.Store(b.end); b.passed != nil {
		b.passed <- at
	}
}

// awaitCommit returns once all up to a position is committed.
func (r *reign) awaitCommit(position uint64, cancel <-chan struct{}) error {
	if r.committed.Load() >= position {
		return nil
	}
	var committed <-chan struct{}
	r.mu.Lock()
	for _, b := range r.batches {
		if committed = b.committed; b.end >= position {
			break
		}
	}
	r.mu.Unlock()
	if r.committed.Load() < position {
		select {
		case <-committed:
		case <-r.life.Done():
		case <-cancel:
		}
	}
	if r.committed.Load() < position {
		return errDeposed
	}
	return nil
}
