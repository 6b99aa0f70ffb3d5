package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/tool/migrate"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

const importUsage = `Usage: sheaf import SOURCE [flags]

Loads data from Redis or Valkey into a data directory, whose server must be stopped.
If it fails, the directory stays as it was. SOURCE is one of

  dump.rdb                                       an RDB file
  a file of any name                             a backup or snapshot of Sheaf's
  appendonlydir, or a name.manifest or name.aof  append-only files
  redis://[[user:]password@]host[:port][/db]     a running server; rediss:// for TLS
  unix:///path                                   the same, on a Unix socket

  --dir DIR            the data directory (sheaf-data)
  --to ADDRESS         send each key to its owner in a running cluster instead; HOST:PORT or a URL
  --all-masters        copy the whole cluster that the running server is a node of
  --config FILE        take dir and other settings from a redis.conf; each is a flag too
  --skip-unsupported   leave out what Sheaf cannot hold, and name it, rather than fail
  --merge              add to data that is there, replacing keys of the same name
  --cacert FILE, --cert FILE, --key FILE, --sni NAME, --insecure
                       TLS, as for sheaf cli

Keep a password off the command line with --pass-file FILE, $SHEAFCLI_AUTH_FILE,
$SHEAFCLI_AUTH or $REDISCLI_AUTH.
`

func importData(args []string) error {
	flags, server := newToolFlags("import", importUsage), remote.EndpointFromEnvironment()
	options := migrate.Options{Warn: warn, Progress: everySoOften(func(percent int64) { fmt.Fprintf(os.Stderr, "importing: %d%%\n", percent) })}
	flags.BoolVar(&options.SkipUnsupported, "skip-unsupported", false, "")
	merge, allMasters, to := flags.Bool("merge", false, ""), flags.Bool("all-masters", false, ""), flags.String("to", "", "")
	server.AddFlags(flags.FlagSet)
	if proceed, err := flags.parse(args); !proceed {
		return err
	}
	source, dir, began := flags.argument, flags.settings.Dir, time.Now()
	isSnapshot := journal.IsSnapshot(vfs.Disk{}, source)
	isLog := !isSnapshot && migrate.IsLog(source)
	var importer *migrate.Importer
	load := func(s *store.Store) (bool, error) {
		importer = migrate.NewImporter(s.Engine, options)
		switch empty := importer.StoreIsEmpty(); {
		case *allMasters && !remote.IsURL(source):
			return false, errors.New("--all-masters needs the URL of a running node")
		case !empty && isLog:
			return false, fmt.Errorf("%s already holds data, and append-only files load only into an empty directory", dir)
		case !empty && !*merge:
			return false, fmt.Errorf("%s already holds data; name another with --dir, or add to it with --merge", dir)
		case isSnapshot:
			return true, importer.LoadSnapshot(source)
		case remote.IsURL(source):
			return true, copyServer(importer, &server, source, *allMasters)
		}
		return true, importer.LoadFile(source, isLog)
	}
	var err error
	if *to == "" {
		err = flags.withData(load)
	} else if options.Courier, dir, err = courierTo(server, *to, *merge); err == nil {
		defer options.Courier.Close()
		err = flags.withNoData(func(s *store.Store) (bool, error) {
			if _, err := load(s); err != nil {
				return false, err
			}
			return false, importer.Deliver()
		})
		if err != nil {
			err = fmt.Errorf("%w. The cluster keeps the keys that it has been sent; to go again, add --merge", err)
		}
	}
	if err != nil {
		return errors.New(printable(err.Error()))
	}
	_, err = fmt.Printf("Imported into %s in %v: %v.\n", dir, time.Since(began).Round(time.Millisecond), importer.Summary)
	return err
}

// courierTo returns one for a cluster, with the name to call that by.
func courierTo(node remote.Endpoint, where string, merge bool) (courier *migrate.Courier, name string, err error) {
	if !remote.IsURL(where) {
		where = "redis://" + where
	}
	if err = node.SetURL(where); err == nil {
		courier, err = migrate.NewCourier(node)
	}
	if name = "the cluster at " + node.Address(); err != nil || merge {
		return courier, name, err
	}
	empty, err := courier.ClusterIsEmpty()
	if err == nil && !empty {
		err = fmt.Errorf("%s already holds data; add to it with --merge", name)
	}
	return courier, name, err
}

func copyServer(importer *migrate.Importer, server *remote.Endpoint, url string, allMasters bool) error {
	if err := server.SetURL(url); err != nil {
		return err
	}
	conn, err := server.Dial(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	warn("writes to the server during the copy may be missed, and what moves between keys may be copied twice; stop its writers first, or use REPLICAOF")
	if allMasters {
		return importer.LoadCluster(*server)
	}
	if err := importer.LoadServer(conn, server.DB); err != nil {
		return fmt.Errorf("%s: %w", server.Address(), err)
	}
	return nil
}

// everySoOften returns a migrate.Options.Progress that reports once a second.
func everySoOften(report func(percent int64)) func(done, total int64) {
	last := time.Now()
	return func(done, total int64) {
		if time.Since(last) >= time.Second {
			last = time.Now()
			report(100 * done / max(done, total, 1))
		}
	}
}

// firstStart returns the store.Options.Fill that loads Redis's files into a server
// that has no data of its own.
func firstStart(startup *config.Startup, log *slog.Logger) func(*store.Store) (bool, error) {
	return func(s *store.Store) (changed bool, err error) {
		settings := &startup.Settings
		if settings.Dir == "" {
			return false, nil
		}
		importer := migrate.NewImporter(s.Engine, migrate.Options{
			Warn:     func(message string) { log.Warn(message) },
			Progress: everySoOften(func(percent int64) { log.Info("loading Redis's data", "percent", percent) }),
		})
		hasOwn, err := journal.HasBegun(vfs.Disk{}, settings.Dir)
		if err != nil {
			return false, err
		}
		found, err := migrate.Find(startup)
		switch {
		case hasOwn:
			if (found.Path != "" || err != nil) && importer.StoreIsEmpty() {
				log.Warn("Sheaf's own data is empty, and Redis's files are loaded only at the first start; sheaf import loads them later", "dir", settings.Dir)
			}
			return false, nil
		case err != nil || found.Path == "":
			return false, err
		}
		if err := importer.LoadFile(found.Path, found.IsLog); err != nil {
			return false, errors.New(printable(err.Error()))
		}
		log.Info("loaded Redis's data; its files stay as they are, and Sheaf does not update them", "file", found.Path, "content", importer.Summary.String())
		return settings.AppendOnly || len(settings.Save) > 0, nil
	}
}
