package config

import (
	"math"
	"strings"
)

// A Setting is one row of the table.
type Setting struct {
	Name    string
	Alias   string // Redis's older name, if it has one
	Default string
	Help    string
	// Fixed settings are read at start-up, and CONFIG SET refuses them.
	Fixed bool
	// LiveInRedis marks the fixed settings that Redis can change while it runs. Tools
	// write back what they read of those, so CONFIG SET takes their present value.
	LiveInRedis bool
	// Words settings take several words, which Set expects joined by spaces.
	Words bool
	field
}

// Lookup finds a setting by its name or alias, in any letter case, or returns nil.
func Lookup(name string) *Setting {
	for i := range Table {
		if s := &Table[i]; name != "" && (strings.EqualFold(name, s.Name) || strings.EqualFold(name, s.Alias)) {
			return s
		}
	}
	return nil
}

const (
	maxInt32 = math.MaxInt32
	maxInt64 = math.MaxInt64
)

// MaxDatabases is the most that the setting databases can be.
const MaxDatabases = 4096

// Table lists every setting.
var Table = []Setting{
	{Name: "port", Default: "6379", Fixed: true, LiveInRedis: true, Help: "TCP port; 0 for none",
		field: integer(0, 65535, func(s *Settings) *int64 { return &s.Port })},
	{Name: "bind", Default: "127.0.0.1", Fixed: true, LiveInRedis: true, Words: true, Help: "Addresses to listen on; one that starts with - may be unavailable",
		field: words(func(s *Settings) *[]string { return &s.Bind })},
	{Name: "unixsocket", Fixed: true, Help: "Path of a Unix socket to listen on",
		field: text(func(s *Settings) *string { return &s.UnixSocket })},
	{Name: "unixsocketperm", Default: "0", Fixed: true, Help: "Permissions of the Unix socket, in octal; 0 follows the umask",
		field: permissions(func(s *Settings) *int64 { return &s.UnixSocketPerm })},
	{Name: "tcp-keepalive", Default: "300", Help: "Seconds of silence before a new connection is probed; 0 for never",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.TCPKeepAliveS })},
	{Name: "protected-mode", Default: "yes", Help: "Without a password, accept only local clients",
		field: boolean(func(s *Settings) *bool { return &s.ProtectedMode })},
	{Name: "requirepass", Help: "Password that clients must give",
		field: text(func(s *Settings) *string { return &s.RequirePass })},

	{Name: "http", Fixed: true, LiveInRedis: true, Help: "Address of the console and the metrics, such as 127.0.0.1:6380",
		field: text(func(s *Settings) *string { return &s.HTTP })},
	{Name: "http-hosts", Fixed: true, LiveInRedis: true, Words: true, Help: "Other names by which the console may be reached",
		field: words(func(s *Settings) *[]string { return &s.HTTPHosts })},

	{Name: "tls-port", Default: "0", Fixed: true, LiveInRedis: true, Help: "TLS port; 0 for none",
		field: integer(0, 65535, func(s *Settings) *int64 { return &s.TLSPort })},
	{Name: "tls-cert-file", Fixed: true, Help: "The server's certificate chain, in PEM",
		field: text(func(s *Settings) *string { return &s.TLSCertFile })},
	{Name: "tls-key-file", Fixed: true, Help: "The server's private key, in PEM",
		field: text(func(s *Settings) *string { return &s.TLSKeyFile })},
	{Name: "tls-ca-cert-file", Fixed: true, Help: "Authorities that sign clients' certificates, in PEM",
		field: text(func(s *Settings) *string { return &s.TLSCACertFile })},
	{Name: "tls-ca-cert-dir", Fixed: true, Help: "A directory of such authorities",
		field: text(func(s *Settings) *string { return &s.TLSCACertDir })},
	{Name: "tls-auth-clients", Default: "yes", Fixed: true, LiveInRedis: true, Help: "Whether clients need a certificate: yes, no or optional",
		field: choice(func(s *Settings) *string { return &s.TLSAuthClients }, "no", "yes", "optional")},
	{Name: "tls-protocols", Fixed: true, LiveInRedis: true, Words: true, Help: "TLSv1.2, TLSv1.3, or both if empty",
		field: text(func(s *Settings) *string { return &s.TLSProtocols })},

	{Name: "dir", Default: "sheaf-data", Fixed: true, Help: "Directory of the log and the snapshots",
		field: text(func(s *Settings) *string { return &s.Dir })},
	{Name: "appendonly", Default: "yes", Help: "Write every change to the log",
		field: boolean(func(s *Settings) *bool { return &s.AppendOnly })},
	{Name: "appendfsync", Default: "everysec", Help: "When the log is flushed to the disk: always, everysec or no",
		field: choice(func(s *Settings) *string { return &s.AppendFsync }, "everysec", "always", "no")},
	{Name: "save", Default: "3600 1 300 100 60 10000", Words: true, Help: "Pairs of seconds and changes after which to take a snapshot",
		field: field{formatSavePoints, parseSavePoints}},
	{Name: "auto-aof-rewrite-percentage", Default: "100", Help: "Take a snapshot when the log is this share of the last one; 0 for never",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.RewritePercentage })},
	{Name: "auto-aof-rewrite-min-size", Default: "64mb", Help: "Size that the log must reach first",
		field: size(0, func(s *Settings) *int64 { return &s.RewriteMinBytes })},

	{Name: "dbfilename", Default: "dump.rdb", Fixed: true, Help: "Redis's RDB file, to load at the first start",
		field: text(func(s *Settings) *string { return &s.RedisRDBFile })},
	{Name: "appendfilename", Default: "appendonly.aof", Fixed: true, Help: "Redis's append-only file, to load at the first start",
		field: text(func(s *Settings) *string { return &s.RedisLogFile })},
	{Name: "appenddirname", Default: "appendonlydir", Fixed: true, Help: "The directory of Redis's append-only files",
		field: text(func(s *Settings) *string { return &s.RedisLogDir })},
	{Name: "aof-load-truncated", Default: "yes", Fixed: true, LiveInRedis: true, Help: "Load Redis's append-only file even if its last command is cut short",
		field: boolean(func(s *Settings) *bool { return &s.RedisLogMayBeCut })},

	{Name: "databases", Default: "16", Fixed: true, Help: "Number of databases",
		field: integer(1, MaxDatabases, func(s *Settings) *int64 { return &s.Databases })},
	{Name: "maxmemory", Default: "0", Help: "Most memory for data; 0 for no limit",
		field: size(0, func(s *Settings) *int64 { return &s.MaxMemoryBytes })},
	{Name: "maxmemory-policy", Default: "noeviction", Help: "Which keys to evict at the limit: noeviction, allkeys-lru, -lfu or -random, or volatile-lru, -lfu, -random or -ttl",
		field: choice(func(s *Settings) *string { return &s.MaxMemoryPolicy }, "volatile-lru", "volatile-lfu",
			"volatile-random", "volatile-ttl", "allkeys-lru", "allkeys-lfu", "allkeys-random", "noeviction")},
	{Name: "maxmemory-samples", Default: "5", Help: "Keys compared for each eviction",
		field: integer(1, 64, func(s *Settings) *int64 { return &s.MaxMemorySamples })},
	{Name: "lfu-log-factor", Default: "10", Help: "How slowly a key's frequency counter rises",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.LFULogFactor })},
	{Name: "lfu-decay-time", Default: "1", Help: "Idle minutes that take one off the counter; 0 for never",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.LFUDecayMinutes })},

	{Name: "maxclients", Default: "10000", Help: "Most connections at once",
		field: integer(1, math.MaxUint32, func(s *Settings) *int64 { return &s.MaxClients })},
	{Name: "timeout", Default: "0", Help: "Idle seconds after which a client is dropped; 0 for never",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.TimeoutS })},
	{Name: "proto-max-bulk-len", Default: "512mb", Help: "Longest argument or string",
		field: size(1<<20, func(s *Settings) *int64 { return &s.MaxBulkBytes })},
	{Name: "client-query-buffer-limit", Default: "1gb", Help: "Most input that a client may have waiting, queued transactions included",
		field: size(1<<20, func(s *Settings) *int64 { return &s.QueryBufferBytes })},
	{Name: "client-output-buffer-limit", Default: "normal 1gb 0 0 slave 256mb 64mb 60 pubsub 32mb 8mb 60", Words: true,
		Help:  "For each class of client: the unread output at which it is dropped, then a lower size and how many seconds it may stay above that",
		field: field{formatOutputLimits, parseOutputLimits}},
	{Name: "stalled-views-limit", Default: "1gb", Help: "Most memory that clients may pin by leaving big replies unread; 0 for no limit",
		field: size(0, func(s *Settings) *int64 { return &s.StalledViewBytes })},
	{Name: "maxmemory-clients", Default: "0", Help: "Most memory for all clients' buffers, as a size or a percentage of maxmemory; 0 for no limit",
		field: sizeOrPercentage(func(s *Settings) *int64 { return &s.ClientMemory })},
	{Name: "tracking-table-max-keys", Default: "1000000", Help: "Most keys tracked for clients' caches; 0 for no limit",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.TrackingMaxKeys })},
	{Name: "busy-reply-threshold", Alias: "lua-time-limit", Default: "5000", Help: "Milliseconds a script runs before others get BUSY; 0 for never",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.BusyThresholdMS })},
	{Name: "script-max-memory", Default: "512mb", Help: "Most memory that a script may hold, and the longest reply that it may get or give",
		field: size(1<<20, func(s *Settings) *int64 { return &s.ScriptMemoryBytes })},

	{Name: "list-max-listpack-size", Alias: "list-max-ziplist-size", Default: "-2", Help: "Largest small list: a count, or -1 to -5 for 4 to 64 KiB",
		field: integer(math.MinInt32, maxInt32, func(s *Settings) *int64 { return &s.ListMaxListpackSize })},
	{Name: "list-compress-depth", Default: "0", Help: "Chunks left uncompressed at each end of a list; 0 compresses nothing",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.ListCompressDepth })},
	{Name: "set-max-intset-entries", Default: "512", Help: "Most members of a small set of integers",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.SetMaxIntsetEntries })},
	{Name: "set-max-listpack-entries", Default: "128", Help: "Most members of any other small set",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.SetMaxListpackEntries })},
	{Name: "set-max-listpack-value", Default: "64", Help: "Longest member of a small set",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.SetMaxListpackValue })},
	{Name: "hash-max-listpack-entries", Alias: "hash-max-ziplist-entries", Default: "512", Help: "Most fields of a small hash",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.HashMaxListpackEntries })},
	{Name: "hash-max-listpack-value", Alias: "hash-max-ziplist-value", Default: "64", Help: "Longest field or value of a small hash",
		field: size(0, func(s *Settings) *int64 { return &s.HashMaxListpackValue })},
	{Name: "zset-max-listpack-entries", Alias: "zset-max-ziplist-entries", Default: "128", Help: "Most members of a small sorted set",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.ZSetMaxListpackEntries })},
	{Name: "zset-max-listpack-value", Alias: "zset-max-ziplist-value", Default: "64", Help: "Longest member of a small sorted set",
		field: size(0, func(s *Settings) *int64 { return &s.ZSetMaxListpackValue })},
	{Name: "stream-node-max-bytes", Default: "4096", Help: "Size of a stream's node; 0 for no limit",
		field: size(0, func(s *Settings) *int64 { return &s.StreamNodeMaxBytes })},
	{Name: "stream-node-max-entries", Default: "100", Help: "Entries in a stream's node; 0 for no limit",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.StreamNodeMaxEntries })},
	{Name: "hll-sparse-max-bytes", Default: "3000", Help: "Size at which a HyperLogLog turns dense",
		field: size(0, func(s *Settings) *int64 { return &s.HLLSparseMaxBytes })},

	{Name: "notify-keyspace-events", Help: "Which changes to keys are published: K or E for the kind of channel, and letters for the classes of event",
		field: field{formatEvents, parseEvents}},

	{Name: "slowlog-log-slower-than", Default: "10000", Help: "Microseconds that put a command in the slow log; -1 for never",
		field: integer(-1, maxInt64/1000, func(s *Settings) *int64 { return &s.SlowLogThresholdUS })},
	{Name: "slowlog-max-len", Default: "128", Help: "Entries that the slow log keeps",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.SlowLogMaxLength })},
	{Name: "latency-monitor-threshold", Default: "0", Help: "Milliseconds that make a command a spike for LATENCY; 0 for never",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.LatencyThresholdMS })},
	{Name: "loglevel", Default: "notice", Help: "debug, verbose, notice, warning or nothing",
		field: choice(func(s *Settings) *string { return &s.LogLevel }, "debug", "verbose", "notice", "warning", "nothing")},
	{Name: "logfile", Fixed: true, Help: "File to log to, in place of standard error",
		field: text(func(s *Settings) *string { return &s.LogFile })},
	{Name: "pidfile", Fixed: true, Help: "File that holds the process id while the server runs",
		field: text(func(s *Settings) *string { return &s.PIDFile })},
}
