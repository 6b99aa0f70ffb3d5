package config

import (
	"math"
	"strings"
)

// A Setting is one row of the table.
type Setting struct {
	Name    string
	Alias   string // Redis's older name, if it has one
	Default string
	Help    string
	// Fixed settings are read at start-up. CONFIG SET takes only their present value,
	// since tools write back what they read.
	Fixed bool
	// Words settings take several words, which Set expects joined by spaces.
	Words bool
	// Path settings name a file. In a configuration file, a relative one starts from dir.
	Path bool
	// directory settings name one. It is shown and saved in full, as backup scripts expect.
	directory bool
	// addsUp settings take each line of a file in addition to those before it.
	addsUp bool
	// Secret settings may also be read from a file or the environment, and are never logged.
	Secret bool
	// ForBinary marks the live settings that mean nothing to the library.
	ForBinary bool
	// ForLibrary marks the fixed settings that the library takes too.
	ForLibrary bool
	// loadsTLS settings have the certificates loaded again when they are set.
	loadsTLS bool
	field
}

// Shown is Get for CONFIG GET.
func (row *Setting) Shown(s *Settings) string {
	if row.directory {
		return row.values(s)[0]
	}
	return row.Get(s)
}

// A Subject is the settings that belong under one heading.
type Subject struct {
	Title    string
	Settings []Setting
}

// Table lists every setting.
var Table = func() (all []Setting) {
	for _, subject := range Subjects {
		all = append(all, subject.Settings...)
	}
	return all
}()

// Lookup finds a setting by its name or alias, in any letter case, or returns nil.
func Lookup(name string) *Setting {
	for i := range Table {
		if s := &Table[i]; name != "" && (strings.EqualFold(name, s.Name) || strings.EqualFold(name, s.Alias)) {
			return s
		}
	}
	return nil
}

const (
	maxInt32 = math.MaxInt32
	maxInt64 = math.MaxInt64
)
