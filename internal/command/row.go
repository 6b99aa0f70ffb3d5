package command

import "github.com/sheafdb/sheaf/internal/session"

// The words that rows and handlers are written in. Package session explains each.
type (
	Command = session.Command
	Family  = session.Family
	Keys    = session.Keys
	Call    = session.Call
	Session = session.Session

	handler = func(c *Call, args [][]byte) error
	manager = func(s *Session, args [][]byte) error
)

// A row's flags.
const (
	Write      = session.Write
	ReadOnly   = session.ReadOnly
	DenyOOM    = session.DenyOOM
	Admin      = session.Admin
	PubSub     = session.PubSub
	NoScript   = session.NoScript
	Blocking   = session.Blocking
	Fast       = session.Fast
	NoAuth     = session.NoAuth
	NoMulti    = session.NoMulti
	AllowBusy  = session.AllowBusy
	Subscribed = session.Subscribed
	Immediate  = session.Immediate
	LockAll    = session.LockAll
	Script     = session.Script
	NoLock     = session.NoLock
	Reaches    = session.Reaches
	Spreads    = session.Spreads
	Lasting    = session.Lasting
	RunsQueue  = session.RunsQueue
	KeepsMark  = session.KeepsMark
	Followed   = session.Followed
	Resets     = session.Resets
	SetsUsers  = session.SetsUsers
	Extension  = session.Extension
	Refused    = session.Refused
)

// What a command does with a key.
const (
	Inspects   = session.Inspects
	Reads      = session.Reads
	Updates    = session.Updates
	Inserts    = session.Inserts
	Deletes    = session.Deletes
	Rewrites   = session.Rewrites
	Overwrites = session.Overwrites
	Creates    = session.Creates
	Removes    = session.Removes
)

// The usual positions of keys.

func keyAt(at int, mode session.KeyMode) Keys {
	return Keys{{First: at, Last: at, Step: 1, Mode: mode}}
}

func oneKey(mode session.KeyMode) Keys { return keyAt(1, mode) }

func twoKeys(first, second session.KeyMode) Keys { return keyAt(1, first).And(keyAt(2, second)) }

func keysFrom(at int, mode session.KeyMode) Keys {
	return Keys{{First: at, Last: -1, Step: 1, Mode: mode}}
}

func allKeys(mode session.KeyMode) Keys { return keysFrom(1, mode) }

func beforeTimeout(mode session.KeyMode) Keys { return Keys{{First: 1, Last: -2, Step: 1, Mode: mode}} }

func countedKeys(countAt int, mode session.KeyMode) Keys {
	return Keys{{CountAt: countAt, Step: 1, Mode: mode}}
}

func foundKeys(find func(args [][]byte) [][]byte, mode session.KeyMode) Keys {
	return Keys{{Find: find, Mode: mode}}
}
