package session

import (
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/slot"
)

// These serve a command with the flag NoLock that looks at whole databases. It locks
// one shard at a time, so that a long command keeps it waiting and nobody else. In a
// transaction or a script it has every lock from the start.

// Census is keyspace.Runner's.
func (c *Call) Census(first int, counts []keyspace.Census) error {
	return c.session.runner.Census(first, counts)
}

// Scan is keyspace.Runner's.
func (c *Call) Scan(cursor uint64, count int, visit func(k *keyspace.Key)) (next uint64, err error) {
	return c.session.runner.Scan(cursor, count, visit)
}

// Look is keyspace.Runner's.
func (c *Call) Look(shards keyspace.Shards, f func(tx *keyspace.Tx) error) error {
	if c.Nested() {
		return f(c.Tx)
	}
	return c.session.runner.Look(shards, f)
}

// LockOne keeps out, for the rest of the command, scripts and all else that takes every lock.
func (c *Call) LockOne() error { return c.LockShards(1) }

// LockShards locks some shards for the rest of the command.
func (c *Call) LockShards(shards keyspace.Shards) error {
	if c.Nested() {
		return nil
	}
	return c.session.runner.Begin(shards)
}

// SearchSlots is keyspace.Runner's.
func (c *Call) SearchSlots(slots *slot.Set, visit func(tx *keyspace.Tx, names [][]byte) error) error {
	return c.session.runner.SearchSlots(slots, visit, nil)
}
