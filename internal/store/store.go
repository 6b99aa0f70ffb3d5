// Package store assembles a running Sheaf from its parts, for the binary, the
// library and tests alike.
package store

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/sheafdb/sheaf/internal/clock"
	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/server"
)

// Options say what to open.
type Options struct {
	// Settings with an empty Dir keep everything in memory.
	Settings config.Settings
	Log      *slog.Logger // silent if nil
	Clock    clock.Clock  // the system's if nil
}

// A Store is the data and what serves it.
type Store struct {
	Keyspace *keyspace.Keyspace
	Engine   *command.Engine
	Server   *server.Server

	closing sync.Once
}

// Open returns a store that is ready for clients.
func Open(o Options) (*Store, error) {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	if o.Clock == nil {
		o.Clock = clock.System{}
	}
	if o.Settings.AppendOnly || len(o.Settings.Save) > 0 {
		return nil, errors.New(`persistence is not available: set appendonly to no and save to ""`)
	}
	s := &Store{Keyspace: keyspace.New(config.NewLive(o.Settings), o.Clock, ops.Due)}
	s.Keyspace.Start()
	s.Engine = command.NewEngine(s.Keyspace, o.Log)
	s.Server = server.New(s.Engine, o.Log)
	return s, nil
}

// Close drops the clients and stops every goroutine. Later calls do nothing.
func (s *Store) Close() error {
	s.closing.Do(func() {
		s.Engine.Close()
		s.Server.Close()
		s.Keyspace.Close()
	})
	return nil
}
