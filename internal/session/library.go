package session

import (
	"bytes"
	"maps"
	"slices"

	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/script"
)

// SyncLibraries compiles the stored libraries, unless they are already. Every
// shard must be locked, or the Engine not yet shared.
func (e *Engine) SyncLibraries() {
	extras := e.keyspace.Extras()
	if extras == e.compiledExtras {
		return
	}
	before := e.compiledExtras
	if e.compiledExtras = extras; before != nil && maps.EqualFunc(maps.Collect(ops.Libraries(before)), maps.Collect(ops.Libraries(extras)), bytes.Equal) {
		return // some other extra has changed
	}
	var libraries []*script.Library
	for name, source := range ops.Libraries(extras) {
		// It loaded once, so no limit applies: a slower machine must not lose it.
		library, err := e.Scripts.LoadLibrary(string(source), script.LoadOptions{BudgetBytes: script.MaxBudgetBytes})
		if err != nil {
			e.Log.Error("cannot load a stored function library", "library", name, "error", err)
			continue
		}
		libraries = append(libraries, library)
	}
	if err := e.Scripts.Install(libraries); err != nil {
		e.Log.Error("cannot install the stored function libraries", "error", err)
	}
}

// Libraries returns a copy of the list of libraries. Every shard must be locked.
func (e *Engine) Libraries() []*script.Library {
	e.SyncLibraries()
	return slices.Clone(e.Scripts.Libraries())
}

// SetLibraries makes the given libraries the only ones.
func (s *Session) SetLibraries(libraries []*script.Library) error {
	if err := s.Engine.Scripts.Install(libraries); err != nil {
		return err
	}
	sources := map[string]string{}
	for _, library := range libraries {
		sources[library.Name] = library.Source
	}
	ops.SetLibraries(s.Tx, sources)
	s.Engine.compiledExtras = s.Engine.keyspace.Extras()
	return nil
}

// LoadLibrary runs a client's library, without installing it.
func (s *Session) LoadLibrary(source []byte) (*script.Library, error) {
	options := script.LoadOptions{BudgetBytes: scriptBudget(s.Tx.Settings()), Timeout: script.LoadTimeout}
	if s.Tx.Replaying() { // another server has loaded it, and this one may be slower
		options.Timeout = 0
	}
	return s.Engine.Scripts.LoadLibrary(string(source), options)
}
