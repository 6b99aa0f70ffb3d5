package config

type processSettings struct {
	LogLevel string
	LogFile  string
	PIDFile  string
}

var processRows = []Setting{
	{Name: "loglevel", Default: "notice", Help: "debug, verbose, notice, warning or nothing",
		field: choice(func(s *Settings) *string { return &s.LogLevel }, "debug", "verbose", "notice", "warning", "nothing")},
	{Name: "logfile", Fixed: true, Path: true, Help: "File to log to, in place of standard error",
		field: text(func(s *Settings) *string { return &s.LogFile })},
	{Name: "pidfile", Fixed: true, Path: true, Help: "File that holds the process id while the server runs",
		field: text(func(s *Settings) *string { return &s.PIDFile })},
}
