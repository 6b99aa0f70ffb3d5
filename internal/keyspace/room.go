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
	err := tx.ks.sink.Admit(claimBytes, adds)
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

// AwaitRoom reports whether a write that Admit refused should start over. If the log is being
// compacted to make room, it unlocks and waits for that, though not past RoomPatience from
// the time of the first refusal. The command must have done nothing, and be finished.
func (r *Runner) AwaitRoom(refusal error, first time.Time) (again bool) {
	p, ok := errors.AsType[postponement](refusal)
	if !ok {
		return false
	}
	r.Unlock()
	timer := time.NewTimer(RoomPatience - time.Since(first))
	defer timer.Stop()
	select {
	case <-p.Over():
		return time.Since(first) < RoomPatience
	case <-timer.C:
		return false
	}
}
