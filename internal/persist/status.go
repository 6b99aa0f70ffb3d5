package persist

import (
	"time"

	"github.com/sheafdb/sheaf/internal/journal"
)

// A Purpose is what a snapshot is for. The files are the same either way, but
// Redis's commands and INFO fields tell the two apart.
type Purpose int

// The purposes.
const (
	Save    Purpose = iota // SAVE, BGSAVE, a save point or shutdown
	Rewrite                // BGREWRITEAOF, or a log that has grown, failed or is being turned on
)

// History describes the snapshots of one purpose.
type History struct {
	Requested bool      // one is about to start
	Began     time.Time // of the one under way, or zero
	Ended     int64     // how many, well or badly
	Failures  int64     // how many in a row, up to the last
	LastTook  time.Duration
	LastErr   error
}

// InProgress reports whether a snapshot has been asked for or is under way.
func (h History) InProgress() bool { return h.Requested || !h.Began.IsZero() }

type state struct {
	logging       bool
	history       [2]History
	savedAt       time.Time
	savedChanges  int64
	snapshotBytes int64
	yardstick     yardstick
	ended         chan struct{} // closed when the next snapshot ends, well or badly
	retryAt       time.Time     // no snapshot starts by itself before this
	unsaved       error         // why writes are refused, for want of a snapshot
}

func (k *Keeper) current() state {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state
}

func (k *Keeper) update(change func(*state)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(&k.state)
	k.judgeWrites()
}

// Status describes a Keeper.
type Status struct {
	Logging         bool
	Log             journal.Status
	Saves, Rewrites History
	// SavedAt is when the last snapshot was complete, or else when the store was opened.
	SavedAt       time.Time
	Changes       int64 // since the instant that it shows
	SnapshotBytes int64
	// Unsaved is the refusal that stop-writes-on-bgsave-error gives, or nil.
	Unsaved error
}

// Status returns the present state.
func (k *Keeper) Status() Status {
	state := k.current()
	return Status{
		Logging:       state.logging,
		Log:           k.log.Status(),
		Saves:         state.history[Save],
		Rewrites:      state.history[Rewrite],
		SavedAt:       state.savedAt,
		Changes:       k.ks.Stats().Changes - state.savedChanges,
		SnapshotBytes: state.snapshotBytes,
		Unsaved:       state.unsaved,
	}
}
