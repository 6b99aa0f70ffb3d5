package script

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A registry holds the installed libraries.
type registry struct {
	installed atomic.Pointer[catalog]
}

// A catalog does not change, so it can be read without a lock.
type catalog struct {
	libraries []*Library         // by name
	functions map[string]*Script // by name in lower case
}

// Libraries returns the installed libraries, sorted by name. The caller must not
// change the slice.
func (r *registry) Libraries() []*Library {
	if c := r.installed.Load(); c != nil {
		return c.libraries
	}
	return nil
}

// Function returns the function with a name, in any letter case, or nil.
func (r *registry) Function(name []byte) *Script {
	c := r.installed.Load()
	if c == nil {
		return nil
	}
	if f := c.functions[string(name)]; f != nil {
		return f
	}
	return c.functions[string(bytes.ToLower(name))]
}

// Install makes the given libraries the only ones; of two with the same name, the
// later counts. It changes nothing if two libraries have a function in common.
func (e *Engine) Install(libraries []*Library) error {
	byName := map[string]*Library{}
	for _, library := range libraries {
		byName[library.Name] = library
	}
	c := &catalog{functions: map[string]*Script{}}
	var kept []lua.Value
	for _, library := range libraries {
		if byName[library.Name] != library {
			continue
		}
		kept = append(kept, library.kept.Value())
		for _, f := range library.Functions {
			key := strings.ToLower(f.Name)
			if c.functions[key] != nil {
				return resp.Error("ERR Function " + f.Name + " already exists")
			}
			c.functions[key] = f
		}
	}
	c.libraries = slices.SortedFunc(maps.Values(byName), func(a, b *Library) int { return cmp.Compare(a.Name, b.Name) })
	e.installed.Store(c)
	if e.functions != nil {
		e.functions.Kept = kept
	}
	return nil
}
