package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("server", []Command{
		{Name: "monitor", Arity: 1, Flags: Admin | NoScript, run: monitor, Summary: "Streams every command that the server runs, without passwords."},
	})
	sessionResets = append(sessionResets, func(s *Session) { s.setMonitoring(false) })
}

func monitor(s *Session, _ [][]byte) error {
	if s.depth > 0 {
		return resp.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	s.setMonitoring(true)
	s.out.OK()
	return nil
}

func (s *Session) setMonitoring(on bool) {
	if s.monitoring == on {
		return
	}
	s.monitoring = on
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	var monitors []*Session
	if old := e.monitors.Load(); old != nil {
		monitors = slices.DeleteFunc(slices.Clone(*old), func(other *Session) bool { return other == s })
	}
	if on {
		monitors = append(monitors, s)
	}
	if len(monitors) == 0 {
		e.monitors.Store(nil)
	} else {
		e.monitors.Store(&monitors)
	}
}

// showToMonitors tells monitors of a command. As in Redis they hear nothing of
// those that manage the server.
func (s *Session) showToMonitors(c *Command, args [][]byte) {
	if c.Flags&Admin != 0 {
		return
	}
	source, _ := s.transport.Addrs()
	if s.inScript {
		source = "lua"
	}
	now := s.engine.keyspace.Clock().Now()
	line := fmt.Appendf(nil, "+%d.%06d [%d %s]", now.Unix(), now.Nanosecond()/1000, s.tx.DB, source)
	for _, arg := range redacted(c, args) {
		line = resp.AppendQuoted(append(line, ' '), arg)
	}
	line = append(line, "\r\n"...)
	// The lock keeps a line from reaching a client that has stopped monitoring.
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	if monitors := s.engine.monitors.Load(); monitors != nil {
		for _, listener := range *monitors {
			if listener != s || c.Name != "reset" {
				listener.post(line, s.tx)
			}
		}
	}
}

// redacted returns args with whatever may be a password hidden.
func redacted(c *Command, args [][]byte) [][]byte {
	var secret func(i int) bool
	switch {
	case c.Name == "auth", c.Flags&Refused != 0:
		secret = func(i int) bool { return i > 0 }
	case c.Name == "hello":
		secret = func(i int) bool { return i > 1 && (is(args[i-1], "auth") || is(args[i-2], "auth")) }
	case c.Name == "config|set":
		secret = func(i int) bool {
			name := strings.ToLower(string(clip(args[max(i-1, 0)], maxEchoBytes)))
			return strings.Contains(name, "pass") || strings.Contains(name, "auth")
		}
	default:
		return args
	}
	shown := slices.Clone(args)
	for i := range shown {
		if secret(i) {
			shown[i] = []byte("(redacted)")
		}
	}
	return shown
}
