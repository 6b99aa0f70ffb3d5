package server

import (
	"fmt"
	"log/slog"
	"math"
	"net"
	"syscall"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
)

const (
	// reservedDescriptors are for the log, snapshots, listeners, peers and refusals.
	reservedDescriptors = 64
	// maxRefusals is how many connections past maxclients may wait to be told so.
	maxRefusals = 8
)

// DescriptorLimit returns how many files the process may have open. Go has raised
// that as far as it is allowed to.
func DescriptorLimit() int64 {
	limit := syscall.Rlimit{Cur: math.MaxUint32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // fails only on bad arguments
	return int64(min(limit.Cur, math.MaxUint32))
}

// FitClients lowers maxclients so that clients, who share the given number of
// descriptors with the store, cannot take those that it needs. It keeps CONFIG SET
// from raising it further.
func FitClients(settings *config.Live, descriptors int64, log *slog.Logger) error {
	most := descriptors - min(reservedDescriptors, descriptors/2)
	if wanted := settings.Get().MaxClients; wanted > most {
		log.Warn("maxclients is lowered to fit the limit on open files; raise that with ulimit -n or LimitNOFILE",
			"maxclients", most, "wanted", wanted, "limit", DescriptorLimit())
		if err := settings.Change(func(next *config.Settings) error { next.MaxClients = most; return nil }); err != nil {
			return err
		}
	}
	settings.Veto(func(_, next *config.Settings) error {
		if next.MaxClients > most {
			return fmt.Errorf("The operating system is not able to handle the specified number of clients, try with %d", most) //nolint:staticcheck // Redis's text
		}
		return nil
	})
	return nil
}

// turnAway closes a new connection at once if too many are open. Otherwise one that
// is past maxclients is refused by its own goroutine, which for TLS takes a handshake;
// in a flood, those would use up the reserve.
func (s *Server) turnAway(nc net.Conn, secure bool) bool {
	most := s.settings.Get().MaxClients + maxRefusals
	if s.peers != nil {
		most += peerConnections + s.peers.served.Load()
	}
	s.mu.Lock()
	crowded := int64(len(s.conns)) >= most
	s.mu.Unlock()
	if !crowded {
		return false
	}
	s.engine.Stats.RejectedConnections.Add(1)
	if !secure && nc.SetWriteDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = nc.Write([]byte("-ERR max number of clients reached\r\n")) // a new socket has room for it
	}
	nc.Close()
	return true
}
