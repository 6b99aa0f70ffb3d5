package persist

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// Findings is the outcome of Check. The directory was sound if there are no Losses.
type Findings struct {
	journal.Report
	Keys int64 // that can be recovered, those past their deadline included
	// Copy is where a repair put the files as they were.
	Copy string
}

// Check loads a directory into memory as start-up would, but goes on past damage
// to find all of it. It changes nothing, unless there is damage and repair is
// set: then it copies the files, and replaces them with a snapshot of what it
// could load.
func Check(fsys vfs.FS, dir string, repair bool, logger *slog.Logger) (found Findings, err error) {
	ks := roomyKeyspace(dir)
	j, report, err := load(ks, fsys, logger, journal.Salvage)
	if err != nil {
		return found, err
	}
	k := NewKeeper(ks, journalFiles{j}, j.Log(), report, logger)
	defer func() { err = errors.Join(err, k.Abandon()) }()
	if report.Snapshot == "" && report.Segments == 0 && len(report.Losses) == 0 {
		return found, fmt.Errorf("%s holds no Sheaf data", dir)
	}
	found.Report = report
	runner := ks.NewReplayRunner()
	err = runner.Do(keyspace.All, func(tx *keyspace.Tx) (err error) {
		found.Keys = countKeys(tx)
		if !repair || len(found.Losses) == 0 {
			return nil
		}
		if found.Copy, err = j.KeepCopy(); err == nil {
			_, err = k.write(runner, false)
		}
		return err
	})
	return found, err
}
