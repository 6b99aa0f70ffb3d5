package replica

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/session"
)

const (
	// The wait before connecting again doubles from the first of these to the second.
	minRetryDelay, maxRetryDelay = 50 * time.Millisecond, 3 * time.Second
	// sourceBytes is about what a Source takes in the log.
	sourceBytes = 128
)

var (
	errNotLeading = errors.New("this node is not its group's leader")
	errSuperseded = errors.New("the stored position has changed")
)

// A stop is an error that connecting again would not cure.
type stop struct{ error }

func (s stop) Unwrap() error { return s.error }

// A link follows one address, over one connection after another.
type link struct {
	replica *Replica
	address string
	life    context.Context
	end     context.CancelFunc

	replayer *session.Replayer
	source   ops.Source // as it is stored

	mu    sync.Mutex
	shown session.LinkStatus
}

func newLink(r *Replica, address string) *link {
	l := &link{replica: r, address: address}
	l.life, l.end = context.WithCancel(r.life)
	l.shown = session.LinkStatus{Address: address, State: session.LinkDown, DownSince: time.Now()}
	return l
}

func (l *link) status() session.LinkStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.shown
}

func (l *link) show(change func(status *session.LinkStatus)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.shown)
}

func (l *link) run() {
	log := l.replica.engine.Log.With("source", l.address)
	if !l.awaitLead() {
		return
	}
	log.Info("following a source; writes are refused until REPLICAOF NO ONE")
	l.replayer = l.replica.engine.NewReplayer()
	for delay := minRetryDelay; l.awaitLead(); delay = min(2*delay, maxRetryDelay) {
		err := l.follow()
		if l.life.Err() != nil {
			return
		}
		_, stopped := errors.AsType[stop](err)
		before := l.status()
		l.show(func(status *session.LinkStatus) {
			if status.State == session.LinkUp {
				status.DownSince = time.Now()
			}
			if status.State, status.Problem = session.LinkDown, err.Error(); stopped {
				status.State = session.LinkStopped
			}
		})
		switch {
		case stopped:
			log.Error("stopped following the source; mend the cause, and give REPLICAOF again", "error", err)
			return
		case before.Problem != err.Error():
			log.Warn("the link to the source is down", "error", err)
		}
		if before.State == session.LinkUp || errors.Is(err, errNotLeading) {
			delay = minRetryDelay
		}
		if !l.sleep(delay) {
			return
		}
	}
}

// awaitLead returns at once, but on a group's follower.
func (l *link) awaitLead() (goOn bool) {
	for !l.replica.leads() {
		if !l.sleep(minRetryDelay) {
			return false
		}
	}
	return true
}

func (l *link) sleep(delay time.Duration) (goOn bool) {
	select {
	case <-time.After(delay):
		return true
	case <-l.life.Done():
		return false
	}
}

// follow lasts as long as one connection does, and returns why that ended.
func (l *link) follow() error {
	if err := l.resume(); err != nil {
		return err
	}
	c, err := l.dial()
	if err != nil {
		return err
	}
	defer c.close()
	start, whole, err := c.handshake(l.replica.engine.Settings().Get(), l.source)
	if err != nil {
		return err
	}
	stopBeating := l.beat(c)
	defer stopBeating()
	if whole {
		err = l.loadSnapshot(c, start)
	} else {
		err = l.commit(0, func(*keyspace.Tx) (ops.Source, error) { return start, nil })
	}
	if err != nil {
		return err
	}
	l.show(func(status *session.LinkStatus) {
		status.State, status.Problem, status.History, status.Offset = session.LinkUp, "", l.source.History, l.source.Offset
		if status.ReadOffset = status.Offset; whole {
			status.FullSyncs++
		} else {
			status.PartialSyncs++
		}
	})
	l.replica.engine.Log.Info("in step with the source", "source", l.address, "offset", l.source.Offset, "loaded_snapshot", whole)
	return l.applyCommands(c)
}

// resume takes up the stored position, and stores the address if only the settings had it.
func (l *link) resume() error {
	next := l.replica.stored()
	if status := l.status(); next == l.source && status.History == next.History {
		next.Offset = max(next.Offset, status.Offset) // past the pings since the last record
	} else {
		l.source = next
	}
	if next.Address = l.address; !next.Follows() {
		next.Stage = ops.Following
	}
	l.show(func(status *session.LinkStatus) { status.History, status.Offset = next.History, next.Offset })
	return l.commit(0, func(tx *keyspace.Tx) (ops.Source, error) {
		if l.replica.spareGroup(tx) {
			return l.source, errSuperseded
		}
		return next, nil
	})
}

// commit runs work as one record of about sizeBytes, with the Source that it returns, and waits for
// the log. What work did stands even if it fails. If the log has no room, commit waits for some.
func (l *link) commit(sizeBytes int, work func(tx *keyspace.Tx) (ops.Source, error)) error {
	r, runner := l.replica, l.replayer.Runner()
	for {
		var refusal, workErr error
		err := runner.Do(keyspace.All, func(tx *keyspace.Tx) error {
			switch {
			case l.life.Err() != nil:
				return l.life.Err()
			case !r.leads():
				return errNotLeading
			case r.stored() != l.source:
				return errSuperseded
			}
			if refusal = tx.Admit(sizeBytes + sourceBytes); refusal != nil {
				return nil
			}
			runner.Insist()
			before := l.source
			if l.source, workErr = work(tx); l.source != before {
				ops.SetSource(tx, l.source)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if refusal == nil {
			l.show(func(status *session.LinkStatus) { status.Waiting = "" })
			return errors.Join(workErr, runner.Await(l.life.Done()))
		}
		l.show(func(status *session.LinkStatus) { status.Waiting = refusal.Error() })
		l.sleep(minRetryDelay)
	}
}

// beat tells the source each second that this replica lives, and hangs up once the node stops leading.
func (l *link) beat(c *conn) (end func()) {
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			var err error
			switch status := l.status(); {
			case !l.replica.leads():
				err = errNotLeading
			case status.State == session.LinkUp:
				err = c.acknowledge(status.Offset)
			default: // an offset would count as having the data
				err = c.write([]byte("\n"))
			}
			if err != nil {
				c.close()
			}
		}
	})
	return func() {
		close(done)
		c.close()
		beating.Wait()
	}
}
