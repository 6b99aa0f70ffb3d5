package peer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/codec"
)

const (
	// maxQueueBytes of frames may wait for a slow peer. More are dropped.
	maxQueueBytes = 32 << 20
	itemBytes     = 256
	// lazyDelay is how long a message that only repeats the commit index waits for a better one.
	lazyDelay = 2 * time.Millisecond
	// How often a peer that is away is dialled, and how often one that is there says so.
	redialsPerTimeout = 20
	pulsesPerTimeout  = 10
)

// A Link sends frames to one peer, in order, and never waits for it. It dials again when
// the connection breaks, and drops what it cannot send: Raft repeats what matters.
//
// TCP may take minutes to notice a partition, or its end. So the receiver sends a pulse
// back, and a connection without one for a timeout is given up.
type Link struct {
	timeout time.Duration
	health  atomic.Uint32
	news    chan struct{}

	mu         sync.Mutex
	queue      []item
	queueBytes int
	lazy       *pb.Message
	lazyTimer  *time.Timer
}

// An item is a message of Raft's or else a payload for subscribers.
type item struct {
	message *pb.Message
	payload []byte
}

// NewLink returns a Link that sends nothing until Run.
func NewLink(timeout time.Duration) *Link {
	l := &Link{timeout: timeout, news: make(chan struct{}, 1)}
	l.lazyTimer = time.AfterFunc(lazyDelay, l.sendLazy)
	return l
}

// Health is what a pulse says of its sender.
type Health byte

// The bits of Health.
const (
	Up       Health = 1 << iota // it has been heard from within a timeout
	Writable                    // its log takes entries
	Current                     // it has applied nearly all that it knows to be committed
	Informed                    // a leader has told it, since it started, how far the log is committed
	Fit      = Up | Writable | Current
)

// Has reports whether h has all of some bits.
func (h Health) Has(bits Health) bool { return h&bits == bits }

// Health returns what the peer last said of itself, or 0 if it is out of reach.
func (l *Link) Health() Health { return Health(l.health.Load()) }

// Send queues a message, and reports whether it could.
func (l *Link) Send(m *pb.Message) bool {
	sizeBytes := 0
	for _, e := range m.GetEntries() {
		sizeBytes += len(e.GetData())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if m.GetType() == pb.MsgApp {
		// Under load each commit is followed at once by more entries, which carry the same news.
		waiting := l.lazy != nil
		if l.lazy = nil; len(m.GetEntries()) == 0 {
			if l.lazy = m; !waiting {
				l.lazyTimer.Reset(lazyDelay)
			}
			return true
		}
	}
	return l.enqueue(item{message: m}, sizeBytes)
}

// Publish queues a payload for the peer's subscribers. It must not change afterwards.
func (l *Link) Publish(payload []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.enqueue(item{payload: payload}, len(payload))
}

func (l *Link) sendLazy() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lazy != nil {
		l.enqueue(item{message: l.lazy}, 0)
		l.lazy = nil
	}
}

func (l *Link) enqueue(it item, sizeBytes int) bool {
	if l.queueBytes >= maxQueueBytes {
		return false
	}
	l.queue, l.queueBytes = append(l.queue, it), l.queueBytes+itemBytes+sizeBytes
	select {
	case l.news <- struct{}{}:
	default:
	}
	return true
}

// take swaps the queue for spare.
func (l *Link) take(spare []item) []item {
	clear(spare)
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := l.queue
	l.queue, l.queueBytes = spare[:0], 0
	return taken
}

// Run keeps the link connected until ctx ends. It tells lost of each failure, by which
// frames may have been dropped.
func (l *Link) Run(ctx context.Context, dial func(context.Context) (*Conn, error), lost func(error)) {
	for pause := time.Duration(0); ; {
		c, err := dial(ctx)
		if err == nil {
			err = l.serve(ctx, c)
		}
		if l.take(nil); ctx.Err() != nil {
			return
		}
		lost(err)
		if _, refused := errors.AsType[Refusal](err); !refused { // a refusal is likely to last
			pause = 0
		}
		pause = min(max(2*pause, l.timeout/redialsPerTimeout), l.timeout)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (l *Link) serve(ctx context.Context, c *Conn) error {
	ctx, end := context.WithCancelCause(ctx)
	defer context.AfterFunc(ctx, func() { c.Close() })()
	var listening sync.WaitGroup
	defer listening.Wait()
	defer c.Close()
	listening.Go(func() {
		var err error
		for health := byte(0); err == nil; {
			l.health.Store(uint32(health))
			if err = c.SetReadDeadline(time.Now().Add(l.timeout)); err == nil {
				health, err = c.in.ReadByte()
			}
		}
		l.health.Store(0)
		end(err)
	})
	var items []item
	var scratch codec.Writer
	for ctx.Err() == nil {
		items = l.take(items)
		for _, it := range items {
			if it.message != nil {
				c.PutMessage(it.message, &scratch)
			} else {
				c.Put(KindPublish, it.payload)
			}
		}
		clear(items)
		if err := c.Flush(); err != nil {
			end(err)
		}
		select {
		case <-l.news:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// Pulse is the receiver's half of a Link. It closes the connection and returns once ctx
// ends or the connection fails.
func (c *Conn) Pulse(ctx context.Context, health func() Health) {
	defer c.Close()
	interval := max(time.Duration(c.Peer.TimeoutMS)*time.Millisecond/pulsesPerTimeout, time.Millisecond)
	for {
		if _, err := c.Write([]byte{byte(health())}); err != nil {
			return
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
	}
}
