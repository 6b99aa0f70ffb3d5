package replica_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// A trio is a group of three on loopback.
type trio struct {
	t        *testing.T
	addrs    []string
	settings []string
	disks    [3]*vfs.Memory
	nodes    [3]*group.Node
}

func newTrio(t *testing.T, settings ...string) *trio {
	g := &trio{t: t, settings: settings}
	for i := range g.nodes {
		g.addrs, g.disks[i] = append(g.addrs, fmt.Sprint("127.0.0.1:", peertest.FreePort(t))), vfs.NewMemory()
	}
	for i := range g.nodes {
		g.start(i)
	}
	return g
}

func (g *trio) start(i int, more ...string) {
	_, port, _ := net.SplitHostPort(g.addrs[i])
	settings := storetest.Settings(g.t, slices.Concat([]string{"dir", "data", "appendonly", "yes", "port", port, "members", strings.Join(g.addrs, ",")}, g.settings, more)...)
	must(g.t, group.Complete(&settings, func(string) bool { return false }))
	listener, err := net.Listen("tcp", g.addrs[i])
	must(g.t, err)
	node, err := group.Open(group.Options{Options: store.Options{Settings: settings, FS: g.disks[i]}})
	must(g.t, err)
	g.t.Cleanup(func() { must(g.t, node.Close()) })
	go node.Store.Server.Serve(listener) //nolint:errcheck // it ends when the node closes
	g.nodes[i] = node
}

func (g *trio) stop(i int) {
	must(g.t, g.nodes[i].Close())
	g.nodes[i] = nil
}

// leader waits until every node that runs has caught up with one.
func (g *trio) leader() (i int) {
	peertest.Eventually(g.t, "a leader", func() bool {
		i = -1
		for _, node := range g.nodes {
			if node == nil {
				continue
			}
			status := node.Status()
			leader := slices.Index(g.addrs, status.Leader.Addr)
			if !status.HasLeader || !status.Readable || i >= 0 && leader != i {
				return false
			}
			i = leader
		}
		return g.nodes[i] != nil
	})
	return i
}

func (g *trio) client(i int) *peertest.Client { return peertest.Dial(g.t, g.addrs[i]) }

// handOver makes a node the leader, and returns a client of it.
func (g *trio) handOver(to int) *peertest.Client {
	peertest.Eventually(g.t, "a handover", func() bool {
		from := g.leader()
		if from != to {
			_ = g.nodes[from].HandOver(g.t.Context(), g.addrs[to]) // it may not have caught up yet
		}
		return from == to
	})
	return g.client(to)
}

func (g *trio) expectAgreement() {
	g.t.Helper()
	_, digests, err := g.nodes[g.leader()].Digest(g.t.Context())
	must(g.t, err)
	for _, member := range digests {
		if member.Err != nil || member.Digest != digests[0].Digest {
			g.t.Fatal(digests)
		}
	}
}

func TestAGroupFollowsARealServerThroughChangesOfLeader(t *testing.T) {
	for seed, peer := range []peertest.Peer{peertest.Redis, peertest.Valkey} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			o := newOrigin(t, peer, uint64(seed))
			g := newTrio(t, login...)
			first := g.leader()
			second := (first + 1) % 3
			g.client(second).Expect("REPLICAOF "+o.hostPort, "-READONLY...")
			c := g.client(first)
			c.Expect("REPLICAOF "+o.hostPort, "+OK")
			o.catchUp(c)
			c.Expect("ROLE", `["master" ...`)
			o.scramble()

			c = g.handOver(second)
			c.Expect("SET k 1", "-READONLY...")
			o.scramble()
			o.catchUp(c)
			g.expectAgreement()

			g.stop(second)
			o.scramble()
			c = g.client(g.leader())
			o.catchUp(c)
			c.Expect("REPLICAOF NO ONE", "+OK")
			if stats := o.source.Do("INFO", "stats").Text; !strings.Contains(stats, "sync_full:2\r\n") {
				t.Errorf("a new leader took a snapshot:\n%s", stats)
			}

			g.start(second, "replicaof", o.hostPort)
			c = g.handOver(second)
			o.expectSameData(c)
			c.Expect("SET k 1", "+OK")
			g.expectAgreement()
		})
	}
}

func TestANewLeaderGoesOnFromWhatWasAcknowledged(t *testing.T) {
	from := newSource(t)
	g := newTrio(t, "replicaof", from.hostPort())
	from.accept()
	from.sendSnapshot(rdbOf("k", "v"))
	from.awaitAck()
	from.apply("SELECT 2", "INCR n")
	acknowledged := from.offset - len("*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n")

	c := g.handOver((g.leader() + 1) % 3)
	from.awaitHangUp()
	var asked int
	if _, err := fmt.Sscanf(from.accept(), history+" %d", &asked); err != nil || asked <= acknowledged || asked > from.offset+1 {
		t.Fatalf("it asked for offset %d, having acknowledged %d: %v", asked, acknowledged, err)
	}
	from.Write([]byte("+CONTINUE\r\n"))
	from.offset = asked - 1
	from.apply("INCR n")
	c.Expect("SELECT 2", "+OK")
	c.Expect("REPLICAOF NO ONE", "+OK")
	c.Expect("INCR n", ":3")
	g.expectAgreement()
}

func TestNoMemberShowsAHalfLoadedSnapshot(t *testing.T) {
	from := newSource(t)
	g := newTrio(t)
	first := g.leader()
	second := (first + 1) % 3
	g.client(first).Expect("REPLICAOF "+from.hostPort(), "+OK")
	from.accept()
	leader := g.nodes[first].Store.Keyspace
	must(t, leader.NewReplayRunner().Do(keyspace.All, func(tx *keyspace.Tx) error { // as the first record of a large one does
		ops.SetSource(tx, ops.Source{Stage: ops.Loading, Address: from.listener.Addr().String()})
		return nil
	}))
	g.expectAgreement()
	for i := range g.nodes {
		g.client(i).Expect("GET k", "-LOADING...")
		g.client(i).Expect("SNAPSHOT", "-LOADING...")
	}

	c := g.handOver(second)
	c.Expect("GET k", "-LOADING...")
	from.accept()
	from.sendSnapshot(rdbOf("k", "v"))
	from.awaitAck()
	g.expectAgreement()
	for i := range g.nodes {
		g.client(i).Expect("GET k", `"v"`)
	}
}

func TestOneNodesSettingDoesNotWipeAGroup(t *testing.T) {
	g := newTrio(t)
	first := g.leader()
	second := (first + 1) % 3
	g.client(first).Expect("SET k ours", "+OK")
	g.stop(second)
	g.start(second, "replicaof", newSource(t).hostPort())
	c := g.handOver(second)
	peertest.Eventually(t, "the setting to be dropped", func() bool { return c.Do("APPEND", "k", "!").Text == "5" })
}
