// Package persist keeps a keyspace in a journal: it recovers the keys at
// start-up, attaches the log, and decides when to sync and when to take a
// snapshot, as the settings say.
//
// Two goroutines do the waiting. One flushes and syncs the log; the other takes
// snapshots, which may last minutes. Each only calls a method, Tick or Maintain,
// that a test can call instead.
//
// Lock order: Keeper.changing, the settings, the shards, the log's locks, Keeper.mu.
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
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const (
	// tickInterval bounds how long a record that nobody waits for stays in memory.
	tickInterval = 100 * time.Millisecond
	syncInterval = time.Second
)

// A Keeper is the durable side of one keyspace. It is safe for concurrent use,
// but only Request and Status may be called while a shard is locked.
type Keeper struct {
	ks     *keyspace.Keyspace
	files  Files
	log    Log
	logger *slog.Logger
	fs     vfs.FS // for Redis's file

	lastSync time.Time // Tick's own

	changing  sync.Mutex // held for a snapshot, for turning the log on or off, and to finish
	switchErr error      // why the log could not be turned on
	finished  bool
	// hurry counts those who wait for that lock so as to shut down.
	hurry  atomic.Int32
	noSave atomic.Bool
	// draftedBytes is the size so far of the snapshot under way.
	draftedBytes atomic.Int64

	mu         sync.Mutex
	state      state
	stopWrites func(error)

	poke, quit chan struct{}
	running    sync.WaitGroup
}

// Open recovers an empty keyspace from the directory in its settings, and writes
// nothing. Call Resume or Abandon next.
func Open(ks *keyspace.Keyspace, fsys vfs.FS, logger *slog.Logger) (*Keeper, error) {
	settings, began := ks.Settings().Get(), ks.Clock().Now()
	j, report, err := load(ks, fsys, logger, journal.Open)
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
	k := NewKeeper(ks, journalFiles{j}, j.Log(), report, logger)
	k.fs = fsys
	k.log.SetSyncAlways(settings.AppendFsync == "always")
	ks.Settings().Watch(func(_, next *config.Settings) {
		k.log.SetSyncAlways(next.AppendFsync == "always")
		k.update(func(*state) {}) // which judges writes afresh
	})
	if !settings.AppendOnly {
		for _, tail := range report.Torn {
			logger.Warn("ignoring the torn tail of the log, which the next write to the directory will set aside",
				"file", tail.Path, "offset", tail.Offset, "bytes", tail.Bytes)
		}
	}
	return k, nil
}

// Resume turns the log on if the settings say so. If the keyspace has changed
// since Open, it takes a snapshot whatever they say. After an error, call Abandon.
func (k *Keeper) Resume(changed bool) error {
	logged := k.ks.Settings().Get().AppendOnly
	if changed { // by an import, whose source must stay as it is
		return k.saveAs(k.ks.NewReplayRunner(), Save, logged, false)
	}
	if !logged {
		return nil
	}
	if err := k.files.Resume(); err != nil {
		return err
	}
	return k.setLogging(true)
}

// Abandon lets go of the directory of a store that was never started.
func (k *Keeper) Abandon() error { return k.files.Close() }

type opener func(vfs.FS, string, journal.Loader, *slog.Logger) (*journal.Journal, journal.Report, error)

func load(ks *keyspace.Keyspace, fsys vfs.FS, logger *slog.Logger, open opener) (j *journal.Journal, report journal.Report, err error) {
	err = snapshot.Fill(ks, func(loader snapshot.Loader) (err error) {
		j, report, err = open(fsys, ks.Settings().Get().Dir, loader, logger)
		return err
	})
	return j, report, err
}

// NewKeeper returns a Keeper for a keyspace that has been loaded from files, as report says.
func NewKeeper(ks *keyspace.Keyspace, files Files, log Log, report journal.Report, logger *slog.Logger) *Keeper {
	k := &Keeper{
		ks: ks, files: files, log: log, logger: logger, fs: vfs.Disk{}, lastSync: ks.Clock().Now(),
		poke: make(chan struct{}, 1), quit: make(chan struct{}),
	}
	k.state = state{savedAt: k.lastSync, savedChanges: ks.Stats().Changes, snapshotBytes: report.SnapshotBytes, ended: make(chan struct{})}
	// The files hold the data, and perhaps much that has gone since.
	usedBytes := ks.UsedBytes()
	k.state.yardstick = yardstick{min(report.SnapshotBytes+report.LogBytes, max(usedBytes, report.SnapshotBytes)), usedBytes}
	k.log.SetBudget(k.budget)
	ks.SetSink(k.log)
	return k
}

// Start begins the work in the background.
func (k *Keeper) Start() {
	ticks := make(chan struct{}, 1)
	k.running.Go(func() {
		for {
			timer := k.ks.Clock().AfterFunc(tickInterval, func() { signal(ticks) })
			select {
			case <-ticks:
				k.Tick()
				signal(k.poke)
			case <-k.quit:
				timer.Stop()
				return
			}
		}
	})
	k.running.Go(func() {
		for {
			select {
			case <-k.poke:
				k.Maintain()
			case <-k.quit:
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
func (k *Keeper) Tick() {
	now := k.ks.Clock().Now()
	if k.ks.Settings().Get().AppendFsync == "no" || now.Sub(k.lastSync) < syncInterval-tickInterval/2 {
		_ = k.log.Flush()
		return
	}
	k.lastSync = now
	_ = k.log.Sync()
}

// Sync puts the log on the disk, whatever the policy. It does nothing if the log is off.
func (k *Keeper) Sync() error {
	err := k.log.Sync()
	if errors.Is(err, journal.ErrClosed) {
		return keyspace.ErrClosed
	}
	return err
}

// ApplySettings returns once the log is on or off as the settings say. If it
// could not be turned on, the setting is back at no.
func (k *Keeper) ApplySettings() error {
	k.changing.Lock()
	defer k.changing.Unlock()
	k.switchLog()
	err := k.switchErr
	k.switchErr = nil
	return err
}

func (k *Keeper) switchLog() {
	on := k.ks.Settings().Get().AppendOnly
	if k.finished || on == k.current().logging {
		return
	}
	if on {
		if k.switchErr = k.save(k.ks.NewReplayRunner(), Rewrite, true); k.switchErr == nil {
			return
		}
		if !errors.Is(k.switchErr, errShuttingDown) {
			k.logger.Error("the log stays off", "error", k.switchErr)
			_ = k.ks.Settings().Change(func(next *config.Settings) error { next.AppendOnly = false; return nil })
		}
	}
	if err := errors.Join(k.setLogging(false), k.files.Suspend()); err != nil {
		k.logger.Error("the end of the log may not be on the disk", "error", err)
	}
}

func (k *Keeper) setLogging(on bool) error {
	runner := k.ks.NewReplayRunner()
	return runner.Do(keyspace.All, func(tx *keyspace.Tx) error {
		tx.Global().SetLogging(on)
		k.update(func(state *state) { state.logging = on })
		return nil
	})
}

// Finish makes the data as durable as the settings ask and then, with no write
// in between, closes the keyspace. It takes a snapshot if forced to, if the log
// has failed, or if the log is off and there are save points. After an error the
// store runs on.
func (k *Keeper) Finish(forceSnapshot bool) error { return k.finish(forceSnapshot, false) }

// SkipLastSnapshot keeps Close from taking one.
func (k *Keeper) SkipLastSnapshot() { k.noSave.Store(true) }

func (k *Keeper) finish(forceSnapshot, regardless bool) error {
	k.hurry.Add(1)
	k.changing.Lock()
	defer k.changing.Unlock()
	k.hurry.Add(-1)
	if k.finished {
		return nil
	}
	runner := k.ks.NewReplayRunner()
	return runner.Do(keyspace.All, func(tx *keyspace.Tx) (err error) {
		settings, logging := tx.Settings(), tx.Logging()
		needed := settings.AppendOnly || len(settings.Save) > 0
		if logging {
			needed = k.log.Sync() != nil
		}
		if forceSnapshot || needed && !k.noSave.Load() {
			if logging {
				k.log.GiveUp() // on records that a full disk will not take, since the snapshot holds them
			}
			err = k.save(runner, Save, logging)
		}
		if k.finished = err == nil || regardless; k.finished {
			tx.Global().Seal()
		}
		return err
	})
}

// Close finishes whether or not that works, and lets go of the directory. Call
// it once, before the keyspace's Close.
func (k *Keeper) Close() error {
	err := k.finish(false, true)
	if errors.Is(err, keyspace.ErrClosed) { // a script was abandoned, so memory is not fit to save
		err = nil
		if !k.current().logging && len(k.ks.Settings().Get().Save) > 0 && !k.noSave.Load() {
			err = errors.New("the last snapshot was not taken, because a script was cut short after it had written")
		}
	}
	close(k.quit)
	k.running.Wait()
	return cmp.Or(err, k.files.Close())
}
