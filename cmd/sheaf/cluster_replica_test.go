package main

import (
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func TestAnEmptyGroupOfAClusterIgnoresTheSettingReplicaOf(t *testing.T) {
	t.Parallel()
	node, source := startClusterNode(t), onLoopback(t, 1)[0]
	source.start()
	source.awaitUp()
	wantOutput(t, 0, "16384", "cluster", "create", node.addr)
	_ = node.end(syscall.SIGKILL)
	node.start("--cluster-enabled", "yes", "--replicaof", "127.0.0.1 "+portOf(source.addr))
	peertest.Eventually(t, "a write to be taken", func() bool { return node.ask("SET foo 1") == "+OK" })
	peertest.Dial(t, node.addr).Expect("CONFIG GET replicaof", `["replicaof" ""]`)
}
