package config

type diagnosticsSettings struct {
	SlowLogThresholdUS int64
	SlowLogMaxLength   int64
	LatencyThresholdMS int64
	QueueMetrics       []string
}

var diagnosticsRows = []Setting{
	{Name: "slowlog-log-slower-than", Default: "10000", Help: "Microseconds that put a command in the slow log; -1 for never",
		field: integer(-1, maxInt64/1000, func(s *Settings) *int64 { return &s.SlowLogThresholdUS })},
	{Name: "slowlog-max-len", Default: "128", Help: "Entries that the slow log keeps",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.SlowLogMaxLength })},
	{Name: "latency-monitor-threshold", Default: "0", Help: "Milliseconds that make a command a spike for LATENCY; 0 for never",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.LatencyThresholdMS })},
	{Name: "queue-metrics", Words: true, Help: "Patterns of the lists that /metrics shows as queues, such as jobs:*",
		field: words(func(s *Settings) *[]string { return &s.QueueMetrics })},
}
