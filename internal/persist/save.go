package persist

import (
	"errors"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/snapshot"
)

const (
	// minRetryDelay is how long after a failed snapshot the next may start by
	// itself. A failure that took long earns a longer wait.
	minRetryDelay = time.Second
	// minRewriteBytes keeps a log with no records from counting as outgrown.
	minRewriteBytes = 1 << 10
)

var errShuttingDown = errors.New("shutting down")

// Request asks for a snapshot in the background. It is not accepted while there is
// one of the same purpose, and waits for one of the other.
func (k *Keeper) Request(purpose Purpose) (waits, accepted bool) {
	k.update(func(state *state) {
		waits, accepted = state.history[1-purpose].InProgress(), !state.history[purpose].InProgress()
		if accepted {
			state.history[purpose].Requested = true
		}
	})
	signal(k.poke)
	return waits, accepted
}

// Save takes a snapshot, after any that is under way. Other callers go on meanwhile.
func (k *Keeper) Save() error {
	k.changing.Lock()
	defer k.changing.Unlock()
	if k.finished {
		return keyspace.ErrClosed
	}
	k.warnOfStaleRDB()
	return k.save(k.ks.NewReplayRunner(), Save, k.current().logging)
}

// Maintain turns the log on or off to match the settings, and takes the snapshots that are due.
func (k *Keeper) Maintain() {
	k.changing.Lock()
	defer k.changing.Unlock()
	k.switchLog()
	for _, purpose := range []Purpose{Save, Rewrite} {
		if !k.finished && k.due(purpose) {
			if purpose == Save && k.current().history[Save].Requested {
				k.warnOfStaleRDB()
			}
			_ = k.save(k.ks.NewReplayRunner(), purpose, k.current().logging) // logged, and kept for Status
		}
	}
}

func (k *Keeper) due(purpose Purpose) bool {
	state, settings, now := k.current(), k.ks.Settings().Get(), k.ks.Clock().Now()
	switch {
	case state.history[purpose].Requested:
		return true
	case now.Before(state.retryAt):
		return false
	case purpose == Save:
		return state.unsaved != nil || slices.ContainsFunc(settings.Save, func(point config.SavePoint) bool {
			return now.Sub(state.savedAt) >= point.After && k.ks.Stats().Changes-state.savedChanges >= point.Changes
		})
	case !state.logging:
		return false
	}
	log, share := k.log.Status(), float64(settings.RewritePercentage)/100
	outgrown := log.SizeBytes >= max(settings.RewriteMinBytes, minRewriteBytes) &&
		float64(log.SizeBytes) >= share*float64(state.snapshotBytes)
	return log.NeedsSnapshot || share > 0 && outgrown || k.compactionDue(log)
}

// save takes a snapshot, after which the log is on if logged is set. The caller
// holds Keeper.changing, and runner holds every shard or none.
func (k *Keeper) save(runner *keyspace.Runner, purpose Purpose, logged bool) error {
	return k.saveAs(runner, purpose, logged, purpose == Save && k.ks.Settings().Get().SaveRDB)
}

// saveAs is save that writes Redis's file too, if withRDB is set. It then counts as a save only if both work.
func (k *Keeper) saveAs(runner *keyspace.Runner, purpose Purpose, logged, withRDB bool) error {
	began := k.ks.Clock().Now()
	k.update(func(state *state) {
		h := &state.history[purpose]
		h.Requested, h.Began = false, began
	})
	var saved outcome
	err := k.rehearse(runner)
	if err == nil {
		saved, err = k.write(runner, logged)
	}
	k.draftedBytes.Store(0)
	if err == nil {
		k.update(func(state *state) { state.snapshotBytes, state.yardstick = saved.fileBytes, saved.yardstick })
	}
	if err == nil && withRDB {
		err = k.writeRDB(runner)
	}
	now := k.ks.Clock().Now()
	took := now.Sub(began)
	k.update(func(state *state) {
		h := &state.history[purpose]
		h.Began, h.Ended, h.LastTook, h.LastErr = time.Time{}, h.Ended+1, took, err
		if h.Failures++; err == nil {
			h.Failures = 0
		}
		close(state.ended)
		state.ended = make(chan struct{})
		if err != nil {
			state.retryAt = now.Add(max(minRetryDelay, 4*took))
			return
		}
		if purpose == Rewrite && k.ks.Settings().Get().SaveRDB {
			return // Redis's file is no newer for it
		}
		state.savedAt, state.savedChanges = now, saved.changes
		state.history[1-purpose].LastErr = nil
	})
	switch {
	case err == nil:
		k.logger.Info("saved a snapshot", "bytes", saved.fileBytes, "took", took.Round(time.Millisecond))
	case !errors.Is(err, errShuttingDown):
		k.logger.Error("could not save a snapshot", "error", err)
	}
	return err
}

// An outcome describes a snapshot that was published.
type outcome struct {
	changes int64 // the keyspace's count at the instant that it shows
	yardstick
}

func (k *Keeper) write(runner *keyspace.Runner, logged bool) (saved outcome, err error) {
	draft, err := k.files.BeginSnapshot(logged)
	if err != nil {
		return saved, err
	}
	err = k.fill(draft, runner, func() {
		runner.Tx().Global().SetLogging(logged)
		k.update(func(state *state) { state.logging = logged })
		draft.Cut()
		saved.changes, saved.usedBytes = k.ks.Stats().Changes, k.ks.UsedBytes()
	})
	if err == nil {
		saved.fileBytes, err = draft.Publish()
	}
	return saved, err
}

// rehearse writes a snapshot only to see whether that works, if there is reason to doubt it.
// A real one starts a new segment of the log, which would stay behind each time that it failed.
func (k *Keeper) rehearse(runner *keyspace.Runner) error {
	state := k.current()
	failed := state.history[Save].LastErr != nil || state.history[Rewrite].LastErr != nil
	if !state.logging || k.log.Status().NeedsSnapshot || !failed && k.snapshotFits() {
		return nil
	}
	draft, err := k.files.BeginSnapshot(false)
	if err == nil {
		err = k.fill(draft, runner, nil)
	}
	if err == nil {
		err = draft.Rehearse()
	}
	return err
}

// fill writes the data as of one instant, at which it calls at. If it fails, it has aborted.
func (k *Keeper) fill(draft Draft, runner *keyspace.Runner, at func()) error {
	cut, err := snapshot.Take(runner, at)
	if err == nil {
		err = cut.Write(draft, func() error {
			if k.draftedBytes.Store(draft.SizeBytes()); k.hurry.Load() > 0 {
				return errShuttingDown
			}
			return nil
		})
		cut.Close()
	}
	if err != nil {
		draft.Abort()
	}
	return err
}
