package compat

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
)

// password guards every group, so that clients must give it to a node as a Sentinel too.
const password = "open-sesame"

// A group is three nodes on loopback, with a password and otherwise their default settings.
type group struct {
	t     *testing.T
	addrs []string
	nodes []*node
	flags []string // for every node, besides those of a group
}

type node struct {
	*redis.Client
	dir     string
	process *exec.Cmd
	frozen  bool
}

func startGroup(t *testing.T, flags ...string) *group {
	g := &group{t: t, flags: flags, addrs: []string{freeAddr(), freeAddr(), freeAddr()}}
	for _, addr := range g.addrs {
		n := &node{Client: redis.NewClient(&redis.Options{Addr: addr, Password: password, MaxRetries: -1}), dir: t.TempDir()}
		t.Cleanup(func() { ok(t, n.Close()) })
		g.nodes = append(g.nodes, n)
		g.start(n)
	}
	g.leader()
	return g
}

func (g *group) start(n *node) {
	n.process = startAt(g.t, n.Options().Addr, n.dir, append([]string{"--members", strings.Join(g.addrs, ","), "--requirepass", password}, g.flags...)...)
}

// leader waits until there is one.
func (g *group) leader() *node {
	g.t.Helper()
	var i int
	eventually(g.t, "a leader", func() bool {
		i = slices.IndexFunc(g.nodes, func(n *node) bool {
			return !n.frozen && n.process.ProcessState == nil && g.roleOf(n) == "master"
		})
		return i >= 0
	})
	return g.nodes[i]
}

// killLeader sends it SIGKILL, and returns it.
func (g *group) killLeader() *node {
	n := g.leader()
	kill(n.process)
	return n
}

// freezeLeader stops it with its connections open, which to clients is like a lost machine.
func (g *group) freezeLeader() *node {
	n := g.leader()
	n.frozen = true
	ok(g.t, n.process.Process.Signal(syscall.SIGSTOP))
	must(syscall.Wait4(n.process.Process.Pid, nil, syscall.WUNTRACED, nil)) // until every thread has stopped
	return n
}

// thaw lets a frozen node go on, and waits until it knows that it no longer leads.
func (g *group) thaw(n *node) {
	ok(g.t, n.process.Process.Signal(syscall.SIGCONT))
	eventually(g.t, "the old leader to follow", func() bool { return g.roleOf(n) == "slave" })
	n.frozen = false
}

func (g *group) handOver() {
	old := g.leader()
	eventually(g.t, "a handover", func() bool {
		_ = old.Do(g.t.Context(), "failover").Err() // the change of role may close the connection
		return g.roleOf(old) == "slave"
	})
}

// roleOf returns "" for a node that does not answer.
func (g *group) roleOf(n *node) any {
	role, err := n.Do(g.t.Context(), "role").Slice()
	if err != nil {
		return ""
	}
	return role[0]
}
