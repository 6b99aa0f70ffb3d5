package group

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/journal"
)

// Why a node will not talk to a caller. Callers compare the texts, so they never change.
const (
	errOtherGroup    = peer.Refusal("it is a node of another group")
	errNotJoined     = peer.Refusal("it is not yet in the group")
	errRemovedCaller = peer.Refusal("the caller has been removed from the group")
	errOtherNode     = peer.Refusal("another node has taken its address")
)

// A request is what a caller wants, if not to stream. One field is set.
type request struct {
	Meet     bool   `json:"meet,omitempty"`
	Join     bool   `json:"join,omitempty"`
	Leave    bool   `json:"leave,omitempty"`
	Digest   uint64 `json:"digest,omitempty"`
	Snapshot *offer `json:"snapshot,omitempty"`
}

type answer struct {
	Error string `json:"error,omitempty"`
	// Unsound says that the fault lay in the snapshot file.
	Unsound bool   `json:"unsound,omitempty"`
	Digest  string `json:"digest,omitempty"`
	introduction
	from peer.Hello
}

func (n *Node) hello() peer.Hello {
	settings := n.settings.Get()
	return peer.Hello{
		Group: n.identity.Load().Group, Node: n.id, Addr: n.addr, SentinelPort: settings.SentinelPort,
		Format: journal.FormatVersion, Databases: settings.Databases, TimeoutMS: settings.ElectionTimeoutMS,
		Clustered: n.cluster != nil,
	}
}

// call connects to the node at an address, which must have the given id unless that is 0.
func (n *Node) call(ctx context.Context, addr string, id uint64, stream bool) (*peer.Conn, error) {
	hello := n.hello()
	hello.Stream = stream
	return n.callAs(ctx, addr, id, hello)
}

func (n *Node) callAs(ctx context.Context, addr string, id uint64, hello peer.Hello) (*peer.Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, max(n.timeout, time.Second))
	defer cancel()
	nc, err := n.dial(dialing, addr)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(dialing, func() { nc.Close() })()
	conn, err := peer.Greet(nc, n.settings.Get().GroupSecret, hello)
	if err == nil && (id != 0 && conn.Peer.Node != id || !memberOf(conn.Peer).sound()) {
		conn.Close()
		return nil, errOtherNode
	}
	return conn, err
}

// ask makes one request, followed by whatever body, unless that is nil, sends.
func (n *Node) ask(ctx context.Context, addr string, id uint64, r request, body func(*peer.Conn) error) (a answer, err error) {
	conn, err := n.call(ctx, addr, id, false)
	if err != nil {
		return a, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err = conn.Send(r); err == nil && body != nil {
		err = body(conn)
	}
	if err == nil {
		err = conn.Receive(&a)
	}
	if a.from = conn.Peer; err == nil && a.Error != "" {
		err = peer.Refusal(a.Error)
	}
	return a, err
}

// servePeer serves a connection that has opened with peer.Greeting.
func (n *Node) servePeer(nc net.Conn) {
	done := make(chan struct{})
	n.mu.Lock()
	running := n.spawn(func() { <-done })
	n.mu.Unlock()
	defer close(done)
	if !running {
		return
	}
	defer context.AfterFunc(n.life, func() { nc.Close() })()
	secret := n.settings.Get().GroupSecret
	if from, ok := nc.RemoteAddr().(*net.TCPAddr); ok && secret == "" && !from.IP.IsLoopback() {
		secret = rand.Text() // without a secret, only this machine may call
	}
	conn, err := peer.Accept(nc, secret, n.hello(), n.vet)
	if err == nil {
		defer conn.Close()
		switch {
		case conn.Peer.Foreign:
			n.cluster.Serve(conn)
		case conn.Peer.Stream:
			err = n.serveStream(conn)
		default:
			err = n.serveRequest(conn)
		}
	}
	if errors.Is(err, peer.ErrMalformed) || errors.Is(err, peer.ErrWrongSecret) || errors.Is(err, errOtherGroup) {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.refusedPeers++; n.uptime() >= n.nextComplaint {
			n.nextComplaint = n.uptime() + time.Minute
			n.logger.Warn("refusing a peer", "from", nc.RemoteAddr().String(), "error", err)
		}
	}
}

// vet decides on a caller that has proved that it knows the secret.
func (n *Node) vet(h peer.Hello) peer.Refusal {
	n.mu.Lock()
	defer n.mu.Unlock()
	own := n.hello()
	switch {
	case !memberOf(h).sound() || h.TimeoutMS <= 0:
		return "the caller's id, address or timeout makes no sense"
	case h.Foreign || h.Clustered != own.Clustered:
		return n.vetCluster(h)
	case h.Group != own.Group && own.Group != 0 && (h.Group != 0 || h.Stream):
		return errOtherGroup
	case slices.Contains(n.roster.Removed, h.Node):
		return errRemovedCaller
	case h.Databases != own.Databases:
		return peer.Refusal(fmt.Sprintf("the setting databases is %d on %s and %d on %s", own.Databases, own.Addr, h.Databases, h.Addr))
	case !h.Stream:
		return ""
	case h.Node == n.id:
		return "the two nodes have the same id, as if one's directory were a copy of the other's"
	case n.raft == nil:
		n.lead = h.Addr
		return errNotJoined
	}
	n.shortestTimeout = min(n.shortestTimeout, time.Duration(min(h.TimeoutMS, own.TimeoutMS))*time.Millisecond)
	n.contact(h.Node, h.Addr)
	return ""
}

func (n *Node) serveStream(conn *peer.Conn) error {
	ctx, cancel := context.WithCancel(n.life)
	pulsed := make(chan struct{})
	defer func() { cancel(); conn.Close(); <-pulsed }()
	go func() {
		defer close(pulsed)
		conn.Pulse(ctx, func() peer.Health {
			n.mu.Lock()
			defer n.mu.Unlock()
			// Once it is gone the caller dials again, and is told so or gets a new contact.
			if slices.Contains(n.roster.Removed, conn.Peer.Node) || n.contacts[conn.Peer.Node] == nil {
				cancel()
			}
			return n.health()
		})
	}()
	for {
		kind, payload, err := conn.Next(peer.MaxFrameBytes)
		switch {
		case err != nil:
		case kind == peer.KindPublish:
			err = n.relay.deliver(payload)
		case kind == peer.KindRaft:
			m, malformed := peer.ParseMessage(payload, conn.Peer.Node)
			if err = malformed; err == nil {
				n.withRaft(func() { n.step(m) })
			}
		}
		if err != nil {
			return err
		}
	}
}

func (n *Node) serveRequest(conn *peer.Conn) error {
	var r request
	err := conn.SetReadDeadline(time.Now().Add(stallTimeouts * n.timeout))
	if err == nil {
		err = conn.Receive(&r)
	}
	if err != nil {
		return err
	}
	var a answer
	switch {
	case r.Meet:
		a.introduction = n.introduce()
	case conn.Peer.Group == 0 || conn.Peer.Group != n.identity.Load().Group:
		err = errNotJoined
	case r.Join:
		err = n.admit(memberOf(conn.Peer))
	case r.Leave:
		err = n.remove(n.life, memberOf(conn.Peer).Addr)
	case r.Digest != 0:
		a.Digest, err = n.awaitDigest(r.Digest)
	case r.Snapshot != nil:
		err = n.receiveSnapshot(conn, r.Snapshot)
		a.Unsound = errors.Is(err, journal.ErrDamaged)
	default:
		err = errors.New("the request is unknown")
	}
	if err != nil {
		a.Error = err.Error()
	}
	return errors.Join(err, conn.Send(a))
}
