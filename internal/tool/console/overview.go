package console

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
)

// status is what heads every page. It takes no locks, so that it can tell of a busy script.
func (c *Console) status(r *http.Request) (any, error) {
	status := map[string]any{"version": session.Version}
	if !c.engine.Allows(userOf(r), "INFO") {
		return status, nil
	}
	settings, disk := c.keyspace.Settings().Get(), c.engine.DiskStatus()
	status["uptime"], status["durability"] = c.engine.Uptime().Milliseconds(), "log off"
	if settings.AppendOnly {
		status["durability"] = "log on, fsync " + settings.AppendFsync
	}
	trouble := cmp.Or(disk.Log.Fault, disk.Unsaved)
	if group := c.engine.Group; group != nil {
		g := group.Status()
		status["role"], trouble = g.Role, cmp.Or(trouble, outOfStep(&g))
	}
	if c.keyspace.Busy() {
		status["trouble"] = "a script is busy"
	} else if trouble != nil {
		status["trouble"] = trouble.Error()
	}
	return status, nil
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

// overviewQueues is how many queues the overview shows, and how many other lists.
const overviewQueues = 4

// overview, like busiest, takes only its choice of keys from the survey. Their figures are fresh.
func (c *Console) overview(r *http.Request) (any, error) {
	var databases []database
	if err := c.look(r.Context(), 0, keyspace.All, func(tx *keyspace.Tx) { databases = c.databases(tx) }); err != nil {
		return nil, err
	}
	found := c.findings(r)
	biggest, err := c.describeAgain(r, found.biggest)
	if err != nil {
		return nil, err
	}
	queues, err := c.measureAgain(r, found.queues)
	taken := map[bool]int{}
	queues = slices.DeleteFunc(queues, func(q queue) bool {
		taken[q.Worked]++
		return taken[q.Worked] > overviewQueues
	})
	return map[string]any{
		"maxMemory": c.keyspace.Settings().Get().MaxMemoryBytes, "databases": databases, "samples": c.history.all(),
		"surveyAge": found.ageMS(), "biggest": biggest, "queues": queues,
	}, err
}

// busiest lists the queues and the streams of dead letters that the survey found.
func (c *Console) busiest(r *http.Request) (any, error) {
	found := c.findings(r)
	queues, err := c.measureAgain(r, found.queues)
	if err != nil {
		return nil, err
	}
	var logs []keyRow
	for _, log := range found.deadLogs {
		logs = append(logs, log.keyRow)
	}
	if logs, err = c.describeAgain(r, logs); err != nil {
		return nil, err
	}
	var databases []database
	err = c.look(r.Context(), 0, keyspace.All, func(tx *keyspace.Tx) { databases = c.databases(tx) })
	return map[string]any{"surveyAge": found.ageMS(), "queues": queues, "deadLogs": logs, "databases": databases}, err
}

// describeAgain returns those of the keys that still exist, biggest first.
func (c *Console) describeAgain(r *http.Request, rows []keyRow) ([]keyRow, error) {
	fresh := []keyRow{}
	for _, row := range rows {
		if err := c.lookAt(r.Context(), row.keyName, func(tx *keyspace.Tx, k *keyspace.Key) {
			if k != nil {
				fresh = append(fresh, describe(tx, k))
			}
		}); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(fresh, bigger)
	return fresh, nil
}

// measureAgain updates queues in place, and puts the fullest first.
func (c *Console) measureAgain(r *http.Request, queues []queue) ([]queue, error) {
	for i := range queues {
		if err := c.lookAt(r.Context(), queues[i].keyName, queues[i].measure); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(queues, fuller)
	return queues, nil
}
