package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/config"
)

// readSettings reads redis-server's command line: perhaps a file, then flags that
// are each a directive of that file, with as many values as the directive has.
// Secrets in the environment come between the two.
func readSettings(args []string) (*config.Startup, error) {
	startup := config.NewStartup()
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		if _, err := os.Stat(args[0]); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%q is neither a configuration file nor a tool; --help lists the tools", args[0])
		}
		if err := startup.ReadFile(args[0]); err != nil {
			return nil, err
		}
		args = args[1:]
	}
	if err := startup.ReadEnvironment(); err != nil {
		return nil, err
	}
	for len(args) > 0 {
		flag, ok := strings.CutPrefix(args[0], "--")
		if !ok {
			return nil, fmt.Errorf("unexpected argument %q; settings look like --port 6379, and --help lists them", args[0])
		}
		name, attached, hasAttached := strings.Cut(flag, "=")
		count := slices.IndexFunc(args[1:], func(arg string) bool { return strings.HasPrefix(arg, "--") })
		if count < 0 {
			count = len(args) - 1
		}
		values := args[1 : 1+count]
		if args = args[1+count:]; hasAttached {
			values = append([]string{attached}, values...)
		}
		if err := startup.Apply(name, values...); errors.Is(err, config.ErrUnknown) {
			return nil, fmt.Errorf("unknown flag %q; --help lists the flags", "--"+name)
		} else if err != nil {
			return nil, fmt.Errorf("--%s: %w", name, err)
		}
	}
	return startup, cmp.Or(startup.Settings.LoadSecrets(), startup.Settings.LoadTLS())
}
