package server

import (
	"bytes"
	"errors"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const lookahead = session.Lookahead

// A conn is one client's connection, and its session's session.Transport.
type conn struct {
	server        *Server
	nc            net.Conn
	socket        *socket // nil unless nc is a plain TCP or Unix socket
	probe         *socket // that socket, or the one beneath TLS
	session       atomic.Pointer[session.Session]
	remote, local string

	in     input
	parser resp.Parser
	pacer  pace.Pacer // meters the time since it last waited
	ended  bool       // nothing more can be read
	out    output

	woken  atomic.Bool
	wakeUp chan struct{} // for a wait after the input has ended
	closed atomic.Bool
}

func newConn(s *Server, nc net.Conn) *conn {
	c := &conn{server: s, nc: nc, socket: newSocket(nc), wakeUp: make(chan struct{}, 1)}
	if c.probe = c.socket; c.probe == nil {
		c.probe = newSocket(underlying(nc))
	}
	c.remote, c.local = describeAddrs(nc)
	return c
}

func (c *conn) serve() {
	defer c.finish()
	settings := c.server.settings.Get()
	setKeepAlive(c.nc, time.Duration(settings.TCPKeepAliveS)*time.Second)
	if settings.ProtectedMode && c.server.engine.Open() && !isLocal(c.nc.RemoteAddr()) {
		c.server.engine.Stats.RejectedConnections.Add(1)
		c.refuseUnlessPeer(errProtected)
		return
	}
	session, err := c.server.engine.Connect(c)
	if err != nil {
		c.refuseUnlessPeer(err)
		return
	}
	c.session.Store(session)
	if c.isPeer() {
		session.Close()
		c.server.peers.serve(c.nc)
		return
	}
	defer session.Close()
	if c.server.peers != nil { // isPeer has read something else
		c.runBatch(session)
	}
	for !session.Closing() && !c.ended && !c.closed.Load() {
		c.read()
		c.runBatch(session)
	}
}

func (c *conn) refuse(err error) {
	var w resp.Writer
	w.Error(err.Error())
	c.Send(w.Buf)
}

// bytesPerStep is how much input counts as one step of work.
const bytesPerStep = 16

// runBatch runs every whole command that has arrived.
func (c *conn) runBatch(session *session.Session) {
	sizeBytes := c.in.takeFresh()
	session.Start(sizeBytes)
	c.parser.MaxBulkBytes = c.server.settings.Get().MaxBulkBytes
	for !session.Closing() {
		pending, limit := c.in.pending(), lookahead
		if c.parser.Guest = session.Guest(); c.parser.Guest {
			limit = 1 // the next may be large, if this one authenticates
		}
		commands, n, err := c.parser.NextBatch(pending, limit)
		if err != nil {
			session.Refuse(err)
		}
		if n == 0 {
			break
		}
		if pending[0] != '*' && len(commands) > 0 && isHTTP(commands[0]) {
			c.server.log.Warn("closing a connection that spoke HTTP; a web page may be trying to reach this port", "addr", c.remote)
			session.Kill()
			break
		}
		c.in.consume(n)
		session.RunAll(commands)
	}
	session.Flush()
	c.checkInput()
	if c.in.tidy() {
		c.parser.Release()
	}
	c.pacer.Step(sizeBytes / bytesPerStep)
}

var httpMethods = []string{"GET", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE", "PRI"}

// isHTTP recognises the lines of an HTTP request, whose body could otherwise
// carry commands from a web page.
func isHTTP(words [][]byte) bool {
	return bytes.EqualFold(words[0], []byte("post")) || bytes.EqualFold(words[0], []byte("host:")) ||
		len(words) == 3 && bytes.HasPrefix(words[2], []byte("HTTP/")) && slices.Contains(httpMethods, string(words[0]))
}

// read waits for more input, or a Wake.
func (c *conn) read() {
	var n int
	var err error
	if c.socket != nil {
		var waited bool
		if n, waited, err = c.socket.read(c.in.room()); waited {
			c.pacer = pace.Pacer{}
		}
	} else {
		n, err = c.nc.Read(c.in.room())
	}
	c.in.filled(n)
	if err != nil && errors.Is(err, os.ErrDeadlineExceeded) {
		// A Wake that comes between these two lines is dropped, but what it was
		// for has happened by then, and the caller is about to look.
		err = c.nc.SetReadDeadline(time.Time{})
		c.woken.Store(false)
	}
	c.ended = c.ended || err != nil
}

func (c *conn) checkInput() {
	c.session.Load().CheckInput(len(c.in.pending()), cap(c.in.buf)-len(c.in.buf))
}

// WaitForWake implements session.Transport.
func (c *conn) WaitForWake() bool {
	if !c.ended {
		c.read()
		c.checkInput()
	}
	return !c.ended && !c.closed.Load()
}

// longAgo is a read deadline that has passed.
var longAgo = time.Unix(1, 0)

// Wake implements session.Transport. It interrupts the read with a deadline.
func (c *conn) Wake() {
	if !c.woken.Swap(true) {
		_ = c.nc.SetReadDeadline(longAgo) // fails only if closed, which ends the read too
	}
}

// Alive implements session.Transport. It asks the kernel, since the news of a
// disconnect may not have reached this connection's goroutine yet.
func (c *conn) Alive() bool {
	if c.probe != nil {
		return c.probe.connected()
	}
	// An in-process connection refuses a deadline once either end has closed.
	return !c.closed.Load() && (c.local != inProcess || c.nc.SetWriteDeadline(time.Time{}) == nil)
}

// Addrs implements session.Transport.
func (c *conn) Addrs() (remote, local string) { return c.remote, c.local }

// Close implements session.Transport.
func (c *conn) Close() {
	if !c.closed.Swap(true) {
		underlying(c.nc).Close() // closing TLS itself would write, and so could wait
		c.signalRoom()
	}
}

func (c *conn) kill() {
	if session := c.session.Load(); session != nil {
		session.Kill()
	}
	c.Close()
}

// lingerTime is how long a client that has finished may take over each piece of
// its last replies.
const lingerTime = 10 * time.Second

// finish sends what is queued, as long as the client keeps taking it, and closes.
func (c *conn) finish() {
	for backlog := c.Backlog(); backlog > 0 && !c.closed.Load(); {
		c.out.wantRoom.Store(true)
		linger := time.NewTimer(lingerTime)
		if c.Backlog() > 0 {
			select {
			case <-c.wakeUp:
			case <-linger.C:
				if c.Backlog() == backlog {
					c.Close()
				}
			}
		}
		linger.Stop()
		backlog = c.Backlog()
	}
	if !c.closed.Load() {
		c.nc.Close()
	}
	c.Close()
}
