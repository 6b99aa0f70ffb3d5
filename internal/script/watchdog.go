package script

import (
	"bytes"
	"math"
	"sync"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

// The replies to a client that finds a script busy, and to a Kill that fails.
const (
	errBusyScript   = resp.Error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
	errBusyFunction = resp.Error("BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.")
	errNotBusy      = resp.Error("NOTBUSY No scripts in execution right now.")
	errUnkillable   = resp.Error("UNKILLABLE Sorry the script already executed write commands against the dataset. " +
		"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.")
)

// Why a script was interrupted.
const (
	killed  = "Script killed by user with SCRIPT KILL..."
	stopped = "Script ended because the server is shutting down"
	ousted  = "Script ended because this node's role in its group has changed"
)

// A watchdog knows which script is running, and is how other goroutines reach it.
//
// Setting a timer would be a large part of a short script's cost. So the timer is
// left running from one script to the next, and when it rings it looks at
// whichever is running then.
type watchdog struct {
	clock clock.Clock

	mu          sync.Mutex
	running     *Request
	state       *lua.State
	wrote       bool
	interrupted bool
	busy        bool
	stopping    bool
	timer       clock.Timer
	ringsAtMS   int64
	// doomed says that the group will undo the running script's writes, so the store need not stop.
	doomed bool
}

func (w *watchdog) watch(r *Request, state *lua.State) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running, w.state, w.wrote, w.interrupted, w.doomed = r, state, false, false, false
	if at := r.busyAtMS(); at != math.MaxInt64 && (w.timer == nil || at < w.ringsAtMS) {
		w.setTimer(r.StartMS)
	}
	if w.stopping && w.killable() {
		w.interrupt(stopped)
	}
}

func (r *Request) busyAtMS() int64 {
	if r.BusyAfterMS == 0 || r.BusyAfterMS > math.MaxInt64-r.StartMS {
		return math.MaxInt64
	}
	return r.StartMS + r.BusyAfterMS
}

func (w *watchdog) setTimer(nowMS int64) {
	if w.timer != nil {
		w.timer.Stop()
	}
	w.ringsAtMS = w.running.busyAtMS()
	w.timer = w.clock.AfterFunc(milliseconds(w.ringsAtMS-nowMS), w.ring)
}

func (w *watchdog) ring() {
	nowMS := w.clock.Now().UnixMilli()
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.running != nil && nowMS < w.running.busyAtMS():
		w.setTimer(nowMS)
		return
	case w.running != nil:
		w.busy = true
		if w.running.Host.SetBusy(true); w.stopping {
			w.interrupt(stopped)
		}
	}
	w.timer = nil
}

func (w *watchdog) unwatch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy {
		w.running.Host.SetBusy(false)
	}
	w.running, w.busy = nil, false
}

// BeginWrite notes that the running script is about to write, after which Kill
// fails. It returns an error if the script has been killed and must not write.
func (w *watchdog) BeginWrite() error {
	if w.wrote { // only the script's own goroutine sets it
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.interrupted {
		return resp.Error("ERR " + killed)
	}
	w.wrote = true
	return nil
}

// Wrote tells the running script's Host whether it has begun to write.
func (w *watchdog) Wrote() bool { return w.wrote }

// Kill ends a busy function or EVAL script, unless it has written.
func (w *watchdog) Kill(function bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.running == nil || !w.killable():
		return errNotBusy
	case w.wrote:
		return errUnkillable
	case w.running.Script.isFunction != function:
		return w.busyError()
	}
	w.interrupt(killed)
	return nil
}

// Stop readies the Engine for a shutdown: from now on a script ends as soon as it
// is busy, or at once if now is set, even if it has written.
func (w *watchdog) Stop(now bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopping = true
	if w.running != nil && (now || w.killable()) {
		w.interrupt(stopped)
	}
}

// Oust ends the running script, if any, even if it has written. It is for a node that does not
// lead its group, and so will keep none of those writes.
func (w *watchdog) Oust() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running != nil {
		w.doomed = true
		w.interrupt(ousted)
	}
}

// torn reports whether a script that was interrupted leaves writes that nothing will undo.
func (w *watchdog) torn() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wrote && !w.doomed
}

// Overdue reports whether Stop would end the running script at once.
func (w *watchdog) Overdue() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.running != nil && w.killable()
}

// killable reports whether the running script has had all the time that it gets.
func (w *watchdog) killable() bool { return w.busy || w.running.BusyAfterMS == 0 }

func (w *watchdog) interrupt(message string) {
	w.interrupted = true
	w.state.Interrupt(message)
}

// BusyError returns the reply for a client that gave up waiting behind a script.
func (w *watchdog) BusyError() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.busyError()
}

func (w *watchdog) busyError() error {
	if w.running != nil && w.running.Script.isFunction {
		return errBusyFunction
	}
	return errBusyScript
}

// A Progress describes a script that is running.
type Progress struct {
	Name       string
	IsFunction bool
	Command    [][]byte
	DurationMS int64
}

// Running describes the running script, or returns nil.
func (w *watchdog) Running() *Progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.running
	if r == nil {
		return nil
	}
	p := &Progress{Name: r.Script.Name, IsFunction: r.Script.isFunction, DurationMS: w.clock.Now().UnixMilli() - r.StartMS}
	for _, arg := range r.Command {
		p.Command = append(p.Command, bytes.Clone(arg))
	}
	return p
}
