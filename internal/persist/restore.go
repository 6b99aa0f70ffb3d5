package persist

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// roomyKeyspace returns a keyspace for a tool, which takes data from any server.
func roomyKeyspace(dir string) *keyspace.Keyspace {
	settings := config.Defaults()
	settings.Dir, settings.Databases = dir, config.MaxDatabases
	return keyspace.New(config.NewLive(settings), clock.System{}, ops.Due)
}

func countKeys(tx *keyspace.Tx) (keys int64) {
	for db := range tx.Keyspace().Databases() {
		keys += tx.Global().Census(db).Keys
	}
	return keys
}

// ReadFile loads a snapshot file of any name into a keyspace of its own, in which nothing
// falls due by itself.
func ReadFile(fsys vfs.FS, path string) (*keyspace.Keyspace, Findings, error) {
	ks := roomyKeyspace("")
	found, err := loadFile(ks, fsys, path)
	return ks, found, err
}

func loadFile(ks *keyspace.Keyspace, fsys vfs.FS, path string) (found Findings, err error) {
	err = snapshot.Fill(ks, func(loader snapshot.Loader) error {
		info, err := journal.ReadSnapshot(fsys, path, loader)
		if errors.Is(err, journal.ErrDamaged) && !journal.IsSnapshot(fsys, path) {
			return fmt.Errorf("%s is not a snapshot of Sheaf's (sheaf import takes Redis's files), or else the %w", path, journal.ErrDamaged)
		}
		found.Snapshot, found.SnapshotBytes = path, info.SizeBytes
		return err
	})
	if err != nil {
		return found, err
	}
	err = ks.NewReplayRunner().Do(keyspace.All, func(tx *keyspace.Tx) error {
		if ops.SourceOf(ks.Extras()).Stage == ops.Loading {
			return fmt.Errorf("%s was saved while a replica was loading, and holds only a part of the data", path)
		}
		ops.SetSource(tx, ops.Source{})
		found.Keys = countKeys(tx)
		return nil
	})
	return found, err
}

// Restore makes a snapshot file the content of a directory that has no data. It loads the
// whole file first, and if anything fails the directory stays as it was.
func Restore(fsys vfs.FS, path, dir string) (found Findings, err error) {
	ks, logger := roomyKeyspace(dir), slog.New(slog.DiscardHandler)
	j, report, err := load(ks, fsys, logger, journal.OpenToRestore)
	if err != nil {
		return found, err
	}
	k := NewKeeper(ks, journalFiles{j}, j.Log(), report, logger)
	defer func() { err = errors.Join(err, k.Abandon()) }()
	if report.Snapshot != "" || report.Records > 0 {
		return found, fmt.Errorf("%s already holds data; restore into a new directory", dir)
	}
	if found, err = loadFile(ks, fsys, path); err == nil {
		_, err = k.write(ks.NewReplayRunner(), false)
	}
	return found, err
}
