// Package certs turns files of certificates and keys into TLS configurations.
//
// A Bundle never changes. To rotate a certificate is to load another Bundle and
// use it for new connections; those that are open keep what they shook hands with.
package certs

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Options are the tls-* settings.
type Options struct {
	CertFile, KeyFile string
	// ClientCertFile and ClientKeyFile replace those when this node dials another.
	ClientCertFile, ClientKeyFile string
	CAFile, CADir                 string
	AuthClients                   string // yes, no or optional
	Protocols                     string
}

// A Bundle is what the files held at one moment.
type Bundle struct {
	server, client *tls.Config
}

var (
	versions    = map[string]uint16{"tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	clientAuths = map[string]tls.ClientAuthType{
		"no": tls.NoClientCert, "optional": tls.VerifyClientCertIfGiven, "yes": tls.RequireAndVerifyClientCert,
	}
)

// Load reads the files. Its errors name the setting at fault.
func Load(o Options) (*Bundle, error) {
	common := new(tls.Config)
	for name := range strings.FieldsSeq(o.Protocols) {
		version, ok := versions[strings.ToLower(name)]
		if !ok {
			return nil, fmt.Errorf("tls-protocols: %.40q is not supported; use TLSv1.2 or TLSv1.3", name)
		}
		if common.MaxVersion = max(common.MaxVersion, version); common.MinVersion == 0 || version < common.MinVersion {
			common.MinVersion = version
		}
	}
	authorities, err := readAuthorities(o.CAFile, o.CADir)
	if err != nil {
		return nil, err
	}
	identity, err := readIdentity(o.CertFile, o.KeyFile, authorities)
	if err != nil {
		return nil, fmt.Errorf("tls-cert-file and tls-key-file: %w", err)
	}
	b := &Bundle{server: common.Clone(), client: common}
	b.server.Certificates, b.server.ClientAuth = []tls.Certificate{identity}, clientAuths[o.AuthClients]
	if o.ClientCertFile != "" || o.ClientKeyFile != "" {
		if identity, err = readIdentity(o.ClientCertFile, o.ClientKeyFile, authorities); err != nil {
			return nil, fmt.Errorf("tls-client-cert-file and tls-client-key-file: %w", err)
		}
	}
	b.client.Certificates = []tls.Certificate{identity}
	if len(authorities) == 0 && b.server.ClientAuth != tls.NoClientCert {
		return nil, errors.New("checking clients needs a PEM certificate in tls-ca-cert-file or tls-ca-cert-dir; or set tls-auth-clients to no")
	}
	b.server.ClientCAs = x509.NewCertPool() // never nil, which would trust the system's
	for _, authority := range authorities {
		b.server.ClientCAs.AddCert(authority)
	}
	if len(authorities) > 0 {
		b.client.RootCAs = b.server.ClientCAs
	}
	return b, nil
}

// Server returns the configuration for accepted connections, which the caller must
// not change. Its session tickets are its own, so a client cannot resume its way
// past an authority that has been removed.
func (b *Bundle) Server() *tls.Config { return b.server }

// Client returns a configuration for dialling host. It presents this node's
// certificate, and wants one for that host from the Bundle's authorities, or from
// the system's if there are none.
func (b *Bundle) Client(host string) *tls.Config {
	client := b.client.Clone()
	client.ServerName = host
	return client
}

// Expiry returns when the server's certificate runs out.
func (b *Bundle) Expiry() time.Time { return b.server.Certificates[0].Leaf.NotAfter }

// readIdentity completes a lone certificate's chain from the authorities, as
// OpenSSL does. The root is left off, since the other side must have it already.
func readIdentity(certFile, keyFile string, authorities []*x509.Certificate) (identity tls.Certificate, err error) {
	if certFile == "" || keyFile == "" {
		return identity, errors.New("TLS needs both")
	}
	certificate, badCertificate := readFile(certFile)
	key, badKey := readFile(keyFile)
	if err := cmp.Or(badCertificate, badKey); err != nil {
		return identity, err
	}
	if identity, err = tls.X509KeyPair(certificate, key); err != nil || len(identity.Certificate) > 1 {
		return identity, err
	}
	for last, unused := identity.Leaf, slices.Clone(authorities); ; {
		at := slices.IndexFunc(unused, func(issuer *x509.Certificate) bool {
			return signs(issuer, last) && time.Now().Before(issuer.NotAfter)
		})
		if at < 0 || signs(unused[at], unused[at]) {
			return identity, nil
		}
		last = unused[at]
		identity.Certificate, unused = append(identity.Certificate, last.Raw), slices.Delete(unused, at, at+1)
	}
}

func signs(issuer, subject *x509.Certificate) bool {
	return slices.Equal(issuer.RawSubject, subject.RawIssuer) && subject.CheckSignatureFrom(issuer) == nil
}
