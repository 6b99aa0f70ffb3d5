package gate

import "context"

// An Errand is a call that its caller may walk away from while it waits for locks. A
// mutex cannot be given up on, so the call waits on a goroutine of its own and, should it
// find its caller gone, lets go of them having done nothing.
//
// A nil Errand is a call whose caller always stays.
type Errand struct {
	ctx  context.Context
	left chan struct{}
	stay func() bool
}

// RunErrand runs call, and reports whether it has finished. It returns false as soon as ctx
// ends, unless call has committed. The caller must then read nothing that call writes.
func RunErrand(ctx context.Context, call func(*Errand)) (finished bool) {
	if ctx.Done() == nil {
		call(nil)
		return true
	}
	e, done := &Errand{ctx: ctx, left: make(chan struct{})}, make(chan bool, 1)
	e.Uncommit()
	go func() {
		call(e)
		done <- e.Commit()
	}()
	select {
	case finished = <-done:
		return finished
	case <-e.left:
		return false
	}
}

// Commit reports whether the caller is still there, and if so makes it wait for the end.
func (e *Errand) Commit() bool {
	if e == nil || e.stay == nil {
		return true
	}
	if !e.stay() {
		return false
	}
	e.stay = nil
	return true
}

// Uncommit lets the caller leave again. The call must have changed nothing.
func (e *Errand) Uncommit() {
	if e != nil && e.stay == nil {
		e.stay = context.AfterFunc(e.ctx, func() { close(e.left) })
	}
}
