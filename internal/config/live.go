package config

import (
	"sync"
	"sync/atomic"
)

// Live holds the settings of a running store. Reading them takes no lock.
type Live struct {
	current atomic.Pointer[Settings]

	mu       sync.Mutex // orders changes
	vetoes   []func(old, next *Settings) error
	watchers []func(old, next *Settings)
}

// NewLive returns a Live that starts with initial.
func NewLive(initial Settings) *Live {
	live := new(Live)
	live.current.Store(&initial)
	return live
}

// Get returns the settings in force, which the caller must not change.
func (l *Live) Get() *Settings { return l.current.Load() }

// Veto registers a check that may refuse a change before anything has happened.
func (l *Live) Veto(check func(old, next *Settings) error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.vetoes = append(l.vetoes, check)
}

// Watch registers a function to call after each change. A change may come from
// inside a transaction, so it must not wait for a shard lock.
func (l *Live) Watch(changed func(old, next *Settings)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watchers = append(l.watchers, changed)
}

// Change publishes what edit makes of a copy of the settings, or nothing if edit
// or a veto fails.
func (l *Live) Change(edit func(*Settings) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.Get()
	next := *old
	if err := edit(&next); err != nil {
		return err
	}
	for _, check := range l.vetoes {
		if err := check(old, &next); err != nil {
			return err
		}
	}
	l.current.Store(&next)
	for _, changed := range l.watchers {
		changed(old, &next)
	}
	return nil
}
