// Package sheaf is a store for lists and sets that runs inside a Go program, and
// serves Redis's protocol to any client that the program wants to let in.
//
//	db, err := sheaf.Open("data")
//	...
//	defer db.Close()
//	db.List("jobs").PushBack([]byte("resize 42"))
//	db.Set("tag:go").Add("post:1", "post:2")
//
// A DB and its handles are safe for concurrent use, and each call is atomic. A
// call keeps none of the bytes passed to it, and those that it returns belong to
// the caller. Handles work in database 0. Several DBs in one process share
// nothing, and none of them touches the collector's settings or ends the process.
//
// Times count in milliseconds, and durations are rounded up to one. As on the server,
// the setting proto-max-bulk-len bounds the length of a key, an element or a member.
//
// Calls wait while a client has sent CLIENT PAUSE, as other clients' commands do.
//
// Any call may fail with ErrClosed, one that changes data with ErrUnwritable, and one
// that adds data with ErrOutOfMemory. A call whose name ends in Wait fails with its
// context's error, having taken nothing, if that ends first. A wrong argument, such as
// a negative count, gives an error that names it.
package sheaf

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/store"
)

// A DB is an open store.
type DB struct {
	owner
	store   *store.Store
	runners sync.Pool // of idle *runner
	closed  <-chan struct{}
	close   func()

	transactions atomic.Int32 // functions that Atomically is running
}

// owner lets package sheafhttp reach the store, and adds nothing to the API.
type owner = store.Owner

// An Option adjusts Open. The zero Option changes nothing.
type Option struct {
	apply func(*store.Options) error
}

// WithSetting gives one of the server's settings a value, spelled as in its
// configuration: WithSetting("appendfsync", "always"). Those that name the
// binary's addresses, files and log level do not apply, and make Open fail.
func WithSetting(name, value string) Option {
	return Option{func(o *store.Options) error {
		setting := config.Lookup(name)
		switch {
		case setting == nil:
			return fmt.Errorf("sheaf: there is no setting %q", name)
		case setting.Fixed && !setting.ForLibrary, setting.ForBinary:
			return fmt.Errorf("sheaf: the setting %s is for the sheaf binary only", setting.Name)
		}
		if err := setting.Set(&o.Settings, value); err != nil {
			return fmt.Errorf("sheaf: setting %s: %w", setting.Name, err)
		}
		return nil
	}}
}

// WithLogger has the store log to logger. Without it the store is silent.
func WithLogger(logger *slog.Logger) Option {
	return Option{func(o *store.Options) error {
		o.Log = logger
		return nil
	}}
}

// Open opens the store in dir, which it creates if need be. If dir is empty the
// store lives in memory alone. It fails with ErrLocked, ErrDamaged or ErrNewerFormat
// if it cannot use the directory, and with another error for a wrong option.
func Open(dir string, options ...Option) (*DB, error) {
	o := store.Options{Settings: config.Defaults()}
	if o.Settings.Dir, o.Settings.Port = dir, 0; dir == "" {
		o.Settings.AppendOnly, o.Settings.Save = false, nil
	}
	for _, option := range options {
		if option.apply == nil {
			continue
		}
		if err := option.apply(&o); err != nil {
			return nil, err
		}
	}
	return open(o)
}

func open(o store.Options) (*DB, error) {
	s, err := store.Open(o)
	if err != nil {
		return nil, fmt.Errorf("sheaf: %w", err)
	}
	life, end := context.WithCancel(context.Background())
	db := &DB{owner: store.Own(s), store: s, closed: life.Done(), close: end}
	db.runners.New = func() any { return &runner{s.Engine.Gate.Pass(s.Keyspace.NewRunner()), db} }
	return db, nil
}

// Close disconnects clients, ends blocked calls with ErrClosed, and returns once
// the data is on disk and the store's goroutines have ended. Closing again does
// nothing.
func (db *DB) Close() error {
	defer db.close()
	return db.store.Close()
}

// Serve serves Redis clients on listener, which it closes when it returns. After
// Close it returns ErrClosed. For TLS, pass a listener from crypto/tls. Unless the
// setting protected-mode is no, clients from other machines need the setting
// requirepass.
func (db *DB) Serve(listener net.Listener) error { return db.store.Server.Serve(listener) }

// Dial connects a client inside this process, with no socket. It ignores network
// and address, which are there so that it fits go-redis:
//
//	client := redis.NewClient(&redis.Options{Dialer: db.Dial})
func (db *DB) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return db.store.Server.Dial()
}
