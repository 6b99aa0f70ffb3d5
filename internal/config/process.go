package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

type processSettings struct {
	LogLevel string
	LogFile  string
	PIDFile  string

	OnSIGINT, OnSIGTERM ShutdownMode
}

var processRows = []Setting{
	{Name: "loglevel", Default: "notice", ForBinary: true, Help: "debug, verbose, notice, warning or nothing",
		field: choice(func(s *Settings) *string { return &s.LogLevel }, "debug", "verbose", "notice", "warning", "nothing")},
	{Name: "logfile", Fixed: true, Path: true, Help: "File to log to, in place of standard error",
		field: text(func(s *Settings) *string { return &s.LogFile })},
	{Name: "pidfile", Fixed: true, Path: true, Help: "File that holds the process id while the server runs",
		field: text(func(s *Settings) *string { return &s.PIDFile })},
	{Name: "shutdown-on-sigint", Default: "default", Words: true, ForBinary: true, Help: "What SIGINT does: default, or any of SHUTDOWN's save, nosave, now and force",
		field: shutdownMode(func(s *Settings) *ShutdownMode { return &s.OnSIGINT })},
	{Name: "shutdown-on-sigterm", Default: "default", Words: true, ForBinary: true, Help: "The same for SIGTERM",
		field: shutdownMode(func(s *Settings) *ShutdownMode { return &s.OnSIGTERM })},
}

// A ShutdownMode is the arguments of SHUTDOWN.
type ShutdownMode struct{ Save, NoSave, Now, Force bool }

func shutdownMode(at func(*Settings) *ShutdownMode) field {
	names := []string{"save", "nosave", "now", "force"}
	flags := func(m *ShutdownMode) []*bool { return []*bool{&m.Save, &m.NoSave, &m.Now, &m.Force} }
	return field{
		func(s *Settings) string {
			var words []string
			for i, on := range flags(at(s)) {
				if *on {
					words = append(words, names[i])
				}
			}
			return cmp.Or(strings.Join(words, " "), "default")
		},
		func(s *Settings, text string) error {
			var mode ShutdownMode
			for word := range strings.FieldsSeq(strings.ToLower(text)) {
				if i := slices.Index(names, word); i >= 0 {
					*flags(&mode)[i] = true
				} else if word != "default" {
					return errors.New("argument(s) must be one of the following: default, " + strings.Join(names, ", "))
				}
			}
			if mode.Save && mode.NoSave {
				return errors.New("shutdown options SAVE and NOSAVE can't be used simultaneously")
			}
			*at(s) = mode
			return nil
		},
	}
}
