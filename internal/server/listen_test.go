package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/server"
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
func listen(t *testing.T, settings ...string) {
	s := storetest.New(t, settings...)
	for _, listener := range must[[]net.Listener](t)(server.Listen(s.Keyspace.Settings().Get())) {
		go s.Server.Serve(listener) //nolint:errcheck // it ends when the store closes
	}
}

// selfSigned writes a certificate for loopback, which is its own authority, and
// its key to one file.
func selfSigned(t *testing.T) (path string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	certificate, badCertificate := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, badKey := x509.MarshalPKCS8PrivateKey(private)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path = filepath.Join(t.TempDir(), "both.pem")
	if err := errors.Join(badCertificate, badKey, os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTLS(t *testing.T) {
	path, port := selfSigned(t), fmt.Sprint(peertest.FreePort(t))
	listen(t, "port", "0", "tls-port", port, "tls-cert-file", path, "tls-key-file", path, "tls-ca-cert-file", path)
	identity := must[tls.Certificate](t)(tls.LoadX509KeyPair(path, path))
	roots := x509.NewCertPool()
	roots.AddCert(identity.Leaf)
	dial := func(certificates ...tls.Certificate) *peertest.Client {
		return peertest.NewClient(t, must[*tls.Conn](t)(tls.Dial("tcp", "127.0.0.1:"+port, &tls.Config{RootCAs: roots, Certificates: certificates})))
	}
	wantClosed(t, dial())

	waiter, pusher, big := dial(identity), dial(identity), strings.Repeat("y", 4<<20)
	waiter.Send("BRPOP", "jobs", "0")
	peertest.Eventually(t, "the waiter to block", func() bool { return strings.Contains(pusher.Do("INFO").Text, "blocked_clients:1") })
	pusher.Do("LPUSH", "jobs", big)
	if reply := waiter.Receive(); reply.Items[1].Text != big {
		t.Fatal("the job is wrong")
	}
	waiter.Expect("PING", "+PONG") // being woken has not harmed the session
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
