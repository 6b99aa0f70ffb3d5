package session

import (
	"fmt"
	"slices"

	"github.com/sheafdb/sheaf/internal/resp"
)

// SetMonitoring starts or stops showing the client every command.
func (s *Session) SetMonitoring(on bool) {
	if s.monitoring == on {
		return
	}
	s.monitoring = on
	if on {
		defer s.leaveIfRevoked()
	}
	e := s.Engine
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
	now := s.Engine.keyspace.Clock().Now()
	line := fmt.Appendf(nil, "+%d.%06d [%d %s]", now.Unix(), now.Nanosecond()/1000, s.Tx.DB, source)
	for _, arg := range redacted(c, args) {
		line = resp.AppendQuoted(append(line, ' '), arg)
	}
	line = append(line, "\r\n"...)
	// The lock keeps a line from reaching a client that has stopped monitoring.
	s.Engine.mu.Lock()
	defer s.Engine.mu.Unlock()
	if monitors := s.Engine.monitors.Load(); monitors != nil {
		for _, listener := range *monitors {
			if listener != s || c.Flags&Resets == 0 {
				listener.post(line, s.Tx)
			}
		}
	}
}

// redacted returns args with whatever may be a password hidden.
func redacted(c *Command, args [][]byte) [][]byte {
	if c.Secret == nil {
		return args
	}
	shown := slices.Clone(args)
	for i := 1; i < len(shown); i++ {
		if c.Secret(args, i) {
			shown[i] = []byte("(redacted)")
		}
	}
	return shown
}
