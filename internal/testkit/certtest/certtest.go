// Package certtest makes certificates for tests.
package certtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// An Identity is a certificate for 127.0.0.1 that may sign others, with its key.
type Identity struct {
	tls.Certificate
	CertPEM, KeyPEM   string
	CertFile, KeyFile string
}

// New returns an Identity that issuer signed, or a root if that is nil.
func New(t testing.TB, name string, issuer *Identity) *Identity {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	parent, signer := template, any(private)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	certificate, badCertificate := x509.CreateCertificate(rand.Reader, template, parent, public, signer)
	key, badKey := x509.MarshalPKCS8PrivateKey(private)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	pair, badPair := tls.X509KeyPair(certPEM, keyPEM)
	dir := t.TempDir()
	id := &Identity{pair, string(certPEM), string(keyPEM), filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")}
	if err := errors.Join(badCertificate, badKey, badPair, os.WriteFile(id.CertFile, certPEM, 0o600), os.WriteFile(id.KeyFile, keyPEM, 0o600)); err != nil {
		t.Fatal(err)
	}
	return id
}

// Client returns a configuration that presents id and trusts the roots.
func (id *Identity) Client(roots ...*Identity) *tls.Config {
	pool := x509.NewCertPool()
	for _, root := range roots {
		pool.AddCert(root.Leaf)
	}
	present := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &id.Certificate, nil }
	return &tls.Config{ServerName: "127.0.0.1", RootCAs: pool, GetClientCertificate: present}
}
