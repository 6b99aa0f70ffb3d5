package ops

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/keyspace"
)

// libraryPrefix, with a function library's name, names the extra that holds its
// source. It is part of the stored format.
const libraryPrefix = "library:"

// Libraries yields the name and source of each function library, by name.
func Libraries(extras *keyspace.Extras) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, extra := range slices.Sorted(maps.Keys(extras.ByName)) {
			if name, ok := strings.CutPrefix(extra, libraryPrefix); ok && !yield(name, extras.ByName[extra]) {
				return
			}
		}
	}
}

// SetLibraries makes the given sources, by name, the only function libraries. It
// logs only what changes. Every shard must be locked.
func SetLibraries(tx *keyspace.Tx, sources map[string]string) {
	before := tx.Keyspace().Extras()
	for name := range Libraries(before) {
		if sources[name] == "" {
			SetExtra(tx, libraryPrefix+name, nil)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if string(before.ByName[libraryPrefix+name]) != sources[name] {
			SetExtra(tx, libraryPrefix+name, []byte(sources[name]))
		}
	}
}
