//go:build !purego

package session

import (
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// A forecast is a cache of answers. Warming a big set or list for the commands ahead is
// most of the work of searching it, so what the warming found is kept, and SISMEMBER and
// LINDEX reply from that without searching again. The locks may have been released since,
// and the elements point into the list. So it is right only because every change to a key
// moves its version, and it is used only while the key has that value, at that version.
type forecast struct {
	of       value.Large
	version  int64
	count    int            // of the commands that it answers
	held     uint16         // of a set: a bit for each
	elements []list.Element // of a list: one for each
}

func (f *forecast) forget() {
	if f.of != nil {
		f.of = nil
		clear(f.elements)
	}
}

func (f *forecast) start(tx *keyspace.Tx, k *keyspace.Key, count int) {
	f.of, f.version, f.count = k.Value.Large(), tx.Version(k), count
}

// expectElements returns where the elements of so many commands on the list in k are to go.
func (f *forecast) expectElements(tx *keyspace.Tx, k *keyspace.Key, count int) []list.Element {
	if f.start(tx, k, count); f.elements == nil {
		f.elements = make([]list.Element, Lookahead)
	}
	return f.elements
}

// foresaw reports whether the forecast has the running command's answer from k, and where.
func (c *Call) foresaw(k *keyspace.Key) (index int, ok bool) {
	a, f := &c.ahead, &c.ahead.forecast
	return f.count - a.warmed, f.of != nil && a.warmed > 0 && c.depth == 0 && f.of == k.Value.Large() && f.version == c.Tx.Version(k)
}

// SetHolds reports whether the set in k holds the member that a command names.
func (c *Call) SetHolds(k *keyspace.Key, args [][]byte) bool {
	members, f := set.Of(&k.Value), &c.ahead.forecast
	if k.Value.Large() == nil {
		return members.Contains(args[2])
	}
	if ahead := c.membersAhead(args, value.Set); ahead != nil {
		f.start(c.Tx, k, len(ahead))
		f.held = members.ContainsEach(ahead)
	}
	if i, ok := c.foresaw(k); ok {
		return f.held>>i&1 != 0
	}
	return members.Contains(args[2])
}

// ElementAtHand returns the element of the list in k at the index that a command names,
// if ElementsAhead came by it.
func (c *Call) ElementAtHand(k *keyspace.Key) *list.Element {
	if i, ok := c.foresaw(k); ok && c.ahead.forecast.elements[i].Rest != nil {
		return &c.ahead.forecast.elements[i]
	}
	return nil
}
