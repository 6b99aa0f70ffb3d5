package config

import (
	"errors"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"
)

// This file sorts the directives of Redis and Valkey that are not in the Table.

// A guard is a directive that protects data or access. To ignore it would leave
// its owner less safe than they believe, so it is refused unless it is off.
type guard struct {
	why string
	off []string
}

var guards = map[string]guard{
	"min-replicas-to-write":    {"Sheaf alone has no replicas, and a group always waits for a majority", []string{"0"}},
	"min-slaves-to-write":      {"Sheaf alone has no replicas, and a group always waits for a majority", []string{"0"}},
	"sentinel":                 {"Sheaf cannot watch other servers, though a group answers Sentinel's clients", nil},
	"tls-auth-clients-user":    {"Sheaf's users log in by password", []string{"off"}},
	"rename-command":           {"Sheaf cannot rename or hide commands, but a user's rules can deny them", nil},
	"loadmodule":               {"Sheaf cannot load modules", nil},
	"tls-key-file-pass":        {"Sheaf cannot read an encrypted key", []string{""}},
	"tls-client-key-file-pass": {"Sheaf cannot read an encrypted key", []string{""}},
	"unixsocketgroup":          {"Sheaf cannot change the group of its socket", []string{""}},
}

// cautions are the ignored directives that someone may be counting on, though no
// write is lost for want of them. Unless it is off, each has a warning of its own.
var cautions = map[string]guard{
	"aof-timestamp-enabled":    {"Sheaf's log cannot be cut back to a point in time", []string{"no"}},
	"import-mode":              {"keys go on expiring and being evicted", []string{"no"}},
	"replica-serve-stale-data": {"a replica whose link is down goes on answering", []string{"yes"}},
	"slave-serve-stale-data":   {"a replica whose link is down goes on answering", []string{"yes"}},
	"oom-score-adj":            {"the kernel is not asked to spare Sheaf; use systemd's OOMScoreAdjust", []string{"no"}},
	"daemonize":                {"Sheaf stays in the foreground", []string{"no"}},
	"supervised":               {"Sheaf tells no supervisor that it is ready; under systemd, use Type=exec", []string{"no"}},
	"syslog-enabled":           {"Sheaf logs only to standard error or logfile", []string{"no"}},
	"hide-user-data-from-log":  {"a warning about a key may name it", []string{"no"}},
	"bind-source-addr":         {"the system chooses the address of outgoing connections", []string{""}},
	"socket-mark-id":           {"sockets bear no mark for the firewall", []string{"0"}},
	"tls-ciphers":              {"Go's default cipher suites are used", []string{""}},
	"tls-ciphersuites":         {"Go's default cipher suites are used", []string{""}},
	"tls-auto-reload-interval": {"certificates are reloaded only by SIGHUP and CONFIG SET", []string{"0"}},
}

// tuning has the patterns of the directives that are ignored, by what they are for:
// the process, memory, Redis's own files, replication and clusters, connections,
// diagnostics, and features that Sheaf lacks.
var tuning = strings.Fields(`
	daemonize supervised always-show-logo set-proc-title proc-title-template locale-collate
	hz dynamic-hz io-threads* events-per-io-thread lookahead prefetch-batch-max-size
	*cpulist oom-score-adj* shutdown-timeout syslog-* log-format log-timestamp-format

	activerehashing activedefrag active-defrag-* active-expire-effort lazyfree-lazy-* lazyexpire-*
	jemalloc-bg-thread disable-thp hash-seed maxmemory-eviction-tenacity
	list-max-ziplist-entries list-max-ziplist-value

	rdbcompression rdbchecksum rdb-* sanitize-dump-payload
	no-appendfsync-on-rewrite aof-*

	repl-* replica-* slave-* min-replicas-max-lag min-slaves-max-lag
	dual-channel-replication-enabled propagation-error-behavior
	bind-source-addr cluster-* slot-migration-* availability-zone import-mode

	tcp-backlog socket-mark-id mptcp rdma-* max-new-connections-per-cycle max-new-tls-connections-per-cycle
	tls-ciphers tls-ciphersuites tls-prefer-server-ciphers tls-dh-params-file tls-session-*
	tls-cluster tls-auto-reload-interval

	latency-tracking* slowlog-entry-* commandlog-* crash-* ignore-warnings hide-user-data-from-log
	key-memory-histograms watchdog-period

	enable-debug-command enable-module-command enable-protected-configs
	lua-replicate-commands extended-redis-compatibility gopher-enabled
	array-* vset-*
`)

// Ignored gathers the directives that were given and mean nothing to Sheaf.
type Ignored struct {
	Names    []string
	cautions map[string]string // by name
}

// add fails with ErrUnknown, or for a directive that must not be ignored.
func (i *Ignored) add(name, value string) error {
	name, value = strings.ToLower(name), strings.ToLower(value)
	switch guard, guarded := guards[name]; {
	case guarded && !slices.Contains(guard.off, value):
		return errors.New(guard.why + "; go without it")
	case !guarded && !matchesAny(tuning, name):
		return ErrUnknown
	case !slices.Contains(i.Names, name):
		i.Names = append(i.Names, name)
	}
	delete(i.cautions, name)
	if caution, ok := cautions[name]; ok && !slices.Contains(caution.off, value) {
		if i.cautions == nil {
			i.cautions = map[string]string{}
		}
		i.cautions[name] = caution.why
	}
	return nil
}

// Log says what was ignored. It gives no value, since one may be a password.
func (i *Ignored) Log(log *slog.Logger) {
	if len(i.Names) > 0 {
		log.Warn("these settings mean nothing to Sheaf and have no effect", "settings", strings.Join(i.Names, " "))
	}
	for _, name := range slices.Sorted(maps.Keys(i.cautions)) {
		log.Warn(name + " is ignored: " + i.cautions[name])
	}
}

// startUpTuning has the patterns of the tuning that Redis, too, takes only at start-up.
var startUpTuning = strings.Fields(`
	daemonize supervised always-show-logo set-proc-title io-threads *cpulist syslog-* disable-thp
	rdbchecksum cluster-port cluster-config-file tcp-backlog socket-mark-id enable-*`)

// needsRestart reports whether a directive asks for what no running server could start to do.
func needsRestart(name, value string) bool {
	name = strings.ToLower(name)
	return matchesAny(startUpTuning, name) && !slices.Contains(cautions[name].off, strings.ToLower(value))
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are sound
		return matched
	})
}
