package command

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

// patrol samples rates and enforces the limits that involve time.
func (e *Engine) patrol() {
	due := make(chan struct{}, 1)
	for {
		timer := e.keyspace.Clock().AfterFunc(patrolInterval, func() { due <- struct{}{} })
		select {
		case <-e.quit:
			timer.Stop()
			return
		case <-due:
		}
		e.Stats.sample(e.uptime(), e.keyspace.UsedBytes())
		if settings := e.settings.Get(); settings.TimeoutS > 0 || e.Stats.backlogged.Load() > 0 {
			e.inspectClients(settings)
		}
	}
}

func (e *Engine) inspectClients(settings *config.Settings) {
	now := e.keyspace.Clock().Now()
	type stalledView struct {
		session   *Session
		sizeBytes int64
	}
	var stalled []stalledView
	var stalledBytes int64
	for _, s := range e.clients() {
		info := s.snapshot()
		switch {
		case info.viewBytes > 0:
			if now.Sub(info.lastActive) >= stallTime {
				stalled = append(stalled, stalledView{s, info.viewBytes})
				stalledBytes += info.viewBytes
			}
		case settings.TimeoutS > 0 && !info.blocked && !info.listening && !s.running.Load() &&
			now.Sub(info.lastActive) > time.Duration(settings.TimeoutS)*time.Second:
			e.log.Debug("closing an idle client", "client", s.id)
			s.Kill()
		}
		s.checkOutput(0)
	}
	slices.SortFunc(stalled, func(a, b stalledView) int { return cmp.Compare(b.sizeBytes, a.sizeBytes) })
	for _, view := range stalled {
		if settings.StalledViewBytes == 0 || stalledBytes <= settings.StalledViewBytes {
			break
		}
		stalledBytes -= view.sizeBytes
		view.session.drop("stalled-views-limit")
	}
}
