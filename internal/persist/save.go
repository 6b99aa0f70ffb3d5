package persist

import (
	"errors"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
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
func (s *Store) Request(purpose Purpose) (waits, accepted bool) {
	s.update(func(state *state) {
		waits, accepted = state.history[1-purpose].InProgress(), !state.history[purpose].InProgress()
		if accepted {
			state.history[purpose].Requested = true
		}
	})
	signal(s.poke)
	return waits, accepted
}

// Save takes a snapshot, after any that is under way. Other callers go on meanwhile.
func (s *Store) Save() error {
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.finished {
		return keyspace.ErrClosed
	}
	return s.save(s.ks.NewReplayRunner(), Save, s.current().logging)
}

// Maintain turns the log on or off to match the settings, and takes the snapshots that are due.
func (s *Store) Maintain() {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.switchLog()
	for _, purpose := range []Purpose{Save, Rewrite} {
		if !s.finished && s.due(purpose) {
			_ = s.save(s.ks.NewReplayRunner(), purpose, s.current().logging) // logged, and kept for Status
		}
	}
}

func (s *Store) due(purpose Purpose) bool {
	state, settings, now := s.current(), s.ks.Settings().Get(), s.ks.Clock().Now()
	switch {
	case state.history[purpose].Requested:
		return true
	case now.Before(state.retryAt):
		return false
	case purpose == Save:
		return slices.ContainsFunc(settings.Save, func(point config.SavePoint) bool {
			return now.Sub(state.savedAt) >= point.After && s.ks.Stats().Changes-state.savedChanges >= point.Changes
		})
	case !state.logging:
		return false
	}
	log, share := s.log.Status(), float64(settings.RewritePercentage)/100
	outgrown := log.SizeBytes >= max(settings.RewriteMinBytes, minRewriteBytes) &&
		float64(log.SizeBytes) >= share*float64(state.snapshotBytes)
	return log.NeedsSnapshot || share > 0 && outgrown
}

// save takes a snapshot, after which the log is on if logged is set. The caller
// has the turn, and runner holds every shard or none.
func (s *Store) save(runner *keyspace.Runner, purpose Purpose, logged bool) error {
	began := s.ks.Clock().Now()
	s.update(func(state *state) {
		h := &state.history[purpose]
		h.Requested, h.Began = false, began
	})
	changes, sizeBytes, err := s.write(runner, logged)
	now := s.ks.Clock().Now()
	took := now.Sub(began)
	s.update(func(state *state) {
		h := &state.history[purpose]
		h.Began, h.Ended, h.LastTook, h.LastErr = time.Time{}, h.Ended+1, took, err
		if err != nil {
			state.retryAt = now.Add(max(minRetryDelay, 4*took))
			return
		}
		state.savedAt, state.savedChanges, state.snapshotBytes = now, changes, sizeBytes
		state.history[1-purpose].LastErr = nil
	})
	switch {
	case err == nil:
		s.logger.Info("saved a snapshot", "bytes", sizeBytes, "took", took.Round(time.Millisecond))
	case !errors.Is(err, errShuttingDown):
		s.logger.Error("could not save a snapshot", "error", err)
	}
	return err
}

// write returns the keyspace's count of changes at the instant that the snapshot shows.
func (s *Store) write(runner *keyspace.Runner, logged bool) (changes, sizeBytes int64, err error) {
	snapshot, err := s.journal.BeginSnapshot(logged)
	if err != nil {
		return 0, 0, err
	}
	var walk *keyspace.Walk
	var extras *keyspace.Extras
	cut := func(tx *keyspace.Tx) error {
		tx.Global().SetLogging(logged)
		s.update(func(state *state) { state.logging = logged })
		snapshot.Cut()
		walk, extras, changes = tx.Global().Walk(), s.ks.Extras(), s.ks.Stats().Changes
		return nil
	}
	if runner.Locked() {
		err = cut(runner.Tx())
	} else {
		err = runner.Do(keyspace.All, cut)
	}
	if err != nil {
		snapshot.Abort()
		return 0, 0, err
	}

	brake := newBrake(s.ks, walk)
	var pacer pace.Pacer
	snapshot.Progress = func(frameBytes int) error {
		if s.hurry.Load() > 0 {
			return errShuttingDown
		}
		brake.step()
		pacer.Step(frameBytes / 32)
		return nil
	}
	writeEntries(snapshot, extras, walk.Items(runner))
	snapshot.Progress = nil
	walk.Close(runner)
	brake.release()
	sizeBytes, err = snapshot.Commit()
	return changes, sizeBytes, err
}
