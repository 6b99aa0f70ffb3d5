package config

type migrationSettings struct {
	RedisRDBFile     string
	RedisLogFile     string
	RedisLogDir      string
	RedisLogMayBeCut bool
}

var migrationRows = []Setting{
	{Name: "dbfilename", Default: "dump.rdb", Fixed: true, Help: "Redis's RDB file, to load at the first start",
		field: text(func(s *Settings) *string { return &s.RedisRDBFile })},
	{Name: "appendfilename", Default: "appendonly.aof", Fixed: true, Help: "Redis's append-only file, to load at the first start",
		field: text(func(s *Settings) *string { return &s.RedisLogFile })},
	{Name: "appenddirname", Default: "appendonlydir", Fixed: true, Help: "The directory of Redis's append-only files",
		field: text(func(s *Settings) *string { return &s.RedisLogDir })},
	{Name: "aof-load-truncated", Default: "yes", ForBinary: true, Help: "Load Redis's append-only file even if its last command is cut short",
		field: boolean(func(s *Settings) *bool { return &s.RedisLogMayBeCut })},
}
