package command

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
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
)

// Version is Sheaf's own version, and RedisVersion the one that it gives to
// clients that test for features.
const (
	Version      = "0.1.0"
	RedisVersion = "7.2.0"
)

// An Engine is what the sessions of one store share.
type Engine struct {
	// Shutdown, if set, ends the process's service. SHUTDOWN is refused without
	// it. It is called with no lock held, and must not wait for sessions to end.
	Shutdown func(ShutdownMode) error
	// Disk keeps the data in a directory. It is nil for a store in memory.
	Disk *persist.Store
	// Stats is what INFO reports of clients and commands.
	Stats Stats

	keyspace *keyspace.Keyspace
	settings *config.Live
	log      *slog.Logger
	started  time.Time // by the system's clock
	runID    string

	broker       pubsub.Broker
	messageFrame resp.Writer

	scripts        *script.Engine
	compiledExtras *keyspace.Extras // the ones whose libraries scripts has

	mu       sync.Mutex
	sessions map[int64]*Session
	lastID   atomic.Int64

	monitors atomic.Pointer[[]*Session] // nil while there are none
	pause    atomic.Pointer[pause]
	tracker  tracker
	slowLog  slowLog
	spikes   spikes

	life    context.Context // until Close
	end     context.CancelFunc
	running sync.WaitGroup
}

// A ShutdownMode is SHUTDOWN's arguments.
type ShutdownMode struct {
	Save, NoSave bool
	Force        bool // stop even if saving fails
}

// NewEngine returns an Engine over ks, which must be closed.
func NewEngine(ks *keyspace.Keyspace, log *slog.Logger) *Engine {
	var runID [20]byte
	rand.Read(runID[:])
	e := &Engine{
		keyspace: ks, settings: ks.Settings(), log: log, started: time.Now(), runID: hex.EncodeToString(runID[:]),
		sessions: map[int64]*Session{},
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.Stats.commands = make([]atomic.Pointer[commandStats], len(commands))
	for _, setUp := range engineSetUps {
		setUp(e)
	}
	e.running.Go(e.patrol)
	return e
}

// engineSetUps let a family prepare its part of a new Engine.
var engineSetUps []func(e *Engine)

// Close stops the Engine's own work. Its sessions are their owners' to close.
func (e *Engine) Close() {
	e.scripts.Stop(false)
	e.end()
	e.running.Wait()
}

// Keyspace returns the data that the Engine serves.
func (e *Engine) Keyspace() *keyspace.Keyspace { return e.keyspace }

// Clients returns how many are connected.
func (e *Engine) Clients() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.sessions)
}

// Uptime returns how long the Engine has run.
func (e *Engine) Uptime() time.Duration { return time.Since(e.started) }

// clients returns the connected sessions, oldest first.
func (e *Engine) clients() []*Session {
	e.mu.Lock()
	all := slices.Collect(maps.Values(e.sessions))
	e.mu.Unlock()
	slices.SortFunc(all, func(a, b *Session) int { return cmp.Compare(a.id, b.id) })
	return all
}

// client returns a connected session by its id, or nil.
func (e *Engine) client(id int64) *Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sessions[id]
}

func (e *Engine) forget(s *Session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.sessions, s.id)
}
