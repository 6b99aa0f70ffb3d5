// Sheaf is a store for lists and sets that speaks Redis's protocol.
//
//	sheaf [redis.conf] [--setting value ...]    run the server
//	sheaf COMMAND ...                           run a tool; sheaf --help lists them
package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/config"
)

// A tool is a subcommand. Each has a file, which adds it to tools.
type tool struct {
	summary string
	run     func(args []string) error
}

var tools = map[string]tool{}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sheaf:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) > 0 {
		if tool, ok := tools[args[0]]; ok {
			return tool.run(args[1:])
		}
	}
	switch {
	case slices.Contains(args, "--help"), len(args) > 0 && (args[0] == "-h" || args[0] == "help"):
		return usage(os.Stdout)
	case slices.Contains(args, "--version"), len(args) > 0 && args[0] == "-v":
		_, err := fmt.Println("sheaf", command.Version)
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
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		fmt.Fprintf(w, "  sheaf %s ...\t%s\n", name, tools[name].summary)
	}
	fmt.Fprint(w, "  sheaf --version\tPrint the version.\n\nSettings, with their defaults:\n")
	if err := w.Flush(); err != nil {
		return err
	}
	for _, s := range config.Table {
		fmt.Fprintf(w, "  --%s %s\n      %s.\n", s.Name, cmp.Or(s.Default, `""`), s.Help)
	}
	return w.Flush()
}
