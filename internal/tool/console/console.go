// Package console serves a web page about a running store, its metrics for Prometheus,
// and a health check. Nothing but the actions in actions.go changes the store.
//
// It holds nobody up: rates come from counters, and whatever needs the keys takes
// their locks for a few hundred at a time, and a value is read from a clone.
package console

import (
	"context"
	"embed"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
)

//go:embed page
var pageFiles embed.FS

// A Console watches one store.
type Console struct {
	engine   *session.Engine
	keyspace *keyspace.Keyspace
	log      *slog.Logger
	history  history
	survey   survey
	server   *http.Server

	stop    context.CancelFunc
	running sync.WaitGroup
}

// New starts to sample the engine. The Console must be closed.
func New(engine *session.Engine, log *slog.Logger) *Console {
	ctx, stop := context.WithCancel(context.Background())
	c := &Console{engine: engine, keyspace: engine.Keyspace(), log: log, stop: stop}
	c.survey.wanted = make(chan struct{}, 1)
	c.server = &http.Server{
		Handler: c.routes(), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
	}
	c.sample()
	c.running.Go(func() {
		for c.rest(ctx, sampleInterval) {
			c.sample()
		}
	})
	c.running.Go(func() { // apart, since it can wait for locks
		for c.rest(ctx, sampleInterval) {
			c.sampleQueues(ctx)
		}
	})
	c.running.Go(func() { c.surveyOnDemand(ctx) })
	return c
}

func (c *Console) routes() http.Handler {
	page, _ := fs.Sub(pageFiles, "page") // the name is valid
	private := http.NewServeMux()
	private.Handle("GET /", http.FileServerFS(page))
	private.Handle("GET /metrics", c.needs(http.HandlerFunc(c.metrics), "INFO"))
	private.Handle("GET /api/status", answer(c.status))
	private.Handle("GET /api/overview", c.needs(answer(c.overview), "INFO"))
	private.Handle("GET /api/queues", c.needs(answer(c.busiest), "SCAN", "0"))
	private.Handle("GET /api/lists", c.needs(answer(c.lists), "SCAN", "0"))
	private.Handle("GET /api/keys", c.needs(answer(c.keys), "SCAN", "0"))
	private.Handle("GET /api/key", answer(c.key))
	private.Handle("GET /api/element", answer(c.element))
	private.Handle("GET /api/group", c.needs(answer(c.group), "INFO"))
	private.Handle("GET /api/slowlog", c.needs(answer(c.slowLog), "SLOWLOG GET"))
	private.Handle("POST /api/action", http.NewCrossOriginProtection().Handler(answer(c.act)))
	all := http.NewServeMux()
	all.HandleFunc("GET /healthz", c.health)
	all.Handle("/", c.needKnownHost(c.needUser(private)))
	return withSafeHeaders(all)
}

// ServeHTTP answers a request that another server has taken.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.server.Handler.ServeHTTP(w, r) }

// Serve answers requests until the listener fails or the Console closes.
func (c *Console) Serve(listener net.Listener) error { return c.server.Serve(listener) }

// Close stops serving and sampling.
func (c *Console) Close() {
	c.stop()
	c.server.Close()
	c.running.Wait()
}

// rest waits by the store's clock, and returns false if ctx ends first.
func (c *Console) rest(ctx context.Context, d time.Duration) bool {
	over := make(chan struct{})
	defer c.keyspace.Clock().AfterFunc(d, func() { close(over) }).Stop()
	select {
	case <-over:
		return true
	case <-ctx.Done():
		return false
	}
}

// logPatience is how long a look waits for a log that is failing.
const logPatience = time.Second

// look runs f on a database with shards locked, and returns once the log holds what f
// saw. It gives up behind a busy script or a failing log, and if ctx has ended.
func (c *Console) look(ctx context.Context, db int, shards keyspace.Shards, f func(tx *keyspace.Tx)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	runner := c.keyspace.NewRunner()
	runner.Tx().DB, runner.Impatient = db, true
	if err := runner.Do(shards, func(tx *keyspace.Tx) error { f(tx); return nil }); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	return runner.Await(ctx.Done())
}

// lookAt is look for one key, which is nil if it is missing.
func (c *Console) lookAt(ctx context.Context, name keyName, f func(tx *keyspace.Tx, k *keyspace.Key)) error {
	return c.look(ctx, name.DB, c.keyspace.ShardsOf(name.key), func(tx *keyspace.Tx) { f(tx, tx.Peek(name.key)) })
}
