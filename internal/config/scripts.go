package config

type scriptsSettings struct {
	BusyThresholdMS   int64
	ScriptMemoryBytes int64
}

var scriptsRows = []Setting{
	{Name: "busy-reply-threshold", Alias: "lua-time-limit", Default: "5000", Help: "Milliseconds a script runs before others get BUSY; 0 for never",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.BusyThresholdMS })},
	{Name: "script-max-memory", Default: "512mb", Help: "Most memory that a script may hold, and the longest reply that it may get or give",
		field: size(1<<20, func(s *Settings) *int64 { return &s.ScriptMemoryBytes })},
}
