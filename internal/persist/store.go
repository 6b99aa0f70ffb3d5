// Package persist keeps a keyspace in a journal: it recovers the keys at
// start-up, attaches the log, and decides when to sync and when to take a
// snapshot, as the settings say.
//
// Two goroutines do the waiting. One flushes and syncs the log; the other takes
// snapshots, which may last minutes. Each only calls a method, Tick or Maintain,
// that a test can call instead.
//
// Lock order: Store.turn, the settings, the shards, Store.mu.
package persist

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const (
	// tickInterval bounds how long a record that nobody waits for stays in memory.
	tickInterval = 100 * time.Millisecond
	syncInterval = time.Second
)

// A Store is the durable side of one keyspace. It is safe for concurrent use,
// but only Request and Status may be called while a shard is locked.
type Store struct {
	ks      *keyspace.Keyspace
	journal *journal.Journal
	log     *journal.Log
	logger  *slog.Logger

	lastSync time.Time // Tick's own

	turn      sync.Mutex // held for a snapshot, for turning the log on or off, and to finish
	switchErr error      // why the log could not be turned on
	finished  bool
	// hurry counts those who want the turn so as to shut down.
	hurry  atomic.Int32
	noSave atomic.Bool

	mu    sync.Mutex
	state state

	poke, quit chan struct{}
	running    sync.WaitGroup
}

// Open recovers an empty keyspace from the directory in its settings, and writes
// nothing. Call Resume or Abandon next.
func Open(ks *keyspace.Keyspace, fsys vfs.FS, logger *slog.Logger) (*Store, error) {
	settings, began := ks.Settings().Get(), ks.Clock().Now()
	s, report, err := load(ks, fsys, logger, journal.Open)
	if errors.Is(err, journal.ErrDamaged) {
		return nil, fmt.Errorf("%w. Restore a backup, or run `sheaf check --repair %s`, which keeps a copy and drops what cannot be read",
			err, settings.Dir)
	} else if err != nil {
		return nil, err
	}
	if report.Snapshot != "" || report.Records > 0 {
		logger.Info("loaded the data", "dir", settings.Dir, "snapshot_bytes", report.SnapshotBytes,
			"log_bytes", report.LogBytes, "took", ks.Clock().Now().Sub(began).Round(time.Millisecond))
	}
	s.log.SetSyncAlways(settings.AppendFsync == "always")
	ks.Settings().Watch(func(_, next *config.Settings) { s.log.SetSyncAlways(next.AppendFsync == "always") })
	if !settings.AppendOnly {
		for _, tail := range report.Torn {
			logger.Warn("ignoring the torn tail of the log, which the next write to the directory will set aside",
				"file", tail.Path, "offset", tail.Offset, "bytes", tail.Bytes)
		}
	}
	return s, nil
}

// Resume turns the log on if the settings say so. If the keyspace has changed
// since Open, it takes a snapshot whatever they say. After an error, call Abandon.
func (s *Store) Resume(changed bool) error {
	logged := s.ks.Settings().Get().AppendOnly
	if changed {
		return s.save(s.ks.NewReplayRunner(), Save, logged)
	}
	if !logged {
		return nil
	}
	if err := s.journal.Resume(); err != nil {
		return err
	}
	return s.setLogging(true)
}

// Abandon lets go of the directory of a store that was never started.
func (s *Store) Abandon() error { return s.journal.Close() }

type opener func(vfs.FS, string, journal.Loader, *slog.Logger) (*journal.Journal, journal.Report, error)

func load(ks *keyspace.Keyspace, fsys vfs.FS, logger *slog.Logger, open opener) (*Store, journal.Report, error) {
	s := &Store{ks: ks, logger: logger, poke: make(chan struct{}, 1), quit: make(chan struct{})}
	var report journal.Report
	runner := ks.NewReplayRunner()
	err := runner.Do(keyspace.All, func(*keyspace.Tx) (err error) {
		s.journal, report, err = open(fsys, ks.Settings().Get().Dir, loader{runner}, logger)
		return err
	})
	if err != nil {
		return nil, report, err
	}
	s.log, s.lastSync = s.journal.Log(), ks.Clock().Now()
	s.state = state{savedAt: s.lastSync, savedChanges: ks.Stats().Changes, snapshotBytes: report.SnapshotBytes}
	ks.SetSink(s.log)
	return s, report, nil
}

// Start begins the work in the background.
func (s *Store) Start() {
	ticks := make(chan struct{}, 1)
	s.running.Go(func() {
		for {
			timer := s.ks.Clock().AfterFunc(tickInterval, func() { signal(ticks) })
			select {
			case <-ticks:
				s.Tick()
				signal(s.poke)
			case <-s.quit:
				timer.Stop()
				return
			}
		}
	})
	s.running.Go(func() {
		for {
			select {
			case <-s.poke:
				s.Maintain()
			case <-s.quit:
				return
			}
		}
	})
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Tick flushes the log, and syncs it if that is due. The log keeps and reports
// its own faults.
func (s *Store) Tick() {
	now := s.ks.Clock().Now()
	if s.ks.Settings().Get().AppendFsync == "no" || now.Sub(s.lastSync) < syncInterval-tickInterval/2 {
		_ = s.log.Flush()
		return
	}
	s.lastSync = now
	_ = s.log.Sync()
}

// Sync puts the log on the disk, whatever the policy. It does nothing if the log is off.
func (s *Store) Sync() error {
	err := s.log.Sync()
	if errors.Is(err, journal.ErrClosed) {
		return keyspace.ErrClosed
	}
	return err
}

// ApplySettings returns once the log is on or off as the settings say. If it
// could not be turned on, the setting is back at no.
func (s *Store) ApplySettings() error {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.switchLog()
	err := s.switchErr
	s.switchErr = nil
	return err
}

func (s *Store) switchLog() {
	on := s.ks.Settings().Get().AppendOnly
	if s.finished || on == s.current().logging {
		return
	}
	if on {
		if s.switchErr = s.save(s.ks.NewReplayRunner(), Rewrite, true); s.switchErr == nil {
			return
		}
		if !errors.Is(s.switchErr, errShuttingDown) {
			s.logger.Error("the log stays off", "error", s.switchErr)
			_ = s.ks.Settings().Change(func(next *config.Settings) error { next.AppendOnly = false; return nil })
		}
	}
	if err := errors.Join(s.setLogging(false), s.journal.Suspend()); err != nil {
		s.logger.Error("the end of the log may not be on the disk", "error", err)
	}
}

func (s *Store) setLogging(on bool) error {
	runner := s.ks.NewReplayRunner()
	return runner.Do(keyspace.All, func(tx *keyspace.Tx) error {
		tx.Global().SetLogging(on)
		s.update(func(state *state) { state.logging = on })
		return nil
	})
}

// Finish makes the data as durable as the settings ask and then, with no write
// in between, closes the keyspace. It takes a snapshot if forced to, if the log
// has failed, or if the log is off and there are save points. After an error the
// store runs on.
func (s *Store) Finish(forceSnapshot bool) error { return s.finish(forceSnapshot, false) }

// SkipLastSnapshot keeps Close from taking one.
func (s *Store) SkipLastSnapshot() { s.noSave.Store(true) }

func (s *Store) finish(forceSnapshot, regardless bool) error {
	s.hurry.Add(1)
	s.turn.Lock()
	defer s.turn.Unlock()
	s.hurry.Add(-1)
	if s.finished {
		return nil
	}
	runner := s.ks.NewReplayRunner()
	return runner.Do(keyspace.All, func(tx *keyspace.Tx) (err error) {
		settings, logging := tx.Settings(), tx.Logging()
		needed := settings.AppendOnly || len(settings.Save) > 0
		if logging {
			needed = s.log.Sync() != nil
		}
		if forceSnapshot || needed && !s.noSave.Load() {
			err = s.save(runner, Save, logging)
		}
		if s.finished = err == nil || regardless; s.finished {
			tx.Global().Seal()
		}
		return err
	})
}

// Close finishes whether or not that works, and lets go of the directory. Call
// it once, before the keyspace's Close.
func (s *Store) Close() error {
	err := s.finish(false, true)
	if errors.Is(err, keyspace.ErrClosed) { // a script was abandoned, so memory is not fit to save
		err = nil
		if !s.current().logging && len(s.ks.Settings().Get().Save) > 0 && !s.noSave.Load() {
			err = errors.New("the last snapshot was not taken, because a script was cut short after it had written")
		}
	}
	close(s.quit)
	s.running.Wait()
	return cmp.Or(err, s.journal.Close())
}
