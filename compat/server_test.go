package compat

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// victimVariable holds a server's address, and makes the test binary a worker to be killed.
const victimVariable = "SHEAF_COMPAT_VICTIM"

// The programs that the tests run.
var (
	program        = os.Getenv("SHEAF_COMPAT_SERVER")
	patternsDriver string
)

func TestMain(m *testing.M) {
	if addr := os.Getenv(victimVariable); addr != "" {
		startVictim(addr)
		// The parent holds the other end, so a victim never outlives it.
		must(io.Copy(io.Discard, os.Stdin))
		return
	}
	if len(os.Args) == 4 && os.Args[1] == driverArgument {
		drive(os.Args[2], os.Args[3])
	}
	dir := must(os.MkdirTemp("", "sheaf-compat"))
	defer os.RemoveAll(dir)
	if program == "" {
		program = build(dir, "./cmd/sheaf")
	}
	patternsDriver = build(dir, "./internal/testkit/queuedriver")
	m.Run()
}

// build compiles a command of Sheaf's module into dir, and returns its path.
func build(dir, command string) string {
	path := filepath.Join(dir, filepath.Base(command))
	if output, err := exec.Command("go", "build", "-C", "..", "-o", path, command).CombinedOutput(); err != nil {
		log.Panicf("building %s: %v\n%s", command, err, output)
	}
	return path
}

// startServer runs the server with its default settings on loopback, and returns its address.
func startServer(t *testing.T) string {
	addr := freeAddr()
	startAt(t, addr, t.TempDir())
	return addr
}

func startAt(t *testing.T, addr, dir string, flags ...string) *exec.Cmd {
	host, port, _ := net.SplitHostPort(addr)
	server := exec.Command(program, append([]string{"--bind", host, "--port", port, "--dir", dir}, flags...)...)
	server.Stdout, server.Stderr = t.Output(), t.Output()
	ok(t, server.Start())
	t.Cleanup(func() { kill(server) })
	eventually(t, "the server to listen", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return server
}

var portsTried atomic.Int32

// freeAddr picks below the ports that the kernel hands out, so that no connection takes the
// port of a node while it is down. Runs that overlap start from different places.
func freeAddr() string {
	for {
		addr := fmt.Sprint("127.0.0.1:", 20_000+os.Getpid()%100*100+int(portsTried.Add(1)))
		if probe, err := net.Listen("tcp", addr); err == nil && probe.Close() == nil {
			return addr
		}
	}
}

func kill(process *exec.Cmd) {
	_ = process.Process.Kill() // fails only if it has exited
	_ = process.Wait()         // reports the kill
}

const patience = time.Minute

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("gave up waiting")
	}
	return value
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
