package main

import (
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// ask returns the reply to the last command, or "" if the node is not up, or drops the
// connection, as it does when its role changes.
func (m *member) ask(commands ...string) (last string) {
	conn, err := net.Dial("tcp", m.addr)
	if err != nil {
		return ""
	}
	defer conn.Close()
	c := peertest.NewClient(m.t, conn)
	_, _ = conn.Write([]byte(strings.Join(commands, "\r\n") + "\r\n")) // reading fails too
	for range commands {
		reply, err := c.TryReceive()
		if last = reply.String(); err != nil {
			return ""
		}
	}
	return last
}

func TestUsersAreTheSameOnEveryNodeOfAGroup(t *testing.T) {
	const admin, asAdmin = "user admin on >word ~* &* +@all\n", "AUTH admin word"
	t.Chdir(dirWith(t, map[string]string{"founder.acl": "user default off\n" + admin + "user ann on >first ~a* +get\n", "other.acl": admin}))
	all := onLoopback(t, 5)
	nodes, fourth, fifth := slices.Clone(all[:3]), all[3], all[4]
	foundGroup(nodes, "--aclfile", "founder.acl", "--logfile", "log")
	write := func(command string) (leader *member) {
		peertest.Eventually(t, command, func() bool {
			at := slices.IndexFunc(nodes, func(m *member) bool { return m.ask(asAdmin, command) == "+OK" })
			leader = nodes[max(at, 0)]
			return at >= 0
		})
		return leader
	}
	allGive := func(want string, commands ...string) {
		t.Helper()
		for _, m := range nodes {
			peertest.Eventually(t, m.addr+" to give "+want, func() bool { return strings.Contains(m.ask(commands...), want) })
		}
	}

	// The founders' users are the group's, before any has been changed.
	fourth.start("--join", nodes[0].addr, "--aclfile", "other.acl", "--logfile", "log")
	nodes = append(nodes, fourth)
	allGive("user ann on", asAdmin, "ACL LIST")

	deposed := write("ACL SETUSER ann resetpass >second (+set ~b*)")
	_ = deposed.end(syscall.SIGKILL)
	nodes = slices.DeleteFunc(nodes, func(m *member) bool { return m == deposed })
	leader := write("ACL SETUSER bob on nopass +ping")
	deposed.start()
	nodes = append(nodes, deposed)
	allGive("user bob on", asAdmin, "ACL LIST")
	var users string
	peertest.Eventually(t, "the users", func() bool {
		users = leader.ask(asAdmin, "ACL LIST")
		return users != ""
	})
	nodes[0].ask(asAdmin, "SAVE") // so that one starts again from a snapshot, and the rest from their logs

	// The fifth has no users of its own, and at first nobody to learn them from.
	for _, m := range nodes {
		_ = m.end(syscall.SIGKILL)
	}
	fifth.start("--join", nodes[0].addr)
	peertest.Eventually(t, "the fifth to start", func() bool { return fifth.ask("PING") != "" })
	early := peertest.Dial(t, fifth.addr)
	early.Expect("GET k", "-LOADING...")
	for _, m := range nodes {
		m.start()
	}
	nodes = append(nodes, fifth)
	allGive(users, asAdmin, "ACL LIST")
	awaitText(t, "log", `"sent a snapshot" to=`+fifth.addr)
	if reply, err := early.TryReceive(); err == nil || os.IsTimeout(err) {
		t.Errorf("a client that came before the users did is still connected: %s, %v", reply, err)
	}
	allGive("-NOAUTH", "GET k")
	allGive("-WRONGPASS", "AUTH ann first")
	allGive("-NOPERM", "AUTH ann second", "GET k")
	allGive("nil", "AUTH ann second", "GET a")
}
