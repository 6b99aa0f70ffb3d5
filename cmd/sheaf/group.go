package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

const groupUsage = `Usage:
  sheaf group demo [--port 6379] [--dir DIR]
      Runs three nodes on this machine, from that port up, and starts again any that you kill.
      Without --dir, their data goes when the demo ends.
  sheaf group status [HOST:PORT | URL]
      Lists the members, their roles and their lag. Fails if there is no leader.
      Takes --pass-file, --cacert, --cert, --key, --sni and --insecure, as sheaf cli does.
  sheaf group recover --dir DIR [--dry-run]
      For when most of a group is gone for good: makes a stopped node's directory a new group
      of one, and says what may be lost. With --dry-run, only describes the copy.
`

func groupTool(args []string) error {
	return runAction("group", groupUsage, "demo, status or recover", args, map[string]action{"demo": groupDemo, "status": groupStatus, "recover": groupRecover})
}

// An action is a word after a tool's name. It declares its flags, and returns what runs it.
type action func(flags *flag.FlagSet) (run func(arguments []string) error)

func runAction(tool, usage, choices string, args []string, actions map[string]action) error {
	flags := flag.NewFlagSet(tool, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	var run func([]string) error
	if len(args) > 0 && actions[args[0]] != nil {
		run, args = actions[args[0]](flags), args[1:]
	}
	arguments, err := parseMixed(flags, args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		_, err = fmt.Print(usage)
		return err
	case run == nil:
		return fmt.Errorf("%s: say %s; see sheaf %[1]s --help", tool, choices)
	case err != nil:
		return fmt.Errorf("%s: %w; see sheaf %[1]s --help", tool, err)
	}
	return run(arguments)
}

func groupStatus(flags *flag.FlagSet) func([]string) error {
	endpoint := remote.EndpointFromEnvironment()
	endpoint.AddFlags(flags)
	return func(arguments []string) error {
		if len(arguments) > 1 {
			return errors.New("group status: name one node")
		}
		for _, where := range arguments {
			if !remote.IsURL(where) {
				where = "redis://" + where
			}
			if err := endpoint.SetURL(where); err != nil {
				return err
			}
		}
		info, err := askGroup(endpoint)
		if err != nil {
			return err
		}
		// Only the leader knows the lag, but it may be out of this machine's reach.
		if leader := info["leader"].Text; leader != "" && leader != info["address"].Text && endpoint.SetURL("redis://"+leader) == nil {
			endpoint.Socket = ""
			if better, err := askGroup(endpoint); err == nil {
				info = better
			}
		}
		return printGroup(os.Stdout, info)
	}
}

func fieldsOf(reply resp.Reply) map[string]resp.Reply {
	fields := map[string]resp.Reply{}
	for i := 0; i+1 < len(reply.Items); i += 2 {
		fields[reply.Items[i].Text] = reply.Items[i+1]
	}
	return fields
}

func askGroup(endpoint remote.Endpoint) (map[string]resp.Reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	conn, err := endpoint.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	reply, err := conn.Do("GROUP", "INFO")
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%s does not answer", endpoint.Address())
	}
	return fieldsOf(reply), err
}

func printGroup(out io.Writer, info map[string]resp.Reply) error {
	cells := func(fields map[string]resp.Reply, names ...string) (texts []any) {
		for _, name := range names {
			if texts = append(texts, "-"); fields[name].Text != "" {
				texts[len(texts)-1] = printable(fields[name].Text)
			}
		}
		return texts
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Group %s (%s), term %s, committed to entry %s, as %s sees it\n", cells(info, "name", "id", "term", "commit", "address")...)
	fmt.Fprintln(w, "ADDRESS\tROLE\tSTATE\tLAG (ENTRIES)\tLAG (BYTES)\tFORMAT")
	for _, m := range info["members"].Items {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", cells(fieldsOf(m), "address", "role", "state", "lag", "lag-bytes", "format")...)
	}
	if err := w.Flush(); err != nil || info["leader"].Text != "" {
		return err
	}
	return errors.New("that node knows no leader")
}

func groupRecover(flags *flag.FlagSet) func([]string) error {
	dir, dryRun := flags.String("dir", "", ""), flags.Bool("dry-run", false, "")
	return func(arguments []string) error {
		if *dir == "" || len(arguments) > 0 {
			return errors.New("group recover: name the node's directory with --dir")
		}
		read := group.Recover
		if *dryRun {
			read = group.Inspect
		}
		found, err := read(vfs.Disk{}, *dir, slog.New(slog.NewTextHandler(os.Stderr, nil)))
		if err != nil {
			return err
		}
		describeCopy(found)
		if *dryRun {
			fmt.Println("Nothing was changed. Of several copies, recover the one with the highest term, and then the highest entry.")
			return nil
		}
		fmt.Printf(`%s is now a group of one, under a new id.
Writes that the old group acknowledged after entry %d are lost, if there were any.
`, *dir, found.Last)
		if found.Last > found.Commit {
			fmt.Printf("What came after entry %d is kept, though it may never have been acknowledged.\n", found.Commit)
		}
		fmt.Printf("Start this node as before. Never start the old directories of the others (%s): empty them, and they will join.\n",
			printable(strings.Join(found.Others, ", ")))
		return nil
	}
}

func describeCopy(found group.Copy) {
	fmt.Printf("member: %s\nlast entry: %d, of term %d\n", printable(found.Addr), found.Last, found.Term)
	if found.LastWriteMS != 0 {
		fmt.Println("last write:", time.UnixMilli(found.LastWriteMS).UTC().Format(time.RFC3339Nano))
	}
	fmt.Println("keys:", found.Keys)
}
