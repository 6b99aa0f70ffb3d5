package session

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
)

// A SlowCall is an entry of the slow log.
type SlowCall struct {
	ID         int64
	At         time.Time
	Took       time.Duration
	Args       []string // shortened, and without passwords
	Addr, Name string   // the client's; empty for a script's call
}

type slowLog struct {
	mu     sync.Mutex
	calls  []SlowCall // oldest first
	nextID int64
}

// The slow log keeps this much of a command.
const maxSlowArgs, maxSlowArgBytes = 32, 128

// noteDuration records a command in the slow log and the latency monitor, if it
// was slow enough. A transaction is recorded as its commands, and a script both ways.
func (s *Session) noteDuration(c *Command, args [][]byte, took time.Duration) {
	if c.Flags&RunsQueue != 0 {
		return
	}
	e, settings := s.Engine, s.Tx.Settings()
	if c.Flags&Fast != 0 {
		e.NoteLatency(FastCommandEvent, took)
	} else {
		e.NoteLatency(CommandEvent, took)
	}
	if threshold := settings.SlowLogThresholdUS; threshold < 0 || took.Microseconds() < threshold {
		return
	}
	e.Stats.countSlow(took)
	call := SlowCall{At: e.keyspace.Clock().Now(), Took: took}
	if !s.inScript {
		call.Name = s.Name
		call.Addr, _ = s.transport.Addrs()
	}
	for i, arg := range redacted(c, args[:min(len(args), maxSlowArgs)]) {
		text := string(resp.Clip(arg, maxSlowArgBytes))
		if i == maxSlowArgs-1 && len(args) > maxSlowArgs {
			text = fmt.Sprintf("... (%d more arguments)", len(args)-i)
		} else if len(arg) > len(text) {
			text += fmt.Sprintf("... (%d more bytes)", len(arg)-len(text))
		}
		call.Args = append(call.Args, text)
	}
	log := &e.slowLog
	log.mu.Lock()
	defer log.mu.Unlock()
	call.ID = log.nextID
	log.nextID++
	log.calls = append(log.calls, call)
	log.calls = log.calls[max(int64(len(log.calls))-settings.SlowLogMaxLength, 0):]
}

// SlowCalls returns up to n entries of the slow log, newest first.
func (e *Engine) SlowCalls(n int) []SlowCall {
	e.slowLog.mu.Lock()
	defer e.slowLog.mu.Unlock()
	calls := slices.Clone(e.slowLog.calls[max(len(e.slowLog.calls)-n, 0):])
	slices.Reverse(calls)
	return calls
}

// ResetSlowCalls empties the slow log.
func (e *Engine) ResetSlowCalls() {
	e.slowLog.mu.Lock()
	defer e.slowLog.mu.Unlock()
	e.slowLog.calls = nil
}
