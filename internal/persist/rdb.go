package persist

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// A backup job written for Redis asks for a save, waits for LASTSAVE and copies dbfilename.
// Here that file is either kept up to date, or each such save says that it is not.

func rdbPath(settings *config.Settings) string {
	return filepath.Join(settings.Dir, settings.RedisRDBFile)
}

// writeRDB replaces dbfilename. runner holds every shard or none.
func (k *Keeper) writeRDB(runner *keyspace.Runner) error {
	path := rdbPath(k.ks.Settings().Get())
	draft := path + ".sheaf.tmp" // always the same, so that crashes leave no pile of them
	if err := k.fs.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := vfs.WriteFile(k.fs, path, draft, func(out io.Writer) error {
		return snapshot.StreamRDB(runner, hurriedWriter{out, k}, k.logger, k.quit)
	})
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// A hurriedWriter gives up when the store is to shut down.
type hurriedWriter struct {
	out    io.Writer
	keeper *Keeper
}

func (w hurriedWriter) Write(data []byte) (int, error) {
	if w.keeper.hurry.Load() > 0 {
		return 0, errShuttingDown
	}
	return w.out.Write(data)
}

func (k *Keeper) warnOfStaleRDB() {
	settings := k.ks.Settings().Get()
	if settings.SaveRDB || settings.RedisRDBFile == "" {
		return
	}
	if file, err := k.fs.Open(rdbPath(settings)); err == nil {
		file.Close()
		k.logger.Warn("this save does not update Redis's file, so a backup that copies it is stale; set save-rdb yes, or use sheaf backup and remove the file",
			"file", rdbPath(settings))
	}
}
