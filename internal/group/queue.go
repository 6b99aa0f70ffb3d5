package group

import (
	"context"
	"sync"
)

// A bell wakes one goroutine. Rings that come while it is awake count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// wait reports whether the bell rang before ctx ended.
func (b bell) wait(ctx context.Context) bool {
	select {
	case <-b:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// A queue hands work to one goroutine, and never makes the giver wait. Raft's flow
// control is what bounds it.
type queue[T any] struct {
	bell  bell
	mu    sync.Mutex
	items []T
}

func newQueue[T any]() *queue[T] { return &queue[T]{bell: newBell()} }

func (q *queue[T]) put(item T) {
	q.mu.Lock()
	q.items = append(q.items, item)
	q.mu.Unlock()
	q.bell.ring()
}

func (q *queue[T]) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.items)
}

// take waits for items and returns them all, or nil once ctx has ended.
func (q *queue[T]) take(ctx context.Context) (items []T) {
	for len(items) == 0 && q.bell.wait(ctx) {
		q.mu.Lock()
		items, q.items = q.items, nil
		q.mu.Unlock()
	}
	return items
}

// A latch is a lock that may be held across a wait for the disk or for a peer, since
// whoever wants it can give up.
type latch chan struct{}

func newLatch() latch { return make(latch, 1) }

func (t latch) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t latch) release() { <-t }

// with runs f while it holds the latch.
func (t latch) with(ctx context.Context, f func() error) error {
	if err := t.take(ctx); err != nil {
		return err
	}
	defer t.release()
	return f()
}
