package server

import (
	"net"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// greetingPatience is how long a caller that cannot be a client has to show that it is a peer.
	greetingPatience = time.Second
	// peerConnections may be on their way in beyond maxclients: enough for the links of a large group.
	peerConnections = 40
)

// peers are the other nodes of a group, which call on the clients' port.
type peers struct {
	greeting string
	serve    func(net.Conn)
	// served counts the connections that serve has. A cluster's leader has one from every node.
	served atomic.Int64
}

// ServePeers passes each connection that opens with greeting to serve, whatever would keep
// a client out. Call it before Serve.
func (s *Server) ServePeers(greeting string, serve func(net.Conn)) {
	p := &peers{greeting: greeting}
	s.peers, p.serve = p, func(nc net.Conn) {
		p.served.Add(1)
		defer p.served.Add(-1)
		serve(nc)
	}
}

// isPeer reads until it can tell, or until a Wake. A peer sends nothing more before it has an answer.
func (c *conn) isPeer() bool {
	for c.server.peers != nil && !c.ended {
		had := len(c.in.pending())
		c.read()
		greeting, have := c.server.peers.greeting, c.in.pending()
		if len(have) == had || len(have) >= len(greeting) || !strings.HasPrefix(greeting, string(have)) {
			return len(have) == len(greeting) && string(have) == greeting
		}
	}
	return false
}

// refuseUnlessPeer answers a caller that is not let in as a client.
func (c *conn) refuseUnlessPeer(err error) {
	if c.server.peers != nil && c.nc.SetReadDeadline(time.Now().Add(greetingPatience)) == nil && c.isPeer() {
		c.server.peers.serve(c.nc)
		return
	}
	c.refuse(err)
}
