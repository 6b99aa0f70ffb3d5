package script

import (
	"bytes"
	"math"
	"sync"

	"github.com/sheafdb/sheaf/internal/clock"
	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/resp"
)

// The replies to a client that finds a script busy, and to a Kill that fails.
const (
	errBusyScript   = resp.Error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
	errBusyFunction = resp.Error("BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.")
	errNotBusy      = resp.Error("NOTBUSY No scripts in execution right now.")
	errUnkillable   = resp.Error("UNKILLABLE Sorry the script already executed write commands against the dataset. " +
		"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.")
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
	timer       clock.Timer
	ringsAtMS   int64
}

func (w *watchdog) watch(r *Request, state *lua.State) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running, w.state, w.wrote, w.interrupted = r, state, false, false
	if at := r.busyAtMS(); at != math.MaxInt64 && (w.timer == nil || at < w.ringsAtMS) {
		w.setTimer(r.StartMS)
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
		w.running.Host.SetBusy(true)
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
// fails. It returns false if the script has been killed and must not write.
func (w *watchdog) BeginWrite() bool {
	if w.wrote { // only the script's own goroutine sets it
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wrote = !w.interrupted
	return w.wrote
}

// Wrote tells the running script's Host whether it has begun to write.
func (w *watchdog) Wrote() bool { return w.wrote }

// Kill ends the running function or EVAL script, unless it has written.
func (w *watchdog) Kill(function bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.running == nil:
		return errNotBusy
	case w.wrote:
		return errUnkillable
	case w.running.Script.isFunction != function:
		return w.busyError()
	}
	w.interrupt("Script killed by user with SCRIPT KILL...")
	return nil
}

// Abort ends the running script, if there is one, even if it has written. It
// reports whether it had.
func (w *watchdog) Abort() (wrote bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running == nil {
		return false
	}
	w.interrupt("Script ended because the server is shutting down")
	return w.wrote
}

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
