// Package peertest starts real servers for tests to compare Sheaf with, and
// talks to them and to Sheaf.
package peertest

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"
)

// A Peer is a server that may be installed.
type Peer struct {
	variable string // the environment variable that gives its path
	program  string // its name on PATH
}

// The peers. OldRedis is Redis 7.0.
var (
	Redis    = Peer{"SHEAF_REDIS_SERVER", "redis-server"}
	Valkey   = Peer{"SHEAF_VALKEY_SERVER", "valkey-server"}
	OldRedis = Peer{"SHEAF_OLD_REDIS_SERVER", "redis-server-7.0"}
)

// Path returns the peer's program. If it is not installed the test is skipped,
// or fails if SHEAF_REQUIRE_PEERS is set.
func (p Peer) Path(t testing.TB) string {
	t.Helper()
	if path := os.Getenv(p.variable); path != "" {
		return path
	}
	path, err := exec.LookPath(p.program)
	if err != nil {
		Missing(t, p.program+" is not installed; put it on PATH or set "+p.variable)
	}
	return path
}

// Missing skips a test that lacks a program, or fails it if SHEAF_REQUIRE_PEERS
// is set.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("SHEAF_REQUIRE_PEERS") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Start runs the peer with persistence off, unless flags say otherwise.
func (p Peer) Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	return Start(t, p.Path(t), append([]string{"--save", "", "--appendonly", "no"}, flags...)...)
}

// A Server is a child process that listens on loopback.
type Server struct {
	Addr    string
	Dir     string // its scratch directory, unless a --dir flag chose another
	Process *os.Process
	exited  chan struct{}
}

// Start runs a program that takes redis-server's flags, and waits until it
// listens. It is killed when the test ends.
func Start(t testing.TB, program string, flags ...string) *Server {
	t.Helper()
	return StartOnPort(t, program, strconv.Itoa(FreePort(t)), flags...)
}

// StartOnPort is Start for a server whose flags must name its own address.
func StartOnPort(t testing.TB, program, port string, flags ...string) *Server {
	t.Helper()
	s := &Server{Addr: "127.0.0.1:" + port, Dir: t.TempDir(), exited: make(chan struct{})}
	cmd := exec.Command(program, append([]string{"--bind", "127.0.0.1", "--port", port, "--dir", s.Dir}, flags...)...)
	output, err := os.CreateTemp(t.TempDir(), "output")
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	forking.Lock()
	err = cmd.Start()
	if forking.Unlock(); err != nil {
		t.Fatal(err)
	}
	s.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // tests kill servers, so the status says nothing
		close(s.exited)
	}()
	t.Cleanup(s.Kill)
	Eventually(t, program+" to listen", func() bool {
		select {
		case <-s.exited:
			text, _ := os.ReadFile(output.Name())
			t.Fatalf("%s exited:\n%s", program, text)
		default:
		}
		conn, err := net.Dial("tcp", s.Addr)
		return err == nil && conn.Close() == nil
	})
	return s
}

// Kill ends the server with SIGKILL and waits for it.
func (s *Server) Kill() {
	_ = s.Process.Kill() // fails only if it has exited
	<-s.exited
}

// Exited is closed once the server has exited.
func (s *Server) Exited() <-chan struct{} { return s.exited }

// forking keeps a child from inheriting FreePort's listener. Until it has called exec, that
// would accept connections meant for another server.
var forking sync.Mutex

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	forking.Lock()
	defer forking.Unlock()
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer probe.Close()
	return probe.Addr().(*net.TCPAddr).Port
}

// patience is how long a test waits for what should happen at once.
const patience = time.Minute

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
