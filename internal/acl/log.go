package acl

import (
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// A refusal counts towards one like it, among the latest mergeEntries, that was last seen within mergeTime.
	mergeEntries, mergeTime = 10, time.Minute
	// MaxLoggedBytes is how much of a name, a key or a channel the log keeps.
	MaxLoggedBytes = 1 << 10
)

// A Refusal is what makes entries of the log alike.
type Refusal struct {
	Reason Reason
	// Context is toplevel, multi or lua.
	Context      string
	Object, User string
}

// An Entry is one refusal, or several that are alike.
type Entry struct {
	Refusal
	ID, Count        int64
	Client           string // the latest
	Created, Updated time.Time
}

// A Log keeps the latest refusals.
type Log struct {
	mu      sync.Mutex
	entries []Entry // oldest first
	nextID  int64
}

// Add notes a refusal, and keeps no more than limit entries.
func (l *Log) Add(r Refusal, client string, now time.Time, limit int64) {
	r.Object, r.User = clip(r.Object), clip(r.User)
	l.mu.Lock()
	defer l.mu.Unlock()
	entry, recent := Entry{Refusal: r, ID: l.nextID, Created: now}, max(len(l.entries)-mergeEntries, 0)
	if at := slices.IndexFunc(l.entries[recent:], func(e Entry) bool { return e.Refusal == r && now.Sub(e.Updated) <= mergeTime }); at >= 0 {
		entry = l.entries[recent+at]
		l.entries = slices.Delete(l.entries, recent+at, recent+at+1)
	} else {
		l.nextID++
	}
	entry.Count, entry.Client, entry.Updated = entry.Count+1, client, now
	l.entries = append(l.entries, entry)
	l.entries = l.entries[max(int64(len(l.entries))-limit, 0):]
}

func clip(text string) string { return strings.Clone(text[:min(len(text), MaxLoggedBytes)]) }

// Latest returns up to n entries, newest first.
func (l *Log) Latest(n int64) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	latest := slices.Clone(l.entries[max(int64(len(l.entries))-max(n, 0), 0):])
	slices.Reverse(latest)
	return latest
}

// Reset empties the log.
func (l *Log) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}
