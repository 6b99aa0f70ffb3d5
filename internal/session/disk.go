package session

import "github.com/sheafdb/sheaf/internal/persist"

// A Disk keeps a store's data. Its methods are called with no shard locked, but
// for Request and Status, which never wait for one.
type Disk interface {
	// Save takes a snapshot, after any that is under way, and waits for it.
	Save() error
	// Request asks for a snapshot in the background. It is not accepted while there
	// is one of the same purpose, and waits for one of the other.
	Request(purpose persist.Purpose) (waits, accepted bool)
	// Status returns the present state.
	Status() persist.Status
	// Sync returns once every earlier write is on the disk, if the log is on.
	Sync() error
	// ApplySettings returns once the log is on or off as the settings say.
	ApplySettings() error
}

// DiskStatus describes a store in memory as one that has never saved.
func (e *Engine) DiskStatus() persist.Status {
	if e.Disk == nil {
		return persist.Status{SavedAt: e.started, Changes: e.keyspace.Stats().Changes}
	}
	return e.Disk.Status()
}

// ReplyWithoutLog lets the running command, which tells only counts, answer though the log is stuck.
// The command can use no key after it. It does nothing if other replies are due to go first.
func (c *Call) ReplyWithoutLog() {
	if !c.Nested() && c.replyStart == 0 {
		c.session.runner.Finish()
		c.session.runner.UnlockUnseen()
	}
}

// LogIsFailing reports whether the log has a fault, such as a full disk.
func (c *Call) LogIsFailing() bool {
	disk := c.session.Engine.Disk
	return disk != nil && disk.Status().Log.Fault != nil
}
