package config

import (
	"path"
	"slices"
	"strings"
)

// This file sorts the directives of Redis and Valkey that are not in the Table.

// A guard is a directive that protects data or access. To ignore it would leave
// its owner less safe than they believe, so it stops start-up unless it is off.
type guard struct {
	why string
	off []string
}

var guards = map[string]guard{
	"replicaof":             {"Sheaf cannot be a replica", []string{"no one"}},
	"slaveof":               {"Sheaf cannot be a replica", []string{"no one"}},
	"min-replicas-to-write": {"Sheaf has no replicas to wait for", []string{"0"}},
	"min-slaves-to-write":   {"Sheaf has no replicas to wait for", []string{"0"}},
	"cluster-enabled":       {"Sheaf cannot join a cluster", []string{"no"}},
	"sentinel":              {"Sheaf cannot be a sentinel", nil},
	"aclfile":               {"Sheaf has no users, only requirepass", []string{""}},
	"user":                  {"Sheaf has no users, only requirepass", nil},
	"tls-auth-clients-user": {"Sheaf has no users, only requirepass", []string{"off"}},
	"rename-command":        {"Sheaf cannot rename or hide commands", nil},
	"loadmodule":            {"Sheaf cannot load modules", nil},
	"tls-key-file-pass":     {"Sheaf cannot read an encrypted key", []string{""}},
	"unixsocketgroup":       {"Sheaf cannot change the group of its socket", []string{""}},
}

// tuning has the patterns of the directives that are ignored, by what they are for:
// the process, memory, Redis's own files, replication and clusters, connections,
// diagnostics, and features that Sheaf lacks.
var tuning = strings.Fields(`
	daemonize supervised always-show-logo set-proc-title proc-title-template locale-collate
	hz dynamic-hz io-threads* events-per-io-thread lookahead prefetch-batch-max-size
	*cpulist oom-score-adj* shutdown-* syslog-* log-format log-timestamp-format

	activerehashing activedefrag active-defrag-* active-expire-effort lazyfree-lazy-* lazyexpire-*
	jemalloc-bg-thread disable-thp hash-seed maxmemory-eviction-tenacity
	list-max-ziplist-entries list-max-ziplist-value

	stop-writes-on-bgsave-error rdbcompression rdbchecksum rdb-* sanitize-dump-payload
	no-appendfsync-on-rewrite aof-*

	repl-* replica-* slave-* min-replicas-max-lag min-slaves-max-lag masterauth masteruser
	primaryauth primaryuser dual-channel-replication-enabled propagation-error-behavior
	bind-source-addr cluster-* slot-migration-* availability-zone import-mode

	tcp-backlog socket-mark-id mptcp rdma-* max-new-connections-per-cycle max-new-tls-connections-per-cycle
	tls-ciphers tls-ciphersuites tls-prefer-server-ciphers tls-dh-params-file tls-session-*
	tls-client-* tls-cluster tls-replication tls-auto-reload-interval

	latency-tracking* slowlog-entry-* commandlog-* crash-* ignore-warnings hide-user-data-from-log
	key-memory-histograms watchdog-period

	enable-debug-command enable-module-command enable-protected-configs acl-pubsub-default acllog-max-len
	lua-replicate-commands extended-redis-compatibility gopher-enabled
	stream-idmp-* array-* vset-*
`)

// IsForeign reports whether name is one of Redis's settings that Sheaf lacks.
func IsForeign(name string) bool {
	_, guarded := guards[strings.ToLower(name)]
	return guarded || isTuning(strings.ToLower(name))
}

func isTuning(name string) bool {
	return slices.ContainsFunc(tuning, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are sound
		return matched
	})
}
