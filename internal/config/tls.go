package config

import "github.com/sheafdb/sheaf/internal/certs"

type encryptionSettings struct {
	TLSPort    int64
	TLSOptions certs.Options
	// TLS is what the files held when they were last loaded, or nil if nothing uses TLS.
	// Take it from the settings in force for each connection, to follow a rotation.
	TLS *certs.Bundle
}

var encryptionRows = []Setting{
	{Name: "tls-port", Default: "0", Fixed: true, Help: "TLS port; 0 for none",
		field: integer(0, 65535, func(s *Settings) *int64 { return &s.TLSPort })},
	{Name: "tls-cert-file", Path: true, ForBinary: true, loadsTLS: true, Help: "The server's certificate, with or without its chain, in PEM",
		field: text(func(s *Settings) *string { return &s.TLSOptions.CertFile })},
	{Name: "tls-key-file", Path: true, ForBinary: true, loadsTLS: true, Help: "The server's private key, in PEM",
		field: text(func(s *Settings) *string { return &s.TLSOptions.KeyFile })},
	{Name: "tls-client-cert-file", Path: true, ForBinary: true, loadsTLS: true, Help: "The certificate to show to other servers, if not the server's",
		field: text(func(s *Settings) *string { return &s.TLSOptions.ClientCertFile })},
	{Name: "tls-client-key-file", Path: true, ForBinary: true, loadsTLS: true, Help: "Its private key",
		field: text(func(s *Settings) *string { return &s.TLSOptions.ClientKeyFile })},
	{Name: "tls-ca-cert-file", Path: true, ForBinary: true, loadsTLS: true, Help: "Authorities that sign the certificates of clients and other servers, in PEM",
		field: text(func(s *Settings) *string { return &s.TLSOptions.CAFile })},
	{Name: "tls-ca-cert-dir", Path: true, ForBinary: true, loadsTLS: true, Help: "A directory of such authorities",
		field: text(func(s *Settings) *string { return &s.TLSOptions.CADir })},
	{Name: "tls-auth-clients", Default: "yes", ForBinary: true, loadsTLS: true, Help: "Whether clients need a certificate: yes, no or optional",
		field: choice(func(s *Settings) *string { return &s.TLSOptions.AuthClients }, "no", "yes", "optional")},
	{Name: "tls-protocols", Words: true, ForBinary: true, loadsTLS: true, Help: "TLSv1.2, TLSv1.3, or both if empty",
		field: text(func(s *Settings) *string { return &s.TLSOptions.Protocols })},
}

// usesTLS is false for a file that names certificates and has its TLS port off.
// Those need not exist.
func (s *Settings) usesTLS() bool { return s.TLSPort != 0 || s.TLSReplication }

// LoadTLS reads the certificates, keys and authorities into s.TLS. After an error
// it is as it was.
func (s *Settings) LoadTLS() error {
	if !s.usesTLS() {
		return nil
	}
	bundle, err := certs.Load(s.TLSOptions)
	if err == nil {
		s.TLS = bundle
	}
	return err
}
