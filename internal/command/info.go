package command

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/process"
)

func infoCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "info", Arity: -1, Flags: NoLock, Categories: category.Dangerous, Manage: info, Syntax: "[section ...]", Summary: "Reports the server's state and counters."},
	}}
}

// An infoSection is a part of INFO. Its writers run with one shard locked, so they may
// read what changes only under every lock.
type infoSection struct {
	name      string
	onRequest bool // it is not among the default sections
	writers   []infoWriter
}

type infoWriter func(s *Session, r *report)

// infoSections are in the order of the reply.
var infoSections = []infoSection{
	{name: "Server", writers: []infoWriter{serverInfo, processInfo}},
	{name: "Clients", writers: []infoWriter{clientsInfo, clientLoadInfo, pauseInfo, pubsubClientsInfo, trackingClientsInfo}},
	{name: "Memory", writers: []infoWriter{functionMemoryInfo, memoryInfo, processMemoryInfo, bufferMemoryInfo, scriptMemoryInfo}},
	{name: "Persistence", writers: []infoWriter{persistenceInfo}},
	{name: "Stats", writers: []infoWriter{statsInfo, slowlogInfo, forkInfo, pubsubStatsInfo, scriptStatsInfo, trackingStatsInfo}},
	{name: "Queues", writers: []infoWriter{queuesInfo}},
	{name: "Replication", writers: []infoWriter{replicationInfo}},
	{name: "CPU", writers: []infoWriter{cpuInfo}},
	{name: "Modules"},
	{name: "Commandstats", onRequest: true, writers: []infoWriter{commandStatsInfo}},
	{name: "Errorstats", writers: []infoWriter{errorStatsInfo}},
	{name: "Latencystats", onRequest: true, writers: []infoWriter{latencyStatsInfo}},
	{name: "Cluster", writers: []infoWriter{clusterInfo}},
	{name: "Keyspace", writers: []infoWriter{keyspaceInfo}},
}

// A report is the text of INFO.
type report struct {
	text   []byte
	census []keyspace.Census // of each database
	queues queueTotals
}

// add writes a field. A bool is 1 or 0.
func (r *report) add(name string, value any) {
	switch v := value.(type) {
	case bool:
		if value = 0; v {
			value = 1
		}
	case string:
		value = strings.NewReplacer("\r", " ", "\n", " ").Replace(v)
	}
	r.text = fmt.Appendf(r.text, "%s:%v\r\n", name, value)
}

// addSize writes a field in bytes, and again for people.
func (r *report) addSize(name string, sizeBytes int64) {
	r.add(name, sizeBytes)
	human, size := strconv.FormatInt(sizeBytes, 10)+"B", float64(sizeBytes)
	for _, unit := range "KMGTP" {
		if size /= 1024; size >= 1 {
			human = fmt.Sprintf("%.2f%c", size, unit)
		}
	}
	r.add(name+"_human", human)
}

func info(s *Session, args [][]byte) error {
	asked := func(word string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool { return is(arg, word) })
	}
	r := report{census: make([]keyspace.Census, s.Engine.Keyspace().Databases())}
	if err := s.Census(0, r.census); err != nil {
		return err
	}
	if err := r.queues.take(s); err != nil {
		return err
	}
	if err := s.LockOne(); err != nil {
		return err
	}
	for _, section := range infoSections {
		if asked(strings.ToLower(section.name)) || asked("all") || asked("everything") || !section.onRequest && (len(args) == 1 || asked("default")) {
			if len(r.text) > 0 {
				r.text = append(r.text, "\r\n"...)
			}
			r.text = fmt.Appendf(r.text, "# %s\r\n", section.name)
			for _, write := range section.writers {
				write(s, &r)
			}
		}
	}
	s.Out.Verbatim("txt", string(r.text))
	s.ReplyWithoutLog()
	return nil
}

func serverInfo(s *Session, r *report) {
	e := s.Engine
	r.add("redis_version", session.RedisVersion)
	r.add("sheaf_version", session.Version)
	r.add("redis_mode", modeOf(s))
	r.add("os", runtime.GOOS+" "+runtime.GOARCH)
	r.add("arch_bits", strconv.IntSize)
	r.add("go_version", runtime.Version())
	r.add("process_id", os.Getpid())
	r.add("run_id", e.RunID)
	r.add("tcp_port", s.Tx.Settings().Port)
	r.add("server_time_usec", e.Keyspace().Clock().Now().UnixMicro())
	r.add("uptime_in_seconds", int64(e.Uptime()/time.Second))
	r.add("uptime_in_days", int64(e.Uptime()/(24*time.Hour)))
}

func clientsInfo(s *Session, r *report) {
	e := s.Engine
	var waited, watched, needed int64
	for _, census := range r.census {
		waited, watched, needed = waited+census.Waited, watched+census.Watched, needed+census.Needed
	}
	r.add("connected_clients", e.ClientCount())
	r.add("maxclients", s.Tx.Settings().MaxClients)
	r.add("blocked_clients", e.Stats.Blocked.Load())
	r.add("total_watched_keys", watched)
	r.add("total_blocking_keys", waited)
	r.add("total_blocking_keys_on_nokey", needed)
}

func memoryInfo(s *Session, r *report) {
	used := s.Engine.Keyspace().UsedBytes()
	r.addSize("used_memory", used)
	peak := s.Stats().PeakBytes(used)
	r.addSize("used_memory_peak", peak)
	r.add("used_memory_peak_perc", fmt.Sprintf("%.2f%%", 100*float64(used)/float64(max(peak, 1))))
	r.addSize("maxmemory", s.Tx.Settings().MaxMemoryBytes)
	r.add("maxmemory_policy", s.Tx.Settings().MaxMemoryPolicy)
	r.add("mem_not_counted_for_evict", 0) // all of used_memory counts
	r.add("lazyfree_pending_objects", 0)  // what is deleted leaves used_memory at once
}

func statsInfo(s *Session, r *report) {
	stats, keys := s.Stats(), s.Engine.Keyspace().Stats()
	callsPerSecond, inputKBps, outputKBps := stats.Rates()
	errorCount, _ := stats.Errors()
	r.add("total_connections_received", stats.Connections.Load())
	r.add("total_commands_processed", stats.Calls())
	r.add("instantaneous_ops_per_sec", int64(callsPerSecond))
	r.add("total_net_input_bytes", stats.InputBytes.Load())
	r.add("total_net_output_bytes", stats.OutputBytes.Load())
	r.add("instantaneous_input_kbps", fmt.Sprintf("%.2f", inputKBps))
	r.add("instantaneous_output_kbps", fmt.Sprintf("%.2f", outputKBps))
	r.add("rejected_connections", stats.RejectedConnections.Load())
	r.add("expired_keys", keys.Expired)
	r.add("evicted_keys", keys.Evicted)
	r.add("evicted_clients", stats.EvictedClients.Load())
	r.add("keyspace_hits", keys.Hits)
	r.add("keyspace_misses", keys.Misses)
	r.add("total_error_replies", errorCount)
	r.add("client_query_buffer_limit_disconnections", stats.QueryLimitDrops.Load())
	r.add("client_output_buffer_limit_disconnections", stats.OutputLimitDrops.Load())
	r.add("acl_access_denied_auth", stats.AuthFailures.Load())
	r.add("acl_access_denied_cmd", stats.Denials[acl.DeniedCommand].Load())
	r.add("acl_access_denied_key", stats.Denials[acl.DeniedKey].Load())
	r.add("acl_access_denied_channel", stats.Denials[acl.DeniedChannel].Load())
}

func commandStatsInfo(s *Session, r *report) {
	for _, u := range s.Stats().Usage() {
		r.add("cmdstat_"+u.Command.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			u.Calls, u.Took.Microseconds(), float64(u.Took)/1000/float64(max(u.Calls, 1)), u.Rejected, u.Failed))
	}
}

func errorStatsInfo(s *Session, r *report) {
	_, byCode := s.Stats().Errors()
	for _, code := range slices.Sorted(maps.Keys(byCode)) {
		r.add("errorstat_"+code, fmt.Sprintf("count=%d", byCode[code]))
	}
}

func keyspaceInfo(_ *Session, r *report) {
	for db, c := range r.census {
		if c.Keys > 0 {
			r.add("db"+strconv.Itoa(db), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%d", c.Keys, c.Volatile, c.AverageTTLMS))
		}
	}
}

func replicationInfo(s *Session, r *report) {
	if s.Engine.Group != nil {
		groupReplicationInfo(s, r)
		return
	}
	if link, follows := s.Engine.Link(); follows {
		r.add("role", "slave")
		linkInfo(r, link)
	} else {
		r.add("role", "master")
		r.add("master_repl_offset", 0) // as in a Redis that has never fed a replica
	}
	r.add("connected_slaves", 0)
}

func cpuInfo(_ *Session, r *report) {
	user, system := process.CPUTime()
	r.add("used_cpu_sys", fmt.Sprintf("%.6f", system.Seconds()))
	r.add("used_cpu_user", fmt.Sprintf("%.6f", user.Seconds()))
}
