package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/store"
)

// toolFlags is the command line of a tool that takes one argument and opens a data
// directory: its own flags, --config, and every setting, in any order.
type toolFlags struct {
	*flag.FlagSet
	usage    string
	argument string
	settings config.Settings
}

func newToolFlags(name, usage string) *toolFlags {
	return &toolFlags{FlagSet: flag.NewFlagSet(name, flag.ContinueOnError), usage: usage}
}

// parseMixed reads flags that may come before, between and after the arguments.
func parseMixed(flags *flag.FlagSet, args []string) (arguments []string, err error) {
	flags.SetOutput(io.Discard)
	for err = flags.Parse(args); err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		arguments = append(arguments, flags.Arg(0))
	}
	return arguments, err
}

// parse reports whether the tool should go on.
func (f *toolFlags) parse(args []string) (proceed bool, err error) {
	configFile := f.String("config", "", "")
	var given [][2]string
	for _, setting := range config.Table {
		f.Func(setting.Name, "", func(text string) error {
			given = append(given, [2]string{setting.Name, text})
			return nil
		})
	}
	arguments, err := parseMixed(f.FlagSet, args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		_, err = fmt.Print(f.usage)
		return false, err
	case err == nil && len(arguments) != 1:
		err = errors.New("needs one argument besides its flags")
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w; see sheaf %[1]s --help", f.Name(), err)
	}

	startup := config.NewStartup()
	if *configFile != "" {
		if err := startup.ReadFile(*configFile); err != nil {
			return false, err
		}
	}
	for _, setting := range given {
		if err := startup.Apply(setting[0], setting[1]); err != nil {
			return false, fmt.Errorf("--%s: %w", setting[0], err)
		}
	}
	f.argument, f.settings = arguments[0], startup.Settings
	return true, nil
}

var errNoDir = errors.New("--dir cannot be empty")

// withData runs work on the directory's data, which is saved only if work reports
// a change.
func (f *toolFlags) withData(work func(s *store.Store) (changed bool, err error)) error {
	if f.settings.Dir == "" {
		return errNoDir
	}
	return f.withStore(work)
}

// withNoData runs work on an empty store in memory.
func (f *toolFlags) withNoData(work func(s *store.Store) (changed bool, err error)) error {
	f.settings.Dir = ""
	return f.withStore(work)
}

func (f *toolFlags) withStore(work func(s *store.Store) (changed bool, err error)) error {
	f.settings.AppendOnly, f.settings.Save = false, nil
	s, err := store.Open(store.Options{Settings: f.settings, Fill: work, Offline: true})
	if err != nil {
		return err
	}
	return s.Close()
}

func warn(message string) { fmt.Fprintln(os.Stderr, "warning:", printable(message)) }

// printable blots out what a terminal would act on. A message may echo a file or a server.
func printable(message string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, message)
}
