// Package sheafhttp serves an embedded store's console, metrics and health check from
// the program's own HTTP server. It stands apart so that package sheaf links no HTTP code.
package sheafhttp

import (
	"net/http"

	"github.com/sheafdb/sheaf"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/tool/console"
)

// A Handler serves what the sheaf binary does on its http address: the console
// at /, Prometheus's metrics at /metrics, and /healthz. To put it under a path, use
// http.StripPrefix.
//
// It has the binary's rules too, since the console shows data. Without the setting
// requirepass or users, only /healthz answers other machines. With them, a request needs a
// password by basic authentication. A Host that is neither local nor the address that was
// reached must be in the setting http-hosts.
type Handler struct{ console *console.Console }

// New returns a Handler for db. It samples the store's counters until it is closed.
func New(db *sheaf.DB) *Handler {
	engine := store.Of(db).Engine
	return &Handler{console.New(engine, engine.Log)}
}

// ServeHTTP implements http.Handler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.console.ServeHTTP(w, r) }

// Close stops the Handler's goroutines. It leaves the DB open, and may come before or
// after the DB's Close.
func (h *Handler) Close() { h.console.Close() }
