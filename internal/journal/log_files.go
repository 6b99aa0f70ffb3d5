package journal

import (
	"cmp"
	"errors"
	"slices"
)

// maxSpareBytes is the largest buffer that is kept for another round.
const maxSpareBytes = 1 << 20

// files is the part of a Log that does I/O.
type files struct {
	current *segment   // nil while the log is off
	retired []*segment // written to their end, but not yet synced
	queue   []batch    // taken from the buffer, but not yet written
	spare   []byte

	written, synced uint64 // positions
	earlierBytes    int64  // in the segments between the snapshot and current

	// detached means that recovery cannot reach current until the snapshot it
	// starts from is published. Until then it must claim nothing.
	detached bool

	broken  error // a sync failed: nothing is written until a snapshot is published
	failing error // the first batch of the queue could not be written
	full    error // an attempt to reserve room failed

	// wantedBytes is the largest claim that was lately refused. While that would not fit, the
	// disk is full, though smaller writes go through. It is forgotten after wantedFlushes.
	wantedBytes   int64
	wantedFlushes int
}

// A batch is a frame on its way to the current segment.
type batch struct {
	frame    []byte
	position uint64
	next     *segment // makes it the frame that leads there
}

func (l *Log) fault() error { return cmp.Or(l.broken, l.failing, l.full) }

// setFault changes one of the three faults, and logs if that starts or ends the refusals.
func (l *Log) setFault(which *error, err error) {
	before := l.fault()
	*which = err
	switch after := l.fault(); {
	case after != nil && (before == nil || which == &l.broken):
		l.logger.Error("refusing writes until the log can be written", "error", after, "needs_snapshot", l.broken != nil)
	case after == nil && before != nil:
		l.logger.Info("accepting writes again")
	}
	l.publish()
}

// publish updates what Admit and Await read without a lock.
func (l *Log) publish() {
	stalled := l.broken != nil || l.failing != nil || l.current == nil
	l.stalled.Store(stalled)
	if stalled {
		l.limit.Store(0)
		l.addLimit.Store(0)
		return
	}
	s, position := l.tail()
	l.limit.Store(s.limit(position, s.reserved))
	l.addLimit.Store(s.limit(position, s.granted))
}

func (l *Log) release(position uint64) { l.released.Store(max(l.released.Load(), position)) }

// enqueue moves the buffer to the queue, unless it is empty and need not go anyway.
func (l *Log) enqueue(evenEmpty bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if evenEmpty || len(l.buffer) > frameHeadBytes {
		l.queue = append(l.queue, batch{frame: l.buffer, position: l.appended.Load()})
		l.buffer, l.spare = slices.Grow(l.spare[:0], frameHeadBytes)[:frameHeadBytes], nil
	}
}

func (l *Log) flush() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.write(false)
}

// write hands the kernel everything appended so far.
func (l *Log) write(evenEmpty bool) (err error) {
	if l.broken != nil || l.current == nil {
		return l.broken
	}
	l.enqueue(evenEmpty)
	for len(l.queue) > 0 {
		b, kind := l.queue[0], byte(frameRecords)
		if b.next != nil {
			kind = frameNext
		}
		if err = l.current.write(kind, b.frame); err != nil {
			if IsFull(err) {
				l.current.shed()
			}
			break
		}
		if b.next != nil {
			l.earlierBytes += l.current.end
			l.retired, l.current = append(l.retired, l.current), b.next
		}
		if cap(b.frame) <= maxSpareBytes {
			l.spare = b.frame
		}
		l.written, l.queue = b.position, slices.Delete(l.queue, 0, 1)
	}
	if !l.always.Load() || l.detached {
		l.release(l.written)
	}
	l.setFault(&l.failing, err)
	return err
}

// sync writes and syncs everything appended so far, and then says so in the log.
func (l *Log) sync() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.write(false); err != nil || l.current == nil || l.detached {
		return err
	}
	current, retired := l.current, l.retired
	position, end := l.written, current.end
	if position == l.synced && current.synced > 0 {
		l.release(position)
		return nil
	}
	if l.always.Load() && position-l.synced < primeBytes/16 {
		current.prime()
	}
	l.retired = nil

	l.writing.Unlock()
	var err error
	for _, s := range retired {
		if err == nil {
			err = s.finish()
		} else {
			s.file.Close()
		}
	}
	if err == nil {
		err = current.file.Sync()
	}
	l.writing.Lock()

	if err != nil {
		l.setFault(&l.broken, err)
		return err
	}
	l.synced, current.synced = position, end
	// The claim goes out before any client hears. Left for the next frame, which
	// may never come, damage to these records would pass for a torn tail.
	_ = l.write(true) // a failure is kept, and the records are safe regardless
	l.release(position)
	return nil
}

// cut makes next the segment for all records from now on, and reports whether it
// is detached. It does no I/O, since the caller holds every lock.
func (l *Log) cut(next *segment) (detached bool) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.enqueue(false)
	position := l.appended.Load()
	if l.current != nil && l.broken == nil {
		frame := le.AppendUint64(make([]byte, frameHeadBytes), next.name.number)
		l.queue = append(l.queue, batch{frame, position, next})
		l.publish()
		return false
	}
	l.abandon() // the snapshot holds what the queue did
	l.current, l.detached, l.written = next, true, position
	l.publish()
	return true
}

// abandon closes every segment as it is. No sync may be running, unless the log
// is broken or off, when none does.
func (l *Log) abandon() {
	for _, b := range l.queue {
		l.retired = append(l.retired, b.next)
	}
	for _, s := range append(l.retired, l.current) {
		if s != nil {
			s.file.Close()
		}
	}
	l.current, l.retired, l.queue = nil, nil, nil
	l.detached, l.failing, l.full = false, nil, nil
	l.publish()
}

// rebase notes that recovery now starts from the current segment. What was
// retired and not yet synced need never reach the disk.
func (l *Log) rebase(attach bool) {
	l.syncing.Lock() // a sync under way may be of a segment that was retired since
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	for _, s := range l.retired {
		s.file.Close()
	}
	l.retired, l.earlierBytes = nil, 0
	if attach {
		l.detached = false
		l.setFault(&l.broken, nil)
	}
}

// dropDetached gives up a segment whose snapshot failed. That leaves the log as
// it was before the cut: broken, or off.
func (l *Log) dropDetached() {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.abandon()
}

// stop finishes the log's files. Nothing may be appended meanwhile. Records that
// could not be written are released if forgive is set, and else never.
func (l *Log) stop(forgive bool) error {
	defer l.wake()
	err := l.sync()
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if err == nil && l.current != nil {
		err = errors.Join(l.broken, l.failing)
		if err == nil {
			err = l.current.finish()
			l.earlierBytes += l.current.end
			l.current = nil
		}
	}
	l.enqueue(false)
	l.abandon()
	if forgive {
		l.broken = nil
		l.release(l.appended.Load())
		l.publish()
		return err
	}
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.broken = ErrClosed
	l.publish()
	return err
}
