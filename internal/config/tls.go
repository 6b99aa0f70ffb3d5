package config

type encryptionSettings struct {
	TLSPort        int64
	TLSCertFile    string
	TLSKeyFile     string
	TLSCACertFile  string
	TLSCACertDir   string
	TLSAuthClients string
	TLSProtocols   string
}

var encryptionRows = []Setting{
	{Name: "tls-port", Default: "0", Fixed: true, LiveInRedis: true, Help: "TLS port; 0 for none",
		field: integer(0, 65535, func(s *Settings) *int64 { return &s.TLSPort })},
	{Name: "tls-cert-file", Fixed: true, Path: true, Help: "The server's certificate chain, in PEM",
		field: text(func(s *Settings) *string { return &s.TLSCertFile })},
	{Name: "tls-key-file", Fixed: true, Path: true, Help: "The server's private key, in PEM",
		field: text(func(s *Settings) *string { return &s.TLSKeyFile })},
	{Name: "tls-ca-cert-file", Fixed: true, Path: true, Help: "Authorities that sign clients' certificates, in PEM",
		field: text(func(s *Settings) *string { return &s.TLSCACertFile })},
	{Name: "tls-ca-cert-dir", Fixed: true, Path: true, Help: "A directory of such authorities",
		field: text(func(s *Settings) *string { return &s.TLSCACertDir })},
	{Name: "tls-auth-clients", Default: "yes", Fixed: true, LiveInRedis: true, Help: "Whether clients need a certificate: yes, no or optional",
		field: choice(func(s *Settings) *string { return &s.TLSAuthClients }, "no", "yes", "optional")},
	{Name: "tls-protocols", Fixed: true, LiveInRedis: true, Words: true, Help: "TLSv1.2, TLSv1.3, or both if empty",
		field: text(func(s *Settings) *string { return &s.TLSProtocols })},
}
