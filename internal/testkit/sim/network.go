package sim

import (
	"context"
	"encoding/binary"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/sheafdb/sheaf/internal/group/peer"
)

// Weather is how the network treats what it carries. Only whole messages of Raft's are
// dropped, repeated or overtaken. Other bytes arrive in order, as over TCP.
type Weather struct {
	MaxDelay time.Duration
	// The chances, for each write. One that is late, or repeated, comes within two timeouts.
	Drop, Repeat, Late float64
}

// Calm is the weather that a World begins with.
var Calm = Weather{MaxDelay: time.Millisecond}

// SetWeather changes it from now on.
func (w *World) SetWeather(weather Weather) {
	w.Logf("the weather is %+v", weather)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.weather = weather
}

// A route is one direction between two machines. A client's end is nil.
type route struct{ from, to *Machine }

// Cut keeps what one machine sends from reaching another, until Heal. Clients reach them all.
func (w *World) Cut(from, to *Machine) {
	w.Logf("%s cannot reach %s", from.Addr, to.Addr)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cuts[route{from, to}] = true
}

// Isolate cuts every route to and from a machine.
func (w *World) Isolate(m *Machine) {
	for _, other := range w.Machines() {
		if other != m {
			w.Cut(m, other)
			w.Cut(other, m)
		}
	}
}

// Heal ends every cut.
func (w *World) Heal() {
	w.Logf("the network heals")
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.cuts)
	close(w.healed)
	w.healed = make(chan struct{})
}

// conditions returns a channel to wait on if a route is cut, and the weather.
func (w *World) conditions(r route) (healed <-chan struct{}, weather Weather) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cuts[r] {
		healed = w.healed
	}
	return healed, w.weather
}

// Dial connects a client to the node at an address.
func (w *World) Dial(ctx context.Context, addr string) (net.Conn, error) {
	return w.dial(ctx, nil, addr)
}

func (w *World) dial(ctx context.Context, from *process, addr string) (net.Conn, error) {
	from.sitOutPause()
	there := route{to: w.Machine(addr)}
	if from != nil {
		there.from = from.machine
	}
	back := route{there.to, there.from}
	for _, r := range []route{there, back} {
		if healed, _ := w.conditions(r); healed != nil {
			select {
			case <-healed:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	if there.to == nil {
		return nil, syscall.EHOSTUNREACH
	}
	to, out, in := there.to.running(), newPipe(w, there), newPipe(w, back)
	if to == nil {
		return nil, syscall.ECONNREFUSED
	}
	near, far := newConn(from, in, out), newConn(to, out, in)
	if near != nil && far != nil {
		select {
		case to.accepted <- far:
			return near, nil
		case <-to.unhurried.Done():
		}
	}
	return nil, syscall.ECONNREFUSED
}

type listener struct {
	process *process
	closed  chan struct{}
	closing sync.Once
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.process.accepted:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *listener) Addr() net.Addr { return addrOf(l.process.machine) }

type address string

func (address) Network() string  { return "sim" }
func (a address) String() string { return string(a) }

func addrOf(m *Machine) address {
	if m == nil {
		return "client:1"
	}
	return address(m.Addr)
}

// wholeMessages reports whether data is frames of Raft's and nothing else.
func wholeMessages(data []byte) bool {
	const headBytes = 9
	for len(data) >= headBytes && peer.Kind(data[0]) == peer.KindRaft {
		end := headBytes + int(binary.LittleEndian.Uint32(data[1:]))
		if end >= len(data) {
			return end == len(data)
		}
		data = data[end:]
	}
	return false
}
