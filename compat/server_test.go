package compat

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// victimVariable holds a server's address, and makes the test binary a worker to be killed.
const victimVariable = "SHEAF_COMPAT_VICTIM"

var program = os.Getenv("SHEAF_COMPAT_SERVER")

func TestMain(m *testing.M) {
	if addr := os.Getenv(victimVariable); addr != "" {
		startVictim(addr)
		// The parent holds the other end, so a victim never outlives it.
		must(io.Copy(io.Discard, os.Stdin))
		return
	}
	if program == "" {
		dir := must(os.MkdirTemp("", "sheaf-compat"))
		defer os.RemoveAll(dir)
		program = filepath.Join(dir, "sheaf")
		if output, err := exec.Command("go", "build", "-C", "..", "-o", program, "./cmd/sheaf").CombinedOutput(); err != nil {
			log.Panicf("building sheaf: %v\n%s", err, output)
		}
	}
	m.Run()
}

// startServer runs the server with its default settings on loopback, and returns its address.
func startServer(t *testing.T) string {
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	addr := probe.Addr().(*net.TCPAddr)
	ok(t, probe.Close())
	server := exec.Command(program, "--bind", "127.0.0.1", "--port", fmt.Sprint(addr.Port), "--dir", t.TempDir())
	server.Stdout, server.Stderr = t.Output(), t.Output()
	ok(t, server.Start())
	t.Cleanup(func() { kill(server) })
	eventually(t, "the server to listen", func() bool {
		conn, err := net.Dial("tcp", addr.String())
		return err == nil && conn.Close() == nil
	})
	return addr.String()
}

func kill(process *exec.Cmd) {
	_ = process.Process.Kill() // fails only if it has exited
	_ = process.Wait()         // reports the kill
}

const patience = 30 * time.Second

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
