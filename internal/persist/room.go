package persist

import (
	"fmt"
	"syscall"

	"github.com/sheafdb/sheaf/internal/journal"
)

// Only a snapshot lets the log's files go, and it needs room beside them. So the log may not
// take the room that the next snapshot is expected to need. As it nears that line it is
// compacted, and writes that reach the line wait for that. If compacting would gain too little,
// writes that add data are refused, and the others go on, so that the store can be drained.
const (
	// The estimate may be short by this share of itself, and slackBytes.
	slackShare = 8
	slackBytes = 256 << 10
	// Compacting must be expected to gain this share of the last snapshot, and minGainBytes.
	// That bounds how many times over each byte is written on a disk that is nearly full.
	gainShare    = 16
	minGainBytes = 64 << 10
)

var errKeptRoom = fmt.Errorf("%w, but for the room that the next snapshot needs", syscall.ENOSPC)

// A yardstick is the size of a snapshot, and the memory that the same data took.
type yardstick struct{ fileBytes, usedBytes int64 }

// estimate returns the size of a snapshot of data that takes usedBytes of memory. What has
// been added is taken at its size in memory, which is seldom less than that on the disk.
func (y yardstick) estimate(usedBytes int64) int64 {
	if usedBytes >= y.usedBytes {
		return y.fileBytes + usedBytes - y.usedBytes
	}
	return int64(float64(y.fileBytes) * float64(usedBytes) / float64(y.usedBytes))
}

func (k *Keeper) nextSnapshotBytes() int64 { return k.current().yardstick.estimate(k.ks.UsedBytes()) }

// snapshotFits reports whether the disk seems to have room for a snapshot.
func (k *Keeper) snapshotFits() bool {
	freeBytes, err := k.files.FreeBytes()
	return err != nil || freeBytes > k.nextSnapshotBytes()
}

// worthCompacting reports whether a snapshot should be taken to make room.
func (k *Keeper) worthCompacting(logBytes int64) bool {
	state := k.current()
	gainBytes := max(logBytes, state.snapshotBytes-k.nextSnapshotBytes())
	return gainBytes >= state.snapshotBytes/gainShare+minGainBytes && k.mayCompact()
}

func (k *Keeper) mayCompact() bool {
	return k.ks.Settings().Get().RewritePercentage > 0 && !k.ks.Clock().Now().Before(k.current().retryAt) && k.snapshotFits()
}

// budget answers the log, under its lock and a writer's shards.
func (k *Keeper) budget(demand journal.Demand) error {
	freeBytes, err := k.files.FreeBytes()
	if err != nil || k.ks.Settings().Get().RewritePercentage == 0 {
		return nil //nolint:nilerr // the log finds out for itself when the disk is full
	}
	state, needBytes := k.current(), k.nextSnapshotBytes()
	// What the unused room takes in may all be new data, which the snapshot must hold too.
	keptBytes := max(needBytes-k.draftedBytes.Load(), 0) + needBytes/slackShare + slackBytes + demand.UnusedBytes
	switch {
	case freeBytes-demand.TakeBytes >= keptBytes:
		return nil
	case state.history[Save].InProgress() || state.history[Rewrite].InProgress():
		return journal.Postponement{Ended: state.ended}
	case k.worthCompacting(demand.LogBytes):
		k.Request(Rewrite)
		return journal.Postponement{Ended: state.ended}
	case demand.Adds && freeBytes >= demand.TakeBytes:
		return errKeptRoom
	}
	return nil
}

// compactionDue reports whether a snapshot is the way out of a full disk that the budget did
// not foresee, as under a quota, or after a record that was far larger than its claim.
func (k *Keeper) compactionDue(log journal.Status) bool {
	if !journal.IsFull(log.Fault) {
		return false
	}
	if !log.Stuck {
		return k.worthCompacting(log.SizeBytes)
	}
	if !k.mayCompact() {
		return false
	}
	k.log.GiveUp()
	return true
}
