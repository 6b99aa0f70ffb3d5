// Package config holds Sheaf's settings. One table describes them all, and
// drives the flags, the configuration file, CONFIG and the reference page.
package config

import "time"

// Settings is the value of every setting. A published Settings never changes.
type Settings struct {
	Port           int64
	Bind           []string
	UnixSocket     string
	UnixSocketPerm int64
	TCPKeepAliveS  int64
	ProtectedMode  bool
	RequirePass    string

	HTTP      string
	HTTPHosts []string

	TLSPort        int64
	TLSCertFile    string
	TLSKeyFile     string
	TLSCACertFile  string
	TLSCACertDir   string
	TLSAuthClients string
	TLSProtocols   string

	Dir               string
	AppendOnly        bool
	AppendFsync       string
	Save              []SavePoint
	RewritePercentage int64
	RewriteMinBytes   int64

	RedisRDBFile     string
	RedisLogFile     string
	RedisLogDir      string
	RedisLogMayBeCut bool

	Databases        int64
	MaxMemoryBytes   int64
	MaxMemoryPolicy  string
	MaxMemorySamples int64
	LFULogFactor     int64
	LFUDecayMinutes  int64

	MaxClients       int64
	TimeoutS         int64
	MaxBulkBytes     int64
	QueryBufferBytes int64
	NormalOutput     OutputLimit
	ReplicaOutput    OutputLimit
	PubSubOutput     OutputLimit
	StalledViewBytes int64
	// ClientMemory is bytes or, if negative, a percentage of MaxMemoryBytes.
	ClientMemory      int64
	TrackingMaxKeys   int64
	BusyThresholdMS   int64
	ScriptMemoryBytes int64

	ListMaxListpackSize    int64
	ListCompressDepth      int64
	SetMaxIntsetEntries    int64
	SetMaxListpackEntries  int64
	SetMaxListpackValue    int64
	HashMaxListpackEntries int64
	HashMaxListpackValue   int64
	ZSetMaxListpackEntries int64
	ZSetMaxListpackValue   int64
	StreamNodeMaxBytes     int64
	StreamNodeMaxEntries   int64
	HLLSparseMaxBytes      int64

	KeyspaceEvents Events

	SlowLogThresholdUS int64
	SlowLogMaxLength   int64
	LatencyThresholdMS int64

	LogLevel string
	LogFile  string
	PIDFile  string
}

// ClientMemoryLimitBytes returns the limit on all clients' buffers, or 0 for none.
func (s *Settings) ClientMemoryLimitBytes() int64 {
	if s.ClientMemory < 0 {
		return s.MaxMemoryBytes / 100 * -s.ClientMemory
	}
	return s.ClientMemory
}

// A SavePoint asks for a snapshot once both its time and its changes have
// gathered since the last one.
type SavePoint struct {
	After   time.Duration
	Changes int64
}

// An OutputLimit drops a client whose unread replies reach HardBytes, or stay
// above SoftBytes for SoftSeconds. A size of 0 is no limit.
type OutputLimit struct {
	HardBytes, SoftBytes, SoftSeconds int64
}

// Defaults returns the settings of a server started with no flags.
func Defaults() Settings { return defaults }

var defaults = func() (s Settings) {
	for _, setting := range Table {
		if err := setting.Set(&s, setting.Default); err != nil {
			panic("config: the default of " + setting.Name + ": " + err.Error())
		}
	}
	return s
}()
