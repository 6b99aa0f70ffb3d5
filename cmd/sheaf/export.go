package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/tool/migrate"
)

const exportUsage = `Usage: sheaf export FILE [flags]

Writes the data of a directory, whose server must be stopped, as an RDB file, and names
each key that the format cannot carry whole. FILE is replaced only once all is written.

  --dir DIR          the data directory (sheaf-data)
  --config FILE      take dir and other settings from a redis.conf; each is a flag too
  --rdb-version N    11 for Valkey and for Redis from 7.2 (the default), or 10 for Redis 7.0;
                     12 for Redis from 7.4 and 80 for Valkey 9, which keep fields' deadlines;
                     14 for Redis 8.8, which also keeps all of a stream
`

func export(args []string) error {
	flags := newToolFlags("export", exportUsage)
	version := flags.Int("rdb-version", rdb.Version, "")
	if proceed, err := flags.parse(args); !proceed {
		return err
	}
	if !rdb.Writable(*version) {
		return errors.New("--rdb-version must be 10, 11, 12, 14 or 80")
	}
	if found, err := journal.HasData(vfs.Disk{}, flags.settings.Dir); err != nil {
		return err
	} else if !found {
		return fmt.Errorf("%s holds no data of Sheaf's; name the directory with --dir", flags.settings.Dir)
	}
	var summary migrate.Summary
	err := flags.withData(func(s *store.Store) (bool, error) {
		return false, vfs.ReplaceFile(flags.argument, func(out io.Writer) (err error) {
			summary, err = migrate.Export(s.Keyspace, out, *version, warn)
			return err
		})
	})
	if err != nil {
		return err
	}
	_, err = fmt.Printf("Exported to %s: %v.\n", flags.argument, summary)
	return err
}
