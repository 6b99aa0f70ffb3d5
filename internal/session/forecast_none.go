//go:build purego

package session

import (
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// This forecast keeps nothing, so every command searches for its own answer.
type forecast struct{}

func (forecast) forget() {}

func (forecast) expectElements(*keyspace.Tx, *keyspace.Key, int) []list.Element { return nil }

// SetHolds reports whether the set in k holds the member that a command names.
func (c *Call) SetHolds(k *keyspace.Key, args [][]byte) bool {
	members := set.Of(&k.Value)
	members.Warm(c.membersAhead(args, value.Set))
	return members.Contains(args[2])
}

// ElementAtHand returns nil.
func (*Call) ElementAtHand(*keyspace.Key) *list.Element { return nil }
