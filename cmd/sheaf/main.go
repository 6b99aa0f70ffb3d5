// Sheaf is a store for lists and sets that speaks Redis's protocol.
//
//	sheaf [redis.conf] [--setting value ...]    run the server
//	sheaf COMMAND ...                           run a tool; sheaf --help lists them
package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/session"
)

// A tool is a subcommand.
type tool struct {
	name, summary string
	run           func(args []string) error
}

var tools = []tool{
	{"cli", "Send commands to a server, or start a shell.", cli},
	{"group", "Try a group on this machine, show one's members, or recover one.", groupTool},
	{"backup", "Fetch a snapshot from a running server.", backup},
	{"restore", "Put a backup in a new data directory.", restore},
	{"cluster", "Try a cluster on this machine, or create, grow, shrink or show one.", clusterTool},
	{"check", "Verify a backup or a data directory, or repair it.", check},
	{"import", "Load data from Redis's files, or from a running server.", importData},
	{"export", "Write the data as an RDB file for Redis or Valkey.", export},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sheaf:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	for _, tool := range tools {
		if len(args) > 0 && args[0] == tool.name {
			return tool.run(args[1:])
		}
	}
	switch {
	case slices.Contains(args, "--help"), len(args) > 0 && (args[0] == "-h" || args[0] == "help"):
		return usage(os.Stdout)
	case slices.Contains(args, "--version"), len(args) > 0 && args[0] == "-v":
		_, err := fmt.Println("sheaf", session.Version)
		return err
	}
	startup, err := readSettings(args)
	if err != nil {
		return err
	}
	return serve(startup)
}

func usage(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "Sheaf is a store for lists and sets that speaks Redis's protocol.\n\nUsage:\n")
	fmt.Fprint(w, "  sheaf [redis.conf] [--setting value ...]\tRun the server.\n")
	for _, tool := range tools {
		fmt.Fprintf(w, "  sheaf %s ...\t%s\n", tool.name, tool.summary)
	}
	fmt.Fprint(w, "  sheaf --version\tPrint the version.\n\nEach setting is shown with its default.\n")
	if err := w.Flush(); err != nil {
		return err
	}
	for _, subject := range config.Subjects {
		fmt.Fprintf(w, "\n%s:\n", subject.Title)
		for _, s := range subject.Settings {
			fmt.Fprintf(w, "  --%s %s\n      %s.\n", s.Name, cmp.Or(s.Default, `""`), s.Help)
		}
	}
	return w.Flush()
}
