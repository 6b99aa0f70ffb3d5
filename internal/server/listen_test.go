package server_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/server"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/certtest"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// listen serves a store as its settings say.
func listen(t *testing.T, pairs ...string) {
	settings := storetest.Settings(t, pairs...)
	if err := settings.LoadTLS(); err != nil {
		t.Fatal(err)
	}
	s := storetest.Open(t, store.Options{Settings: settings})
	for _, listener := range must[[]net.Listener](t)(server.Listen(&settings)) {
		go s.Server.Serve(listener) //nolint:errcheck // it ends when the store closes
	}
}

func TestTLS(t *testing.T) {
	id, port := certtest.New(t, "node", nil), fmt.Sprint(peertest.FreePort(t))
	listen(t, "port", "0", "tls-port", port, "tls-cert-file", id.CertFile, "tls-key-file", id.KeyFile, "tls-ca-cert-file", id.CertFile)
	dial := func(secure *tls.Config) *peertest.Client {
		return peertest.NewClient(t, must[*tls.Conn](t)(tls.Dial("tcp", "127.0.0.1:"+port, secure)))
	}
	wantClosed(t, dial(&tls.Config{RootCAs: id.Client(id).RootCAs}))

	waiter, pusher, big := dial(id.Client(id)), dial(id.Client(id)), strings.Repeat("y", 4<<20)
	waiter.Send("BRPOP", "jobs", "0")
	peertest.Eventually(t, "the waiter to block", func() bool { return strings.Contains(pusher.Do("INFO").Text, "blocked_clients:1") })
	pusher.Do("LPUSH", "jobs", big)
	if reply := waiter.Receive(); reply.Items[1].Text != big {
		t.Fatal("the job is wrong")
	}
	waiter.Expect("PING", "+PONG") // being woken has not harmed the session
}

// A faultyListener fails with each of its errors before it accepts.
type faultyListener struct {
	net.Listener
	faults []syscall.Errno
}

func (l *faultyListener) Accept() (net.Conn, error) {
	if len(l.faults) == 0 {
		return l.Listener.Accept()
	}
	defer func() { l.faults = l.faults[1:] }()
	return nil, &net.OpError{Op: "accept", Err: os.NewSyscallError("accept4", l.faults[0])}
}

func TestOnlyABrokenListenerStopsServing(t *testing.T) {
	s, listener := storetest.New(t), must[net.Listener](t)(net.Listen("tcp", "127.0.0.1:0"))
	ended := make(chan error)
	go func() {
		ended <- s.Server.Serve(&faultyListener{listener, []syscall.Errno{
			syscall.ENOBUFS, syscall.ENOMEM, syscall.EPROTO, syscall.EPERM, syscall.EHOSTUNREACH, syscall.EMFILE,
		}})
	}()
	peertest.Dial(t, listener.Addr().String()).Expect("PING", "+PONG")
	listener.Close()
	if err := <-ended; !errors.Is(err, net.ErrClosed) {
		t.Errorf("a closed listener gave %v", err)
	}
	if err := s.Server.Serve(&faultyListener{listener, []syscall.Errno{syscall.EBADF}}); !errors.Is(err, syscall.EBADF) {
		t.Errorf("a bad descriptor gave %v", err)
	}
}

func TestConnectionsThatNeverShakeHandsAreBounded(t *testing.T) {
	id, port := certtest.New(t, "node", nil), fmt.Sprint(peertest.FreePort(t))
	listen(t, "port", "0", "tls-port", port, "tls-cert-file", id.CertFile, "tls-key-file", id.KeyFile, "tls-auth-clients", "no", "maxclients", "2")
	var last *peertest.Client
	for range 20 {
		last = peertest.Dial(t, "127.0.0.1:"+port)
	}
	_ = last.Conn.SetReadDeadline(time.Now().Add(8 * time.Second)) // sooner than a refusal gives up on a handshake
	if _, err := last.Conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v", err)
	}
}

func TestUnixSocketReplacesOnlyADeadOne(t *testing.T) {
	dir := must[string](t)(os.MkdirTemp("", "s")) // a socket's path must be short
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "s.sock")
	dead := must[*net.UnixListener](t)(net.ListenUnix("unix", &net.UnixAddr{Name: path}))
	dead.SetUnlinkOnClose(false)
	dead.Close()

	settings := []string{"port", "0", "unixsocket", path, "unixsocketperm", "700"}
	listen(t, settings...)
	if mode := must[os.FileInfo](t)(os.Stat(path)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the mode is %o", mode)
	}
	second := storetest.Settings(t, settings...)
	if _, err := server.Listen(&second); err == nil {
		t.Error("a second server took the socket")
	}
	peertest.NewClient(t, must[net.Conn](t)(net.Dial("unix", path))).Expect("PING", "+PONG")
}
