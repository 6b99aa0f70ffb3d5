package console

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/persist"
)

// Labels come only from the command table and the databases' numbers, never from
// users' bytes, so the number of series is bounded.

func (c *Console) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{c})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector struct{ *Console }

// Describe lists nothing, since which series exist depends on what has been used.
func (collector) Describe(chan<- *prometheus.Desc) {}

// An exposition writes the series of one scrape.
type exposition chan<- prometheus.Metric

// put writes a series, with a label's name and value if they are given.
func (out exposition) put(kind prometheus.ValueType, name, help string, value float64, label ...string) {
	half := len(label) / 2
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("sheaf_"+name, help, label[:half], nil), kind, value, label[half:]...)
}

func (out exposition) gauge(name, help string, value int64, label ...string) {
	out.put(prometheus.GaugeValue, name, help, float64(value), label...)
}

func (out exposition) counter(name, help string, value int64, label ...string) {
	out.put(prometheus.CounterValue, name+"_total", help, float64(value), label...)
}

// scrapePatience is how long a scrape waits for a failing log before it leaves out
// the counts of keys.
const scrapePatience = time.Second

func (c collector) Collect(series chan<- prometheus.Metric) {
	out, stats, keys := exposition(series), &c.engine.Stats, c.keyspace.Stats()
	out.gauge("build_info", "Always 1.", 1, "version", command.Version)
	out.gauge("connected_clients", "Clients connected now.", int64(c.engine.Clients()))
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
	out.commands(stats.Usage())
	out.disk(c.engine.Disk)

	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	var databases []database
	if c.look(ctx, 0, keyspace.All, func(tx *keyspace.Tx) { databases = c.databases(tx) }) == nil {
		for _, db := range databases {
			out.gauge("keys", "Keys in a database.", db.Keys, "db", strconv.Itoa(db.DB))
			out.gauge("keys_expiring", "Keys that have a deadline.", db.volatile, "db", strconv.Itoa(db.DB))
		}
	}
}

func (out exposition) commands(usage []command.Usage) {
	for _, u := range usage {
		label := []string{"command", u.Command.Name}
		out.counter("commands", "Commands run.", u.Calls, label...)
		out.counter("command_errors", "Commands that were refused or failed.", u.Rejected+u.Failed, label...)
		out.put(prometheus.CounterValue, "command_seconds_total", "Time spent in commands.", u.Took.Seconds(), label...)
	}
	latency, took := allCalls(usage)
	buckets, calls := map[float64]uint64{}, uint64(0)
	for i, count := range latency {
		if calls += uint64(count); command.BucketLimit(i) < time.Minute {
			buckets[command.BucketLimit(i).Seconds()] = calls
		}
	}
	out <- prometheus.MustNewConstHistogram(
		prometheus.NewDesc("sheaf_command_duration_seconds", "How long commands took.", nil, nil), calls, took.Seconds(), buckets)
}

func (out exposition) disk(disk *persist.Store) {
	if disk == nil {
		return
	}
	status := disk.Status()
	failing := func(err error) int64 {
		if err != nil {
			return 1
		}
		return 0
	}
	out.gauge("log_failing", "1 while writes are refused because the log cannot be written.", failing(status.Log.Fault))
	out.gauge("log_bytes", "Size of the log since the last snapshot.", status.Log.SizeBytes)
	out.gauge("snapshot_failing", "1 if the last snapshot failed.", failing(errors.Join(status.Saves.LastErr, status.Rewrites.LastErr)))
	out.gauge("snapshot_timestamp_seconds", "When the last snapshot was complete, or else the start.", status.SavedAt.Unix())
	out.gauge("snapshot_bytes", "Size of the last snapshot.", status.SnapshotBytes)
	out.gauge("changes_since_snapshot", "Changes that only the log holds, if it is on.", status.Changes)
}
