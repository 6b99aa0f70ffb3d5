package sim

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// Dir is where every machine keeps its data.
const Dir = "/data"

// A Machine has a disk, a clock, and at most one node running. One goroutine at a time may
// start and end nodes; the other methods are for any.
type Machine struct {
	Addr string
	// Settings are pairs of a name and a value, for the next Start.
	Settings []string

	world *World
	// rate is how fast its timers and its uptime run.
	rate float64

	mu        sync.Mutex
	disk      *vfs.Memory
	process   *process
	skew      time.Duration // of its wall clock
	syncTime  time.Duration
	failsSync bool
}

// MaxDrift is how much faster or slower than true time a machine's clock may run.
const MaxDrift = 0.08

// Add returns a new machine, which is yet to be started.
func (w *World) Add(addr string, settings ...string) *Machine {
	m := &Machine{
		Addr: addr, Settings: settings, world: w, rate: 1 + MaxDrift*float64(w.Random.IntN(3)-1),
		disk: vfs.NewMemory(), syncTime: QuickSync,
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.machines = append(w.machines, m)
	return m
}

// A process is one run of a node.
type process struct {
	machine    *Machine
	node       *group.Node
	closeFirst func()
	accepted   chan net.Conn
	// alive ends when it is cut off from the world, and unhurried when it begins to stop.
	alive, unhurried context.Context
	die, hurry       context.CancelFunc

	// The machine's lock guards these.
	resumed chan struct{} // nil unless it is paused
	conns   map[*conn]bool
}

// Start runs a node, unless one is running, and fails the test if that cannot open.
func (m *Machine) Start() {
	m.world.t.Helper()
	if err := m.TryStart(); err != nil {
		m.world.t.Fatalf("%s cannot start: %v", m.Addr, err)
	}
}

// TryStart is Start, but returns the error.
func (m *Machine) TryStart() (err error) {
	if m.Node() != nil {
		return nil
	}
	m.Kill() // one that has failed
	w, p := m.world, &process{machine: m, accepted: make(chan net.Conn), conns: map[*conn]bool{}}
	p.alive, p.die = context.WithCancel(context.Background())
	p.unhurried, p.hurry = context.WithCancel(p.alive)
	m.Disk().SetHook(p.beforeDisk)
	settings := storetest.Settings(w.t, slices.Concat([]string{
		"dir", Dir, "appendonly", "yes", "appendfsync", "always", "protected-mode", "no", "announce", m.Addr,
		"group-secret", "shared", "election-timeout", strconv.FormatInt(Timeout.Milliseconds(), 10),
	}, m.Settings)...)
	w.Logf("%s starts", m.Addr)
	p.node, p.closeFirst, err = w.Boot(m, group.Options{
		Options: store.Options{Settings: settings, Log: p.logger(), Clock: p, FS: m.Disk()},
		Dial:    func(ctx context.Context, addr string) (net.Conn, error) { return w.dial(ctx, p, addr) },
		Uptime:  func() time.Duration { return time.Hour + time.Duration(float64(w.Age())*m.rate) },
		Yield:   runtime.Gosched,
	})
	if err != nil {
		p.die()
		return err
	}
	m.locked(func() { m.process = p })
	w.running.Go(func() { _ = p.node.Store.Server.Serve(&listener{process: p, closed: make(chan struct{})}) })
	w.running.Go(func() {
		select {
		case <-p.node.Failed():
			if p.unhurried.Err() == nil {
				p.cutOff(true)
			}
		case <-p.alive.Done():
		}
	})
	return nil
}

func (m *Machine) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *Machine) running() (p *process) {
	if m.locked(func() { p = m.process }); p == nil || p.alive.Err() != nil {
		return nil
	}
	return p
}

// Node returns the one that is running, or nil.
func (m *Machine) Node() *group.Node {
	if p := m.running(); p != nil {
		return p.node
	}
	return nil
}

// Disk returns the file system. After a Kill there is another, which has room without limit.
func (m *Machine) Disk() (disk *vfs.Memory) {
	m.locked(func() { disk = m.disk })
	return disk
}

// Kill ends the node as SIGKILL would. It fails the test if the node had failed by
// itself, other than for FailNextSync.
func (m *Machine) Kill() { m.end("is killed", true, (*vfs.Memory).AfterKill) }

// CutPower is Kill, but peers hear nothing, and the disk may forget what was not synced.
func (m *Machine) CutPower() {
	m.end("loses power", false, func(disk *vfs.Memory) *vfs.Memory { return disk.AfterPowerLoss(m.world.Random) })
}

// LoseDisk is CutPower, with an empty disk afterwards.
func (m *Machine) LoseDisk() {
	m.end("loses its disk", false, func(*vfs.Memory) *vfs.Memory { return vfs.NewMemory() })
}

func (m *Machine) end(how string, resets bool, after func(*vfs.Memory) *vfs.Memory) {
	var p *process
	if m.locked(func() { p, m.process = m.process, nil }); p != nil {
		m.world.Logf("%s %s", m.Addr, how)
		failed := p.alive.Err() != nil
		p.cutOff(resets)
		defer m.world.running.Go(func() {
			if err := p.close(); failed && !errors.Is(err, journal.ErrSyncFailed) {
				m.world.t.Errorf("%s failed: %v", m.Addr, err)
			}
		})
	}
	disk := after(m.Disk())
	m.locked(func() { m.disk, m.failsSync = disk, false })
}

// Stop ends the node as SIGTERM would, and returns why it had failed, if it had.
func (m *Machine) Stop() error {
	m.Resume()
	var p *process
	if m.locked(func() { p = m.process }); p == nil {
		return nil
	}
	m.world.Logf("%s is told to stop", m.Addr)
	p.hurry()
	err := p.close()
	p.cutOff(true)
	m.locked(func() { m.process = nil })
	m.Kill()
	return err
}

func (p *process) close() error {
	p.closeFirst()
	return p.node.Close()
}

// cutOff keeps the world from hearing any more of a process.
func (p *process) cutOff(resets bool) {
	var conns map[*conn]bool
	p.machine.locked(func() {
		p.die()
		conns, p.conns = p.conns, nil
	})
	for c := range conns {
		if resets {
			c.out.put(packet{})
		}
	}
}

// Pause stops the node as SIGSTOP would. Its uptime goes on.
func (m *Machine) Pause() {
	m.world.Logf("%s is paused", m.Addr)
	m.locked(func() {
		if p := m.process; p != nil && p.resumed == nil {
			p.resumed = make(chan struct{})
		}
	})
}

// Resume ends a pause, if there is one.
func (m *Machine) Resume() {
	m.locked(func() {
		if p := m.process; p != nil && p.resumed != nil {
			close(p.resumed)
			p.resumed = nil
			m.world.Logf("%s resumes", m.Addr)
		}
	})
}

// sitOutPause does nothing for the nil process, which is a client's.
func (p *process) sitOutPause() {
	var resumed chan struct{}
	if p != nil {
		p.machine.locked(func() { resumed = p.resumed })
	}
	if resumed != nil {
		select {
		case <-resumed:
		case <-p.alive.Done():
		}
	}
}

// QuickSync is the longest that a sync takes, unless SetSyncTime says otherwise.
const QuickSync = 3 * time.Millisecond

// SetSyncTime sets the longest that a sync takes.
func (m *Machine) SetSyncTime(limit time.Duration) { m.locked(func() { m.syncTime = limit }) }

// FailNextSync has the next sync of a file fail.
func (m *Machine) FailNextSync() { m.locked(func() { m.failsSync = true }) }

// MendDisk undoes SetSyncTime and FailNextSync, and gives the disk room.
func (m *Machine) MendDisk() {
	m.locked(func() { m.syncTime, m.failsSync = QuickSync, false })
	m.Disk().SetRoom(1 << 40)
}

func (p *process) beforeDisk(call vfs.Call) (err error) {
	if m := p.machine; (call.Op == "sync" || call.Op == "syncdir") && p.unhurried.Err() == nil {
		var limit time.Duration
		m.locked(func() {
			if limit = m.syncTime; m.failsSync && call.Op == "sync" && m.process == p {
				m.failsSync, err = false, syscall.EIO
			}
		})
		select {
		case <-time.After(m.world.Upto(limit)):
			p.sitOutPause()
		case <-p.unhurried.Done():
		}
	}
	return err
}

// SetSkew sets how far ahead the wall clock is.
func (m *Machine) SetSkew(skew time.Duration) { m.locked(func() { m.skew = skew }) }

func (p *process) Now() (now time.Time) {
	p.machine.locked(func() { now = time.Now().Add(p.machine.skew) })
	return now
}

func (p *process) AfterFunc(d time.Duration, f func()) clock.Timer {
	return time.AfterFunc(time.Duration(float64(d)/p.machine.rate)+1, func() {
		p.sitOutPause()
		f()
	})
}

func (p *process) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(p, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}}))
}

// Write takes a line of the node's log.
func (p *process) Write(line []byte) (int, error) {
	if p.alive.Err() == nil {
		p.machine.world.Logf("    %s %s", p.machine.Addr, bytes.TrimSpace(line))
	}
	return len(line), nil
}
