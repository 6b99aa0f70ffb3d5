// Package server carries clients' bytes to and from the command engine.
//
// Each connection has one goroutine, which parses every whole command in its
// read buffer, runs them, and writes once. It never waits for a client to read:
// what a socket will not take at once goes to a queue, and to a second goroutine
// that lives as long as the queue does. And whatever it waits for, it keeps
// reading, so a disconnect is seen at once and a client that sends a long
// pipeline before it reads cannot deadlock.
package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
)

// A Server serves any number of listeners and connections.
type Server struct {
	engine   *session.Engine
	settings *config.Live
	log      *slog.Logger
	peers    *peers // nil outside a group

	mu        sync.Mutex
	listeners map[net.Listener]struct{}
	conns     map[*conn]struct{}
	closed    atomic.Bool
	running   sync.WaitGroup
}

// New returns a Server with nothing to serve yet.
func New(engine *session.Engine, log *slog.Logger) *Server {
	return &Server{
		engine: engine, settings: engine.Keyspace().Settings(), log: log,
		listeners: map[net.Listener]struct{}{}, conns: map[*conn]struct{}{},
	}
}

// acceptRetry is the pause after a failure such as running out of descriptors.
const acceptRetry = 50 * time.Millisecond

// Serve accepts connections until the listener fails or the server closes, when
// it returns keyspace.ErrClosed. It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	defer listener.Close()
	s.mu.Lock()
	if s.closed.Load() {
		s.mu.Unlock()
		return keyspace.ErrClosed
	}
	s.listeners[listener] = struct{}{}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, listener)
	}()
	_, secure := listener.(secureListener)
	for failing := false; ; {
		nc, err := listener.Accept()
		switch {
		case err == nil && s.turnAway(nc, secure):
		case err == nil && secure:
			s.adopt(tls.Server(nc, s.settings.Get().TLS.Server()))
		case err == nil:
			s.adopt(nc)
		case s.closed.Load():
			return keyspace.ErrClosed
		case !passes(err):
			return err
		default:
			if !failing {
				s.log.Warn("cannot accept connections for now", "error", err)
			}
			time.Sleep(acceptRetry)
		}
		failing = err != nil
	}
}

// passes reports whether a listener may work again after err. The kernel reports
// through accept both its own shortages and the faults of connections that were
// waiting, so only what condemns the listening socket itself is final.
func passes(err error) bool {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno != syscall.EBADF && errno != syscall.EINVAL && errno != syscall.ENOTSOCK
	}
	var passing interface{ Temporary() bool }
	return errors.As(err, &passing) && passing.Temporary()
}

// Dial returns a connection that lives in this process.
func (s *Server) Dial() (net.Conn, error) {
	client, own := net.Pipe() // the connection's own queues make it a buffered one
	if !s.adopt(own) {
		return nil, keyspace.ErrClosed
	}
	return client, nil
}

func (s *Server) adopt(nc net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Load() {
		nc.Close()
		return false
	}
	c := newConn(s, nc)
	s.conns[c] = struct{}{}
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	})
	return true
}

// Close drops every listener and client, and waits for their goroutines.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed.Store(true)
	for listener := range s.listeners {
		listener.Close()
	}
	for c := range s.conns {
		c.kill()
	}
	s.mu.Unlock()
	s.running.Wait()
}
