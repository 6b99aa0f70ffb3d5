package server

import (
	"io"
	"net"
	"syscall"
)

// A socket reaches a connection's descriptor, for what net.Conn cannot do: write
// without waiting, and ask whether the peer has gone.
type socket struct {
	raw syscall.RawConn
	// The callbacks and their arguments are kept here so that a call allocates
	// nothing. Only the connection's goroutine uses them.
	onReadable, onWritable func(fd uintptr) bool
	buf                    []byte
	n                      int
	errno                  syscall.Errno
	waited                 bool
}

// newSocket returns nil for a connection that is not a plain socket.
func newSocket(nc net.Conn) *socket {
	var raw syscall.RawConn
	switch plain := nc.(type) {
	case *net.TCPConn:
		raw, _ = plain.SyscallConn()
	case *net.UnixConn:
		raw, _ = plain.SyscallConn()
	}
	if raw == nil {
		return nil
	}
	s := &socket{raw: raw}
	s.onReadable = func(fd uintptr) (done bool) {
		for s.errno = syscall.EINTR; s.errno == syscall.EINTR; {
			s.n, s.errno = readNow(fd, s.buf)
		}
		s.waited = s.waited || s.errno == syscall.EAGAIN
		return s.errno != syscall.EAGAIN
	}
	s.onWritable = func(fd uintptr) (done bool) {
		s.n, s.errno = writeNow(fd, s.buf)
		return true
	}
	return s
}

// read is net.Conn's Read, and also reports whether it had to wait.
func (s *socket) read(p []byte) (n int, waited bool, err error) {
	s.buf, s.waited = p, false
	err = s.raw.Read(s.onReadable)
	switch s.buf = nil; {
	case err != nil:
		return 0, s.waited, err
	case s.errno != 0:
		return 0, s.waited, s.errno
	case s.n == 0:
		return 0, s.waited, io.EOF
	}
	return s.n, s.waited, nil
}

// tryWrite writes as much of p as the kernel takes at once.
func (s *socket) tryWrite(p []byte) (n int, err error) {
	s.buf = p
	err = s.raw.Write(s.onWritable)
	switch s.buf = nil; {
	case err != nil || s.errno == syscall.EAGAIN || s.errno == syscall.EINTR:
		return 0, err
	case s.errno != 0:
		return 0, s.errno
	}
	return s.n, nil
}

// connected reports that the peer has not closed. Any goroutine may call it.
func (s *socket) connected() (connected bool) {
	err := s.raw.Control(func(fd uintptr) { connected = !peerClosed(fd) })
	return err == nil && connected
}
