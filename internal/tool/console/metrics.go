package console

import (
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/process"
)

// An exposition is one scrape, in Prometheus's text format. Prometheus's own client
// would add megabytes to every server's resident size, with the console on or off.
//
// The only labels made of users' bytes are the names of queues, whose number is bounded.
type exposition struct {
	text   []byte
	family string // the one being written; a family's series must come together
}

func (out *exposition) describe(kind, family, help string) {
	if out.family != family {
		out.family = family
		out.text = fmt.Appendf(out.text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", family, help, kind)
	}
}

// series writes a value, with any labels as pairs of a name and a printable value.
func (out *exposition) series(name string, value any, label ...string) {
	out.text = append(out.text, name...)
	opening := '{'
	for pair := range slices.Chunk(label, 2) {
		out.text, opening = fmt.Appendf(out.text, "%c%s=%q", opening, pair[0], pair[1]), ','
	}
	if len(label) > 0 {
		out.text = append(out.text, '}')
	}
	out.text = fmt.Appendln(out.text, "", value)
}

func (out *exposition) gauge(name, help string, value int64, label ...string) {
	out.describe("gauge", "sheaf_"+name, help)
	out.series(out.family, value, label...)
}

func (out *exposition) counter(name, help string, value any, label ...string) {
	out.describe("counter", "sheaf_"+name+"_total", help)
	out.series(out.family, value, label...)
}

func (c *Console) metrics(w http.ResponseWriter, r *http.Request) {
	out, stats, keys := new(exposition), &c.engine.Stats, c.keyspace.Stats()
	out.gauge("build_info", "Always 1.", 1, "version", session.Version)
	out.gauge("connected_clients", "Clients connected now.", int64(c.engine.ClientCount()))
	out.gauge("blocked_clients", "Clients waiting in a blocking command.", stats.Blocked.Load())
	out.gauge("memory_used_bytes", "Memory allocated to data.", c.keyspace.UsedBytes())
	out.gauge("memory_max_bytes", "The setting maxmemory.", c.keyspace.Settings().Get().MaxMemoryBytes)
	out.counter("connections", "Connections accepted.", stats.Connections.Load())
	out.counter("connections_rejected", "Connections refused.", stats.RejectedConnections.Load())
	out.counter("clients_dropped", "Clients closed for passing a limit.", stats.QueryLimitDrops.Load()+stats.OutputLimitDrops.Load()+stats.EvictedClients.Load())
	out.counter("auth_failures", "Wrong passwords.", stats.AuthFailures.Load())
	out.counter("network_received_bytes", "Bytes from clients.", stats.InputBytes.Load())
	out.counter("network_sent_bytes", "Bytes to clients.", stats.OutputBytes.Load())
	out.counter("keyspace_hits", "Reads that found their key.", keys.Hits)
	out.counter("keyspace_misses", "Reads that did not.", keys.Misses)
	out.counter("keys_expired", "Keys deleted at their deadline.", keys.Expired)
	out.counter("keys_evicted", "Keys deleted for maxmemory.", keys.Evicted)
	out.leases(keys.Leases)
	out.gauge("queue_metrics_overflow", "1 while more lists match queue-metrics than can be measured.", flag(c.keyspace.QueuesOverflow()))
	out.queues(c.queues(r))
	out.process()
	out.commands(stats.Usage())
	out.disk(c.engine.Disk)
	out.group(c.engine.Group)

	// Behind a busy script or a failing log, the counts of keys are left out.
	var databases []database
	if c.look(r.Context(), 0, keyspace.All, func(tx *keyspace.Tx) { databases = c.databases(tx) }) == nil {
		for _, db := range databases {
			out.gauge("keys", "Keys in a database.", db.Keys, "db", strconv.Itoa(db.DB))
		}
		for _, db := range databases {
			out.gauge("keys_expiring", "Keys that have a deadline.", db.volatile, "db", strconv.Itoa(db.DB))
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write(out.text) // fails only if the client has gone
}

func flag(on bool) int64 {
	if on {
		return 1
	}
	return 0
}

func (out *exposition) process() {
	user, system := process.CPUTime()
	out.counter("cpu_seconds", "Processor time used.", (user + system).Seconds())
	out.gauge("goroutines", "Goroutines that exist now.", int64(runtime.NumGoroutine()))
	if resident, ok := process.ResidentBytes(); ok {
		out.gauge("memory_resident_bytes", "The process's resident size.", resident)
	}
}

func (out *exposition) commands(usage []session.Usage) {
	for _, u := range usage {
		out.counter("commands", "Commands run.", u.Calls, "command", u.Command.Name)
	}
	for _, u := range usage {
		out.counter("command_errors", "Commands that were refused or failed.", u.Rejected+u.Failed, "command", u.Command.Name)
	}
	for _, u := range usage {
		out.counter("command_seconds", "Time spent in commands.", u.Took.Seconds(), "command", u.Command.Name)
	}
	const family = "sheaf_command_duration_seconds"
	out.describe("histogram", family, "How long commands took.")
	latency, took := allCalls(usage)
	var calls int64
	for i, count := range latency {
		if calls += count; session.BucketLimit(i) < time.Minute {
			out.series(family+"_bucket", calls, "le", fmt.Sprint(session.BucketLimit(i).Seconds()))
		}
	}
	out.series(family+"_bucket", calls, "le", "+Inf")
	out.series(family+"_sum", took.Seconds())
	out.series(family+"_count", calls)
}

func (out *exposition) disk(disk session.Disk) {
	if disk == nil {
		return
	}
	status := disk.Status()
	out.gauge("log_failing", "1 while writes are refused because the log cannot be written.", flag(status.Log.Fault != nil))
	out.gauge("log_bytes", "Size of the log since the last snapshot.", status.Log.SizeBytes)
	out.gauge("snapshot_failing", "1 if the last snapshot failed.", flag(errors.Join(status.Saves.LastErr, status.Rewrites.LastErr) != nil))
	out.gauge("snapshot_timestamp_seconds", "When the last snapshot was complete, or else the start.", status.SavedAt.Unix())
	out.gauge("snapshot_bytes", "Size of the last snapshot.", status.SnapshotBytes)
	out.gauge("changes_since_snapshot", "Changes that only the log holds, if it is on.", status.Changes)
}
