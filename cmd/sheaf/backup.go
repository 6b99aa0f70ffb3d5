package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

const backupUsage = `Usage: sheaf backup URL FILE [flags]

Fetches a snapshot of one instant from a running Sheaf, which may be any member of a group.
FILE is replaced only once all has arrived and passed its checksums. URL is one of

  redis://[[user:]password@]host[:port]   rediss:// for TLS
  unix:///path

  --timeout DURATION   give up if the server sends nothing for this long (1m)
  --cacert FILE, --cert FILE, --key FILE, --sni NAME, --insecure
                       TLS, as for sheaf cli

The user needs the right to run SNAPSHOT. Keep a password off the command line with
--pass-file FILE, $SHEAFCLI_AUTH_FILE, $SHEAFCLI_AUTH or $REDISCLI_AUTH.
`

func backup(args []string) error {
	flags, server := flag.NewFlagSet("backup", flag.ContinueOnError), remote.EndpointFromEnvironment()
	timeout := flags.Duration("timeout", time.Minute, "")
	server.AddFlags(flags)
	arguments, err := parseMixed(flags, args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		_, err = fmt.Print(backupUsage)
		return err
	case err != nil:
	case len(arguments) != 2:
		err = errors.New("needs a URL and a file")
	case *timeout <= 0:
		err = errors.New("--timeout must be positive")
	default:
		err = server.SetURL(arguments[0])
	}
	if err != nil {
		return fmt.Errorf("backup: %w; see sheaf backup --help", err)
	}
	conn, err := server.Dial(context.Background())
	if err != nil {
		return errors.New(printable(err.Error()))
	}
	defer conn.Close()
	path, began := arguments[1], time.Now()
	var info journal.SnapshotInfo
	err = vfs.ReplaceChecked(path, func(out io.Writer) error { return fetchSnapshot(conn, out, *timeout) }, func(draft string) (err error) {
		info, err = journal.ReadSnapshot(vfs.Disk{}, draft, nil)
		return err
	})
	if err != nil {
		return fmt.Errorf("no backup of %s was made: %s", server.Address(), printable(err.Error()))
	}
	_, err = fmt.Printf("Backed up %s to %s in %v: %d bytes, verified.\n", server.Address(), path, time.Since(began).Round(time.Millisecond), info.SizeBytes)
	return err
}

func fetchSnapshot(conn *remote.Conn, out io.Writer, timeout time.Duration) error {
	conn.Send("SNAPSHOT")
	for sizeBytes, shown := 0, time.Now(); ; {
		silence := time.AfterFunc(timeout, conn.Close)
		reply, err := conn.Receive()
		switch {
		case !silence.Stop():
			return fmt.Errorf("the server sent nothing for %v", timeout)
		case err != nil:
			return fmt.Errorf("the connection ended after %d bytes: %w", sizeBytes, err)
		case reply.Type != '$':
			if doubt, ok := strings.CutPrefix(reply.Text, "OK but "); ok {
				warn("the backup is whole, but " + doubt)
			}
			return remote.ErrorIn(reply)
		}
		if _, err := io.WriteString(out, reply.Text); err != nil {
			return err
		}
		if sizeBytes += len(reply.Text); time.Since(shown) >= time.Second {
			shown = time.Now()
			fmt.Fprintf(os.Stderr, "backing up: %.1f MB\n", float64(sizeBytes)/1e6)
		}
	}
}

const restoreUsage = `Usage: sheaf restore FILE [flags]

Puts a backup, or any snapshot file, in a data directory that holds no data. It loads the
whole file first, and if that fails the directory stays as it was.

  --dir DIR       the data directory (sheaf-data)
  --config FILE   take dir from a redis.conf
`

func restore(args []string) error {
	flags := newToolFlags("restore", restoreUsage)
	if proceed, err := flags.parse(args); !proceed {
		return err
	}
	if flags.settings.Dir == "" {
		return errNoDir
	}
	found, err := persist.Restore(vfs.Disk{}, flags.argument, flags.settings.Dir)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("Restored %s into %s. Keys: %d.\n", flags.argument, flags.settings.Dir, found.Keys)
	return err
}
