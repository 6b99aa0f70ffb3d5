package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// The routes under /api/ are the page's own, and may change with it.

const (
	shownKeys, shownLeases, shownSlowCalls = 50, 100, 128
	// maxSearchTime is how long one request looks for keys that match.
	maxSearchTime   = 2 * time.Second
	maxPatternBytes = 256
)

var errBadRequest = errors.New("db, cursor, match or key is not valid")

func answer(ask func(r *http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, err := ask(r); {
		case errors.Is(err, errBadRequest):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, errForbidden):
			http.Error(w, err.Error(), http.StatusForbidden)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
		}
	})
}

type database struct {
	DB   int   `json:"db"`
	Keys int64 `json:"keys"`

	volatile int64
}

// databases counts the keys of the databases that have any.
func (c *Console) databases(tx *keyspace.Tx) (used []database) {
	for db := range c.keyspace.Databases() {
		if census := tx.Global().Census(db); census.Keys > 0 {
			used = append(used, database{db, census.Keys, census.Volatile})
		}
	}
	return used
}

func (c *Console) overview(r *http.Request) (any, error) {
	var databases []database
	if err := c.look(r.Context(), 0, keyspace.All, func(tx *keyspace.Tx) { databases = c.databases(tx) }); err != nil {
		return nil, err
	}
	settings := c.keyspace.Settings().Get()
	durability := "log off"
	if settings.AppendOnly {
		durability = "log on, fsync " + settings.AppendFsync
	}
	found, surveyed := c.survey.results()
	found = found.seenBy(c.sees(r))
	return map[string]any{
		"version": session.Version, "uptime": c.engine.Uptime().Milliseconds(), "durability": durability,
		"maxMemory": settings.MaxMemoryBytes, "databases": databases, "samples": c.history.all(),
		"surveyed": surveyed, "biggest": found.biggest, "queues": found.queues,
	}, nil
}

func (c *Console) databaseOf(r *http.Request) (db int, ok bool) {
	db, err := strconv.Atoi(cmp.Or(r.FormValue("db"), "0"))
	return db, err == nil && 0 <= db && db < c.keyspace.Databases()
}

func (c *Console) keys(r *http.Request) (any, error) {
	db, ok := c.databaseOf(r)
	cursor, err := strconv.ParseUint(cmp.Or(r.FormValue("cursor"), "0"), 10, 64)
	pattern := cmp.Or(r.FormValue("match"), "*")
	if !ok || err != nil || len(pattern) > maxPatternBytes {
		return nil, errBadRequest
	}
	var rows []keyRow
	sees := c.sees(r)
	for began := time.Now(); ; pace.Yield() {
		count := shownKeys - len(rows)
		if pattern != "*" {
			count = shownKeys // few may match; the page can then run a little long
		}
		err = c.look(r.Context(), db, keyspace.All, func(tx *keyspace.Tx) {
			cursor = tx.Global().Scan(cursor, count, func(k *keyspace.Key) {
				if glob.Match(pattern, k.Name()) && sees(k.Name()) {
					rows = append(rows, describe(tx, k))
				}
			})
		})
		if err != nil || cursor == 0 || len(rows) >= shownKeys || time.Since(began) > maxSearchTime {
			return map[string]any{"keys": rows, "cursor": strconv.FormatUint(cursor, 10)}, err
		}
	}
}

type lease struct {
	Element string `json:"element"`
	Try     uint32 `json:"try"`
	LeftMS  int64  `json:"left"`
}

func (c *Console) leases(r *http.Request) (any, error) {
	db, ok := c.databaseOf(r)
	name, err := keyIDs.DecodeString(r.FormValue("key"))
	if !ok || err != nil {
		return nil, errBadRequest
	}
	if err := c.permit(r, "LLEASES", string(name)); err != nil {
		return nil, err
	}
	var leased, scheduled []lease
	err = c.look(r.Context(), db, c.keyspace.ShardsOf(name), func(tx *keyspace.Tx) {
		if k := tx.Peek(name); k != nil && k.Kind() == value.List {
			leased, scheduled = soonest(list.Of(&k.Value).Leased(), tx.Now()), soonest(list.Of(&k.Value).Scheduled(), tx.Now())
		}
	})
	return map[string]any{"name": shown(name), "leased": leased, "scheduled": scheduled}, err
}

func soonest(all iter.Seq[*list.Held], nowMS int64) (rows []lease) {
	for held := range all {
		if rows = append(rows, lease{shown(held.Element), held.Tries, held.DueMS - nowMS}); len(rows) == shownLeases {
			break
		}
	}
	return rows
}

func (c *Console) slowLog(*http.Request) (any, error) {
	var rows []map[string]any
	for _, call := range c.engine.SlowCalls(shownSlowCalls) {
		rows = append(rows, map[string]any{
			"at": call.At.UnixMilli(), "took": call.Took.Microseconds(),
			"command": shown(strings.Join(call.Args, " ")), "client": shown(strings.TrimSpace(call.Addr + " " + call.Name)),
		})
	}
	return map[string]any{"calls": rows, "threshold": c.keyspace.Settings().Get().SlowLogThresholdUS}, nil
}
