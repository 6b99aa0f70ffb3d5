package sheaf

import (
	"errors"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// Errors of a store that has a directory, to test for with errors.Is.
var (
	// ErrLocked means that another DB or process has the directory open.
	ErrLocked = vfs.ErrLocked
	// ErrDamaged means that data which had reached the disk can no longer be read.
	// The error names the file and the offset.
	ErrDamaged = journal.ErrDamaged
	// ErrNewerFormat means that a later version of Sheaf wrote the directory.
	ErrNewerFormat = journal.ErrNewerFormat
	// ErrUnwritable means that a write was refused, and changed nothing, because the
	// disk is full or failing. Writing resumes by itself once it can.
	ErrUnwritable = journal.ErrUnwritable
)

// A SyncPolicy says when the log is forced to the disk. Under every policy, a
// write that has returned survives the death of the process; they differ in what
// a loss of power can take.
type SyncPolicy string

// The policies, which are the values of the setting appendfsync.
const (
	// SyncEverySecond risks about the last second of writes. It is the default.
	SyncEverySecond SyncPolicy = "everysec"
	// SyncAlways risks nothing. Concurrent writers share each sync.
	SyncAlways SyncPolicy = "always"
	// SyncNever leaves it to the operating system, and to DB.Sync.
	SyncNever SyncPolicy = "no"
)

// WithSync chooses when the log is forced to the disk.
func WithSync(policy SyncPolicy) Option { return WithSetting("appendfsync", string(policy)) }

var errInMemory = errors.New("sheaf: the store lives in memory, and has no directory")

// Sync returns once every earlier write is on the disk. If the log is off, it
// takes a snapshot. It fails for a store in memory.
func (db *DB) Sync() error {
	if disk := db.store.Engine.Disk; disk != nil && disk.Status().Logging {
		return disk.Sync()
	}
	return db.Save()
}

// Save takes a snapshot, which shortens the log, and returns once it is on the
// disk. Other calls go on meanwhile. The store takes snapshots by itself too, so
// Save is mostly of use before a backup. It fails for a store in memory.
func (db *DB) Save() error {
	if db.store.Engine.Disk == nil {
		return errInMemory
	}
	return db.store.Engine.Disk.Save()
}
