// Package storetest gives a test a private store and clients of it.
package storetest

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// Epoch is where a fake clock starts: Unix time 2,000,000,000.
var Epoch = time.Unix(2_000_000_000, 0)

// A Store lives in memory until its test ends.
type Store struct {
	*store.Store
	// Clock is nil for a store on the system's clock.
	Clock *clock.Fake
	t     testing.TB
}

// Settings returns the defaults without persistence, changed by pairs of a name
// and a value.
func Settings(t testing.TB, pairs ...string) config.Settings {
	t.Helper()
	settings := config.Defaults()
	settings.Dir, settings.AppendOnly, settings.Save = "", false, nil
	for pair := range slices.Chunk(pairs, 2) {
		if err := config.Lookup(pair[0]).Set(&settings, pair[1]); err != nil {
			t.Fatalf("setting %s: %v", pair[0], err)
		}
	}
	return settings
}

// New opens a store whose time moves only with Clock.Advance.
func New(t testing.TB, settings ...string) *Store {
	t.Helper()
	fake := clock.NewFake(Epoch)
	s := Open(t, store.Options{Settings: Settings(t, settings...), Clock: fake})
	s.Clock = fake
	return s
}

// Open opens a store with the given options.
func Open(t testing.TB, options store.Options) *Store {
	t.Helper()
	opened, err := store.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := opened.Close(); err != nil {
			t.Error(err)
		}
	})
	return &Store{Store: opened, t: t}
}

// Client returns a new in-process connection.
func (s *Store) Client() *peertest.Client {
	s.t.Helper()
	conn, err := s.Server.Dial()
	if err != nil {
		s.t.Fatal(err)
	}
	return peertest.NewClient(s.t, conn)
}

// Listen serves the store on a loopback port, and returns the address.
func (s *Store) Listen() string {
	s.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.t.Fatal(err)
	}
	go s.Server.Serve(listener) //nolint:errcheck // it ends when the store closes
	return listener.Addr().String()
}

// AwaitBlocked waits until exactly n clients are blocked.
func (s *Store) AwaitBlocked(n int64) {
	s.t.Helper()
	peertest.Eventually(s.t, "clients to block or wake", func() bool { return s.Engine.Stats.Blocked.Load() == n })
}

// Play runs a script on one connection. Each line is a command, " => " and its
// reply as peertest.Client.Want takes it; or "sleep" and a time to advance the
// clock by.
func (s *Store) Play(script string) {
	s.t.Helper()
	client := s.Client()
	defer client.Conn.Close()
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if command, want, ok := strings.Cut(line, " => "); ok {
			client.Expect(command, strings.TrimSpace(want))
		} else if pause, err := time.ParseDuration(strings.TrimPrefix(line, "sleep ")); err == nil {
			s.Clock.Advance(pause)
		} else if line != "" {
			s.t.Fatalf("cannot play %q", line)
		}
	}
}
