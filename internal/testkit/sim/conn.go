package sim

import (
	"bytes"
	"io"
	"net"
	"os"
	"slices"
	"sort"
	"sync"
	"time"
)

// A pipe is one direction of a connection.
type pipe struct {
	world *World
	route route
	news  chan struct{}

	mu       sync.Mutex
	packets  []packet  // in the order of their arrival
	orderly  time.Time // when the last arrives that may not be overtaken
	unread   []byte
	deadline time.Time
	closed   bool // by the reader
}

// A packet is one write or, without data, the end.
type packet struct {
	data    []byte
	arrives time.Time
}

func newPipe(w *World, r route) *pipe { return &pipe{world: w, route: r, news: make(chan struct{}, 1)} }

func (p *pipe) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	select {
	case p.news <- struct{}{}:
	default:
	}
}

// put sends a packet on its way, as the weather allows.
func (p *pipe) put(sent packet) {
	w := p.world
	cut, weather := w.conditions(p.route)
	loose := wholeMessages(sent.data)
	happens := func(chance float64) bool { return loose && chance > 0 && w.Random.Float64() < chance }
	if loose && cut != nil || happens(weather.Drop) {
		return
	}
	p.change(func() {
		late := happens(weather.Late)
		if !late {
			if at := time.Now().Add(w.Upto(weather.MaxDelay)); at.After(p.orderly) {
				p.orderly = at
			}
			p.insert(packet{sent.data, p.orderly})
		}
		if late || happens(weather.Repeat) {
			p.insert(packet{sent.data, time.Now().Add(w.Upto(2 * Timeout))})
		}
	})
}

func (p *pipe) insert(sent packet) {
	i := sort.Search(len(p.packets), func(i int) bool { return p.packets[i].arrives.After(sent.arrives) })
	p.packets = slices.Insert(p.packets, i, sent)
}

// poll reads what has arrived. With nothing to return, it says when to look again, if ever.
func (p *pipe) poll(into []byte, cut bool) (n int, again time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if again = p.deadline; p.closed {
		return 0, again, net.ErrClosed
	} else if !again.IsZero() && !again.After(now) {
		return 0, again, os.ErrDeadlineExceeded
	}
	if len(p.unread) == 0 && len(p.packets) > 0 && !cut {
		switch next := p.packets[0]; {
		case next.arrives.After(now):
			if again.IsZero() || next.arrives.Before(again) {
				again = next.arrives
			}
		case next.data == nil:
			return 0, again, io.EOF
		default:
			p.unread, p.packets = next.data, p.packets[1:]
		}
	}
	n = copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, again, nil
}

// A conn is one end of a connection. Its writes never wait for the reader.
type conn struct {
	owner   *process // nil for a client
	in, out *pipe
	dead    <-chan struct{}
}

// newConn returns nil if the owner has died.
func newConn(owner *process, in, out *pipe) *conn {
	c := &conn{owner: owner, in: in, out: out}
	if owner != nil {
		owner.machine.mu.Lock()
		defer owner.machine.mu.Unlock()
		if owner.alive.Err() != nil {
			return nil
		}
		c.dead, owner.conns[c] = owner.alive.Done(), true
	}
	return c
}

func (c *conn) Read(into []byte) (int, error) {
	for {
		c.owner.sitOutPause()
		healed, _ := c.in.world.conditions(c.in.route)
		n, again, err := c.in.poll(into, healed != nil)
		if n > 0 || err != nil || len(into) == 0 {
			return n, err
		}
		var due <-chan time.Time
		if !again.IsZero() {
			due = time.After(time.Until(again))
		}
		select {
		case <-due:
		case <-healed:
		case <-c.in.news:
		case <-c.dead:
			return 0, net.ErrClosed
		}
	}
}

// send passes a packet on, unless this end has closed or its owner has died.
func (c *conn) send(data []byte) (err error) {
	if c.owner != nil {
		c.owner.machine.mu.Lock()
		defer c.owner.machine.mu.Unlock()
		if !c.owner.conns[c] {
			return net.ErrClosed
		} else if data == nil {
			delete(c.owner.conns, c)
		}
	}
	c.out.put(packet{data: data})
	return nil
}

func (c *conn) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	c.owner.sitOutPause()
	if err := c.send(bytes.Clone(data)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (c *conn) Close() error {
	c.in.change(func() { c.in.closed = true })
	return c.send(nil)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.in.change(func() { c.in.deadline = t })
	return nil
}

func (c *conn) SetDeadline(t time.Time) error  { return c.SetReadDeadline(t) }
func (*conn) SetWriteDeadline(time.Time) error { return nil }
func (c *conn) LocalAddr() net.Addr            { return addrOf(c.out.route.from) }
func (c *conn) RemoteAddr() net.Addr           { return addrOf(c.out.route.to) }
