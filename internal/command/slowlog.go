package command

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("server", []Command{
		{Name: "slowlog|get", Arity: -2, Flags: Admin, run: slowLogGet, Syntax: "[count]", Summary: "Returns the latest slow commands: 10, or all for -1."},
		{Name: "slowlog|len", Arity: 2, Flags: Admin, run: slowLogLength, Summary: "Counts the slow log's entries."},
		{Name: "slowlog|reset", Arity: 2, Flags: Admin, run: slowLogReset, Summary: "Empties the slow log."},
	})
}

// A SlowCall is an entry of the slow log.
type SlowCall struct {
	ID         int64
	At         time.Time
	Took       time.Duration
	Args       []string // shortened, and without passwords
	Addr, Name string   // the client's
}

type slowLog struct {
	mu     sync.Mutex
	calls  []SlowCall // oldest first
	nextID int64
}

// The slow log keeps this much of a command.
const maxSlowArgs, maxSlowArgBytes = 32, 128

// noteDuration records a command in the slow log and the latency monitor, if it
// was slow enough. A transaction is recorded as its commands, a script as itself.
func (s *Session) noteDuration(c *Command, args [][]byte, took time.Duration) {
	if s.inScript || c.Name == "exec" {
		return
	}
	e, settings := s.engine, s.tx.Settings()
	if threshold := settings.LatencyThresholdMS; threshold > 0 && took.Milliseconds() >= threshold {
		e.spikes.add(c, e.keyspace.Clock().Now(), took)
	}
	if threshold := settings.SlowLogThresholdUS; threshold < 0 || took.Microseconds() < threshold {
		return
	}
	call := SlowCall{At: e.keyspace.Clock().Now(), Took: took, Name: s.name}
	call.Addr, _ = s.transport.Addrs()
	for i, arg := range redacted(c, args[:min(len(args), maxSlowArgs)]) {
		text := string(clip(arg, maxSlowArgBytes))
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

func slowLogGet(s *Session, args [][]byte) (err error) {
	count := int64(10)
	if len(args) > 3 {
		return resp.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try SLOWLOG HELP.", args[1])
	}
	if len(args) == 3 {
		if count, err = rangeArg(args[2], -1, math.MaxInt64, resp.Error("ERR count should be greater than or equal to -1")); err != nil {
			return err
		}
	}
	calls := s.engine.SlowCalls(int(count & math.MaxInt64))
	s.out.Array(int64(len(calls)))
	for _, call := range calls {
		s.out.Array(6)
		s.out.Int(call.ID)
		s.out.Int(call.At.Unix())
		s.out.Int(call.Took.Microseconds())
		s.out.Strings(call.Args...)
		s.out.String(call.Addr)
		s.out.String(call.Name)
	}
	return nil
}

func slowLogLength(s *Session, _ [][]byte) error {
	s.engine.slowLog.mu.Lock()
	defer s.engine.slowLog.mu.Unlock()
	s.out.Int(int64(len(s.engine.slowLog.calls)))
	return nil
}

func slowLogReset(s *Session, _ [][]byte) error {
	s.engine.slowLog.mu.Lock()
	defer s.engine.slowLog.mu.Unlock()
	s.engine.slowLog.calls = nil
	s.out.OK()
	return nil
}
