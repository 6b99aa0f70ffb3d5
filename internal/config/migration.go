package config

import (
	"errors"
	"strconv"

	"github.com/sheafdb/sheaf/internal/rdb"
)

type migrationSettings struct {
	RedisRDBFile     string
	RedisLogFile     string
	RedisLogDir      string
	RedisLogMayBeCut bool
	SaveRDB          bool
	RDBVersion       int64
}

var migrationRows = []Setting{
	{Name: "dbfilename", Default: "dump.rdb", Fixed: true, Help: "Redis's RDB file, to load at the first start, and for save-rdb to write",
		field: text(func(s *Settings) *string { return &s.RedisRDBFile })},
	{Name: "save-rdb", Default: "no", Help: "Have SAVE, BGSAVE and the save points write that file too",
		field: boolean(func(s *Settings) *bool { return &s.SaveRDB })},
	{Name: "save-rdb-version", Default: "11", Help: "The version that save-rdb and SYNC write, as for sheaf export",
		field: number(0, maxInt32, 10, func(s *Settings) *int64 { return &s.RDBVersion }, parseRDBVersion)},
	{Name: "appendfilename", Default: "appendonly.aof", Fixed: true, Help: "Redis's append-only file, to load at the first start",
		field: text(func(s *Settings) *string { return &s.RedisLogFile })},
	{Name: "appenddirname", Default: "appendonlydir", Fixed: true, Help: "The directory of Redis's append-only files",
		field: text(func(s *Settings) *string { return &s.RedisLogDir })},
	{Name: "aof-load-truncated", Default: "yes", ForBinary: true, Help: "Load Redis's append-only file even if its last command is cut short",
		field: boolean(func(s *Settings) *bool { return &s.RedisLogMayBeCut })},
}

func parseRDBVersion(text string) (int64, error) {
	if version, err := strconv.Atoi(text); err == nil && rdb.Writable(version) {
		return int64(version), nil
	}
	return 0, errors.New("Sheaf does not write that version; sheaf export --help lists those that it does") //nolint:staticcheck // a name
}
