// Package store assembles a running Sheaf from its parts, for the binary, the
// library and tests alike.
package store

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/replica"
	"github.com/sheafdb/sheaf/internal/server"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// Options say what to open.
type Options struct {
	// Settings with an empty Dir keep everything in memory.
	Settings config.Settings
	Log      *slog.Logger // silent if nil
	Clock    clock.Clock  // the system's if nil
	FS       vfs.FS       // the system's if nil
	// Recover, if set, loads the keyspace and keeps it, in place of a lone server's journal.
	Recover func(ks *keyspace.Keyspace) (*persist.Keeper, error)
	// Fill, if set, may add to the recovered data through the store's Keyspace and
	// Engine, before anything falls due or is written. If it reports a change, Open
	// saves a snapshot; if it fails, Open leaves the directory as it was.
	Fill func(s *Store) (changed bool, err error)
	// Offline is for a tool, whose store must not follow a Redis.
	Offline bool
}

// A Store is the data and what serves it.
type Store struct {
	Keyspace *keyspace.Keyspace
	Engine   *session.Engine
	Server   *server.Server
	// Disk is nil for a store in memory. Commands reach it through Engine.Disk.
	Disk *persist.Keeper
	// Replica is nil for a store that is Offline.
	Replica *replica.Replica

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
	if o.FS == nil {
		o.FS = vfs.Disk{}
	}
	s := &Store{Keyspace: keyspace.New(config.NewLive(o.Settings), o.Clock, ops.Due)}
	disk, err := openDisk(s.Keyspace, o)
	if err != nil {
		return nil, err
	}
	s.Engine = session.NewEngine(s.Keyspace, command.Table, o.Log)
	if err := s.resume(disk, o.Fill); err != nil {
		s.Engine.Close()
		return nil, err
	}
	if !o.Offline { // before anything can fall due
		s.Replica = replica.New(s.Engine)
		s.Engine.Replica = s.Replica
	}
	s.Keyspace.Start()
	s.Server = server.New(s.Engine, o.Log)
	return s, nil
}

// openDisk recovers the keyspace from its directory. Without one it returns nil.
func openDisk(ks *keyspace.Keyspace, o Options) (*persist.Keeper, error) {
	if o.Recover != nil {
		return o.Recover(ks)
	}
	if o.Settings.Dir != "" {
		if o.Fill == nil { // so nothing would import them
			if err := persist.RefuseRedisFiles(o.FS, &o.Settings); err != nil {
				return nil, err
			}
		}
		return persist.Open(ks, o.FS, o.Log)
	}
	needsNoDir := func(_, next *config.Settings) error {
		if next.AppendOnly || len(next.Save) > 0 {
			return errors.New(`a store with no directory needs appendonly no and save ""`)
		}
		return nil
	}
	ks.Settings().Veto(needsNoDir)
	return nil, needsNoDir(nil, &o.Settings)
}

func (s *Store) resume(disk *persist.Keeper, fill func(*Store) (bool, error)) error {
	changed, err := false, s.Engine.LoadUsers()
	if err == nil && fill != nil {
		changed, err = fill(s)
	}
	if disk == nil {
		return err
	}
	if err == nil {
		err = disk.Resume(changed)
	}
	if err != nil {
		return errors.Join(err, disk.Abandon())
	}
	s.Disk, s.Engine.Disk = disk, disk
	disk.StopWritesWith(s.Engine.Gate.StopWrites)
	disk.Start()
	return nil
}

// Finish readies a store that has a directory for Close, as SHUTDOWN's arguments
// say. After an error the store runs on.
func (s *Store) Finish(mode session.ShutdownMode) error {
	disk := s.Disk
	if disk == nil {
		return nil
	}
	if s.Engine.Group != nil { // it goes on, to hand over, and its log has everything
		if mode.Save {
			if err := disk.Save(); !mode.Force {
				return err
			}
		}
		return nil
	}
	if !mode.NoSave {
		if err := disk.Finish(mode.Save); err == nil || !mode.Force {
			return err
		}
	}
	disk.SkipLastSnapshot()
	return nil
}

// Close drops the clients, puts the data on disk and stops every goroutine. Later
// calls do nothing.
func (s *Store) Close() (err error) {
	s.closing.Do(func() {
		s.Engine.Close()
		if s.Replica != nil {
			s.Replica.Close()
		}
		s.Server.Close()
		if s.Disk != nil {
			err = s.Disk.Close()
		}
		s.Keyspace.Close()
	})
	return err
}
