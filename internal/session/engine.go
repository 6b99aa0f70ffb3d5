package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
)

// Version is Sheaf's own version, and RedisVersion the one that it gives to
// clients that test for features.
const (
	Version      = "0.1.0"
	RedisVersion = "7.4.0"
)

// An Engine is what the sessions of one store share.
type Engine struct {
	// Shutdown, if set, ends the process's service. SHUTDOWN is refused without
	// it. It is called with no lock held, and must not wait for sessions to end.
	Shutdown func(ShutdownMode) error
	// Disk keeps the data in a directory. It is nil for a store in memory.
	Disk Disk
	// Group is nil for a store that runs alone.
	Group Group
	// Cluster is nil without the setting cluster-enabled.
	Cluster Cluster
	// Replica follows a Redis when it is told to. It is nil for a store that a tool has opened.
	Replica Replica
	// Stats is what INFO reports of clients and commands.
	Stats Stats

	Gate    *gate.Gate
	Table   *Table
	Users   Users
	Broker  pubsub.Broker
	Scripts *script.Engine
	Log     *slog.Logger
	RunID   string

	keyspace *keyspace.Keyspace
	settings *config.Live
	started  time.Time // by the system's clock

	messageFrame   resp.Writer
	compiledExtras *keyspace.Extras // the ones whose libraries scripts has

	mu       sync.Mutex
	sessions map[int64]*Session
	lastID   atomic.Int64

	routes   atomic.Pointer[Routes]     // nil outside a cluster
	monitors atomic.Pointer[[]*Session] // nil while there are none
	tracker  tracker
	slowLog  slowLog
	spikes   spikes
	buffers  bufferSurvey

	life    context.Context // until Close
	end     context.CancelFunc
	running sync.WaitGroup
}

// A ShutdownMode is SHUTDOWN's arguments.
type ShutdownMode struct {
	Save, NoSave bool
	Force        bool // stop even if saving fails
}

// NewEngine returns an Engine that runs a table's commands on ks. It must be closed.
func NewEngine(ks *keyspace.Keyspace, table *Table, log *slog.Logger) *Engine {
	var runID [20]byte
	rand.Read(runID[:])
	e := &Engine{
		Gate: gate.New(ks), Table: table, keyspace: ks, settings: ks.Settings(), Log: log, started: time.Now(), RunID: hex.EncodeToString(runID[:]),
		sessions: map[int64]*Session{},
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.Stats.rows, e.Stats.commands = table.rows, make([]atomic.Pointer[commandStats], len(table.rows))
	e.Scripts = script.NewEngine(ks.Clock(), RedisVersion, e.logForScript)
	e.SyncLibraries()
	e.startUsers()
	e.startNotifier()
	e.startTracker()
	ks.WatchSweeps(func(took time.Duration) { e.NoteLatency(ExpireEvent, took) })
	e.running.Go(e.patrol)
	return e
}

// Close stops the Engine's own work. Its sessions are their owners' to close.
func (e *Engine) Close() {
	e.Scripts.Stop(false)
	e.Gate.Close()
	e.end()
	e.running.Wait()
}

// Keyspace returns the data that the Engine serves.
func (e *Engine) Keyspace() *keyspace.Keyspace { return e.keyspace }

// ClientCount returns how many are connected.
func (e *Engine) ClientCount() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.sessions)
}

// Uptime returns how long the Engine has run.
func (e *Engine) Uptime() time.Duration { return time.Since(e.started) }

// Clients returns the connected sessions, oldest first.
func (e *Engine) Clients() []*Session {
	e.mu.Lock()
	all := slices.Collect(maps.Values(e.sessions))
	e.mu.Unlock()
	slices.SortFunc(all, func(a, b *Session) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// Client returns a connected session by its id, or nil.
func (e *Engine) Client(id int64) *Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sessions[id]
}

func (e *Engine) forget(s *Session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.sessions, s.ID)
}

// Disconnect kills a client, which is at once no longer listed.
func (e *Engine) Disconnect(s *Session) {
	s.Kill()
	e.forget(s)
}

// DisconnectAll kills every client but those that spare, if set, picks out. A command
// under way still runs to its end, but gets no reply. Any goroutine may call it.
func (e *Engine) DisconnectAll(spare func(*Session) bool) {
	for _, s := range e.Clients() {
		if spare == nil || !spare(s) {
			e.Disconnect(s)
		}
	}
}

// Settings returns the store's settings.
func (e *Engine) Settings() *config.Live { return e.settings }
