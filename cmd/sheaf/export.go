package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/tool/migrate"
)

const exportUsage = `Usage: sheaf export FILE [flags]

Writes the data of a directory, whose server must be stopped, as an RDB file, and names
each key that the format cannot carry whole. FILE is replaced only once all is written.

  --dir DIR          the data directory (sheaf-data)
  --from SNAPSHOT    a backup or another snapshot file, in place of a directory
  --config FILE      take dir and other settings from a redis.conf; each is a flag too
  --rdb-version N    11 for Valkey and for Redis from 7.2 (the default), or 10 for Redis 7.0;
                     12 for Redis from 7.4 and 80 for Valkey 9, which keep fields' deadlines;
                     14 for Redis 8.8, which also keeps all of a stream
`

func export(args []string) error {
	flags := newToolFlags("export", exportUsage)
	version := flags.Int("rdb-version", rdb.Version, "")
	from := flags.String("from", "", "")
	if proceed, err := flags.parse(args); !proceed {
		return err
	}
	if !rdb.Writable(*version) {
		return errors.New("--rdb-version must be 10, 11, 12, 14 or 80")
	}
	var summary migrate.Summary
	err := withExported(flags, *from, func(ks *keyspace.Keyspace) error {
		return vfs.ReplaceFile(flags.argument, func(out io.Writer) (err error) {
			summary, err = migrate.Export(ks, out, *version, warn)
			return err
		})
	})
	if err != nil {
		return err
	}
	_, err = fmt.Printf("Exported to %s: %v.\n", flags.argument, summary)
	return err
}

// withExported runs work on the data of a snapshot file, if one is named, or else of the directory.
func withExported(flags *toolFlags, file string, work func(ks *keyspace.Keyspace) error) error {
	if file != "" {
		ks, _, err := persist.ReadFile(vfs.Disk{}, file)
		if err != nil {
			return err
		}
		return work(ks)
	}
	if found, err := journal.HasData(vfs.Disk{}, flags.settings.Dir); err != nil {
		return err
	} else if !found {
		return fmt.Errorf("%s holds no data of Sheaf's; name the directory with --dir, or a snapshot with --from", flags.settings.Dir)
	}
	return flags.withData(func(s *store.Store) (bool, error) { return false, work(s.Keyspace) })
}
