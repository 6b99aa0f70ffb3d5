package session

import (
	"sync"
	"time"
)

// Buffers describes the input and output that wait in all the clients' buffers.
type Buffers struct{ TotalBytes, LargestInputBytes, LargestOutputBytes int64 }

// A bufferSurvey is the last look at them. Client libraries send INFO as they connect,
// so a look at every client for each would make a crowd's arrival quadratic.
type bufferSurvey struct {
	mu      sync.Mutex
	found   Buffers
	staleAt time.Time
}

// Buffers returns what the clients' buffers held, at most a second ago.
func (e *Engine) Buffers() Buffers {
	survey, now := &e.buffers, e.keyspace.Clock().Now()
	survey.mu.Lock()
	defer survey.mu.Unlock()
	if now.Before(survey.staleAt) {
		return survey.found
	}
	var b Buffers
	for _, s := range e.Clients() {
		input := s.shared.waitingInputBytes.Load()
		all := s.bufferedBytes()
		b = Buffers{b.TotalBytes + all, max(b.LargestInputBytes, input), max(b.LargestOutputBytes, all-input)}
	}
	survey.found, survey.staleAt = b, now.Add(patrolInterval)
	return b
}
