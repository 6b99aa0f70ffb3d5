package keyspace

import (
	"errors"
	"time"
)

const (
	// A record this small claims no room. At most one for each shard is being made at
	// a time, so a Sink can keep a margin for them all, and most commands touch nothing
	// that cores share.
	unclaimedBytes = 256
	// Room is claimed in steps, so that a pipeline seldom claims.
	claimStepBytes = 2 << 10
	// RoomPatience is how long a write waits for the log to be compacted.
	RoomPatience = 5 * time.Second
)

// Admit claims room in the log, until tx unlocks, for a write of about sizeBytes that may
// add data, or returns ErrPassive or the log's refusal. Some shard must be locked.
func (tx *Tx) Admit(sizeBytes int) error { return tx.admit(sizeBytes, true) }

// AdmitRemoval is Admit for a write that adds no data. It is let in for longer as the disk
// fills, so that a full store can be drained.
func (tx *Tx) AdmitRemoval(sizeBytes int) error { return tx.admit(sizeBytes, false) }

func (tx *Tx) admit(sizeBytes int, adds bool) error {
	if tx.passive {
		return ErrPassive
	}
	if !tx.Logging() {
		return nil
	}
	claimBytes := 0
	if lacking := len(tx.effects.Buffered()) + sizeBytes - tx.claimed; lacking > unclaimedBytes {
		claimBytes = max(lacking, claimStepBytes)
	}
	// What cannot be refused must not use up the room that is kept for draining.
	err := tx.ks.sink.Admit(claimBytes, adds || tx.insisting)
	if err == nil {
		tx.claimed += claimBytes
	} else if tx.insisting {
		return nil
	}
	return err
}

// unclaim gives back the room that was claimed, once the record has been appended.
func (tx *Tx) unclaim() {
	if tx.claimed != 0 {
		tx.ks.sink.Unclaim(tx.claimed)
		tx.claimed = 0
	}
}

// A postponement is a refusal from a Sink that is about to have more room.
type postponement interface {
	error
	// Over is closed when it is worth asking again.
	Over() <-chan struct{}
}

// AwaitRoom is for a command that has begun and done nothing, and that Admit has refused. If the log
// is being compacted to make room, and RoomPatience has not passed since the first refusal, it ends
// the command, unlocks, waits, and reports that the command should start over. Else it does nothing.
func (r *Runner) AwaitRoom(refusal error, first time.Time) (again bool) {
	p, ok := errors.AsType[postponement](refusal)
	left := RoomPatience - time.Since(first)
	if !ok || left <= 0 {
		return false
	}
	r.Finish()
	r.Unlock()
	select {
	case <-p.Over():
	case <-time.After(left):
	}
	return true
}

// UnlockUnseen is Unlock for a command that passes on only counts. Unless r has written since the
// last Await, the next will not wait for the log on account of anything read so far.
func (r *Runner) UnlockUnseen() {
	if r.Unlock(); !r.tx.wrote {
		r.tx.seen, r.tx.looked = 0, false
	}
}
