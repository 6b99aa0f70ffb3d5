package config

type networkSettings struct {
	Port           int64
	Bind           []string
	UnixSocket     string
	UnixSocketPerm int64
	TCPKeepAliveS  int64
	HTTP           string
	HTTPHosts      []string
	HTTPActions    bool
}

var networkRows = []Setting{
	{Name: "port", Default: "6379", Fixed: true, Help: "TCP port; 0 for none",
		field: integer(0, 65535, func(s *Settings) *int64 { return &s.Port })},
	{Name: "bind", Default: "127.0.0.1", Fixed: true, Words: true, Help: "Addresses to listen on; one that starts with - may be unavailable",
		field: words(func(s *Settings) *[]string { return &s.Bind })},
	{Name: "unixsocket", Fixed: true, Path: true, Help: "Path of a Unix socket to listen on",
		field: text(func(s *Settings) *string { return &s.UnixSocket })},
	{Name: "unixsocketperm", Default: "0", Fixed: true, Help: "Permissions of the Unix socket, in octal; 0 follows the umask",
		field: permissions(func(s *Settings) *int64 { return &s.UnixSocketPerm })},
	{Name: "tcp-keepalive", Default: "300", Help: "Seconds of silence before a new connection is probed; 0 for never",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.TCPKeepAliveS })},
	{Name: "http", Fixed: true, Help: "Address of the console and the metrics, such as 127.0.0.1:6380",
		field: text(func(s *Settings) *string { return &s.HTTP })},
	{Name: "http-hosts", Fixed: true, ForLibrary: true, Words: true, Help: "Other names by which the console may be reached",
		field: words(func(s *Settings) *[]string { return &s.HTTPHosts })},
	{Name: "http-actions", Default: "no", Fixed: true, ForLibrary: true, Help: "Let the console revive and discard dead letters, release leases and cancel schedules",
		field: boolean(func(s *Settings) *bool { return &s.HTTPActions })},
}
