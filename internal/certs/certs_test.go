package certs

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/certtest"
)

// dirWith makes files, and links of those whose content begins with "-> ".
func dirWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func fileWith(t *testing.T, content string) string {
	return filepath.Join(dirWith(t, map[string]string{"file": content}), "file")
}

func load(t *testing.T, id *certtest.Identity, o Options) *Bundle {
	t.Helper()
	o.CertFile, o.KeyFile, o.AuthClients = id.CertFile, id.KeyFile, cmp.Or(o.AuthClients, "yes")
	b, err := Load(o)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// shake returns what the server learned from a handshake, or either side's error.
func shake(t *testing.T, server, client *tls.Config) (tls.ConnectionState, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dialled := make(chan error)
	go func() {
		conn, err := tls.Dial("tcp", listener.Addr().String(), client)
		if err == nil {
			_, err = io.ReadAll(conn)
			conn.Close()
		}
		dialled <- err
	}()
	plain, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	conn := tls.Server(plain, server)
	err = conn.Handshake()
	conn.Close()
	return conn.ConnectionState(), errors.Join(err, <-dialled)
}

func TestWhatADirectoryTrusts(t *testing.T) {
	current, retired := certtest.New(t, "current", nil), certtest.New(t, "retired", nil)
	welcome, unwelcome := certtest.New(t, "welcome", current), certtest.New(t, "unwelcome", retired)
	for name, files := range map[string]map[string]string{
		"hashed names alone count": {"ca.crt": current.CertPEM, "0a1b2c3d.0": "-> ca.crt", "retired.crt": retired.CertPEM, "11111111.0": "-> gone.crt"},
		"a disabled file":          {"ca.crt": current.CertPEM, "retired.crt.disabled": retired.CertPEM, ".retired.crt": retired.CertPEM},
		"a Kubernetes secret":      {"..2026/ca.crt": current.CertPEM, "..data": "-> ..2026", "ca.crt": "-> ..data/ca.crt"},
		"saved on Windows":         {"CA.PEM": "\ufeff" + strings.ReplaceAll(current.CertPEM, "\n", "\r\n")},
	} {
		server := load(t, current, Options{CADir: dirWith(t, files)}).Server()
		if _, err := shake(t, server, welcome.Client(current)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := shake(t, server, unwelcome.Client(current)); err == nil {
			t.Errorf("%s: the retired authority is trusted", name)
		}
	}
}

func TestChainIsCompletedFromTheAuthorities(t *testing.T) {
	root := certtest.New(t, "root", nil)
	upper := certtest.New(t, "upper", root)
	lower := certtest.New(t, "lower", upper)
	namesake := certtest.New(t, "lower", root)
	b := load(t, certtest.New(t, "node", lower), Options{CAFile: fileWith(t, root.CertPEM+namesake.CertPEM+upper.CertPEM+lower.CertPEM), AuthClients: "no"})
	if _, err := shake(t, b.Server(), root.Client(root)); err != nil {
		t.Errorf("as a server: %v", err)
	}
	if _, err := shake(t, load(t, root, Options{CAFile: root.CertFile}).Server(), b.Client("127.0.0.1")); err != nil {
		t.Errorf("as a client: %v", err)
	}
}

func TestClientChecksItsPeerAndMayHaveItsOwnCertificate(t *testing.T) {
	root := certtest.New(t, "root", nil)
	dialler := certtest.New(t, "dialler", root)
	b := load(t, certtest.New(t, "node", root), Options{CAFile: root.CertFile, ClientCertFile: dialler.CertFile, ClientKeyFile: dialler.KeyFile})
	if state, err := shake(t, b.Server(), b.Client("127.0.0.1")); err != nil || state.PeerCertificates[0].Subject.CommonName != "dialler" {
		t.Errorf("got %v", err)
	}
	if _, err := shake(t, b.Server(), b.Client("another.test")); err == nil {
		t.Error("a certificate for another host passed")
	}
	if _, err := shake(t, load(t, certtest.New(t, "stranger", nil), Options{AuthClients: "no"}).Server(), b.Client("127.0.0.1")); err == nil {
		t.Error("a stranger's certificate passed")
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	id, other := certtest.New(t, "node", nil), certtest.New(t, "other", nil)
	for want, spoil := range map[string]func(*Options){
		"does not match":        func(o *Options) { o.KeyFile = other.KeyFile },
		"needs both":            func(o *Options) { o.KeyFile = "" },
		"not a regular file":    func(o *Options) { o.CertFile = t.TempDir() },
		"holds no certificate":  func(o *Options) { o.CAFile = id.KeyFile },
		"damaged PEM block":     func(o *Options) { o.CAFile = fileWith(t, id.CertPEM+other.CertPEM[:100]) },
		"tls-ca-cert-dir: open": func(o *Options) { o.CADir = filepath.Join(t.TempDir(), "gone") },
		"checking clients":      func(o *Options) { o.CAFile = "" },
		"tls-protocols":         func(o *Options) { o.Protocols = "TLSv1.1" },
	} {
		o := Options{CertFile: id.CertFile, KeyFile: id.KeyFile, CAFile: id.CertFile, AuthClients: "yes"}
		spoil(&o)
		if _, err := Load(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
