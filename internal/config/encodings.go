package config

import "math"

type encodingsSettings struct {
	ListMaxListpackSize     int64
	ListCompressDepth       int64
	SetMaxIntsetEntries     int64
	SetMaxListpackEntries   int64
	SetMaxListpackValue     int64
	HashMaxListpackEntries  int64
	HashMaxListpackValue    int64
	ZSetMaxListpackEntries  int64
	ZSetMaxListpackValue    int64
	StreamNodeMaxBytes      int64
	StreamNodeMaxEntries    int64
	StreamIdempotenceS      int64
	StreamIdempotenceTokens int64
	HLLSparseMaxBytes       int64
}

var encodingsRows = []Setting{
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
	{Name: "stream-idmp-duration", Default: "100", Help: "Seconds for which a stream knows a repeat of an idempotent XADD",
		field: integer(1, 86_400, func(s *Settings) *int64 { return &s.StreamIdempotenceS })},
	{Name: "stream-idmp-maxsize", Default: "100", Help: "Idempotent XADDs that a stream remembers of each producer",
		field: integer(1, 10_000, func(s *Settings) *int64 { return &s.StreamIdempotenceTokens })},
	{Name: "hll-sparse-max-bytes", Default: "3000", Help: "Size at which a HyperLogLog turns dense",
		field: size(0, func(s *Settings) *int64 { return &s.HLLSparseMaxBytes })},
}
