package session

import (
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/keyspace"
)

// A timedRetry has a blocked client's keys offered again as time passes.
type timedRetry struct {
	keys    [][]byte
	next    func(tx *keyspace.Tx) int64
	inMS    int64
	stirred atomic.Bool // the time has come, or the wait is over
}

// idleAndRetry returns once the wait is over or the client is gone. The keys are offered
// to all their waiters, so the oldest is still served first.
func (s *Session) idleAndRetry(w *blocked) {
	r := w.retry
	stir := func() {
		r.stirred.Store(true)
		s.transport.Wake()
	}
	offer := func(tx *keyspace.Tx) error {
		if tx.Passive() { // every waiter is tried when that ends
			return nil
		}
		r.inMS = r.next(tx)
		for _, key := range r.keys {
			if k := tx.Peek(key); k != nil {
				tx.Signal(k)
			}
		}
		return nil
	}
	for !w.over.Load() && !s.closing {
		timer := s.Engine.keyspace.Clock().AfterFunc(Duration(r.inMS), stir)
		s.idleUntil(&r.stirred)
		timer.Stop()
		if r.stirred.Store(false); !w.over.Load() && !s.closing {
			_ = s.runner.Do(w.Reach, offer) // behind a busy script it waits for the next time
		}
	}
}
