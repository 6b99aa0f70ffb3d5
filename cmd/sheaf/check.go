package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const checkUsage = `Usage: sheaf check [--repair] [DIR | FILE]

Loads the data in DIR (default sheaf-data) and reports any damage. The server must be stopped.
With --repair, keeps a copy of the damaged files and replaces them with what can be read.
FILE is a backup or another snapshot, of any name. It is never changed.
`

func check(args []string) error {
	var dirs []string
	var repair bool
	for i, arg := range args {
		switch {
		case arg == "--help" || arg == "-h":
			_, err := fmt.Print(checkUsage)
			return err
		case arg == "--repair":
			repair = true
		case arg == "--dir" && i+1 < len(args): // as the server spells it
		case strings.HasPrefix(arg, "-"):
			return fmt.Errorf("check: cannot use %q; see sheaf check --help", arg)
		default:
			dirs = append(dirs, arg)
		}
	}
	if len(dirs) > 1 {
		return errors.New("check: name one directory")
	}
	dir := append(dirs, config.Defaults().Dir)[0]
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return checkFile(dir, repair)
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	found, err := persist.Check(vfs.Disk{}, dir, repair, log)
	if errors.Is(err, journal.ErrInGroup) {
		return checkMember(dir, repair, log)
	} else if err != nil {
		return err
	}
	if found.Snapshot != "" {
		fmt.Printf("snapshot: %s, %d bytes\n", found.Snapshot, found.SnapshotBytes)
	}
	fmt.Printf("log: %d records, %d bytes\nkeys: %d\n", found.Records, found.LogBytes, found.Keys)
	for _, tail := range found.Torn {
		fmt.Printf("torn tail: %s has %d bytes at offset %d that a crash left incomplete; the server sets them aside by itself\n",
			tail.Path, tail.Bytes, tail.Offset)
	}
	verb := "a repair would drop"
	if repair {
		verb = "dropped"
	}
	for _, loss := range found.Losses {
		fmt.Printf("%v; %s %s\n", loss.Damage, verb, loss.What)
	}
	switch {
	case len(found.Losses) == 0:
		fmt.Println(dir, "is sound")
	case repair:
		fmt.Printf("%s is repaired; the files as they were are in %s\n", dir, found.Copy)
	default:
		return fmt.Errorf("%s is damaged: restore a backup, or run `sheaf check --repair %[1]s`", dir)
	}
	return nil
}

func checkFile(path string, repair bool) error {
	if repair {
		return errors.New("check: --repair needs a directory; put a copy of the file in an empty one, as sheaf-00000002.snapshot")
	}
	_, found, err := persist.ReadFile(vfs.Disk{}, path)
	if err == nil {
		_, err = fmt.Printf("snapshot: %d bytes\nkeys: %d\n%s is sound\n", found.SnapshotBytes, found.Keys, path)
	}
	return err
}

// checkMember repairs nothing, since a member that had forgotten entries would still vote.
func checkMember(dir string, repair bool, log *slog.Logger) error {
	const cure = "empty it and start the node again, and it will catch up with its group"
	if repair {
		return fmt.Errorf("check: %s is a group member's, and cannot be repaired; %s", dir, cure)
	}
	found, err := group.Inspect(vfs.Disk{}, dir, log)
	if errors.Is(err, journal.ErrDamaged) {
		return fmt.Errorf("%w; if most of the group is sound, %s", err, cure)
	} else if err != nil {
		return err
	}
	describeCopy(found)
	_, err = fmt.Println(dir, "is sound")
	return err
}
