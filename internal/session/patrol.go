package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
)

const (
	patrolInterval = time.Second
	// stallTime is how long a streamed reply waits for its reader before the view
	// behind it counts against stalled-views-limit.
	stallTime = 5 * time.Second
)

// patrol samples rates, enforces the limits that involve time, and gives a new group its users.
func (e *Engine) patrol() {
	due := make(chan struct{}, 1)
	for {
		timer := e.keyspace.Clock().AfterFunc(patrolInterval, func() { due <- struct{}{} })
		select {
		case <-e.life.Done():
			timer.Stop()
			return
		case <-due:
		}
		e.Stats.sample(e.Uptime(), e.keyspace.UsedBytes())
		e.storeDeclaredUsers()
		if settings := e.settings.Get(); settings.TimeoutS > 0 || settings.ClientMemoryLimitBytes() > 0 || e.Stats.backlogged.Load() > 0 {
			e.inspectClients(settings)
		}
	}
}

// A share is one client's part of something that all clients are limited in.
type share struct {
	session   *Session
	sizeBytes int64
}

func (e *Engine) inspectClients(settings *config.Settings) {
	now := e.keyspace.Clock().Now()
	var views, buffers []share
	for _, s := range e.Clients() {
		info := s.snapshot()
		idle := now.Sub(info.lastActive)
		if backlog := s.transport.Backlog(); backlog != s.patrolled.backlog {
			s.patrolled.backlog, s.patrolled.drainedAt = backlog, now
		}
		draining := now.Sub(s.patrolled.drainedAt) <= time.Duration(settings.TimeoutS)*time.Second
		exempt := info.blocked || info.listening || info.monitoring || draining || s.shared.running.Load()
		if settings.TimeoutS > 0 && idle > time.Duration(settings.TimeoutS)*time.Second && !exempt {
			e.Log.Debug("closing an idle client", "client", s.ID)
			s.Kill()
		}
		if !s.checkOutput(0) {
			continue
		}
		if info.viewBytes > 0 && idle >= stallTime {
			views = append(views, share{s, info.viewBytes})
		}
		if size := s.bufferedBytes(); size > 0 && !info.NoEvict {
			buffers = append(buffers, share{s, size})
		}
	}
	e.dropLargest(views, settings.StalledViewBytes, "stalled-views-limit")
	e.dropLargest(buffers, settings.ClientMemoryLimitBytes(), "maxmemory-clients")
}

// dropLargest drops clients until their shares fit in the limit; 0 is none.
func (e *Engine) dropLargest(shares []share, limitBytes int64, setting string) {
	slices.SortFunc(shares, func(a, b share) int { return cmp.Compare(a.sizeBytes, b.sizeBytes) })
	var total int64
	for _, share := range shares {
		if total += share.sizeBytes; limitBytes > 0 && total > limitBytes {
			share.session.drop(setting, &e.Stats.EvictedClients)
		}
	}
}
