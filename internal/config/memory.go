package config

type memorySettings struct {
	Databases        int64
	MaxMemoryBytes   int64
	MaxMemoryPolicy  string
	MaxMemorySamples int64
	LFULogFactor     int64
	LFUDecayMinutes  int64
}

var memoryRows = []Setting{
	{Name: "databases", Default: "16", Fixed: true, ForLibrary: true, Help: "Number of databases",
		field: integer(1, MaxDatabases, func(s *Settings) *int64 { return &s.Databases })},
	{Name: "maxmemory", Default: "0", Help: "Most memory for data; 0 for no limit",
		field: size(0, func(s *Settings) *int64 { return &s.MaxMemoryBytes })},
	{Name: "maxmemory-policy", Default: "noeviction", Help: "Which keys to evict at the limit: noeviction, allkeys-lru, -lrm, -lfu or -random, or volatile-lru, -lrm, -lfu, -random or -ttl",
		field: choice(func(s *Settings) *string { return &s.MaxMemoryPolicy }, "volatile-lru", "volatile-lfu",
			"volatile-random", "volatile-ttl", "volatile-lrm", "allkeys-lru", "allkeys-lfu", "allkeys-random", "allkeys-lrm", "noeviction")},
	{Name: "maxmemory-samples", Default: "5", Help: "Keys compared for each eviction",
		field: integer(1, 64, func(s *Settings) *int64 { return &s.MaxMemorySamples })},
	{Name: "lfu-log-factor", Default: "10", Help: "How slowly a key's frequency counter rises",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.LFULogFactor })},
	{Name: "lfu-decay-time", Default: "1", Help: "Idle minutes that take one off the counter; 0 for never",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.LFUDecayMinutes })},
}

// MaxDatabases is the most that the setting databases can be.
const MaxDatabases = 4096
