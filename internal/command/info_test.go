package command_test

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// infoFields returns the values of INFO's fields, by "Section/name".
func infoFields(c *peertest.Client) map[string]string {
	fields, section := map[string]string{}, ""
	for line := range strings.Lines(c.Do("INFO").Text) {
		if title, ok := strings.CutPrefix(strings.TrimSpace(line), "# "); ok {
			section = title
		} else if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[section+"/"+name] = value
		}
	}
	return fields
}

// fieldsLeftOut are patterns for those of Redis's fields that Sheaf does not give, by what they describe.
var fieldsLeftOut = map[string]string{
	"Redis's build and modules": "redis_git_* redis_build_id gcc_version atomicvar_api monotonic_clock multiplexing_api module module_*",
	"its event loop and threads": "hz configured_hz lru_clock listener* *io_thread* *eventloop* active_clients total_client_processing_events " +
		"avg_pipeline_* total_reads_processed total_writes_processed reply_buffer_* *_main_thread aof_pending_bio_fsync aof_delayed_fsync",
	"its allocator and its division of memory": "*defrag* allocator_muzzy lazyfreed_objects used_memory_overhead used_memory_startup used_memory_dataset* " +
		"used_memory_lua* used_memory_vm_* used_memory_functions mem_overhead_* mem_clients_normal_*",
	"its forks":           "*_cow_* current_fork_perc current_save_keys_* *_children",
	"its expiry cycle":    "expired_*_active expired_stale_perc expired_time_cap_reached_count expire_cycle_*",
	"its replication":     "*repl_* *replica* *replid* *slave* sync_* master_failover_state unexpected_error_replies",
	"its cluster":         "cluster_connections mem_cluster_* migrate_cached_sockets",
	"what is not counted": "used_memory_peak_time rdb_last_load_* expired_subkeys *_eviction_exceeded_time dump_payload_sanitizations acl_access_denied_tls_cert",
}

func TestInfoHasRedisFieldsInTheirSections(t *testing.T) {
	theirs := infoFields(peertest.Dial(t, peertest.Redis.Start(t, "--appendonly", "yes").Addr))
	if !strings.HasPrefix(theirs["Server/redis_version"], "8.8.") {
		peertest.Missing(t, "INFO is compared with that of Redis 8.8")
	}
	ours := infoFields(openDurable(t, vfs.NewMemory(), clock.System{}).Client())
	var patterns []string
	for _, some := range fieldsLeftOut {
		patterns = append(patterns, strings.Fields(some)...)
	}
	for field, their := range theirs {
		our, given := ours[field]
		leftOut := slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match("*/"+pattern, field)
			return matched
		})
		_, theirErr := strconv.ParseFloat(their, 64)
		if _, ourErr := strconv.ParseFloat(our, 64); !given && !leftOut || given && theirErr == nil && ourErr != nil && field != "Server/run_id" {
			t.Errorf("%s is %q, and in Redis %q", field, our, their)
		}
	}
	if field := "Memory/total_system_memory"; ours[field] != theirs[field] {
		t.Errorf("%s is %s, and in Redis %s", field, ours[field], theirs[field])
	}
}

func TestInfoGivesTheMachinesMemory(t *testing.T) {
	fields := infoFields(storetest.New(t).Client())
	total, _ := strconv.ParseInt(fields["Memory/total_system_memory"], 10, 64)
	if heap, _ := strconv.ParseInt(fields["Memory/allocator_allocated"], 10, 64); heap <= 0 || total <= heap {
		t.Errorf("the machine has %d bytes, and the heap %d", total, heap)
	}
}

func TestInfoFollowsWhatClientsDo(t *testing.T) {
	s := storetest.New(t, "slowlog-log-slower-than", "-1")
	admin, watcher := s.Client(), s.Client()
	await := func(field, want string) {
		t.Helper()
		peertest.Eventually(t, field+" to be "+want, func() bool { return infoFields(admin)[field] == want })
	}
	for _, end := range []func(){
		func() { watcher.Expect("UNWATCH", "+OK") },
		func() { watcher.Expect("MULTI", "+OK"); watcher.Expect("EXEC", "[]") },
		func() { watcher.Conn.Close() },
	} {
		watcher.Expect("WATCH a", "+OK")
		watcher.Expect("WATCH a b", "+OK")
		await("Clients/watching_clients", "1")
		end()
		await("Clients/watching_clients", "0")
	}

	blockOn(s, "BLPOP jobs 0", "BLPOP jobs 1")
	await("Clients/clients_in_timeout_table", "1")
	s.Clock.Advance(time.Second)
	await("Clients/clients_in_timeout_table", "0")

	s.Client().Write([]byte("*2\r\n$4\r\nECHO\r\n$900\r\n" + strings.Repeat("x", 480)))
	peertest.Eventually(t, "half a command to show", func() bool {
		s.Clock.Advance(time.Second)
		return infoFields(admin)["Clients/client_recent_max_input_buffer"] == "500"
	})

	admin.Expect("CLIENT PAUSE 700 WRITE", "+OK")
	await("Clients/paused_actions", "write")
	await("Clients/paused_timeout_milliseconds", "700")
	s.Clock.Advance(time.Second)
	await("Clients/paused_actions", "none")

	await("Stats/slowlog_commands_count", "0")
	admin.Expect("CONFIG SET slowlog-log-slower-than 0", "+OK")
	admin.Expect("CONFIG RESETSTAT", "+OK")
	admin.Expect("PING", "+PONG")
	if got := infoFields(admin)["Stats/slowlog_commands_count"]; got != "2" {
		t.Errorf("%s commands were slow", got)
	}
}
