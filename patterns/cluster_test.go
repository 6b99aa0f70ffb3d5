package patterns_test

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf/internal/cluster"
	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// startClusterNode starts a group of one, whose disk is in memory.
func startClusterNode(t *testing.T) (node *cluster.Node, addr string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	addr = listener.Addr().String()
	settings := storetest.Settings(t, "cluster-enabled", "yes", "databases", "1", "announce", addr, "members", addr,
		"dir", "/data", "appendonly", "yes", "appendfsync", "always")
	node = must(cluster.Open(cluster.Options{Options: group.Options{Options: store.Options{Settings: settings, FS: vfs.NewMemory()}}}))
	t.Cleanup(func() { ok(t, node.Close()) })
	go func() { _ = node.Group.Store.Server.Serve(listener) }() // it ends with Close
	return node, addr
}

// The third group leaves and comes back, again and again, for as long as the suite runs.
func TestOnASheafClusterThatIsResharding(t *testing.T) {
	t.Parallel()
	keeper, first := startClusterNode(t)
	_, second := startClusterNode(t)
	_, third := startClusterNode(t)
	settled := func() bool { return keeper.Status().Settled }
	peertest.Eventually(t, "the cluster to form", func() bool {
		return keeper.Create(t.Context()) == nil && keeper.Add(t.Context(), list(second, third)) == nil
	})
	peertest.Eventually(t, "the slots to be shared out", settled)
	// On a busy machine, a long pipeline meets more moves than the default of three redirections allows for.
	on := newTarget(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: list(first), MaxRedirects: 20}), "cluster "+first)

	ctx, stop := context.WithCancel(t.Context())
	var resharding sync.WaitGroup
	resharding.Go(func() {
		// A blocked call starts its time again with each redirection, so some plans must outlast one.
		for i, pauses := 0, []time.Duration{100, 100, 1500}; ctx.Err() == nil; i++ {
			var err error
			if i%2 == 0 {
				err = keeper.Remove(t.Context(), third)
			} else {
				err = keeper.Add(t.Context(), list(third))
			}
			if err != nil {
				t.Error(err)
			}
			for time.Sleep(pauses[i%len(pauses)] * time.Millisecond); !settled() && ctx.Err() == nil; {
				time.Sleep(10 * time.Millisecond)
			}
		}
	})
	runSuite(t, on)
	stop()
	resharding.Wait()
	t.Logf("the cluster went through %d plans", keeper.Status().Epoch)
	used := must(keeper.Group.Store.Engine.Do(t.Context(), [][]byte{[]byte("INFO"), []byte("commandstats")})).Text
	equal(t, strings.Contains(used, "cmdstat_bllease:"), true)
}
