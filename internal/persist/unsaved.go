package persist

import "github.com/sheafdb/sheaf/internal/journal"

// errUnsaved begins with Redis's words, and is an ErrUnwritable.
type errUnsaved struct{}

func (errUnsaved) Error() string {
	return "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. " +
		"Writes are refused until a snapshot succeeds; see the log, and stop-writes-on-bgsave-error"
}

func (errUnsaved) Unwrap() error { return journal.ErrUnwritable }

// StopWritesWith has stop told why writes must be refused, or nil when they need not be
// any more. It must not wait. Call it before Start.
func (k *Keeper) StopWritesWith(stop func(error)) { k.stopWrites = stop }

// judgeWrites is stop-writes-on-bgsave-error. It matters only while snapshots are all
// that would keep a write. Keeper.mu must be held.
func (k *Keeper) judgeWrites() {
	var unsaved error
	if s := k.ks.Settings().Get(); s.StopWritesUnsaved && len(s.Save) > 0 && !k.state.logging && k.state.history[Save].LastErr != nil {
		unsaved = errUnsaved{}
	}
	if (unsaved == nil) != (k.state.unsaved == nil) && k.stopWrites != nil {
		k.state.unsaved = unsaved
		k.stopWrites(unsaved)
	}
}
